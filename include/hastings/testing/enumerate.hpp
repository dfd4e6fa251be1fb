// Computes the kernel of a discrete step function by enumerating all branches of its random draws:
//
//   const auto step = [](int& state, auto& random) { ... };            // see RandomSource
//   const EnumeratedChain chain = enumerate(step, weighted(std::vector{0, 1, 2}, [](int k) { return 1 + k; }));
//   is_invariant(chain);
//
// The target lists its entire support, so a step that never reaches a subset of the support cannot pass by omitting it.
#pragma once

#include <hastings/detail/step/typed_step.hpp>
#include <hastings/model/model.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hastings {

class BalanceChecker;

struct Weights {
  /// False for a state that is not listed.
  [[nodiscard]] bool is_positive(std::size_t state) const {
    return state < exact_values.size() ? !exact_values[state].is_zero()
                                       : state < rounded_values.size() && !rounded_values[state].is_zero();
  }

  /// Empty unless the weights are exact.
  std::vector<Rational> exact_values{};
  /// Empty if the weights are exact.
  std::vector<ExtendedFloat> rounded_values{};
  /// For each rounded value, the relative error that its type and the magnitude of its logarithm imply.
  std::vector<double> relative_errors{};
  /// Whether the weights were given in floating point, where a small weight loses precision or underflows to 0.
  bool can_underflow = false;
  FloatErrors float_errors = double_errors;

  /// A NaN weight is treated as 0. Throws InputError on a negative or infinite weight.
  static Weights from_values(const std::vector<double>& weights, const FloatErrors& errors = double_errors);
  static Weights from_values(std::vector<Rational> weights);
  static Weights from_logs(const std::vector<double>& log_weights, const FloatErrors& errors = double_errors);
};

/// Any state that is not listed has weight 0.
template <Enumerable State>
struct DiscreteTarget {
  std::vector<State> states;
  Weights weights;
};

/// `weight` returns a floating-point number, an integer or a Rational. The weights need not be normalised.
template <std::ranges::input_range States, class Function>
auto weighted(const States& states, const Function& weight) {
  using State = std::ranges::range_value_t<const States>;
  DiscreteTarget<State> target;
  using Number = std::decay_t<std::invoke_result_t<const Function&, const State&>>;
  std::vector<std::conditional_t<ExactNumber<Number>, Rational, double>> values;
  for (const State& state : states) {
    values.push_back(weight(state));
    target.states.push_back(state);
  }
  if constexpr (ExactNumber<Number>) {
    target.weights = Weights::from_values(std::move(values));
  } else {
    target.weights = Weights::from_values(values, get_float_errors<Number>());
  }
  return target;
}

template <std::ranges::input_range States, class Function>
auto log_weighted(const States& states, const Function& log_density) {
  std::vector<double> log_weights;
  auto target = weighted(states, [&](const auto& state) {
    log_weights.push_back(log_density(state));
    return 0;
  });
  using Number = std::decay_t<std::invoke_result_t<const Function&, const std::ranges::range_value_t<const States>&>>;
  target.weights = Weights::from_logs(log_weights, get_float_errors<Number>());
  return target;
}

/// The enumerated kernel and the target, on one label coordinate named "state". The listed states come first, in order.
class EnumeratedChain {
 public:
  /// `enumeration` is that of `step`, and `names` has one element for each of its rows.
  EnumeratedChain(TransitionEnumeration enumeration, std::shared_ptr<IndexedStep> step, std::vector<std::string> names,
                  const Weights& weights, const EnumerationOptions& options);

  /// The model for `check`, `analyze` and similar functions. Throws Undecidable if the probability of a state or a
  /// branch is too small to decide balance, or if the unexplored probability is too large.
  [[nodiscard]] const Model& model() const;
  [[nodiscard]] std::size_t size() const { return model_.space.get_coordinate(0).get_value_count(); }
  /// Whether every probability and weight was exact, and every branch was enumerated.
  [[nodiscard]] bool is_exact() const { return model_.rounding.relative_error == 0; }
  /// The maximum unexplored probability over all states.
  [[nodiscard]] double unexplored() const { return max_unexplored_probability_; }
  /// The random draws of the most probable branch from `from` to `to`; empty if there is no such branch.
  [[nodiscard]] std::string format_replay(PointId from, PointId to) const;

