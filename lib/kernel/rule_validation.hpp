// Validation of coded factors and of a rule's formulas, at the pairs where a move evaluates them.
#pragma once

#include <hastings/kernel/hastings_kernel.hpp>
#include <vector>

namespace hastings {

/// Throws InputError on a negative parameter, or an acceptance probability outside [0, 1].
void validate_rule(const Measure& target, const Rule& rule, const Transitions& part,
                   const std::vector<Function>& parameters, const Function& acceptance);

}  // namespace hastings
