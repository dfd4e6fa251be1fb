// The environment of a traced step. A continuous draw is a new variable, a discrete one forks the trace, and an unknown
// function is an uninterpreted call. Once the run is stopped, it delegates to a NumericEnvironment.
#pragma once

#include "prover/path.hpp"
#include "prover/symbolic_run.hpp"

namespace hastings::prover {

/// A draw may have an invalid parameter on the current path.
struct InvalidDraw : Unsupported {};

class SymbolicEnvironment final : public StepEnvironment<Symbolic> {
 public:
  /// Records draws and calls in `path`, and parameters and functions in `trace`. `instance` may be null.
  SymbolicEnvironment(const StepProblem& problem, const Instance* instance, SymbolicRun& run, CaseEnumerator& cases,
                      Trace& trace, Path& path)
      : problem_{problem}, instance_{instance}, run_{run}, cases_{cases}, trace_{trace}, path_{path} {}

  Symbolic draw_real(Distribution distribution, std::span<const Symbolic> parameters) override;
  std::vector<Symbolic> draw_dirichlet(std::span<const Symbolic> concentrations) override;
  std::int64_t draw_integer(std::int64_t first, std::int64_t last) override;
  std::size_t draw_choice(std::span<const Symbolic> weights) override;
  std::int64_t draw_poisson(const Symbolic& mean) override;
  std::uint64_t draw_bits() override;
  void apply_log_weight(const Symbolic& log_weight) override;
  Symbolic compute_log_density(const FlatState<Symbolic>& state) override;
  std::vector<Symbolic> compute_gradient(const FlatState<Symbolic>& state) override;
  Symbolic call_function(const std::string& name, std::span<const Symbolic> arguments) override;
  Symbolic get_parameter(const std::string& name, const Interval& range) override;

  /// The real coordinates of `state`, if it is in the space in the current case. It may throw, and does if the state
  /// `is_rejectable` but has a simplex whose sum is not 1.
  std::optional<std::vector<Form>> evaluate_state_in_space(const FlatState<Symbolic>& state, bool is_rejectable);
  void mark_threshold_draws();

 private:
  /// Returns `symbolic()`, or `concrete(numeric_environment)` in a stopped run.
  template <class SymbolicFunction, class ConcreteFunction>
  auto dispatch_call(const SymbolicFunction& symbolic, const ConcreteFunction& concrete);
  [[nodiscard]] std::vector<double> get_doubles(std::span<const Symbolic> values) const;
  [[nodiscard]] FlatState<double> get_doubles(const FlatState<Symbolic>& state) const;
  std::vector<Form> evaluate_finite(std::span<const Symbolic> values, std::string_view subject);

  PathDraw start_draw(Distribution distribution, std::span<const Symbolic> parameters);
  void require_parameter(const PathDraw& draw, const Form& form, Signs signs);
  std::vector<Symbolic> trace_continuous_draw(Distribution distribution, std::span<const Symbolic> parameters);
  void finish_discrete_draw(PathDraw draw, const Rational& value, Form log_probability);
  void truncate_improbable_path() const;
  std::size_t trace_choice(std::span<const Symbolic> weights);
  std::int64_t trace_poisson(const Symbolic& mean);
  void record_call(const std::vector<Form>& arguments);
  Symbolic trace_call(const FunctionId& function, const std::vector<Form>& arguments);
  /// In a stopped run: the amount to add to the instance's value, so that the function is continuous at the nearest
  /// traced call. Loops such as a slice sampler's need that to terminate.
  [[nodiscard]] double get_call_offset(const FunctionId& function, std::span<const double> arguments) const;

  struct TracedCall {
    FunctionId function;
    std::vector<Symbolic> arguments;
    Symbolic value;
  };

  const StepProblem& problem_;
  const Instance* instance_;
  SymbolicRun& run_;
  CaseEnumerator& cases_;
  Trace& trace_;
  Path& path_;
  std::vector<TracedCall> calls_;
  std::size_t variable_count_ = 0;
  /// The index in `path_.draws` and the node of each uniform draw.
  std::vector<std::pair<std::size_t, Tape::Index>> uniform_nodes_;
  /// Of the discrete draws with constant probabilities.
  double log_probability_ = 0;
  std::size_t discrete_draw_count_ = 0;
  Random random_{1};
  std::optional<NumericEnvironment> numeric_environment_;
};

}  // namespace hastings::prover
