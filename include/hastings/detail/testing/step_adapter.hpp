// Erases the types of a user's step and log density.
//
// Testing a call of a generic function can instantiate its body, where an error is not recoverable. So each call is
// tested only after every other condition for making it has been checked.
#pragma once

#include <concepts>
#include <cstdint>
#include <hastings/detail/prover/step_problem.hpp>
#include <hastings/detail/prover/symbolic.hpp>
#include <hastings/detail/step/step_source.hpp>
#include <hastings/detail/step/typed_space.hpp>
#include <hastings/random/engine_source.hpp>
#include <hastings/random/random.hpp>
#include <random>
#include <type_traits>
#include <utility>

namespace hastings::detail {

/// The log density of a Target that stands for every positive density.
struct AnyLogDensity {};

/// The third argument of a step.
template <class State, class ScalarType>
class StepLogDensity {
 public:
  using Scalar = ScalarType;

  StepLogDensity(const StateLayout& layout, StepEnvironment<Scalar>& environment)
      : layout_{&layout}, environment_{&environment} {}

  /// -infinity outside the space.
  Scalar operator()(const State& state) const { return environment_->compute_log_density(make_flat_state(state)); }
  /// An arbitrary vector field. The integers of the result are 0.
  [[nodiscard]] State gradient(State state) const {
    FlatState<Scalar> flat = make_flat_state(state);
    flat.reals = environment_->compute_gradient(flat);
    flat.integers.assign(flat.integers.size(), 0);
    detail::assign_coordinates(flat, state);
    return state;
  }

 private:
  [[nodiscard]] FlatState<Scalar> make_flat_state(const State& state) const {
    FlatState<Scalar> flat;
    detail::flatten_state(*layout_, state, flat);
    return flat;
  }

