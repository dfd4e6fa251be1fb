// The change that one step makes to a target: the first marginal of (flow - transpose).
#pragma once

#include <hastings/check/balance.hpp>

namespace hastings {

/// Checks that `drift`, the net outflow as disjoint pieces on S, is 0. A state that loses mass is the preferred
/// witness.
Verdict check_exact_drift(const Space& state_space, const Pieces& drift);

/// Checks that the first marginal of `net_flow` is 0. The mass of a failed verdict is half the marginal's total
/// variation, divided by the mass of `target`.
///
/// Where the marginal contains logarithms or curved branches, an enclosure can refute this, but never prove it.
DeferredVerdict check_zero_drift(const Space& pair_space, const Pieces& net_flow, const Measure& target);

}  // namespace hastings
