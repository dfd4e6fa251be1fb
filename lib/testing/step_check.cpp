#include "step_check.hpp"

#include <fmt/format.h>

#include "prover/prover.hpp"
#include "statistical_fallback.hpp"

namespace hastings {
namespace {

void validate_step_options(const StepOptions& options) {
  if (!(options.timeout.count() >= 0)) {
    throw InputError{fmt::format("StepOptions: timeout must be non-negative, got {} s", options.timeout.count())};
  }
  if (options.draw_count == 0) {
    throw InputError{"StepOptions: draw_count must be positive, got 0"};
  }
  if (!(options.false_alarm_rate > 0 && options.false_alarm_rate < 1)) {
    throw InputError{fmt::format("StepOptions: false_alarm_rate must be in (0, 1), got {}", options.false_alarm_rate)};
  }
}

}  // namespace

StepCheck::StepCheck(const StepOptions& options, std::function<bool()> is_interrupted)
    : options_{options}, deadline_{options.timeout, std::move(is_interrupted)} {
  validate_step_options(options);
}

Verdict StepCheck::attempt_proof(const StepProblem& problem) const {
  try {
    return prover::decide_symbolically(problem, {options_.max_path_count, options_.seed}, deadline_);
  } catch (const prover::Timeout&) {
    return report_timeout();
  }
}

Verdict StepCheck::run_tests(const StepProblem& problem, const std::string& missing_proof) const {
  if (deadline_.has_expired()) {
    return report_timeout();
  }
  const auto run_until_timeout = [&]() -> Verdict {
    try {
      return test_step(problem, options_, deadline_).weaken_evidence(Evidence::statistical);
    } catch (const prover::Timeout&) {
      return report_timeout();
    }
  };
  return run_until_timeout().add_note(Verdict::Note::Topic::missing_proof, missing_proof);
}

Verdict StepCheck::report_timeout() const {
  return Verdict::make_undecided(fmt::format("the check exceeded its timeout of {} s", options_.timeout.count()));
}

Verdict check_step(const StepProblem& problem, const StepOptions& options) {
  const StepCheck check{options};
  const Verdict proof = check.attempt_proof(problem);
  return proof.is_undecided() ? check.run_tests(problem, proof.get_reason()) : proof;
}

}  // namespace hastings
