// Presents an exact model to the prover, which needs no polyhedra, and so copes with many coupled coordinates.
#pragma once

#include <hastings/model/model.hpp>

#include "step_model.hpp"

namespace hastings {

/// Throws Undecidable unless the proposal is a result of `proposal` whose sets are products of intervals and equations,
/// and the target's pieces are few and have one non-zero formula each. `model` must have a target.
std::shared_ptr<const StepModel> convert_to_step_model(const Model& model);

}  // namespace hastings
