// Writes a derived factor in the names of its model.
#pragma once

#include "prover/transposition.hpp"
#include "step_model.hpp"

namespace hastings {

/// Disjoint pieces; empty if there are too many, or if they would overlap. If `is_truncated`, the classes lack some
/// improbable transitions, so the pieces without a reverse move are omitted.
std::vector<FactorFormula> list_factor_formulas(const StepModel& model,
                                                const std::vector<prover::TransposedClass>& classes, bool is_truncated);

}  // namespace hastings