  const StateLayout* layout_;
  StepEnvironment<Scalar>* environment_;
};

/// `State` is the state type on `Scalar`.
template <class Step, class State, class Source, class Scalar>
concept CallableStep = std::is_invocable_v<Step&, State&, Source&> || std::is_invocable_v < Step&,
        State&, Source&, const StepLogDensity<State, Scalar>
& > ;

/// Whether the first parameter of `Step` is a copy of the state, so that the step would have no effect.
template <class Step, class Result, class State, class... Rest>
concept CopiesState = std::same_as<Step, Result (*)(State, Rest&...)> || requires {
  static_cast<Result (Step::*)(State, Rest & ...) const>(&Step::operator());
} || requires {
  static_cast<Result (Step::*)(State, Rest & ...)>(&Step::operator());
};

/// Whether `Step` takes `Source`, the result of select_source, by value, so that it also accepts an rvalue. A generic
/// parameter that is not a reference cannot copy a StepSource, and so selects Random.
template <class Step, class State, class Source>
concept CopiesSource = !std::same_as<Source, StepSource<double>> &&
                       (std::is_invocable_v<Step&, State&, Source> ||
                        std::is_invocable_v<Step&, State&, Source, const StepLogDensity<State, double>&>);

template <bool IsProposal, class Scalar, class Step, class State, class... Rest>
Scalar invoke_step(Step& step, State& state, Rest&... rest) {
  using Result = std::invoke_result_t<Step&, State&, Rest&...>;
  static_assert(!CopiesState<std::remove_const_t<Step>, Result, State, Rest...>,
                "the function must take its state by reference, and modify it");
  if constexpr (IsProposal) {
    static_assert(RealNumber<std::remove_cvref_t<Result>, Scalar> && !std::same_as<Result, bool>,
                  "a proposal must modify its state in place, and return its log Hastings ratio");
    return convert_real<Scalar>(step(state, rest...));
  } else {
    static_assert(std::is_void_v<Result> || std::same_as<Result, bool>,
                  "a step must modify its state in place, and return void or bool (whether it accepted)");
    static_cast<void>(step(state, rest...));
    return 0;
  }
}

/// Defined for Random, std::mt19937_64 and std::mt19937.
template <class Engine>
Engine make_seeded_engine(std::uint64_t seed);

/// Owns the source for one call of a step. An engine is seeded from the environment, which thus determines the call.
template <class Source>
struct SourceHolder {
  explicit SourceHolder(StepEnvironment<double>& environment)
      : source{make_seeded_engine<Source>(environment.draw_bits())} {}
  Source source;
};
template <class Engine>
struct SourceHolder<EngineSource<Engine>> {
  explicit SourceHolder(StepEnvironment<double>& environment) : engine{environment} {}
  SourceHolder<Engine> engine;
  EngineSource<Engine> source{engine.source};
};
template <class Scalar>
struct SourceHolder<StepSource<Scalar>> {
  explicit SourceHolder(StepEnvironment<Scalar>& environment) : source{environment} {}
  StepSource<Scalar> source;
};

template <bool IsProposal, class State, class Source, class Scalar, class Step>
auto adapt_step(Step& step, const StateLayout& layout) {
  return [&step, &layout](FlatState<Scalar>& flat, StepEnvironment<Scalar>& environment) {
    auto state = detail::unflatten_state<State>(layout, flat);
    SourceHolder<Source> holder{environment};
    Scalar log_ratio{};
    if constexpr (std::is_invocable_v<Step&, State&, Source&>) {
      log_ratio = detail::invoke_step<IsProposal, Scalar>(step, state, holder.source);
    } else {
      const StepLogDensity<State, Scalar> log_density{layout, environment};
      log_ratio = detail::invoke_step<IsProposal, Scalar>(step, state, holder.source, log_density);
    }
    detail::flatten_state(layout, state, flat);
    return log_ratio;
  };
}

template <class State, class Scalar, class LogDensity>
auto adapt_log_density(LogDensity& log_density, const StateLayout& layout) {
  return [&log_density, &layout](const FlatState<Scalar>& flat) {
    const auto state = detail::unflatten_state<State>(layout, flat);
    return convert_real<Scalar>(log_density(state));
  };
}

/// The first of the sources that `Step` accepts on doubles, or void.
template <class Step, class State, class Source = void, class... Rest>
auto select_source() {
  if constexpr (std::is_void_v<Source>) {
    return std::type_identity<void>{};
  } else if constexpr (CallableStep<Step, State, Source, double>) {
    return std::type_identity<Source>{};
  } else {
    return select_source<Step, State, Rest...>();
  }
}

/// Whether the parameter of `LogDensity` is a fixed type that holds doubles. It instantiates no generic body, since a
/// braced argument cannot be deduced. A symbolic argument would be no test: Eigen converts between all its vectors.
template <class LogDensity, class State>
concept FixedToDoubles =
    !std::same_as<State, RebindState<State, Symbolic>> && requires(LogDensity & log_density, const State& state) {
  log_density({state});
};

/// The result refers to `step`, `space` and `log_density`.
template <bool IsProposal, class Step, class State, class LogDensity>
StepProblem make_step_problem(StepProperty property, Step& step, const TypedSpace<State>& space,
                              LogDensity& log_density) {
  using SymbolicState = RebindState<State, Symbolic>;
  using Source = typename decltype(select_source<Step, State, StepSource<double>, Random, std::mt19937_64, std::mt19937,
                                                 EngineSource<std::mt19937_64>, EngineSource<std::mt19937>,
                                                 EngineSource<Random>>())::type;
  constexpr bool has_log_density = !std::same_as<LogDensity, AnyLogDensity>;
  static_assert(!std::is_void_v<Source>,
                "the function must take (auto& x, auto& random) or (auto& x, auto& random, const auto& log_density). "
                "x may instead have the state type of the space, and random the type Random, std::mt19937_64, "
                "std::mt19937 or an EngineSource of those");
  static_assert(!has_log_density || std::is_invocable_r_v<double, LogDensity&, const State&>,
                "the log density must take a const state of the space, and return a number");

  const StateLayout& layout = space.get_layout();
  StepProblem problem{.property = property, .space = make_state_space(layout)};
  if constexpr (!std::is_void_v<Source>) {
    static_assert(!CopiesSource<Step, State, Source>,
                  "the function must take its random source by non-const reference, as in (auto& x, auto& random): "
                  "a copy of a Random or of an engine repeats the same draws in every call");
    problem.numeric.run_step = adapt_step<IsProposal, State, Source, double>(step, layout);
  }
  if constexpr (has_log_density) {
    problem.numeric.compute_log_density = adapt_log_density<State, double>(log_density, layout);
  }

  if constexpr (!std::same_as<Source, StepSource<double>>) {
    problem.untraceable_reason = "the step accepts only one type of random source";
  } else if constexpr (!CallableStep<const Step, State, Source, double>) {
    problem.untraceable_reason = "the step's operator() is not const, so it may keep state between calls";
  } else if constexpr (has_log_density && !std::is_invocable_v<const LogDensity&, const State&>) {
    problem.untraceable_reason = "the log density's operator() is not const, so it may keep state between calls";
  } else if constexpr (FixedToDoubles<LogDensity, State>) {
    problem.untraceable_reason = "the log density accepts only doubles";
  } else if constexpr (!CallableStep<const Step, SymbolicState, StepSource<Symbolic>, Symbolic>) {
    problem.untraceable_reason = "the step accepts only doubles";
  } else if constexpr (has_log_density && !std::is_invocable_v<const LogDensity&, const SymbolicState&>) {
    problem.untraceable_reason = "the log density does not accept symbolic scalars";
  } else {
    problem.symbolic.run_step =
        adapt_step<IsProposal, SymbolicState, StepSource<Symbolic>, Symbolic>(std::as_const(step), layout);
    if constexpr (has_log_density) {
      problem.symbolic.compute_log_density =
          adapt_log_density<SymbolicState, Symbolic>(std::as_const(log_density), layout);
    }
  }
  return problem;
}

}  // namespace hastings::detail
