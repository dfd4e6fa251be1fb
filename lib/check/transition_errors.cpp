#include "transition_errors.hpp"

#include <algorithm>
#include <cmath>
#include <hastings/check/balance.hpp>

#include "chain/rounding_bounds.hpp"

namespace hastings {
namespace {

/// Bounds |log(true value / value)|.
double bound_log_error(const Rational& value, const Rational& error) {
  if (error.is_zero() || error >= value) {
    return error.is_zero() ? 0 : unbounded_error;
  }
  return std::log1p((error / (value - error)).to_double()) * (1 + 8 * epsilon);
}

std::vector<double> bound_target_log_errors(const Model& model, const StateCells& cells) {
  std::vector<double> log_errors(cells.size());
  if (model.target && model.rounding.target) {
    std::ranges::transform(cells.compute_masses(model.target->get_pieces()),
                           cells.compute_masses(model.rounding.target->get_pieces()), log_errors.begin(),
                           [](const Amount& mass, const Amount& error) {
                             return bound_log_error(mass.get_lower_bound(), error.get_upper_bound());
                           });
  }
  return log_errors;
}

std::vector<Atom> list_transitions(const Kernel& kernel, const StateCells& cells) {
  std::vector<Atom> transitions;
  cells.for_each_link({compute_atoms(kernel), {}}, [&](const StateCells::Link& link) {
    transitions.push_back({link.from, link.to, link.value.get_constant()});
  });
  return transitions;
}

/// `matrix` is the model's kernel or proposal.
FiniteChain attach_matrix_errors(const Model& model, const FiniteChain& matrix, const StateCells& cells) {
  std::vector<Atom> errors;
  if (model.rounding.kernel) {
    errors = list_transitions(*model.rounding.kernel, cells);
  } else if (model.joint || !model.rounding.target) {
    // Only a row's total error is known. It may all be in one entry, and it also changes the sum that normalises a
    // joint.
    const Rational relative_error = Rational::from_double(model.rounding.relative_error);
    for (const Atom& move : matrix.get_transitions().copy_atoms()) {
      errors.push_back(
          {move.from, move.to, 2 * relative_error * (matrix.get_exit_probability(move.from) + move.value)});
    }
  }
  return {matrix.size(), matrix.get_transitions().copy_atoms(), std::move(errors)};
}

Rational get_entry(const AtomTable& table, Node from, Node to) {
  const Rational* entry = table.find_value(from, to);
  return entry == nullptr ? 0 : *entry;
}

/// Bounds the derivative of log(acceptance probability) by the log of either flow. Rules on densities also depend on
/// the target's total. For a custom rule the bound is an assumption.
double get_rule_sensitivity(const Rule& rule) {
  return rule.kind == Rule::Kind::metropolis || rule.kind == Rule::Kind::barker ? 1 : 3;
}

std::vector<Atom> bound_accept_step_errors(const Model& model, const Kernel& proposal_kernel, const Lumping& lumping) {
  const FiniteChain proposal = attach_matrix_errors(
      model, {lumping.cells.size(), list_transitions(proposal_kernel, lumping.cells)}, lumping.cells);
  const std::vector<double> target_errors = bound_target_log_errors(model, lumping.cells);
  const auto bound_proposal_error = [&](Node from, Node to) {
    return bound_log_error(get_entry(proposal.get_transitions(), from, to), get_entry(proposal.get_errors(), from, to));
  };
  std::vector<Atom> errors;
  const AtomTable max_proposals = add_scaled_table(proposal.get_transitions(), 1, proposal.get_errors());
  for (const auto& [from, to, max_proposal] : max_proposals.get_atoms()) {
    const double forward_error = bound_proposal_error(from, to);
    const double ratio_error = forward_error + bound_proposal_error(to, from) + target_errors[from] + target_errors[to];
    const double log_error = (forward_error + get_rule_sensitivity(model.rule) * ratio_error) * (1 + 8 * epsilon);
    const ExtendedFloat probability{get_entry(lumping.chain.get_transitions(), from, to)};
    errors.push_back(
        {from, to,
         is_bounded(log_error) ? bound_above(probability * std::expm1(log_error), 0).to_rational() : max_proposal});
  }
  return errors;
}

/// Only the target of a sweep can be rounded. Each accept step adds at most its relative error to any transition.
std::vector<Atom> bound_sweep_errors(const Model& model, std::size_t step_count, const Lumping& lumping) {
  const double log_error =
      2 * get_rule_sensitivity(model.rule) * std::ranges::max(bound_target_log_errors(model, lumping.cells));
  const Rational error =
      Rational::from_double(std::min(1.0, static_cast<double>(step_count) * std::expm1(log_error) * (1 + 8 * epsilon)));
  std::vector<Atom> errors = lumping.chain.get_transitions().copy_atoms();
  std::ranges::for_each(errors, [&](Atom& entry) { entry.value = error; });
  return errors;
}

}  // namespace

FiniteChain attach_transition_errors(const Model& model, const Lumping& lumping) {
  if (model.kernel) {
    return attach_matrix_errors(model, lumping.chain, lumping.cells);
  }
  const Sweep sweep = build_proposal_sweep(model);
  return {lumping.chain.size(), lumping.chain.get_transitions().copy_atoms(),
          sweep.steps.size() == 1 ? bound_accept_step_errors(model, sweep.steps.front().kernel, lumping)
                                  : bound_sweep_errors(model, sweep.steps.size(), lumping)};
}

TargetError bound_target_error(const Model& model, const Kernel& kernel, const StateCells& cells) {
  return {std::ranges::max(bound_target_log_errors(model, cells)),
          !model.kernel && is_reversible(kernel, model.target.value()).holds()};
}

}  // namespace hastings
