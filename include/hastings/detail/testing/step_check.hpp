// The check of a step, independent of the types of the user's language.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hastings/detail/prover/step_problem.hpp>
#include <hastings/verdict/verdict.hpp>

namespace hastings {

struct StepOptions {
  /// For the whole check, which is then undecided.
  std::chrono::duration<double> timeout = std::chrono::seconds{60};
  /// A step with more paths gets the statistical tests.
  std::size_t max_path_count = 10'000;
  /// Of the statistical tests.
  std::size_t draw_count = 200'000;
  std::uint64_t seed = 1;
  /// Bounds the probability that the statistical tests fail a correct step.
  double false_alarm_rate = 1e-6;
};

/// Tries a proof, then a certified counterexample, then the statistical tests. Propagates any exception of the user's
/// code.
Verdict check_step(const StepProblem& problem, const StepOptions& options);

}  // namespace hastings
