// Runs the user's step on doubles as a Markov kernel, and finds the faults that one step can show.
#pragma once

#include <hastings/verdict/verdict.hpp>
#include <string>

#include "metered_environment.hpp"
#include "prover/numeric_environment.hpp"

namespace hastings {

/// A state of the support.
struct EvaluatedState {
  FlatState<double> state{};
  double log_density = 0;
};

/// Thrown to end a test early.
struct EarlyVerdict {
  Verdict verdict;
};

/// The inputs of the test on one target.
struct StepTrial {
  const StepProblem& problem;
  const prover::Deadline& deadline;
  /// Selects the unknown functions, the parameters and the details of the target.
  std::uint64_t seed;
};

/// A correct step can round onto the boundary of the support, but only if the target has mass very near it. So the
/// runner undoes such steps, and compares their number with that of the exact draws near the boundary.
class StepRunner {
 public:
  /// `log_density` is empty for a given density.
  StepRunner(const StepTrial& trial, Random random, std::string target_name,
             prover::NumericEnvironment::LogDensity log_density = {});
  StepRunner(const StepRunner&) = delete;
  StepRunner& operator=(const StepRunner&) = delete;

  [[nodiscard]] const std::string& get_target_name() const { return target_name_; }
  /// A running total, in the unit of MeteredEnvironment.
  [[nodiscard]] std::size_t get_cost() const;
  void add_cost(std::size_t cost) { meter_.add_cost(cost); }
  /// -infinity unless the log density is finite. Throws prover::Timeout after the deadline.
  double compute_log_density(const FlatState<double>& state);
  /// Must be called with each exact draw.
  void record_draw(const FlatState<double>& state);
  /// A proposal is accepted by the Metropolis rule. Throws EarlyVerdict if its ratio is NaN, or if a whole step leaves
  /// the support.
  void apply_step(EvaluatedState& current);
  /// Adds a caution on the undone steps, or throws an undecided EarlyVerdict if they could have changed `verdict`.
  void account_for_rounding(Verdict& verdict) const;

 private:
  /// Whether `state` is in the support after moving a small `fraction` of the way to the centre of its component.
  bool is_supported_after_shift(FlatState<double> state, double fraction);
  /// Repeats the step from `state` to `next_` with the engine `initial_random`, to record its draws.
  [[noreturn]] void throw_failure(const std::string& reason, const FlatState<double>& state,
                                  const Random& initial_random);

  const StepProblem& problem_;
  const prover::Deadline& deadline_;
  std::string target_name_;
  Random random_;
  prover::NumericEnvironment environment_;
  MeteredEnvironment meter_;
  FlatState<double> next_;
  /// For each component, a moving average of the reals of its draws.
  std::vector<std::vector<double>> centers_;
  std::size_t draw_count_ = 0;
  std::size_t boundary_step_count_ = 0;
  /// Counted from the first step onto the boundary.
  std::size_t boundary_draw_count_ = 0;
};

}  // namespace hastings
