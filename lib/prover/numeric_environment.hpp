// Runs a step on doubles, with random or scripted draws.
#pragma once

#include <functional>
#include <hastings/detail/prover/step_problem.hpp>
#include <hastings/random/random.hpp>
#include <vector>

#include "prover/deadline.hpp"
#include "prover/instance.hpp"

namespace hastings::prover {

/// One call of the source. Only a Dirichlet draw has more than one value. An integer or an index is stored as a Scalar.
template <class Scalar>
struct DrawRecord {
  Distribution distribution;
  std::vector<Scalar> parameters;
  std::vector<Scalar> values;
};

/// A draw with an invalid parameter throws InputError. A run that makes very many calls throws Timeout after the
/// deadline.
class NumericEnvironment final : public StepEnvironment<double> {
 public:
  using LogDensity = std::function<double(const FlatState<double>&)>;
  using DrawEditor = std::function<void(DrawRecord<double>&)>;

  /// The target is the problem's given density, or else `log_density`, or else that of `instance`. `problem`, `random`
  /// and `deadline` must outlive the environment.
  NumericEnvironment(const StepProblem& problem, Instance instance, Random& random, const Deadline& deadline,
                     LogDensity log_density = {});

  /// Calls the problem's `run_step` within a Scope, with random draws.
  double run_step(FlatState<double>& state);
  /// Like `run_step`, but appends the draws to `records`. `replace_values`, if set, may first change each one's values.
  double replay_step(FlatState<double>& state, std::vector<DrawRecord<double>>& records,
                     const DrawEditor& replace_values = {});
  /// The number of calls to `draw_bits` since construction.
  [[nodiscard]] std::size_t get_raw_draw_count() const;

  double draw_real(Distribution distribution, std::span<const double> parameters) override;
  std::vector<double> draw_dirichlet(std::span<const double> concentrations) override;
  std::int64_t draw_integer(std::int64_t first, std::int64_t last) override;
  std::size_t draw_choice(std::span<const double> weights) override;
  std::int64_t draw_poisson(const double& mean) override;
  std::uint64_t draw_bits() override;
  /// Opens its own Scope, so it can be called outside a step.
  double compute_log_density(const FlatState<double>& state) override;
  std::vector<double> compute_gradient(const FlatState<double>& state) override;
  double call_function(const std::string& name, std::span<const double> arguments) override;
  double get_parameter(const std::string& name, const Interval& range) override;

 private:
  struct NamedFunction {
    std::string name;
    InstanceFunction function;
  };
  struct NamedParameter {
    std::string name;
    Interval range;
    double value;
  };

  void count_call();
  /// Records a draw, and may replace its random `values`.
  void replay_draw(Distribution distribution, std::span<const double> parameters, std::span<double> values);
  /// Valid until the next call.
  std::span<const double> flatten_arguments(const FlatState<double>& state);

  const StepProblem* problem_;
  Instance instance_;
  Random* random_;
  const Deadline* deadline_;
  LogDensity log_density_;

  DrawEditor replace_values_;
  /// Null outside `replay_step`.
  std::vector<DrawRecord<double>>* records_ = nullptr;
  /// In the current run.
  std::size_t call_count_ = 0;
  std::size_t raw_draw_count_ = 0;

  // The parts of the instance, each made on its first use. The first two are indexed by component.
  std::vector<std::optional<InstanceFunction>> log_densities_;
  std::vector<std::vector<InstanceFunction>> gradients_;
  std::vector<NamedFunction> functions_;
  std::vector<NamedParameter> parameters_;
  std::vector<double> arguments_;
};

}  // namespace hastings::prover
