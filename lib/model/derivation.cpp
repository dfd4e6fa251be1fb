#include "derivation.hpp"

#include <fmt/format.h>

#include "expression/transforms.hpp"
#include "factor_formulas.hpp"
#include "model_problem.hpp"
#include "prover/chart.hpp"
#include "prover/derivative.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/form_export.hpp"
#include "prover/functions.hpp"
#include "prover/prover.hpp"

namespace hastings {
namespace {

using prover::FlowTerm;
using prover::Form;
using Role = prover::Variable::Role;

/// A dependent output is computed by other operations than those of its move.
constexpr double manifold_tolerance = 1e-10;

/// The terms of the paths that change the state. Each has the index of its move as its log ratio.
std::vector<FlowTerm> build_proposal_terms(const prover::Trace& trace, prover::BranchPolicy policy) {
  std::vector<FlowTerm> terms;
  for (const prover::Path& path : trace.paths) {
    if (path.result == prover::Path::Result::inside && !trace.is_staying(path)) {
      for (FlowTerm& term : build_flow_terms(trace, path)) {
        std::ranges::move(change_to_chart(std::move(term), policy), std::back_inserter(terms));
      }
    }
  }
  return terms;
}

std::size_t get_term_move(const FlowTerm& term) {
  return static_cast<std::size_t>(term.path->log_ratio.to_rational().value().to_integer().value());
}

/// The coordinate of output `index` of `term`.
std::size_t get_output_coordinate(const StepModel& model, const FlowTerm& term, std::size_t index) {
  return term.to.component < model.flats.size() ? model.flats[term.to.component].free_coordinates[index] : index;
}

prover::FormExporter make_term_exporter(const StepModel& model, const FlowTerm& term) {
  return prover::FormExporter{[&](const prover::Variable& variable) {
    if (variable.role == Role::parameter) {
      const auto symbol = std::ranges::find(model.symbols, variable.name, &Symbol::name);
      return Expression::make_variable(model.get_symbol_offset() +
                                       static_cast<std::size_t>(symbol - model.symbols.begin()));
    }
    if (variable.role != Role::current && variable.role != Role::next) {
      throw prover::Unsupported{"the two states do not determine the draws"};
    }
    return Expression::make_variable(variable.role == Role::current
                                         ? model.flats[term.from.component].free_coordinates[variable.index]
                                         : model.space.size() + get_output_coordinate(model, term, variable.index));
  }};
}

CompiledConditions export_guards(prover::FormExporter& exporter, const std::vector<prover::Guard>& guards) {
  CompiledConditions conditions;
  for (const prover::Guard& guard : guards) {
    conditions.emplace_back(exporter.export_guard(guard));
  }
  return conditions;
}

/// The outputs of `term` that are not variables.
std::vector<VariableAssignment> export_dependent_outputs(const StepModel& model, const FlowTerm& term,
                                                         prover::FormExporter& exporter) {
  std::vector<VariableAssignment> assignments;
  for (std::size_t i = 0; i < term.to_count; ++i) {
    if (!std::ranges::binary_search(term.free_outputs, i)) {
      assignments.push_back({model.space.size() + get_output_coordinate(model, term, i),
                             CompiledExpression{exporter.export_form(term.get_output(i))}});
    }
  }
  return assignments;
}

/// With one forward term, the pair is known to satisfy its guards.
void remove_known_guards(prover::TransposedClass& flow_class) {
  prover::GuardedRegion region = flow_class.base;
  if (flow_class.forward.size() != 1 || !add_substituted_guards(region, flow_class.forward[0].guards)) {
    return;
  }
  flow_class.forward[0].guards.clear();
  for (prover::GuardedWeight& weight : flow_class.backward) {
    std::erase_if(weight.guards, [&](const prover::Guard& guard) {
      return prover::try_attempt(
          [&] { return is_implied(prover::Substitution{region}.substitute_guard(guard), region); });
    });
  }
}

FactorClass export_factor_class(const StepModel& model, prover::TransposedClass flow_class) {
  const FlowTerm& representative = *flow_class.terms[0];
  prover::FormExporter exporter = make_term_exporter(model, representative);
  const auto is_unguarded = [](const prover::GuardedWeight& weight) { return weight.guards.empty(); };
  FactorClass result{.dimension = representative.free_outputs.size(), .has_reverse = !flow_class.backward.empty()};
  for (const FlowTerm* term : flow_class.terms) {
    result.move_indices.push_back(get_term_move(*term));
  }
  for (const auto& [index, output] : representative.outputs) {
    result.changed_coordinates.push_back(get_output_coordinate(model, representative, index));
  }
  result.redraws_coordinates =
      representative.latent_centers.empty() && result.dimension == representative.outputs.size() &&
      std::ranges::any_of(flow_class.forward, is_unguarded) && std::ranges::any_of(flow_class.backward, is_unguarded);
  for (const auto& [variable, value] : export_dependent_outputs(model, representative, exporter)) {
    result.equations.emplace_back(Expression::make_variable(variable) == value.get_expression(), manifold_tolerance);
  }
  if (model.rule.needs_densities() &&
      (result.dimension != representative.to_count || !representative.latent_centers.empty())) {
    throw InputError{model.rule.location, "rule: " + model.rule.name() +
                                              " needs the density of each move on the target's flats, and the move " +
                                              model.moves[result.move_indices[0]].format_label() + " has none"};
  }
  if (!model.rule.needs_densities() && is_symmetric(flow_class)) {
    return result;
  }
  remove_known_guards(flow_class);
  // A common scale cancels in the factor, so the terms are relative to the first. It must be defined wherever they are.
  const bool is_scaled = flow_class.forward.size() == 1;
  const Form log_scale = is_scaled ? flow_class.forward[0].log_weight : Form{};
  result.log_scale = CompiledExpression{exporter.export_form(log_scale)};
  const auto export_terms = [&](const std::vector<prover::GuardedWeight>& weights) {
    std::vector<FactorClass::Term> terms;
    terms.reserve(weights.size());
    for (const auto& [guards, log_weight] : weights) {
      const Expression relative = exporter.export_form(cancel_denominators(log_weight - log_scale));
      terms.push_back({export_guards(exporter, guards), CompiledExpression{relative},
                       CompiledExpression{estimate_magnitude(relative)}});
    }
    return terms;
  };
  result.forward_terms = export_terms(flow_class.forward);
  result.backward_terms = export_terms(flow_class.backward);
  return result;
}

DerivedFactor::Key make_factor_key(const FlowTerm& term) {
  DerivedFactor::Key key{term.from.integers[0], term.to.integers[0]};
  for (const prover::Stratum* stratum : {&term.from, &term.to}) {
    key.insert(key.end(), stratum->integers.begin() + 1, stratum->integers.end());
  }
  return key;
}

DerivedFactor derive_traced_factor(const StepModel& model, const prover::Trace& trace) {
  const std::vector<FlowTerm> terms = build_proposal_terms(trace, prover::BranchPolicy::merge);
  const std::vector<prover::TransposedClass> classes = transpose_flow(terms);
  DerivedFactor factor;
  for (const prover::Path& path : trace.paths) {
    factor.strata.insert(path.from.integers);
    factor.is_truncated = factor.is_truncated || path.result == prover::Path::Result::truncated;
  }
  for (const prover::TransposedClass& flow_class : classes) {
    if (!flow_class.forward.empty()) {
      factor.classes[make_factor_key(*flow_class.terms[0])].push_back(export_factor_class(model, flow_class));
    }
  }
  for (auto& [key, candidates] : factor.classes) {
    std::ranges::stable_sort(candidates, {}, &FactorClass::dimension);
    // The move identifies its class, unless it has several.
    for (FactorClass& candidate : candidates) {
      if (std::ranges::none_of(candidates, [&](const FactorClass& other) {
            return &other != &candidate &&
                   std::ranges::find_first_of(other.move_indices, candidate.move_indices) != other.move_indices.end();
          })) {
        candidate.equations.clear();
      }
    }
  }
  factor.formulas = list_factor_formulas(model, classes, factor.is_truncated);
  return factor;
}

ProposalBranch export_branch(const StepModel& model, const FlowTerm& term) {
  prover::FormExporter exporter = make_term_exporter(model, term);
  ProposalBranch branch{get_term_move(term),
                        term.from.component,
                        {term.from.integers.begin() + 1, term.from.integers.end()},
                        {},
                        export_dependent_outputs(model, term, exporter),
                        export_guards(exporter, term.region.get_guards()),
                        CompiledExpression{exporter.export_form(term.get_log_weight())},
                        {}};
  for (const std::size_t index : term.free_outputs) {
    branch.free_variables.push_back(model.space.size() + index);
  }
  for (const prover::PathDraw& draw : std::span{term.path->draws}.last(model.moves[branch.move_index].draws.size())) {
    const Form* value = draw.variables.empty() ? &draw.record.values[0].form : nullptr;
    for (const auto& [variable, solution] : term.draw_values) {
      value = !draw.variables.empty() && variable == draw.variables[0] ? &solution : value;
    }
    branch.draws.push_back(value != nullptr ? std::optional{CompiledExpression{exporter.export_form(*value)}}
                                            : std::nullopt);
  }
  return branch;
}

/// Whether `form` varies with some variable of that role, almost everywhere on `region`.
bool varies_with_role(const Form& form, Role role, const prover::GuardedRegion& region) {
  return std::ranges::any_of(form.get_variables(), [&](const prover::Atom* variable) {
    const std::optional<Form> derivative =
        variable->variable.role == role ? try_differentiate(form, variable) : std::nullopt;
    return derivative && is_implied(make_guard(*derivative, prover::positive | prover::negative, region), region);
  });
}

/// `term` is one of an unrestricted proposal.
bool leaves_declared_range(const StepModel& model, const FlowTerm& term) {
  return std::ranges::any_of(model.finite_coordinates, [&](std::size_t index) {
    const std::optional<Rational> value = term.get_output(index).to_rational();
    const Coordinate& coordinate = model.space.get_coordinate(index);
    return !value || !value->is_integer() || *value < coordinate.first || *value > coordinate.last;
  });
}

/// Given x, the term is concentrated on the graph of its dependent outputs. Uncountably many such graphs are mutually
/// singular, so one sigma-finite measure dominates the term only if the graph does not depend on x.
Verdict::Outcome decide_domination(const FlowTerm& term) {
  std::vector<Form> varying_outputs;
  for (std::size_t i = 0; i < term.to_count; ++i) {
    const Form output = term.get_output(i);
    const auto has_role = [&](Role role) {
      return std::ranges::any_of(output.get_variables(),
                                 [&](const prover::Atom* variable) { return variable->variable.role == role; });
    };
    if (!has_role(Role::latent) && varies_with_role(output, Role::current, term.region)) {
      return Verdict::Outcome::fails;
    }
    if (has_role(Role::latent) || has_role(Role::current)) {
      varying_outputs.push_back(output);
    }
  }
  // One output that was not inverted still has a density, if it varies with a draw.
  return varying_outputs.empty() ||
                 (varying_outputs.size() == 1 && varies_with_role(varying_outputs[0], Role::latent, term.region))
             ? Verdict::Outcome::holds
             : Verdict::Outcome::undecided;
}

}  // namespace

DerivedFactor derive_factor(const StepModel& model, std::size_t step_index) {
  DerivedFactor factor;
  try {
    prover::inspect_trace(make_model_problem(model, {ProblemKind::indexed_proposal, step_index}),
                          [&](const prover::Trace& trace) { factor = derive_traced_factor(model, trace); });
  } catch (const Undecidable& error) {
    // A proof needs no inverse of the move, and treats independent coordinates separately.
    if (model.rule.needs_densities() ||
        !prover::decide_within_timeout(make_model_problem(model, {ProblemKind::symmetric_proposal, step_index}))
             .holds()) {
      throw Undecidable{
          fmt::format("the factor could not be derived: {}{}", error.what(),
                      model.has_coded_factors() ? "" : "; to run the model, give each move a log_factor")};
    }
    factor = {.formulas = {{"", "", 2 * model.flats.back().free_coordinates.size(), "1", "0"}}, .is_symmetric = true};
  }
  return factor;
}

std::vector<ProposalBranch> derive_proposal_branches(const StepModel& model, std::size_t step_index) {
  std::vector<ProposalBranch> branches;
  prover::inspect_trace(make_model_problem(model, {ProblemKind::unrestricted_proposal, step_index}),
                        [&](const prover::Trace& trace) {
                          for (const FlowTerm& term : build_proposal_terms(trace, prover::BranchPolicy::separate)) {
                            branches.push_back(export_branch(model, term));
                          }
                        });
  return branches;
}

Verdict decide_reference_existence(const StepModel& model, std::size_t step_index) {
  Verdict verdict = Verdict::make_proved();
  Random random{1};
  const auto visit_trace = [&](const prover::Trace& trace) {
    for (const FlowTerm& term : build_proposal_terms(trace, prover::BranchPolicy::merge)) {
      const Verdict::Outcome outcome = decide_domination(term);
      if (outcome == Verdict::Outcome::holds || leaves_declared_range(model, term) || is_infeasible(term.region)) {
        continue;
      }
      const StepMove& move = model.moves[get_term_move(term)];
      const bool is_singular = outcome == Verdict::Outcome::fails && find_point(term.region, {}, random);
      verdict = is_singular
                    ? Verdict::make_refuted("given x, the move draws from a set of lower dimension that depends on x")
                    : Verdict::make_undecided("the dimension of the move is unknown");
      verdict.set_move({move.name, move.origin.location});
      if (is_singular) {
        return;
      }
    }
  };
  prover::inspect_trace(make_model_problem(model, {ProblemKind::unrestricted_proposal, step_index}), visit_trace);
  return verdict;
}

}  // namespace hastings
