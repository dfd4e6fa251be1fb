// Bounds on the rounding errors of subtraction-free computations, which are factors exp(log_error).
#pragma once

#include <cmath>
#include <hastings/detail/numeric/extended_float.hpp>
#include <hastings/exact/amount.hpp>
#include <limits>

namespace hastings {

/// Bounds |log(computed / exact)| for one operation or conversion. It is twice the unit roundoff, which also covers
/// the second-order terms of the error bounds that count operations.
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double unbounded_error = std::numeric_limits<double>::infinity();

/// Whether exp(log_error) is well within the range of doubles.
inline bool is_bounded(double log_error) { return log_error < 600; }

/// Upper and lower bounds on a non-negative number that is within the factor exp(log_error) of `value`.
inline ExtendedFloat bound_above(const ExtendedFloat& value, double log_error) {
  return value * std::exp(log_error + 4 * epsilon);
}
inline ExtendedFloat bound_below(const ExtendedFloat& value, double log_error) {
  return value * std::exp(-log_error - 4 * epsilon);
}

struct Bounds {
  ExtendedFloat lower;
  ExtendedFloat estimate;
  ExtendedFloat upper;
};

inline Amount to_amount(const Bounds& bounds) {
  return Amount::from_bounds(bounds.lower.to_rational(), bounds.estimate.to_rational(), bounds.upper.to_rational());
}

}  // namespace hastings
