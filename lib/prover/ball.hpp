// Arithmetic on Arb's balls, with the names of the functions on doubles. An undefined result is an infinite ball.
#pragma once

#include <cmath>

#include "exact/arb.hpp"

namespace hastings::prover {

class Ball {
 public:
  Ball() = default;
  explicit Ball(const Rational& value) : ball_{value, precision} {}
  explicit Ball(double value) { arb_set_d(ball_.get_pointer(), value); }

  static Ball get_pi() { return apply_arb(arb_const_pi); }

  [[nodiscard]] bool is_finite() const { return arb_is_finite(ball_.get_pointer()) != 0; }
  /// 1 or -1 if every number in the ball has that sign, and otherwise 0.
  [[nodiscard]] int get_sign() const {
    return arb_is_positive(ball_.get_pointer()) - arb_is_negative(ball_.get_pointer());
  }
  [[nodiscard]] double to_double() const {
    return is_finite() ? arf_get_d(arb_midref(ball_.get_pointer()), ARF_RND_NEAR) : std::nan("");
  }
  /// A double that is at most (`direction` -1) or at least (`direction` 1) every number in the ball.
  [[nodiscard]] double get_bound(int direction) const {
    RealBall bound;
    (direction < 0 ? arb_get_lbound_arf : arb_get_ubound_arf)(arb_midref(bound.get_pointer()), ball_.get_pointer(),
                                                              precision);
    return arf_get_d(arb_midref(bound.get_pointer()), direction < 0 ? ARF_RND_FLOOR : ARF_RND_CEIL);
  }

  [[nodiscard]] double get_radius() const { return mag_get_d(arb_radref(ball_.get_pointer())); }
  void add_radius(const Ball& radius) { arb_add_error(ball_.get_pointer(), radius.ball_.get_pointer()); }

  friend Ball operator+(const Ball& a, const Ball& b) { return apply_arb(arb_add, a, b); }
  friend Ball operator-(const Ball& a, const Ball& b) { return apply_arb(arb_sub, a, b); }
  friend Ball operator*(const Ball& a, const Ball& b) { return apply_arb(arb_mul, a, b); }
  friend Ball operator/(const Ball& a, const Ball& b) { return apply_arb(arb_div, a, b); }
  friend Ball pow(const Ball& a, const Ball& b) { return apply_arb(arb_pow, a, b); }
  friend Ball min(const Ball& a, const Ball& b) { return apply_arb(arb_min, a, b); }
  friend Ball max(const Ball& a, const Ball& b) { return apply_arb(arb_max, a, b); }
  friend Ball sqrt(const Ball& a) { return apply_arb(arb_sqrt, a); }
  friend Ball exp(const Ball& a) { return apply_arb(arb_exp, a); }
  friend Ball log(const Ball& a) { return apply_arb(arb_log, a); }
  friend Ball sin(const Ball& a) { return apply_arb(arb_sin, a); }
  friend Ball cos(const Ball& a) { return apply_arb(arb_cos, a); }
  friend Ball erf(const Ball& a) { return apply_arb(arb_hypgeom_erf, a); }
  friend Ball erfc(const Ball& a) { return apply_arb(arb_hypgeom_erfc, a); }
  friend Ball lgamma(const Ball& a) { return log(abs(apply_arb(arb_gamma, a))); }
  friend Ball abs(Ball a) {
    arb_abs(a.ball_.get_pointer(), a.ball_.get_pointer());
    return a;
  }

 private:
  static constexpr slong precision = 192;

  template <class Function, class... Operands>
  static Ball apply_arb(Function function, const Operands&... operands) {
    Ball result;
    function(result.ball_.get_pointer(), operands.ball_.get_pointer()..., precision);
    return result;
  }

  RealBall ball_;
};

}  // namespace hastings::prover
