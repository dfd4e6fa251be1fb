// Turns a certified counterexample into a verdict, with a replay, the correct ratio and the likely cause.
#pragma once

#include "prover/counterexample.hpp"
#include "prover/local_flow.hpp"
#include "prover/replay.hpp"

namespace hastings::prover {

Verdict report_faulty_run(const CounterexampleSearch& search, const Path& path, const Assignment<double>& point,
                          const ReplayedRun& run);

/// Whether the error is mostly in the log ratio of the reverse move, which `flow` must have.
bool has_correct_forward_ratio(const LocalFlow& flow);

/// Empty unless the step on doubles reproduces the forward move, and the reverse one if it exists.
std::optional<Verdict> report_imbalance(const CounterexampleSearch& search, const LocalFlow& flow);

}  // namespace hastings::prover
