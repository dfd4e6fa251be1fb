// Checks of a proposal or a step that is written once, generic in its scalar, and also runs in production on doubles:
//
//   const auto propose = [](auto& x, auto& random) {
//     const auto z = random.normal(0, 0.5);
//     x *= exp(z);
//     return z;  // the log Hastings ratio
//   };
//   const Verdict verdict = check_hastings_ratio(propose, Interval::above(0));
//
// The function modifies its state, and takes (auto& x, auto& random) or (auto& x, auto& random, const auto&
// log_density). `random` has the draws of Random, and cannot be copied. `log_density(x)` is -infinity outside the
// space, and `log_density.gradient(x)` is an arbitrary vector field. Call mathematical functions without `std::`.
//
// Each check tries a proof, then a certified counterexample, then statistical tests. It runs only the tests if the
// function or the log density accepts only doubles or has a non-const operator(), or if `random` has the type Random,
// std::mt19937_64, std::mt19937 or an EngineSource of those. An exception from the user's code reaches the caller.
#pragma once

#include <hastings/detail/prover/symbolic.hpp>
#include <hastings/detail/prover/unknowns.hpp>
#include <hastings/detail/step/step_source.hpp>
#include <hastings/detail/step/typed_space.hpp>
#include <hastings/detail/testing/step_adapter.hpp>
#include <hastings/detail/testing/step_check.hpp>
#include <hastings/verdict/verdict.hpp>
#include <utility>

namespace hastings {

/// The densities that a verdict covers. Each check also accepts a space, which means Target{space}.
template <class State, class LogDensity = detail::AnyLogDensity>
struct Target {
  /// Every positive density on `support`.
  template <class AnySpace>
  explicit Target(const AnySpace& support) : space{detail::make_typed_space(support)} {}
  /// The density exp(`function`(x)), up to a constant. `function` is called only on `support`, and may use a Parameter
  /// or an UnknownFunction.
  template <class AnySpace>
  Target(const AnySpace& support, LogDensity function)
      : space{detail::make_typed_space(support)}, log_density{std::move(function)} {}

  TypedSpace<State> space;
  LogDensity log_density;
};
template <class AnySpace>
Target(const AnySpace&) -> Target<detail::SpaceState<AnySpace>>;
template <class AnySpace, class LogDensity>
Target(const AnySpace&, LogDensity) -> Target<detail::SpaceState<AnySpace>, LogDensity>;

namespace detail {

template <class State, class LogDensity>
Target<State, LogDensity> make_target(const Target<State, LogDensity>& target) {
  return target;
}
template <class AnySpace>
auto make_target(const AnySpace& space) {
  return Target{space};
}

template <bool IsProposal>
Verdict check_typed_step(StepProperty property, auto& step, const auto& space_or_target, const StepOptions& options) {
  auto target = detail::make_target(space_or_target);
  return check_step(detail::make_step_problem<IsProposal>(property, step, target.space, target.log_density), options);
}

}  // namespace detail

/// Whether Metropolis-Hastings with `propose`, which returns its log Hastings ratio, is reversible for the target.
[[nodiscard]] Verdict check_hastings_ratio(auto propose, const auto& space_or_target, const StepOptions& options = {}) {
  return detail::check_typed_step<true>(StepProperty::hastings_ratio, propose, space_or_target, options);
}

/// Whether `step`, which includes the accept/reject decision and returns void or bool, is reversible for the target.
[[nodiscard]] Verdict check_detailed_balance(auto step, const auto& space_or_target, const StepOptions& options = {}) {
  return detail::check_typed_step<false>(StepProperty::detailed_balance, step, space_or_target, options);
}

/// Whether `step`, a whole step or a sweep that returns void or bool, leaves the target invariant.
[[nodiscard]] Verdict check_invariance(auto step, const auto& space_or_target, const StepOptions& options = {}) {
  return detail::check_typed_step<false>(StepProperty::invariance, step, space_or_target, options);
}

}  // namespace hastings
