// The states that a chain can reach.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <optional>

namespace hastings {

/// Returns Lebesgue or counting measure on the support of `start` and on every set reachable from it, including null
/// sets of `start`. Returns nullopt if a continuous kernel still reaches new states after `max_expansion_step_count`
/// steps.
std::optional<Measure> find_reachable_support(const Kernel& kernel, const Measure& start);

/// The part of a flow's destinations that is singular to `measure`.
Measure compute_singular_destinations(const JointMeasure& flow, const Measure& measure);

}  // namespace hastings
