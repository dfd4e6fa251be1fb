// The statistical tests of a step for which the user supplies no exact sampler.
#pragma once

#include <hastings/detail/testing/step_check.hpp>

#include "prover/deadline.hpp"

namespace hastings {

/// Runs `two_sample_test` for invariance, and otherwise `rank_test`, on several built-in targets or on the given
/// density. The targets share the draws and the false-alarm rate. Throws prover::Timeout.
Verdict test_step(const StepProblem& problem, const StepOptions& options, const prover::Deadline& deadline);

}  // namespace hastings
