// Detects whether transitions that a step's arithmetic rounded to probability 0 could connect the classes of its chain.
//
// A reducible chain leaves every mixture of the stationary laws of its classes invariant. The masses of the classes
// then depend only on such transitions, so balanced flows do not show that they match the target.
#pragma once

#include <hastings/testing/enumerate.hpp>
#include <optional>

namespace hastings {

/// A state whose row or weight may have lost a transition between two classes of the target's support to rounding;
/// nullopt if there is none.
std::optional<PointId> find_hidden_transition_source(const TransitionEnumeration& enumeration, const Weights& weights,
                                                     IndexedStep& step);

}  // namespace hastings
