#include <algorithm>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/kernel/reference.hpp>

#include "described_proposal.hpp"
#include "finite_hastings_kernel.hpp"
#include "geometry/notation.hpp"
#include "measure/rounded_matrix.hpp"
#include "rule_validation.hpp"

namespace hastings {
namespace {

/// The arguments of an acceptance probability, in order.
enum ArgumentIndex : std::uint8_t {
  current_density_index,
  proposed_density_index,
  forward_density_index,
  backward_density_index,
  first_parameter_index
};

Value evaluate_rule(const Rule& rule, std::span<const RankedValue> values) {
  const bool has_reverse_move =
      rule.needs_densities() || values[backward_density_index].rank == values[forward_density_index].rank;
  const PairDensities<Value> densities{values[current_density_index].value, values[proposed_density_index].value,
                                       values[forward_density_index].value,
                                       has_reverse_move ? values[backward_density_index].value : 0};
  std::vector<Value> parameters;
  std::ranges::transform(values.subspan(first_parameter_index), std::back_inserter(parameters), &RankedValue::value);
  return rule.formula ? rule.formula(densities.get_ratio_terms(), parameters)
                      : acceptance_probability<Value>(rule.kind, densities, parameters);
}

/// Each factor of delayed acceptance yields two functions: its values at x and at x'.
std::vector<Function> make_parameter_functions(const Rule& rule, const Space& state_space) {
  std::vector<Function> result;
  for (const Expression& parameter : rule.parameters) {
    if (rule.kind == Rule::Kind::delayed) {
      const Function factor{state_space, parameter};
      result.insert(result.end(), {factor.apply_to_current(), factor.apply_to_proposed()});
    } else {
      result.emplace_back(state_space.pairs(), parameter);
    }
  }
  return result;
}

Function make_acceptance_function(const Measure& target, const Rule& rule, const AcceptanceTerms& terms) {
  std::vector<Function> arguments{target.get_density().apply_to_current(), target.get_density().apply_to_proposed(),
                                  terms.forward, terms.backward};
  std::ranges::copy(terms.parameters, std::back_inserter(arguments));
  return {std::move(arguments), [rule](std::span<const RankedValue> values) {
            if (values[proposed_density_index].value.is_zero() || values[current_density_index].value.is_zero()) {
              return RankedValue{select_if_zero(values[proposed_density_index].value, 0, 1), 0};
            }
            const Value probability = rule.needs_densities() ? evaluate_rule(rule, values)
                                                             : select_if_zero(values[forward_density_index].value, 0,
                                                                              evaluate_rule(rule, values));
            return RankedValue{select_if_zero(values[proposed_density_index].value, 0,
                                              select_if_zero(values[current_density_index].value, 1, probability)),
                               0};
          }};
}

AcceptanceTermsProvider make_density_terms_provider(const Measure& target, const Kernel& proposal, const Rule& rule) {
  const std::string message_prefix = "rule: " + rule.name();
  if (has_coded_factors(proposal)) {
    throw InputError{rule.location, message_prefix + " uses the proposal's own density, so its moves take no factor"};
  }
  if (const Verdict existence = reference_exists(proposal, target); existence.fails()) {
    throw InputError{rule.location, message_prefix +
                                        " requires a reference measure, and none exists for the moves on " +
                                        describe_region(existence.witness().space, existence.witness().get_region())};
  } else if (existence.is_undecided()) {
    throw Undecidable{existence.get_reason()};
  }
  // a and b are derivatives of the target with respect to a row of Q, so they do not depend on the reference measure.
  const Function q = compute_proposal_density(proposal, make_lebesgue_on_support(target));
  return [=](const Move& /*unused*/, const Transitions& part) {
    const Function part_density{{q, target.get_support().apply_to_proposed()},
                                [rank = part.dimension](std::span<const RankedValue> values) {
                                  return RankedValue{values[1].rank == rank ? values[0].value : 0, 0};
                                }};
    return AcceptanceTerms{part_density, q.swap_arguments(), make_parameter_functions(rule, target.space())};
  };
}

AcceptanceTermsProvider make_coded_terms_provider(const Measure& target, const Kernel& proposal, const Rule& rule) {
  const Space pair_space = target.space().pairs();
  for (const Move& move : proposal.get_moves()) {
    compute_proposal_flow_in_support(target, move);
  }
  return [=](const Move& move, const Transitions& /*unused*/) {
    return AcceptanceTerms{
        {pair_space, Expression{1}}, {pair_space, move.factor.value()}, make_parameter_functions(rule, target.space())};
  };
}

bool has_symmetric_flats(const Move& move) {
  return std::ranges::all_of(move.parts, [](const Transitions& part) {
    return std::ranges::all_of(part.table->get_pieces().cells, [](const Cell& cell) {
      return cell.region.get_flat() == cell.region.get_flat().transpose_coordinates();
    });
  });
}

/// If the support lies on one flat, and each flat of the moves equals its transpose, then enlarging the support on that
/// flat does not change the factor between its states. Using the bounding box avoids splitting the kernel along the
/// boundaries of the support's cells.
Measure simplify_support(const Measure& target, const Kernel& proposal) {
  const std::vector<Cell>& cells = target.get_pieces().cells;
  const auto is_on_first_flat = [&](const Cell& cell) {
    return cell.region.get_flat() == cells.front().region.get_flat();
  };
  if (cells.size() <= 1 || !target.get_pieces().atoms.empty() || !std::ranges::all_of(cells, is_on_first_flat) ||
      !std::ranges::all_of(proposal.get_moves(), has_symmetric_flats)) {
    return target;
  }
  const Flat& flat = cells.front().region.get_flat();
  Box box(flat.size());
  for (const std::size_t i : flat.get_free_coordinates()) {
    box[i] = compute_coordinate_range(cells, i);
  }
  return {target.space(), {target.get_pieces().atoms, {{Region{flat}.intersect_with(box).value(), 1}}}};
}

AcceptanceTermsProvider make_derived_terms_provider(const Measure& target, const Kernel& proposal, const Rule& rule) {
  return [=, factor = HastingsFactor{simplify_support(target, proposal), proposal}](const Move& /*unused*/,
                                                                                    const Transitions& part) {
    return AcceptanceTerms{factor.get_forward_density(part.dimension), factor.get_backward_density(part.dimension),
                           make_parameter_functions(rule, target.space())};
  };
}

}  // namespace

bool has_coded_factors(const Kernel& proposal) {
  bool has_any_factor = false;
  const Location* uncoded_location = nullptr;
  const auto add_move = [&](const std::optional<Expression>& factor, const Location& location) {
    has_any_factor = has_any_factor || factor;
    uncoded_location = factor || uncoded_location != nullptr ? uncoded_location : &location;
  };
  if (const DescribedProposal* description = proposal.get_description()) {
    for (const auto& move : description->get_descriptions()) {
      add_move(move->get_description().factor, move->get_description().origin.location);
    }
  } else {
    std::ranges::for_each(proposal.get_moves(), [&](const Move& move) { add_move(move.factor, move.location); });
  }
  if (has_any_factor && uncoded_location != nullptr) {
    throw InputError{*uncoded_location,
                     "factor: this move has none, but another has; give every move a factor, or none"};
  }
  return has_any_factor;
}

AcceptanceTermsProvider make_acceptance_terms_provider(const Measure& target, const Kernel& proposal,
                                                       const Rule& rule) {
  const Measure named_target = target.with_space(proposal.get_state_space());
  AcceptanceTermsProvider get_terms = rule.needs_densities() ? make_density_terms_provider(named_target, proposal, rule)
                                      : has_coded_factors(proposal)
                                          ? make_coded_terms_provider(named_target, proposal, rule)
                                          : make_derived_terms_provider(named_target, proposal, rule);
  if (rule.kind != Rule::Kind::metropolis && rule.kind != Rule::Kind::barker) {
    for (const Move& move : proposal.get_moves()) {
      for (const Transitions& part : move.parts) {
        const AcceptanceTerms terms = get_terms(move, part);
        validate_rule(named_target, rule, part, terms.parameters, make_acceptance_function(named_target, rule, terms));
      }
    }
  }
  return get_terms;
}

Kernel hastings_kernel(const Measure& target, const Kernel& proposal, const Rule& rule) {
  const Measure named_target = target.with_space(proposal.get_state_space());
  if (std::optional<Kernel> finite_kernel = try_build_finite_hastings_kernel(named_target, proposal, rule, false)) {
    return std::move(*finite_kernel);
  }
  const AcceptanceTermsProvider get_terms = make_acceptance_terms_provider(named_target, proposal, rule);
  return Kernel{named_target.space(), proposal.get_moves()}.multiply_by_weight(
      [&](const Move& move, const Transitions& part) {
        return make_acceptance_function(named_target, rule, get_terms(move, part));
      });
}

Kernel build_rounded_hastings_kernel(const Measure& target, const Kernel& proposal, const Rule& rule) {
  // The bound of `get_flow_rounding`: a transition depends on at most three factors from each input.
  const double relative_error = 3 * (target.get_relative_error() + proposal.get_relative_error());
  const Measure named_target = target.with_space(proposal.get_state_space());
  const std::optional<Kernel> finite_kernel =
      try_build_finite_hastings_kernel(named_target, proposal, rule, relative_error >= get_double_error().to_double());
  return {named_target.space(), (finite_kernel ? *finite_kernel : hastings_kernel(target, proposal, rule)).get_moves(),
          relative_error};
}

}  // namespace hastings
