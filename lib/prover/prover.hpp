// Decides a property of a traced step by a proof or a certified counterexample.
#pragma once

#include <hastings/detail/prover/step_problem.hpp>
#include <hastings/verdict/verdict.hpp>

#include "prover/deadline.hpp"

namespace hastings::prover {

struct ProofLimits {
  std::size_t max_path_count = 10'000;
  std::uint64_t seed = 1;
};

/// The verdict is undecided if neither was found, and its reason then says why. Throws Timeout, and any exception of
/// the user's code.
Verdict decide_symbolically(const StepProblem& problem, const ProofLimits& limits, const Deadline& deadline);

/// The same within the default limits and timeout, after which it is undecided.
Verdict decide_within_timeout(const StepProblem& problem);

struct Trace;

/// Calls `visit_trace` with the trace of `problem`, within the default limits. Throws Undecidable if either gives up.
/// An InputError of `visit_trace` with a location, and any exception of the step, reaches the caller.
void inspect_trace(const StepProblem& problem, const std::function<void(const Trace&)>& visit_trace);

}  // namespace hastings::prover
