// Statistical tests of a black-box step, which start from exact draws of the target (Gandy and Scott 2020):
//
//   const auto draw = [](Random& random) { return random.normal(); };
//   two_sample_test([](double& x, Random& random) { ... }, draw);
//
// States are compared by their statistics. A passing verdict reads "no fault found", and states its coverage and power.
// To use another engine, pass it as a template argument: two_sample_test<std::mt19937_64>(...).
// `joint_distribution_test` needs only a prior and a simulator. `matches_kernel` instead tests a step against an exact
// kernel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/testing/observation.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/measure/measure.hpp>
#include <hastings/random/random.hpp>
#include <hastings/sample/sampler.hpp>
#include <hastings/verdict/verdict.hpp>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings {

struct TestOptions {
  /// The number of draws in the first round. An inconclusive round is followed by larger ones, up to seven rounds in
  /// total.
  std::size_t draws = 200'000;
  /// The number of steps from each draw.
  std::size_t steps = 5;
  std::uint64_t seed = 1;
  double false_alarm_rate = 1e-6;
};

template <class State>
struct Statistic {
  std::string name;
  std::function<double(const State&)> value;
};
/// If the list is empty, the statistics are the elements and lengths of a NumericState. Any other state type requires a
/// list.
template <class State>
using Statistics = std::vector<Statistic<State>>;

/// A step whose state type is erased.
struct BlackBox {
  /// The names of the caller's statistics; empty for the default statistics.
  std::vector<std::string> statistic_names;
  /// Sets the current state to a new exact draw, and stores that draw.
  std::function<void()> draw;
  /// Resets the current state to the stored draw.
  std::function<void()> rewind;
  std::function<void()> step;
  /// Appends the current state to an empty observation.
  std::function<void(Observation&)> observe;
  /// The names of the default statistics in messages.
  std::string elements_name = "x";
  std::string covariates_name = "length";
};
Verdict two_sample_test(const BlackBox& box, const TestOptions& options);
Verdict rank_test(const BlackBox& box, const TestOptions& options);
/// Each call to `box.step` advances to the next state of the run; the first call advances to its first state.
Verdict matches_target(const BlackBox& box, std::size_t length, const TestOptions& options);

template <class Draw, class Engine>
using DrawnState = std::decay_t<std::invoke_result_t<Draw&, Engine&>>;

/// Wraps `step` and `draw` in a BlackBox, and calls `test` with it.
template <class Engine, class Step, class Draw, class Test>
Verdict run_black_box_test(Step& step, Draw& draw, const Statistics<DrawnState<Draw, Engine>>& statistics,
                           std::uint64_t seed, const Test& test) {
  using State = DrawnState<Draw, Engine>;
  static_assert(std::is_void_v<std::invoke_result_t<Step&, State&, Engine&>> ||
                    std::is_same_v<std::invoke_result_t<Step&, State&, Engine&>, bool>,
                "step must modify its state in place, and return void or bool (whether it accepted)");
  Engine engine{static_cast<typename Engine::result_type>(seed)};
  State initial_state = draw(engine);
  State state = initial_state;
  if (statistics.empty() && !NumericState<State>) {
    throw InputError{
        "statistics must be non-empty for a state type that is not composed of numbers, ranges and tuples, got 0 "
        "statistics; pass one, such as the log density"};
  }
  const auto observe_state = [&](Observation& observation) {
    for (const Statistic<State>& statistic : statistics) {
      observation.elements.push_back(statistic.value(state));
    }
    if constexpr (NumericState<State>) {
      if (statistics.empty()) {
        flatten_state(state, observation);
      }
    }
  };
  BlackBox box{{},
               [&] { state = initial_state = draw(engine); },
               [&] { state = initial_state; },
               [&] { step(state, engine); },
               observe_state};
  std::ranges::transform(statistics, std::back_inserter(box.statistic_names), &Statistic<State>::name);
  return test(box);
}

/// Tests whether `step` leaves the target invariant. That holds if and only if a draw enters each set with the same
/// probability as it leaves it, so the samples before and after the steps are compared in pairs.
template <class Engine = Random, class Step, class Draw>
Verdict two_sample_test(Step step, Draw draw, const TestOptions& options = {},
                        const Statistics<DrawnState<Draw, Engine>>& statistics = {}) {
  return run_black_box_test<Engine>(step, draw, statistics, options.seed,
                                    [&](const BlackBox& box) { return two_sample_test(box, options); });
}

/// Tests whether `step` is reversible. An exact draw is assigned a uniform index in a short run, which is simulated
/// from it in both directions. For a reversible step, the rank of the draw in that run is uniform.
template <class Engine = Random, class Step, class Draw>
Verdict rank_test(Step step, Draw draw, const TestOptions& options = {},
                  const Statistics<DrawnState<Draw, Engine>>& statistics = {}) {
  return run_black_box_test<Engine>(step, draw, statistics, options.seed,
                                    [&](const BlackBox& box) { return rank_test(box, options); });
}

