#include "factor_fault.hpp"

#include <algorithm>

#include "exact/formula_format.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"
#include "verdict/factor_diagnosis.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_diagnosis_point_count = 40;

/// Returns the moves from x to x'. Returns nullopt if the pair is on a boundary, a zero or a pole, where pointwise
/// values are not representative.
std::optional<std::vector<MoveTerm>> collect_terms_at(const Witness& witness, const Kernel& proposal,
                                                      std::span<const JointMeasure> proposal_flows) {
  std::vector<MoveTerm> terms;
  const Region region = witness.get_region();
  bool is_generic = true;
  for (std::size_t move_index = 0; move_index < proposal_flows.size(); ++move_index) {
    const Move& move = proposal.get_moves()[move_index];
    proposal_flows[move_index].get_table()->for_each_candidate(
        Region::from_point(witness.point), 0, {}, [&](const Cell& cell, const Flat& flat) {
          if (flat == region.get_flat() && compute_closure(cell.region).contains(witness.point)) {
            const MoveTerm& term = terms.emplace_back(
                MoveTerm{{move.name, move.location},
                         cell.value.resolve_branches_at(witness.point),
                         restrict_to_region(region, move.factor.value()).resolve_branches_at(witness.point),
                         restrict_to_region(region, move.probability).resolve_branches_at(witness.point)});
            const auto is_regular = [&](const Value& value) {
              return !value.is_branch() && (value.is_zero() || has_sign(value(witness.point), Sign::positive));
            };
            is_generic = is_generic && compute_relative_interior(cell.region).contains(witness.point) &&
                         is_regular(term.density) && is_regular(term.factor);
          }
          return true;
        });
  }
  std::erase_if(terms, [](const MoveTerm& term) { return term.density.is_zero(); });
  return is_generic ? std::optional{terms} : std::nullopt;
}

/// Expresses the `terms` of the transposed pair as functions of the pair of `witness`.
std::vector<MoveTerm> reverse_terms(std::vector<MoveTerm> terms, const Witness& witness) {
  const std::size_t state_size = witness.space.get_state_size();
  const Region region = witness.get_region();
  const Rational jacobian =
      compute_transposition_jacobian(region.get_flat().transpose_coordinates(), region.get_flat());
  for (MoveTerm& term : terms) {
    term = {term.move, jacobian * restrict_to_region(region, term.density, state_size),
            restrict_to_region(region, term.factor, state_size),
            restrict_to_region(region, term.probability, state_size)};
  }
  return terms;
}

Value sum_densities(const std::vector<MoveTerm>& terms) {
  Value sum;
  for (const MoveTerm& term : terms) {
    sum = sum + term.density;
  }
  return sum;
}

struct FactorFault {
  Witness witness;
  MoveTerm term;
  Value expected_factor;
  /// The reverse moves that remain after the balanced moves are removed.
  std::vector<MoveTerm> reverse_moves;
};

/// Removes the moves that balance, and compares the factor of each remaining move with the factor of their sum.
std::optional<FactorFault> find_fault(const Witness& witness, std::vector<MoveTerm> forward_moves,
                                      std::vector<MoveTerm> reverse_moves) {
  for (const MoveTerm& term : std::vector{forward_moves}) {
    const auto has_same_factor = [&](const MoveTerm& other_term) { return other_term.factor == term.factor; };
    const auto has_inverse_factor = [&](const MoveTerm& other_term) { return other_term.factor * term.factor == 1; };
    std::vector<MoveTerm> same_factor_terms;
    std::vector<MoveTerm> inverse_factor_terms;
    std::ranges::copy_if(forward_moves, std::back_inserter(same_factor_terms), has_same_factor);
    std::ranges::copy_if(reverse_moves, std::back_inserter(inverse_factor_terms), has_inverse_factor);
    if (!term.factor.is_zero() &&
        term.factor * sum_densities(same_factor_terms) == sum_densities(inverse_factor_terms)) {
      std::erase_if(forward_moves, has_same_factor);
      std::erase_if(reverse_moves, has_inverse_factor);
    }
  }
  const Value expected_factor = sum_densities(reverse_moves) / sum_densities(forward_moves);
  const auto incorrect_term = std::ranges::find_if(forward_moves, [&](const MoveTerm& term) {
    return term.factor(witness.point) != expected_factor(witness.point);
  });
  return incorrect_term == forward_moves.end()
             ? std::nullopt
             : std::optional{FactorFault{witness, *incorrect_term, expected_factor, std::move(reverse_moves)}};
}

