#include <algorithm>
#include <hastings/kernel/reference.hpp>

#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// Visits the cells of `part` at the states x where `domain` is non-zero. Returns false if `visit` stopped the
/// iteration.
bool for_each_cell_in_domain(const Transitions& part, const Function& domain, const CellVisitor& visit) {
  return for_each_cell(part, domain.apply_to_current(), [&](const Cell& cell, const RankedValue& domain_value) {
    return domain_value.value.is_zero() || visit({cell.region, multiply_values({cell.value, 0}, domain_value)});
  });
}

/// Returns the transitions of `part` whose flat of destinations depends on x.
Transitions select_non_product_cells(const Transitions& part, const Space& pair_space) {
  Pieces pieces{pair_space};
  std::ranges::remove_copy_if(part.table->get_pieces().cells, std::back_inserter(pieces.cells), is_on_product_flat);
  return {part.dimension, std::make_shared<const PieceTable>(std::move(pieces)), part.weight};
}

Verdict check_reference_existence(const Kernel& proposal, const Function& domain) {
  for (const Move& move : proposal.get_moves()) {
    SignSearch search{get_common_space(proposal.get_pair_space(), domain.space().pairs()), Sign::non_zero};
    for (const Transitions& part : move.parts) {
      for_each_cell_in_domain(select_non_product_cells(part, proposal.get_pair_space()), domain,
                              [&](const Cell& cell) { return is_on_product_flat(cell) || search.search_cell(cell); });
    }
    if (Verdict verdict = search.make_verdict(state_dependent_flat_reason); !verdict.holds()) {
      return verdict.set_move({move.name, move.location});
    }
  }
  return Verdict::make_proved();
}

std::optional<Measure> find_reference_on_domain(const Kernel& proposal, const Function& domain,
                                                const Measure& extra_measure) {
  if (!check_reference_existence(proposal, domain).holds()) {
    return std::nullopt;
  }
  PiecesBuilder transition_support{proposal.get_pair_space()};
  for (const Move& move : proposal.get_moves()) {
    for (const Transitions& part : move.parts) {
      transition_support.add_atoms(part.table->get_pieces().atoms);
      for (const Cell& cell : part.table->get_pieces().cells) {
        transition_support.add_cell(Cell{cell.region, is_on_product_flat(cell) ? 1 : 0});
      }
      for_each_cell_in_domain(select_non_product_cells(part, proposal.get_pair_space()), domain, [&](const Cell& cell) {
        transition_support.add_cell(Cell{cell.region, is_on_product_flat(cell) ? 1 : 0});
        return true;
      });
    }
  }
  return make_lebesgue_on_support(
      extra_measure + project_second({proposal.get_pair_space(), std::move(transition_support).build_pieces()}));
}

}  // namespace

Verdict reference_exists(const Kernel& proposal) {
  return check_reference_existence(proposal, {proposal.get_state_space(), Expression{1}});
}
Verdict reference_exists(const Kernel& proposal, const Measure& target) {
  return check_reference_existence(proposal, target.get_support());
}

std::optional<Measure> find_reference(const Kernel& proposal) {
  return find_reference_on_domain(proposal, {proposal.get_state_space(), Expression{1}},
                                  Measure{proposal.get_state_space()});
}

std::optional<Measure> find_reference(const Kernel& proposal, const Measure& target) {
  return find_reference_on_domain(proposal, target.get_support(), target);
}

}  // namespace hastings
