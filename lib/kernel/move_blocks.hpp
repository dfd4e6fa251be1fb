// A move on only the coordinates that it reads or writes.
#pragma once

#include <hastings/kernel/moves.hpp>

#include "geometry/subspace.hpp"
#include "move_builder.hpp"

namespace hastings {

/// The coordinates that `move` may change.
CoordinateSet collect_written_coordinates(const Space& space, const MoveDescription& move);
/// The coordinates that `move` reads or writes, also in its factor.
CoordinateSet collect_used_coordinates(const Space& space, const MoveDescription& move);

/// A move and the start bounds of `proposal`, on a subspace.
struct MoveBlock {
  /// `outer_move` must use no other coordinate.
  MoveBlock(Subspace coordinates, MoveDescription outer_move, const std::optional<Box>& outer_start_bounds);

  [[nodiscard]] Move build_move() const { return hastings::build_move(subspace.get_space(), move, start_bounds); }

  Subspace subspace;
  MoveDescription move;
  std::optional<Box> start_bounds;
};

/// Splits `move` into blocks on disjoint coordinates. From each state within `start_bounds`, its density, including
/// that on the diagonal, is the product of theirs. So is its factor, if it has one. There is at least one block.
std::vector<MoveBlock> split_into_blocks(const Space& space, const MoveDescription& move,
                                         const std::optional<Box>& start_bounds);

}  // namespace hastings
