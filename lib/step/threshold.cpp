#include <algorithm>
#include <cmath>
#include <hastings/detail/step/threshold.hpp>

namespace hastings {
namespace {

/// Requires 0 < `value` / `unit` < 2^63.
bool is_multiple(double value, double unit) {
  const double quotient = value / unit;
  return quotient >= 1 && static_cast<double>(static_cast<std::int64_t>(quotient)) == quotient;
}

/// A logarithm near 0 can be that of a number near 1, or a difference of log densities, which are taken to be below
/// 2^11 in magnitude. Returns the error that this implies, or 0 if its digits exclude both.
double bound_cancellation_in_log(double log_probability, const FloatErrors& errors) {
  double error = errors.is_single || std::log(std::exp(log_probability)) == log_probability ? errors.cancellation : 0;
  for (int exponent = -3; exponent <= 8 && is_multiple(-log_probability, std::ldexp(errors.cancellation, exponent));
       ++exponent) {
    error = std::max(errors.cancellation, std::ldexp(errors.cancellation, exponent + 1));
  }
  return error;
}

}  // namespace

ExtendedFloat bound_rounding_error(long double value, const FloatErrors& errors) {
  const auto narrowed = static_cast<double>(value);
  if (narrowed < 1 && is_multiple(narrowed, errors.cancellation / 64)) {
    return errors.cancellation;
  }
  if (narrowed < errors.min_normal && narrowed == value) {
    return errors.underflow;
  }
  // The value can be an exponential, whose relative error is the absolute error of its argument.
  return ExtendedFloat::from_long_double(value) * (errors.cancellation * (1 + std::abs(std::ilogb(value)) / 2.0));
}

Threshold Threshold::from_probability(long double probability, const FloatErrors& errors) {
  return {ExtendedFloat::from_long_double(probability), static_cast<double>(1 - probability),
          bound_rounding_error(probability, errors)};
}

Threshold Threshold::from_log(double log_probability, const FloatErrors& errors) {
  if (log_probability < -0x1p-10) {
    const ExtendedFloat value = ExtendedFloat::from_log(log_probability);
    // In double precision, the cancellation of two log densities below 2^11 is negligible relative to the tolerance.
    const double cancellation = errors.is_single ? bound_cancellation_in_log(log_probability, errors) : 0;
    return {value, 1 - value.to_double(), value * (errors.cancellation * (1 - log_probability) + cancellation)};
  }
  const ExtendedFloat complement = -std::expm1(log_probability);
  return {1 - complement.to_double(), complement,
          complement * errors.cancellation + bound_cancellation_in_log(log_probability, errors)};
}

Threshold Threshold::from_rational(const Rational& probability) {
  const ExtendedFloat value{probability};
  const ExtendedFloat complement{1 - probability};
  return {value, complement, std::min(value, complement) * double_errors.cancellation};
}

BranchProbability compute_width(const Threshold& lower, const Threshold& upper) {
  const ExtendedFloat width = lower.value > 0.5 ? lower.complement - upper.complement : upper.value - lower.value;
  return {width, ((lower.error + upper.error) / width).to_double()};
}

}  // namespace hastings
