// Detects a spectral gap that is lost beyond the mesh of an analysis, where the target has almost no mass.
//
// By Cheeger's inequality, the gap is at most about the probability of leaving a set on which the density is below a
// low level. That tends to 0 if steps far out are rejected, or hardly change the density, as for a walk on a heavy
// tail.
#pragma once

#include <hastings/chain/analysis.hpp>

#include "model/step_model.hpp"

namespace hastings {

/// Makes the gap of `analysis` unknown, with a warning, if simulated steps far beyond its law contradict it.
void validate_gap_in_tails(const StepModel& model, Rule::Kind rule, Analysis& analysis);

}  // namespace hastings
