// The operation common to all flows: pairing a kernel's cells with the pieces of an initial measure.
#pragma once

#include <functional>
#include <hastings/kernel/kernel.hpp>

#include "measure/table_sum.hpp"

namespace hastings {

/// The atoms of `start` times the atoms of `part`, without its weight.
AtomTable compute_atom_flow(const AtomTable& start, const Transitions& part);

/// The sum of the atoms of `kernel`, with one summand for each move.
TableSum sum_move_tables(const Kernel& kernel);

enum class AtomPolicy : bool { excluded, included };
/// Returns the weighted pieces of `part` that start at the generic points of the flat `start`.
std::vector<Cell> compute_cells_from_flat(const Flat& start, const Transitions& part, AtomPolicy atom_policy);

/// Receives a cell of the transitions, a piece of the initial measure that may intersect it, and that piece's flat.
using StartPieceVisitor = std::function<void(const Cell& transition, const Cell& start, const Flat& containing_flat)>;
void for_each_start_piece(const PieceTable& start, const Transitions& part, const StartPieceVisitor& visit);

}  // namespace hastings
