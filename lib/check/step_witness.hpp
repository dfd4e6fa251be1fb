// The counterexamples of the prover, in the terms of a StepModel.
#pragma once

#include <hastings/verdict/verdict.hpp>

#include "model/step_model.hpp"

namespace hastings {

/// Gives `verdict`, if it has a replay of that step, a pair of the model's states, its move and its named draws.
Verdict name_witness(const StepModel& model, std::size_t step_index, Verdict verdict);

/// A state at which the model's only step, under `rule`, increases the target's density. The model has no SetMove.
std::optional<Verdict> refute_step_invariance(const StepModel& model, Rule::Kind rule);

}  // namespace hastings
