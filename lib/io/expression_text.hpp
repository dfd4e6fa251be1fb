// Formats formulas whose variables are not only coordinates, such as those of a StepModel.
#pragma once

#include <hastings/expression/expression.hpp>
#include <span>
#include <string>

namespace hastings {

/// `names` is indexed by variable.
std::string format_with_names(const Expression& expression, std::span<const std::string> names);
std::string format_with_names(const Conditions& conditions, std::span<const std::string> names);

}  // namespace hastings
