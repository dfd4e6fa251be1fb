#include <algorithm>
#include <hastings/detail/numeric/extended_float.hpp>
#include <hastings/exact/error.hpp>
#include <numbers>

#include "exact/arb.hpp"

namespace hastings {

ExtendedFloat::ExtendedFloat(const Rational& value) {
  if (const double rounded = value.to_double(); std::isnormal(rounded) || value.is_zero()) {
    *this = rounded;
    return;
  }
  RealBall ball;
  arf_ptr scaled = arb_midref(ball.get_pointer());
  arf_set_fmpq(scaled, get_raw(value), std::numeric_limits<double>::digits, ARF_RND_NEAR);
  const std::int64_t exponent = arf_abs_bound_lt_2exp_si(scaled);
  arf_mul_2exp_si(scaled, scaled, -exponent);
  *this = from_parts(arf_get_d(scaled, ARF_RND_NEAR), exponent);
}

ExtendedFloat ExtendedFloat::from_parts(double mantissa, std::int64_t binary_exponent) {
  return {std::ldexp(mantissa, static_cast<int>(binary_exponent % radix_bits)), binary_exponent / radix_bits};
}

ExtendedFloat ExtendedFloat::from_long_double(long double value) {
  if (const auto narrowed = static_cast<double>(value); std::isnormal(narrowed)) {
    return narrowed;
  }
  int exponent = 0;
  const auto mantissa = static_cast<double>(std::frexp(value, &exponent));
  return from_parts(mantissa, exponent);
}

ExtendedFloat ExtendedFloat::from_log(double logarithm) {
  if (std::abs(logarithm) < 700) {
    return std::exp(logarithm);
  }
  constexpr double ln2_remainder = 2.3190468138462996e-17;  // log(2) - std::numbers::ln2
  const double exponent = std::round(logarithm / std::numbers::ln2);
  return from_parts(std::exp(std::fma(-exponent, std::numbers::ln2, logarithm) - exponent * ln2_remainder),
                    static_cast<std::int64_t>(exponent));
}

Rational ExtendedFloat::to_rational(int bit_count) const {
  if (is_zero()) {
    return 0;
  }
  int exponent = 0;
  const auto integer = static_cast<std::int64_t>(std::ceil(std::ldexp(std::frexp(mantissa_, &exponent), bit_count)));
  const std::int64_t shift = bit_count - exponent - radix_bits * exponent_;
  if (shift >= 0 && shift < 62) {
    return {integer, std::int64_t{1} << shift};
  }
  RealBall ball;
  arf_set_si_2exp_si(arb_midref(ball.get_pointer()), integer, -shift);
  return ball.get_midpoint();
}

void ExtendedFloat::rescale_mantissa() {
  if (!std::isfinite(mantissa_)) {
    throw Undecidable{"ExtendedFloat: mantissa must be finite, got " + std::to_string(mantissa_)};
  }
  for (; std::abs(mantissa_) >= max_mantissa; ++exponent_) {
    mantissa_ /= radix;
  }
  for (; std::abs(mantissa_) < 1 / max_mantissa; --exponent_) {
    mantissa_ *= radix;
  }
}

double ExtendedFloat::convert_to_double() const {
  return std::ldexp(mantissa_, static_cast<int>(radix_bits * std::clamp<std::int64_t>(exponent_, -8, 8)));
}

}  // namespace hastings
