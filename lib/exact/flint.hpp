// FLINT's headers, in the order that both 2.9 and 3 accept, and the view of a Rational as an fmpq.
#pragma once

// clang-format off
#include <gmp.h>
#include <flint/flint.h>
#include <flint/ulong_extras.h>
#include <flint/nmod.h>
#include <flint/fmpz.h>
#include <flint/fmpq.h>
#include <flint/mpoly.h>
#include <flint/fmpz_mpoly.h>
#include <flint/fmpq_mpoly.h>
#include <flint/fmpq_mpoly_factor.h>
// clang-format on

#include <hastings/exact/rational.hpp>
#include <type_traits>

namespace hastings {

static_assert(sizeof(Rational) == sizeof(fmpq) && std::is_standard_layout_v<Rational> &&
                  std::is_same_v<fmpz, Rational::Word> && COEFF_MAX == (std::int64_t{1} << 62) - 1,
              "Rational shares its layout with a 64-bit FLINT's fmpq");

/// Frees FLINT's thread-local caches when the calling thread exits.
inline void register_thread_cleanup() {
  struct Cleanup {
    ~Cleanup() { flint_cleanup(); }
  };
  [[maybe_unused]] thread_local const Cleanup cleanup;
}

/// Registers the cleanup, because any FLINT operation on `value` may fill the caches, even if its result is small.
inline const fmpq* get_raw(const Rational& value) {
  register_thread_cleanup();
  return reinterpret_cast<const fmpq*>(&value);
}
inline fmpq* get_raw(Rational& value) {
  register_thread_cleanup();
  return reinterpret_cast<fmpq*>(&value);
}

}  // namespace hastings
