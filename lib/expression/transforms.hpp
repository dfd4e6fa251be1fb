// Structural properties of expressions, and expressions that are derived from others.
#pragma once

#include <functional>
#include <hastings/expression/expression.hpp>

namespace hastings {

/// Whether an expression has a Value as its normal form. Each case is less certain to than the one before.
enum class Rationality : std::uint8_t {
  rational,
  /// As in 2^(k/2), which is rational at some values of the integer k.
  fractional_exponent,
  /// As in 2^x, which is rational only where a set fixes the real x.
  real_exponent,
  irrational,
};
/// `is_integer` tells whether a variable takes only integer values.
Rationality classify_rationality(const Expression& expression, const std::function<bool(std::size_t)>& is_integer);

/// What the structure of an expression proves about its value. Each case implies the one before.
enum class ProvedRange : std::uint8_t { unknown, finite, positive };
/// `is_positive` tells whether a variable is positive.
ProvedRange classify_value_range(const Expression& expression, const std::function<bool(std::size_t)>& is_positive);

Expression substitute_variables(const Expression& expression, const std::function<Expression(std::size_t)>& get_image);
/// Adds `shift` to the index of each variable below `bound`.
Expression shift_variables(const Expression& expression, std::size_t bound, std::size_t shift);

/// Replaces each finite irrational constant by a double near it.
Expression round_constants(const Expression& expression);

Expression convert_to_expression(const Affine& form);
Expression convert_to_expression(const Polynomial& polynomial);
/// `ratio` must be defined, and have no branch.
Expression convert_to_expression(const Value& ratio);

/// log(`expression`), with each exponential factor cancelled, so that it neither overflows nor underflows.
Expression take_logarithm(const Expression& expression);

/// Expressions whose product is `expression`, as it is written.
std::vector<Expression> split_product(const Expression& expression);

/// The value of `expression` if no sum cancelled. Its rounding error is a small multiple of epsilon times that.
Expression estimate_magnitude(const Expression& expression);

/// The condition that a variable is below, at or above `value`, for the `direction` -1, 0 or 1.
struct VariableBound {
  int direction;
  Expression value;
};
/// Bounds that are equivalent to `condition` up to their endpoints, wherever they are defined. Empty unless `variable`
/// occurs once, and only under operations whose inverse and direction are known.
std::optional<std::vector<VariableBound>> isolate_variable(const Condition& condition, std::size_t variable);

}  // namespace hastings