/// Tests whether the frequency of each set in `run`, which must exclude the warm-up, equals its probability under the
/// target. The standard errors are estimated from `run`, so the false-alarm rate is approximate, and the verdict on a
/// slowly mixing run is undecided.
template <class Engine = Random, std::ranges::forward_range Run, class Draw>
Verdict matches_target(const Run& run, Draw draw, const TestOptions& options = {},
                       const Statistics<DrawnState<Draw, Engine>>& statistics = {}) {
  auto advance_run = [next_state = std::ranges::begin(run)](DrawnState<Draw, Engine>& state,
                                                            Engine& /*unused*/) mutable { state = *next_state++; };
  return run_black_box_test<Engine>(advance_run, draw, statistics, options.seed, [&](const BlackBox& box) {
    return matches_target(box, static_cast<std::size_t>(std::ranges::distance(run)), options);
  });
}

/// The parameters and the data of a Bayesian model.
template <class DrawPrior, class SimulateData, class Engine, class Parameters = DrawnState<DrawPrior, Engine>>
using JointState = std::pair<Parameters, std::decay_t<std::invoke_result_t<SimulateData&, const Parameters&, Engine&>>>;

/// `box.observe` appends the parameters, and `observe_data` the data. The box has no `statistic_names`.
Verdict joint_distribution_test(const BlackBox& box, const std::function<void(Observation&)>& observe_data,
                                const TestOptions& options);

/// Tests whether `step(parameters, data, random)` leaves the posterior invariant (Geweke 2004). Parameters from
/// `draw_prior(random)` are an exact draw of the posterior for the data from `simulate_data(parameters, random)`, so
/// this is `two_sample_test` on the joint law. The data are simulated again between steps, so that errors accumulate.
template <class Engine = Random, class DrawPrior, class SimulateData, class Step>
Verdict joint_distribution_test(DrawPrior draw_prior, SimulateData simulate_data, Step step,
                                const TestOptions& options = {},
                                const Statistics<JointState<DrawPrior, SimulateData, Engine>>& statistics = {}) {
  using State = JointState<DrawPrior, SimulateData, Engine>;
  using Result = std::invoke_result_t<Step&, typename State::first_type&, const typename State::second_type&, Engine&>;
  static_assert(std::is_void_v<Result> || std::is_same_v<Result, bool>,
                "step must modify its parameters in place, and return void or bool (whether it accepted)");
  bool is_first_step = true;
  const auto draw_state = [&](Engine& engine) {
    is_first_step = true;
    auto parameters = draw_prior(engine);
    auto data = simulate_data(std::as_const(parameters), engine);
    return State{std::move(parameters), std::move(data)};
  };
  const auto apply_step = [&](State& state, Engine& engine) {
    if (!std::exchange(is_first_step, false)) {
      state.second = simulate_data(std::as_const(state.first), engine);
    }
    step(state.first, std::as_const(state.second), engine);
  };
  if constexpr (NumericState<State>) {
    if (statistics.empty()) {
      Engine engine{static_cast<typename Engine::result_type>(options.seed)};
      State state = draw_state(engine);
      const BlackBox box{{},
                         [&] { state = draw_state(engine); },
                         {},
                         [&] { apply_step(state, engine); },
                         [&](Observation& observation) { flatten_state(state.first, observation); }};
      return joint_distribution_test(
          box, [&](Observation& observation) { flatten_state(state.second, observation); }, options);
    }
  }
  return two_sample_test<Engine>(apply_step, draw_state, options, statistics);
}

/// Returns a `draw` function for these tests. Throws Undecidable if `target` has no exact sampler.
std::function<std::vector<double>(Random&)> exact_draws(const Measure& target);

struct MatchOptions {
  std::uint64_t seed = 1;
  double false_alarm_rate = 1e-6;
  /// The total number of steps, over all start states.
  std::uint64_t steps = 1'000'000;
};

/// Takes one step from a state. The span initially contains the state's values, and receives those of the next state.
using StepFunction = std::function<void(const ModelState&, std::span<double>, Random&)>;

/// Tests the transition frequencies of a sampler against the exact kernel.
///
/// Start states are drawn from the target. The exact row of each is partitioned into bins, and the sampler takes many
/// single steps from it, so the count of each bin is binomial. The counts are tested per bin and pooled over the
/// states, with exact tail probabilities and Bonferroni's correction. The test is valid for any start states, so it
/// also includes one from each piece of the target.
///
/// The witness of a failure is a pair of states whose transition frequency is too high or too low.
Verdict matches_kernel(const StepFunction& step, const Kernel& kernel, const Measure& target,
                       const MatchOptions& options = {});
/// `exact_sweep` must be `build_transition_sweep(model)`. Each move of a sweep is tested separately.
Verdict matches_kernel(const Sampler& sampler, const Sweep& exact_sweep, const TargetDraws& target_draws,
                       const MatchOptions& options = {});
inline Verdict matches_kernel(const Sampler& sampler, const Sweep& exact_sweep, const Measure& target,
                              const MatchOptions& options = {}) {
  return matches_kernel(sampler, exact_sweep, TargetDraws{target}, options);
}

}  // namespace hastings
