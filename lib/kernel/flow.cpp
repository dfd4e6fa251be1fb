#include "flow.hpp"

#include <hastings/measure/builders.hpp>

#include "exact/fraction.hpp"
#include "exact/work_budget.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

Pieces compute_part_flow(const Measure& measure, const Transitions& part) {
  PiecesBuilder builder{measure.space().pairs()};
  builder.add_atoms(compute_atom_flow(measure.get_pieces().atoms, part));
  for_each_start_piece(
      *measure.get_table(), part, [&](const Cell& transition, const Cell& start, const Flat& containing_flat) {
        const Resolution full_dimension{0, containing_flat.get_dimension() + part.dimension};
        if (auto region = start.value.is_zero() ? std::nullopt
                                                : transition.region.intersect_with(start.region, 0, full_dimension)) {
          Cell cell = restrict_cell(transition, std::move(*region));
          cell.value = start.value * cell.value;
          builder.add_cell(std::move(cell));
        }
      });
  Pieces pieces = std::move(builder).build_pieces();
  return part.weight ? reweight_pieces(pieces, *part.weight) : pieces;
}

JointMeasure compute_total_flow(const Measure& measure, std::span<const Move> moves) {
  PiecesBuilder builder{measure.space().pairs()};
  for (const Move& move : moves) {
    for (const Transitions& part : move.parts) {
      builder.add_pieces(
          run_with_location(move.location, "accepting this move", [&] { return compute_part_flow(measure, part); }));
    }
  }
  return {measure.space().pairs(), std::move(builder).build_pieces()};
}

}  // namespace

AtomTable compute_atom_flow(const AtomTable& start, const Transitions& part) {
  const AtomTable& table = part.table->get_pieces().atoms;
  if (table.empty()) {
    return table;
  }
  const AtomTable mass_table = align_to_points(start, table.get_points());
  const std::span<const Atom> masses = mass_table.get_atoms();
  AtomTable transitions = restrict_to_support(table, &Atom::from, mass_table);
  if (std::ranges::all_of(masses, [](const Atom& mass) { return mass.value.is_zero() || mass.value == 1; })) {
    return transitions;
  }
  charge_work(transitions.get_atoms().size(), 20);
  return transitions.transform_batches([&] {
    return [&](std::span<const Atom> batch, std::span<Atom> outputs) {
      FractionReducer reducer;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        reducer.assign_product(outputs[i].value, masses[batch[i].from].value, batch[i].value);
      }
      reducer.flush_queue();
    };
  });
}

TableSum sum_move_tables(const Kernel& kernel) {
  std::vector<AtomTable> summands;
  for (const Move& move : kernel.get_moves()) {
    summands.push_back(compute_atoms(Kernel{kernel.get_state_space(), {move}}));
  }
  return {kernel.get_pair_space(), std::move(summands)};
}

std::vector<Cell> compute_cells_from_flat(const Flat& start, const Transitions& part, AtomPolicy atom_policy) {
  const Region start_region = Region{start}.embed_in_space(2 * start.size(), 0);
  std::vector<Cell> cells;
  part.table->for_each_candidate(start_region, 0, {}, [&](const Cell& transition, const Flat& flat) {
    const Resolution full_dimension{0, start.get_dimension() + flat.get_fibre_dimension(start.size())};
    const bool is_included = flat.get_dimension() > 0 || atom_policy == AtomPolicy::included;
    if (auto region = is_included ? transition.region.intersect_with(start_region, 0, full_dimension) : std::nullopt) {
      cells.push_back(restrict_cell(transition, std::move(*region)));
    }
    return true;
  });
  if (part.weight) {
    for_each_piece(reweight_pieces({AtomTable{part.weight->space()}, std::exchange(cells, {})}, *part.weight),
                   [&](const Cell& cell) {
                     cells.push_back(cell);
                     return true;
                   });
  }
  return cells;
}

void for_each_start_piece(const PieceTable& start, const Transitions& part, const StartPieceVisitor& visit) {
  for (const Cell& transition : part.table->get_pieces().cells) {
    start.for_each_candidate(transition.region, 0, {}, [&](const Cell& piece, const Flat& containing_flat) {
      visit(transition, piece, containing_flat);
      return true;
    });
  }
}

JointMeasure flow(const Measure& measure, const Kernel& kernel) {
  const Space state_space = get_common_space(measure.space(), kernel.get_state_space());
  return compute_total_flow(measure.with_space(state_space), kernel.get_moves());
}

JointMeasure flow(const Measure& measure, const Move& move) { return compute_total_flow(measure, std::span{&move, 1}); }

Amount Row::compute_probability(const Set& set) const { return moves.mass(set) + (set.contains(from) ? stay : 0); }

Row row(const Kernel& kernel, const Point& from) {
  // Given x, a transposed cell is free only in its first half, so no integration remains.
  Measure off_diagonal = second_marginal(flow(dirac(kernel.get_state_space(), from), kernel));
  Amount staying_probability = 1 - off_diagonal.total_mass();
  return {from, std::move(staying_probability), std::move(off_diagonal)};
}

}  // namespace hastings
