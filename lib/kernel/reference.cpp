#include <hastings/kernel/reference.hpp>
#include <hastings/kernel/rules.hpp>
#include <hastings/measure/derivative.hpp>

#include "geometry/notation.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// Returns the proposal's conditional density given x, summed over the transitions whose dimension equals that of the
/// reference's lowest-dimensional flat through x'. That dimension is the rank of the result.
Function compute_density_on_reference_flats(const Kernel& proposal, const Measure& reference) {
  std::vector<Function> arguments{reference.get_density().apply_to_proposed()};
  std::vector<std::size_t> dimensions{RankedValue::absent_rank};
  for (const Move& move : proposal.get_moves()) {
    for (const Transitions& part : move.parts) {
      const Function table{proposal.get_pair_space(), part.table};
      arguments.push_back(part.weight ? table * *part.weight : table);
      dimensions.push_back(part.dimension);
    }
  }
  return {std::move(arguments), [dimensions](std::span<const RankedValue> values) {
            RankedValue sum{0, values[0].rank};
            for (std::size_t i = 1; i < values.size(); ++i) {
              if (dimensions[i] == sum.rank && values[i].is_present()) {
                sum.value = sum.value + values[i].value;
              }
            }
            return sum;
          }};
}

Function divide_by_reference_density(const Function& density, const Measure& reference) {
  return divide_density_functions(density, reference.get_density().apply_to_proposed());
}

/// `domain` is 1 at the states to check.
Verdict check_proposal_domination(const Measure& reference, const Kernel& proposal, const Function& domain) {
  const Space pair_space = get_common_space(reference.space().pairs(), proposal.get_pair_space());
  for (const Move& move : proposal.get_moves()) {
    SignSearch search{pair_space, Sign::non_zero};
    for (const Transitions& part : move.parts) {
      const Function undominated_indicator{
          {domain.apply_to_current(), reference.get_support().apply_to_proposed()},
          [rank = part.dimension](std::span<const RankedValue> values) {
            return RankedValue{get_singular_value({values[0].value, rank}, values[1]), 0};
          }};
      search.search_pieces(reweight_pieces({part.table->get_pieces().atoms, {}},
                                           part.multiply_by_weight(undominated_indicator).weight.value()));
      for_each_cell(part, undominated_indicator, [&](const Cell& cell, const RankedValue& indicator_value) {
        return search.search_cell({cell.region, multiply_values({cell.value, 0}, indicator_value)});
      });
    }
    if (Verdict verdict = search.make_verdict("the proposal has positive mass on a null set of the reference");
        !verdict.holds()) {
      return verdict.set_move({move.name, move.location});
    }
  }
  return Verdict::make_proved();
}

}  // namespace

Verdict is_available(const Measure& reference, const Kernel& proposal) {
  return check_proposal_domination(reference, proposal, {proposal.get_state_space(), Expression{1}});
}

Verdict is_available(const Measure& reference, const Kernel& proposal, const Measure& target) {
  const Measure singular = compute_singular_part(target, reference);
  Verdict target_verdict = check_vanishing(singular.space(), singular.get_pieces(),
                                           "the target has positive mass on a null set of the reference");
  if (target_verdict.fails()) {
    return target_verdict.set_mass(singular.total_mass() / target.total_mass(),
                                   Verdict::MassKind::target_singular_to_reference);
  }
  const Verdict proposal_verdict = check_proposal_domination(reference, proposal, target.get_support());
  return proposal_verdict.holds() ? target_verdict : proposal_verdict;
}

Function compute_proposal_density(const Kernel& proposal, const Measure& reference) {
  return divide_by_reference_density(compute_density_on_reference_flats(proposal, reference), reference);
}

ReferenceDensities compute_reference_densities(const Measure& target, const Kernel& proposal,
                                               const Measure& reference) {
  const Verdict verdict = is_available(reference, proposal, target);
  if (verdict.fails()) {
    throw InputError{"the reference measure is not available: " + verdict.get_reason() + ", namely " +
                     describe_region(verdict.witness().space, verdict.witness().get_region())};
  }
  if (verdict.is_undecided()) {
    throw Undecidable{verdict.get_reason()};
  }
  return {reference, radon_nikodym(target, reference), compute_proposal_density(proposal, reference)};
}

Kernel hastings_kernel(const ReferenceDensities& densities, const Kernel& proposal) {
  const auto& [reference, pi, q] = densities;
  const Function alpha{{pi.apply_to_current() * q, pi.apply_to_proposed() * q.swap_arguments()},
                       [](std::span<const RankedValue> values) {
                         return RankedValue{
                             select_if_zero(values[0].value, 1, metropolis<Value>({values[0].value, values[1].value})),
                             0};
                       }};
  // Each part receives its fraction of q(x, x') alpha(x, x') mu(dx').
  const Function accepted_density = q * alpha * reference.get_density().apply_to_proposed();
  const Function proposed_density = compute_density_on_reference_flats(proposal, reference);
  return proposal.multiply_by_weight([&](const Move& /*unused*/, const Transitions& part) {
    return Function{{accepted_density, proposed_density}, [rank = part.dimension](std::span<const RankedValue> values) {
                      return RankedValue{divide_densities({values[0].value, rank}, values[1]), 0};
                    }};
  });
}

Kernel hastings_kernel(const Measure& target, const Kernel& proposal, const Measure& reference) {
  return hastings_kernel(compute_reference_densities(target, proposal, reference), proposal);
}

}  // namespace hastings
