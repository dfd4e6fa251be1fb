// Finds the transitions whose rounding error is so large that balanced flows prove nothing: two different probabilities
// can have been rounded to the same value.
#pragma once

#include <hastings/testing/enumerate.hpp>
#include <optional>
#include <utility>

namespace hastings {

/// If cancellation can cause a larger relative error in a transition, its probability is too small to decide balance.
inline constexpr double max_cancellation_tolerance = 0.01;

/// Transitions (from, to) that leave a state of positive weight, with a relative error above
/// max_cancellation_tolerance.
struct ImpreciseTransitions {
  /// If there is one, reversibility cannot be proved.
  std::optional<std::pair<PointId, PointId>> first_transition;
  /// One whose error can be significant in the flow across a cut. If there is one, invariance cannot be proved.
  std::optional<std::pair<PointId, PointId>> bottleneck_transition;
};

ImpreciseTransitions find_imprecise_transitions(const TransitionEnumeration& enumeration, const Weights& weights);

}  // namespace hastings
