// The numbers in [0, 1] with which a step compares a uniform draw, and the rounding errors of the step's floating-point
// arithmetic.
#pragma once

#include <concepts>
#include <hastings/detail/numeric/extended_float.hpp>
#include <limits>

namespace hastings {

/// The rounding errors of the floating-point type in which a step or a target computes.
struct FloatErrors {
  /// The absolute error of a number near 1, and so of a difference such as 1 - p: 8 ulps.
  double cancellation;
  /// The absolute error of a number that is below `min_normal`, or has underflowed to 0.
  double underflow;
  double min_normal;
  bool is_single;
};
inline constexpr FloatErrors double_errors{0x1p-50, 0x1p-1071, std::numeric_limits<double>::min(), false};
inline constexpr FloatErrors single_errors{0x1p-21, 0x1p-146, 0x1p-126, true};

template <class Number>
constexpr const FloatErrors& get_float_errors() {
  return std::same_as<Number, float> ? single_errors : double_errors;
}

/// Exact arithmetic on numbers below exp(min_log_probability) would exceed limits::digits.
inline constexpr double min_log_probability = -100'000;

struct BranchProbability {
  ExtendedFloat value;
  /// Bounds the relative effect of the step's rounding on `value`. It is large only after cancellation or underflow.
  double relative_error = 0;

  [[nodiscard]] bool is_zero() const { return value.is_zero(); }
  [[nodiscard]] double to_double() const { return value.to_double(); }
  friend BranchProbability operator*(const BranchProbability& a, const BranchProbability& b) {
    return {a.value * b.value, a.relative_error + b.relative_error * (1 + a.relative_error)};
  }
};

/// Bounds the rounding error of a positive `value`. A multiple of `errors.cancellation` / 64 can be a difference of
/// numbers near 1, and is assigned their error.
ExtendedFloat bound_rounding_error(long double value, const FloatErrors& errors);

/// Both `value` and `complement` = 1 - `value` have full relative precision.
struct Threshold {
  /// These require a threshold strictly between 0 and 1.
  static Threshold from_probability(long double probability, const FloatErrors& errors);
  static Threshold from_log(double log_probability, const FloatErrors& errors);
  static Threshold from_rational(const Rational& probability);

  friend bool operator<(const Threshold& a, const Threshold& b) {
    return a.value > 0.5 && b.value > 0.5 ? a.complement > b.complement : a.value < b.value;
  }

  ExtendedFloat value;
  ExtendedFloat complement;
  ExtendedFloat error{};
};

/// The probability of a uniform draw between two thresholds; requires lower < upper.
BranchProbability compute_width(const Threshold& lower, const Threshold& upper);

}  // namespace hastings
