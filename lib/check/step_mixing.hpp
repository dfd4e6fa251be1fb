// Irreducibility and aperiodicity of a StepModel, where the classes of its derived factor decide them.
#pragma once

#include <hastings/check/mixing.hpp>

#include "model/step_model.hpp"

namespace hastings {

/// Both are undecided unless `has_correct_factors`, since those decide which proposals can be accepted.
MixingResult check_step_mixing(const StepModel& model, bool has_correct_factors);

}  // namespace hastings
