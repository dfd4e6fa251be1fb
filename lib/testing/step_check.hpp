// The two phases of `check_step`, for a language binding that prepares the user's code differently for each.
#pragma once

#include <hastings/detail/testing/step_check.hpp>

#include "prover/deadline.hpp"

namespace hastings {

/// The timeout counts from construction. Each phase is undecided after it, and propagates any exception of the user's
/// code.
class StepCheck {
 public:
  explicit StepCheck(const StepOptions& options, std::function<bool()> is_interrupted = {});

  /// Without a proof or a certified counterexample, the verdict is undecided, and its reason says why.
  [[nodiscard]] Verdict attempt_proof(const StepProblem& problem) const;
  [[nodiscard]] Verdict run_tests(const StepProblem& problem, const std::string& missing_proof) const;
  [[nodiscard]] const prover::Deadline& get_deadline() const { return deadline_; }

 private:
  [[nodiscard]] Verdict report_timeout() const;

  StepOptions options_;
  prover::Deadline deadline_;
};

}  // namespace hastings
