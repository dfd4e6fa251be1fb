// Tests whether the auxiliary draw of a move follows the move's `log_density`.
#pragma once

#include <hastings/testing/map_check.hpp>
#include <optional>
#include <string>
#include <vector>

#include "numeric/numeric_value.hpp"

namespace hastings {

/// Describes a mismatch between `move.draw` and the unnormalised density at `states`; nullopt if none is significant. A
/// correct draw is exchangeable with the result of a Metropolis step for that density, so increases and decreases of a
/// coordinate, and of its distance from an independent draw, are equally probable.
std::optional<std::string> find_density_mismatch(const AuxiliaryMove& move, const std::vector<Reals>& states,
                                                 double false_alarm_rate, Random& random);

/// The two-sample test of a Metropolis sweep over u, which leaves the draws' law invariant if that has the move's
/// density. It covers every pair of coordinates of (x, u). Requires `move.draw`.
Verdict test_joint_law(const AuxiliaryMove& move, const std::vector<Reals>& states, double false_alarm_rate,
                       Random& random);

/// Estimates the log of the density's integral at `state`, with its standard error, as the integral over a box divided
/// by the fraction of draws in that box. Returns 0 if `move.draw` is empty.
Estimate estimate_log_normaliser(const AuxiliaryMove& move, const Reals& state, Random& random);

}  // namespace hastings
