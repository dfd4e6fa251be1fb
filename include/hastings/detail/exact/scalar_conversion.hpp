// Conversion of other libraries' scalar types to Rational. eigen.hpp and multiprecision.hpp share it through a trait,
// so they may be included in either order.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <span>
#include <vector>

namespace hastings {
namespace detail {

/// Specialized in multiprecision.hpp.
template <class Scalar>
struct ScalarConversion {
  static Rational convert_scalar(const Scalar& value) {
    if constexpr (std::floating_point<Scalar>) {
      const Rational exact_value = Rational::from_double(static_cast<double>(value));
      const Rational half_ulp =
          abs(exact_value - Rational::from_double(static_cast<double>(std::nextafter(value, Scalar{0})))) / 2;
      return exact_value.is_integer() ? exact_value
                                      : find_simplest_fraction(exact_value - half_ulp, exact_value + half_ulp);
    } else {
      static_assert(std::convertible_to<Scalar, Rational>,
                    "to_rational: unsupported type; for Boost.Multiprecision, include <hastings/multiprecision.hpp>");
      return value;
    }
  }
};

/// A digit in radix 2^64.
using Limb = std::uint64_t;
inline constexpr unsigned limb_bit_count = 64;

/// The non-negative integer with the digits `limbs`, least significant first.
Rational import_limbs(std::span<const Limb> limbs);
/// The digits of |`integer`|, least significant first, without leading zeros. The result for 0 is one zero limb.
std::vector<Limb> export_limbs(const Rational& integer);

/// mantissa * radix^exponent
struct ScaledInteger {
  Rational mantissa;
  std::int64_t exponent = 0;
};
/// Rounds |`value`|, which must be non-zero, to the nearest number whose mantissa has exactly `digit_count` digits in
/// `radix`, with ties to even.
ScaledInteger round_to_digit_count(const Rational& value, const Rational& radix, std::int64_t digit_count);

}  // namespace detail

/// Exact, except that a built-in floating-point number becomes the simplest fraction that rounds to it. Throws
/// InputError on NaN and the infinities.
template <class Scalar>
Rational to_rational(const Scalar& value) {
  return detail::ScalarConversion<Scalar>::convert_scalar(value);
}

}  // namespace hastings
