// The transitions of a move on a finite space, from one convex set of states. One row is computed for each class of
// states, and is translated to the others by index arithmetic on the grid.
#pragma once

#include "geometry/lattice.hpp"
#include "row_classes.hpp"

namespace hastings {

struct RowEntry {
  /// The index of the proposed state in the grid.
  PointId to;
  Rational probability;
};

/// Appends the row of the current state to the argument. Returns whether that holds for the state's whole class.
using RowFunction = std::function<bool(std::vector<RowEntry>&)>;

/// Sets the leading coordinates of `point` to each of `starts` in turn, and calls `compute_row` unless the row is known
/// from `classes`. The first state of each class is always computed.
AtomTable build_grid_rows(const PointGrid& grid, const Lattice& starts, const RowClasses& classes, Point& point,
                          const RowFunction& compute_row);

}  // namespace hastings
