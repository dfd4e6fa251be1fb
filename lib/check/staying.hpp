// The cells on which the staying probability is positive, that is, where the target exceeds the flow's first marginal.
#pragma once

#include <cstdint>
#include <hastings/detail/chain/state_cells.hpp>
#include <vector>

namespace hastings {

/// Ordered by the extent of the set on which the staying probability is known to be positive.
enum class StayingExtent : std::uint8_t { nowhere, unknown, somewhere, everywhere };

/// Returns one entry for each node. An entry is `unknown` where the marginal has no exact form.
std::vector<StayingExtent> compute_staying_extents(const StateCells& cells, const JointMeasure& flow,
                                                   const Measure& target);

}  // namespace hastings
