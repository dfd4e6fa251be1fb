#include <algorithm>
#include <hastings/check/existence.hpp>
#include <hastings/measure/derivative.hpp>
#include <map>

#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// Returns a measure with the null sets of the first marginal or, where those cannot be computed, a measure that the
/// marginal dominates.
Measure compute_marginal_support_lower_bound(const JointMeasure& joint) {
  const Space state_space = joint.space().get_state_space();
  Pieces positive_pieces{joint.get_pieces().atoms, {}};
  PartialIntegral integral;
  for (const Cell& cell : joint.get_pieces().cells) {
    if (has_zero_leaf(cell)) {
      integrate_out(cell, state_space.size(), integral);
    } else {
      positive_pieces.cells.push_back(cell);
    }
  }
  PiecesBuilder start_support{state_space};
  start_support.add_pieces(project_first({joint.space(), std::move(positive_pieces)}).get_pieces());
  start_support.add_pieces(Pieces{AtomTable{state_space}, std::move(integral.exact_summands)});
  return {state_space, std::move(start_support).build_pieces()};
}

/// Returns the pieces of `off_diagonal` that `start_support` does not dominate. The first projection of each piece is
/// treated as dominated, regardless of `start_support`.
Pieces compute_singular_pieces(const JointMeasure& off_diagonal, const Measure& start_support) {
  Pieces product_pieces{off_diagonal.get_pieces().atoms, {}};
  std::vector<Cell> non_product_cells;
  std::ranges::partition_copy(off_diagonal.get_pieces().cells, std::back_inserter(product_pieces.cells),
                              std::back_inserter(non_product_cells), is_on_product_flat);
  PiecesBuilder singular{off_diagonal.space()};
  singular.add_pieces(Pieces{AtomTable{off_diagonal.space()}, std::move(non_product_cells)});
  std::map<std::size_t, Pieces> pieces_by_dimension;
  pieces_by_dimension.emplace(0, Pieces{std::move(product_pieces.atoms), {}});
  for (Cell& cell : product_pieces.cells) {
    const std::size_t dimension = cell.region.get_flat().get_fibre_dimension(start_support.space().size());
    pieces_by_dimension.try_emplace(dimension, off_diagonal.space()).first->second.cells.push_back(std::move(cell));
  }
  for (const auto& [dimension, pieces] : pieces_by_dimension) {
    singular.add_pieces(reweight_pieces(pieces, start_support.get_support().apply_to_proposed(),
                                        [rank = dimension](const RankedValue& density, const RankedValue& support) {
                                          return get_singular_value({density.value, rank}, support);
                                        }));
  }
  return std::move(singular).build_pieces();
}

}  // namespace

Verdict is_candidate(const JointMeasure& joint) {
  const JointMeasure off_diagonal = split_diagonal(joint).off_diagonal;
  Pieces singular = compute_singular_pieces(off_diagonal, compute_marginal_support_lower_bound(joint));
  Verdict verdict = check_vanishing(joint.space(), singular, "");
  bool is_singular_part_exact = true;
  const auto has_zero_branch = [](const Cell& cell) { return cell.value.is_branch() && has_zero_leaf(cell); };
  if (!verdict.holds() && std::ranges::any_of(joint.get_pieces().cells, has_zero_branch)) {
    // The marginal's support may have a curved boundary. Only the part that is singular to the first projection is
    // provably singular.
    const Pieces proved_singular = compute_singular_pieces(off_diagonal, project_first(joint));
    is_singular_part_exact = are_equal({joint.space(), singular}, {joint.space(), proved_singular}).holds();
    verdict = check_vanishing(joint.space(), proved_singular, "");
    if (!verdict.fails()) {
      return Verdict::make_undecided(
          "the first marginal's support may have a non-linear boundary, which cannot be computed exactly");
    }
  }
  if (verdict.fails()) {
    verdict.set_reason(verdict.witness().get_region().get_flat().is_product(joint.space().get_state_size())
                           ? "it proposes states in a null set of its first marginal"
                           : state_dependent_flat_reason);
  }
  const Amount fraction = verdict.holds()          ? 0
                          : is_singular_part_exact ? compute_total_mass(singular) / joint.total_mass()
                                                   : Amount::make_unknown();
  return verdict.set_mass(fraction, Verdict::MassKind::joint_singular_to_marginals);
}

CandidateParts candidate_parts(const JointMeasure& joint) {
  const Measure marginal = first_marginal(joint);
  const auto [diagonal, off_diagonal] = split_diagonal(joint);
  return {marginal, compute_derivative(first_marginal(diagonal), marginal),
          compute_derivative(off_diagonal, product(marginal, marginal))};
}

JointMeasure rebuild(const CandidateParts& parts) {
  const auto& [marginal, staying_probability, proposal_density] = parts;
  return on_diagonal(with_density(marginal, staying_probability)) +
         JointMeasure{with_density(product(marginal, marginal), proposal_density)};
}

Verdict reference_exists(const JointMeasure& joint) {
  Pieces undominated_pieces{joint.space()};
  std::ranges::copy_if(joint.get_pieces().cells, std::back_inserter(undominated_pieces.cells), [](const Cell& cell) {
    return !is_on_product_flat(cell) && !is_on_diagonal(cell.region.get_flat());
  });
  Verdict verdict = check_vanishing(joint.space(), undominated_pieces, state_dependent_flat_reason);
  return verdict.set_mass(verdict.holds() ? 0 : compute_total_mass(undominated_pieces) / joint.total_mass(),
                          Verdict::MassKind::joint_singular_to_every_reference);
}

std::optional<Measure> find_reference(const JointMeasure& joint) {
  if (!reference_exists(joint).holds()) {
    return std::nullopt;
  }
  return make_lebesgue_on_support(project_first(joint) + project_second(joint));
}

}  // namespace hastings
