// Finds the states of the support at which a formula of a StepModel is invalid.
#pragma once

#include "step_model.hpp"

namespace hastings {

/// Throws InputError, with the location and a state, if the target has no mass, or if it, a probability, the parameter
/// of a draw or a coded factor is invalid on a set of positive mass. A step that the prover cannot trace is validated
/// only as it runs. Sets `model.facts`.
void validate_formulas(StepModel& model);

}  // namespace hastings
