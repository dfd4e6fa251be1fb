// The exact transitions of one move, from its description.
#pragma once

#include <hastings/kernel/moves.hpp>

namespace hastings {

/// `start_bounds` is as in `proposal`.
Move build_move(const Space& state_space, const MoveDescription& description, const std::optional<Box>& start_bounds);

}  // namespace hastings
