// Runs the step on doubles at points of its traced paths. A trace is trusted only if the two agree, which catches most
// code that depends on its scalar type, on another random generator, or on earlier calls.
#pragma once

#include "prover/evaluator.hpp"
#include "prover/path.hpp"

namespace hastings::prover {

/// Wraps an InputError of the step on doubles, so that it is not mistaken for a limit of the prover's arithmetic.
struct UserException {
  std::exception_ptr exception;
};

struct ReplayedRun {
  FlatState<double> state;
  FlatState<double> next_state;
  /// The values of the draws, in the order in which the step made them.
  std::vector<double> script{};
  double log_ratio = 0;
  /// Whether it made the draws of the path, and gave its result.
  bool matches_path = false;
  /// Whether doubles overflowed or underflowed, or a form is singular at the point.
  bool is_inconclusive = false;
  /// With the parameters of the run, on which the support may depend.
  std::optional<Instance> instance{};
};

/// A point of `path` at which balls confirm its guards, with room for rounding errors. It extends `fixed`.
std::optional<Assignment<double>> find_path_point(const Trace& trace, const Path& path, const Instance& instance,
                                                  Random& random, const Assignment<double>& fixed = {},
                                                  double scale = 1);

ReplayedRun replay_path(const StepProblem& problem, const Trace& trace, const Path& path,
                        const Assignment<double>& point, const Instance& instance);

/// Throws Unsupported unless the replays agree with `trace`, and with each other when they are repeated.
void verify_trace(const StepProblem& problem, const Trace& trace, Random& random);

}  // namespace hastings::prover
