// The condition that the probabilities of the moves sum to at most 1.
#pragma once

#include <hastings/kernel/moves.hpp>

namespace hastings {

/// Throws MoveFormulaError if the sum exceeds 1 at any state. Each move must be valid by itself.
void validate_selection_probabilities(const Space& space, const std::vector<MoveDescription>& moves);

}  // namespace hastings
