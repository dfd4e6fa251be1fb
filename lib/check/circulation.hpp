// Whether a rounded flow can be a circulation, which is whether a rounded kernel can leave its target invariant.
//
// By Hoffman's circulation theorem, some flow within the error bounds has zero net outflow at every state if and only
// if the net outflow of every set of states is within the errors of the transitions that cross its boundary. Testing
// single states is not enough: the errors of frequent transitions within a mode would cover an imbalance of the rare
// transitions between modes.
#pragma once

#include <cstddef>
#include <hastings/detail/measure/atom_table.hpp>
#include <optional>
#include <string>

namespace hastings {

/// A set of states whose net outflow exceeds what the errors on its boundary allow.
struct UnbalancedCut {
  std::size_t state_count = 0;
  /// The state of the set that has the largest net flow to a state outside it.
  Point boundary_state;
};

/// The reason of a failure whose witness is in a set of `state_count` states that loses or gains mass.
std::string describe_unbalanced_set(std::size_t state_count, bool is_loss);

/// `net_flow` is antisymmetric. Its value at (x, y) may be decreased by at most `capacity(x, y)`. The computation is
/// exact. Returns nullopt if such changes can make the net outflow of every state 0.
std::optional<UnbalancedCut> find_unbalanced_cut(const AtomTable& net_flow, const AtomTable& capacity);

}  // namespace hastings