/// Sets the move, the cause and both factors.
void record_fault(const FactorFault& fault, bool is_reverse, const Measure& target, Verdict& verdict) {
  const Witness& pair = fault.witness;
  const Region region = pair.get_region();
  const Value selection_ratio =
      fault.reverse_moves.size() == 1 ? fault.reverse_moves[0].probability / fault.term.probability : 1;
  const Value jacobian = compute_transposition_jacobian(region.get_flat().transpose_coordinates(), region.get_flat());
  auto [cause, term] = diagnose_factor(fault.term.factor, fault.expected_factor, {jacobian, selection_ratio});
  if (cause == Cause::no_reverse_move &&
      Evaluator{target.get_support()}.evaluate_at(std::span{pair.point}.last(target.space().size())).rank >
          project_onto_proposed(region).get_dimension()) {
    cause = Cause::jump_to_null_set;
  }
  verdict.set_move(fault.term.move)
      .set_cause(cause)
      .set_mismatch({.quantity = Verdict::Mismatch::Quantity::factor,
                     .actual = fault.term.factor(pair.point).get_constant(),
                     .expected = fault.expected_factor(pair.point).get_constant(),
                     .is_reverse = is_reverse,
                     .expected_formula = format_formula(fault.expected_factor, pair.space.get_names(), pair.point),
                     .term_formula = format_formula(term, pair.space.get_names(), pair.point)});
}

}  // namespace

Witness transpose_witness(const Witness& witness) {
  Point point = witness.point;
  std::rotate(point.begin(), point.begin() + std::ssize(point) / 2, point.end());
  return {witness.space, witness.get_region().embed_in_space(point.size(), point.size() / 2), point};
}

bool diagnose_move_terms(Verdict& verdict, const Witness& forward_witness, const std::vector<MoveTerm>& forward_moves,
                         const std::vector<MoveTerm>& reverse_moves, const Measure& target,
                         WitnessPolicy witness_policy) {
  if (const auto fault = find_fault(forward_witness, forward_moves, reverse_terms(reverse_moves, forward_witness))) {
    record_fault(*fault, false, target, verdict.set_witness(forward_witness));
    return true;
  }
  const Witness reverse_witness = transpose_witness(forward_witness);
  const auto fault = find_fault(reverse_witness, reverse_moves, reverse_terms(forward_moves, reverse_witness));
  if (fault) {
    const bool keeps_witness = witness_policy == WitnessPolicy::keep;
    record_fault(*fault, keeps_witness, target, verdict.set_witness(keeps_witness ? forward_witness : reverse_witness));
  }
  return fault.has_value();
}

void diagnose_incorrect_factor(Verdict& verdict, const Kernel& proposal, std::span<const JointMeasure> proposal_flows,
                               const Measure& target, WitnessPolicy witness_policy) {
  Witness forward_witness = verdict.witness();
  for (std::size_t attempt = 0; attempt < max_diagnosis_point_count;
       forward_witness.point = find_simple_point(forward_witness.get_region(), ++attempt)) {
    const Witness reverse_witness = transpose_witness(forward_witness);
    const auto forward_moves = collect_terms_at(forward_witness, proposal, proposal_flows);
    const auto reverse_moves = collect_terms_at(reverse_witness, proposal, proposal_flows);
    if (!forward_moves || !reverse_moves || forward_witness.point == reverse_witness.point) {
      continue;
    }
    if (diagnose_move_terms(verdict, forward_witness, *forward_moves, *reverse_moves, target, witness_policy)) {
      return;
    }
  }
}

}  // namespace hastings
