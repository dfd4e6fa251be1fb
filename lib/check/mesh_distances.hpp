// Total variation from the stationary law after each step, for a kernel that is averaged over cells.
//
// A sign change of (law - limit) inside a cell is not resolved, and that error can be constant over several meshes. The
// change of the law between two meshes, on the cells adjacent to a sign change, is therefore added to the error.
#pragma once

#include <span>
#include <vector>

#include "mesh_levels.hpp"

namespace hastings {

/// Returns the distances after 0, ..., `step_count` steps from the atom `start_state`. Each level must bisect all cells
/// of the previous one.
std::vector<Amount> estimate_distances(std::span<const MeshLevel, 3> levels, const Point& start_state,
                                       std::size_t step_count);

}  // namespace hastings