  /// A failed verdict reports both flows, the draws that reproduce them, and the chain's actual stationary law.
  friend Verdict is_reversible(const EnumeratedChain& chain);
  friend Verdict is_invariant(const EnumeratedChain& chain);
  friend Verdict is_irreducible(const EnumeratedChain& chain);
  friend Verdict is_aperiodic(const EnumeratedChain& chain);

 private:
  /// The verdict holds only within the model's relative errors, and fails only beyond `worst_case_rounding_`.
  [[nodiscard]] Verdict judge_balance(Verdict (BalanceChecker::*check)() const) const;
  /// Adds the tolerance to `verdict` if any probability or weight is in floating point.
  [[nodiscard]] Verdict add_tolerance(Verdict verdict) const;
  /// Adjusts a verdict on irreducibility or aperiodicity, because unexplored branches can add transitions.
  [[nodiscard]] Verdict adjust_mixing_verdict(Verdict verdict) const;
  void explain_pair(Verdict& verdict, PointId from, PointId to) const;
  /// Explains the pair at the witness state whose flows have the largest difference that exceeds the rounding error.
  void explain_net_flow(Verdict& verdict) const;
  /// Whether the stationary law can be computed accurately and quickly enough to be reported.
  [[nodiscard]] bool can_compute_effect() const;
  void add_effect(Verdict& verdict) const;

  Model model_;
  std::shared_ptr<IndexedStep> step_;
  std::vector<std::size_t> depths_;
  EnumerationOptions options_;
  bool has_floating_point_values_;
  double max_unexplored_probability_ = 0;
  /// Errors that also cover cancellation, underflow and all unexplored mass; nullopt if the model's errors cover them.
  std::optional<Rounding> worst_case_rounding_;
  /// The maximum relative error of a transition that the model allows for cancellation.
  double cancellation_tolerance_ = 0;
  /// The maximum relative error of a weight that the model allows.
  double weight_tolerance_ = 0;
  bool has_single_precision_ = false;
  /// The reason why no verdict on balance can hold; empty if one can hold.
  std::string undecided_reason_;
  /// The reason why balanced flows do not determine the masses of the closed classes; empty if they determine them.
  std::string rounding_reason_;
  /// Why balanced pairs of flows do not prove reversibility; empty if they do.
  std::string imprecise_pair_reason_;
  /// Whether a branch was truncated or skipped.
  bool has_missing_branches_ = false;
};

/// `enumerate` for states that are identified by their indices into `weights`. Language bindings call this.
inline EnumeratedChain enumerate_indexed_step(std::shared_ptr<IndexedStep> step, const Weights& weights,
                                              const EnumerationOptions& options = {}) {
  TransitionEnumeration enumeration = enumerate_transitions(*step, options);
  std::vector<std::string> names;
  names.reserve(enumeration.rows.size());
  for (PointId id = 0; id < enumeration.rows.size(); ++id) {
    names.push_back(step->format_state(id));
  }
  return {std::move(enumeration), std::move(step), std::move(names), weights, options};
}

/// `step(state, random)` modifies `state`. `step` is copied, and any object that it references must outlive the chain.
template <Enumerable State, std::invocable<State&, Branches&> Step>
EnumeratedChain enumerate(Step step, const DiscreteTarget<State>& target, const EnumerationOptions& options = {}) {
  return enumerate_indexed_step(std::make_shared<TypedStep<State, Step>>(std::move(step), target.states),
                                target.weights, options);
}

/// The states that `step` can reach from `start`, for a support that is hard to list. An incorrect step may miss a
/// subset of the support, so check the number of states.
template <Enumerable State, std::invocable<State&, Branches&> Step>
std::vector<State> reachable_states(Step step, const State& start, const EnumerationOptions& options = {}) {
  TypedStep<State, Step> typed_step{std::move(step), {start}};
  enumerate_transitions(typed_step, options);
  return typed_step.get_states();
}

/// Wraps `steps` steps of a sampler that has internal data besides its state, such as a cache, as one step.
/// `make_sampler(state)` constructs a sampler with the members `step(random)` and `state()`. If one step leaves the
/// target invariant, so does the sequence, unless the cache becomes stale.
template <class MakeSampler>
auto followed(MakeSampler make_sampler, std::size_t steps) {
  return [make_sampler = std::move(make_sampler), steps](auto& state, auto& random) {
    auto sampler = make_sampler(std::as_const(state));
    for (std::size_t i = 0; i < steps; ++i) {
      sampler.step(random);
    }
    state = sampler.state();
  };
}

}  // namespace hastings
