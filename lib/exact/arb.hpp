// A wrapper of Arb's real balls. Arb is a separate library with FLINT 2, and a part of FLINT 3.
#pragma once

#include "flint.hpp"

#if __FLINT_VERSION >= 3
#include <flint/arb.h>
#include <flint/arb_hypgeom.h>
#else
#include <arb.h>
#include <arb_hypgeom.h>
#endif

namespace hastings {

/// Owns an arb_t: a midpoint and a radius, with unlimited exponents.
class RealBall {
 public:
  RealBall() {
    register_thread_cleanup();
    arb_init(&ball_);
  }
  RealBall(const Rational& value, slong precision) : RealBall{} { arb_set_fmpq(&ball_, get_raw(value), precision); }
  RealBall(const RealBall& other) : RealBall{} { arb_set(&ball_, &other.ball_); }
  RealBall(RealBall&& other) noexcept : RealBall{} { arb_swap(&ball_, &other.ball_); }
  RealBall& operator=(RealBall other) noexcept {
    arb_swap(&ball_, &other.ball_);
    return *this;
  }
  ~RealBall() { arb_clear(&ball_); }

  [[nodiscard]] arb_ptr get_pointer() { return &ball_; }
  [[nodiscard]] arb_srcptr get_pointer() const { return &ball_; }

  /// The midpoint and the radius require a finite ball.
  [[nodiscard]] Rational get_midpoint() const {
    Rational midpoint;
    arf_get_fmpq(get_raw(midpoint), arb_midref(&ball_));
    return midpoint;
  }
  [[nodiscard]] Rational get_radius() const {
    Rational radius;
    mag_get_fmpq(get_raw(radius), arb_radref(&ball_));
    return radius;
  }

 private:
  arb_struct ball_{};
};

/// Rounds `value` to `precision` significant bits, with an unlimited exponent.
inline Rational round_to_binary(const Rational& value, slong precision, arf_rnd_t direction = ARF_RND_NEAR) {
  RealBall rounded;
  arf_set_fmpq(arb_midref(rounded.get_pointer()), get_raw(value), precision, direction);
  return rounded.get_midpoint();
}

}  // namespace hastings
