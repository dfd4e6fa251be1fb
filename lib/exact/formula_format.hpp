// Formats polynomials and values in the parser's syntax.
#pragma once

#include <hastings/exact/value.hpp>
#include <span>
#include <string>

namespace hastings {

/// Uses the expanded form: "x^2 - x'/2 + 1".
std::string format_formula(const Polynomial& polynomial, std::span<const std::string> names);
/// Uses the factored form, with integer coefficients: "2*x/(3*(x' + 1)^2)". The formula for nested branches may be
/// undefined on their boundaries. If `reference_point` is given, each factor is signed so that it is positive there.
std::string format_formula(const Value& value, std::span<const std::string> names,
                           std::span<const Rational> reference_point = {});

}  // namespace hastings
