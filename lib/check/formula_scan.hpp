// Global properties of a formula as a function of one variable, by interval arithmetic on doubles.
#pragma once

#include <hastings/expression/expression.hpp>
#include <vector>

namespace hastings {

/// Bounds on a value, up to rounding.
struct ValueRange {
  double lower = 0;
  double upper = 0;
};

/// Bounds `expression` where it is defined, for the variable `index` in `range` and the others equal to `variables`.
ValueRange bound_expression(const Expression& expression, const std::vector<double>& variables, std::size_t index,
                            ValueRange range);

/// The points in [-`radius`, `radius`] at which the sign of `expression` changes, as a function of the variable
/// `index`.
std::vector<double> find_sign_changes(const Expression& expression, const std::vector<double>& variables,
                                      std::size_t index, double radius);

/// The formulas whose signs select the cases of abs, min and max in `expression`.
std::vector<Expression> list_case_tests(const Expression& expression);

}  // namespace hastings
