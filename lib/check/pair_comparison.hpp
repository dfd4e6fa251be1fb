// Counterexamples to coded factors and to balance, from the densities at one pair.
//
// If no boundary passes through a pair, within the flat of its flow, then both flows are continuous there. A difference
// at the pair is then a difference on a set of positive mass. The cost is linear in the number of a move's blocks.
#pragma once

#include <hastings/kernel/rules.hpp>

#include "move_densities.hpp"

namespace hastings {

/// Each is a failure, if it is set.
struct PairFaults {
  std::optional<Verdict> factor;
  std::optional<Verdict> balance;
};

/// The moves of `proposal` must have coded factors, and `rule` no parameter. Finds no fault unless `pair` is a generic
/// transition within the target's support.
PairFaults find_pair_faults(const DescribedProposal& proposal, const Measure& target, Rule::Kind rule,
                            const Point& pair, MoveDensities& densities);

}  // namespace hastings
