#include "closed_class.hpp"

#include <algorithm>
#include <numeric>

#include "exact_law.hpp"
#include "float_law.hpp"

namespace hastings {
namespace {

/// Each closed class is contracted to its first member, which moves to an appended last state that restarts the chain.
/// The absorption probability of a class is then its stationary probability divided by that of the last state.
FiniteChain make_renewal_chain(const FiniteChain& chain, std::span<const ClosedClass> classes,
                               std::span<const Amount> initial_masses) {
  const Node restart_state = chain.size();
  std::vector<Node> representative(restart_state);
  std::iota(representative.begin(), representative.end(), 0);
  std::vector<bool> is_closed(restart_state);
  std::vector<Atom> transitions;
  std::vector<Atom> errors;
  for (const ClosedClass& closed_class : classes) {
    transitions.push_back({closed_class.members.front(), restart_state, 1});
    for (const Node member : closed_class.members) {
      representative[member] = closed_class.members.front();
      is_closed[member] = true;
    }
  }
  const Amount total_mass = compute_pairwise_sum(std::vector(initial_masses.begin(), initial_masses.end()));
  for (Node from = 0; from < restart_state; ++from) {
    transitions.push_back(
        {restart_state, representative[from], initial_masses[from].get_estimate() / total_mass.get_estimate()});
    if (!is_closed[from]) {
      for (const Atom& move : chain.get_transitions().get_row(from)) {
        transitions.push_back({from, representative[move.to], move.value});
      }
      for (const Atom& error : chain.get_errors().get_row(from)) {
        errors.push_back({from, representative[error.to], error.value});
      }
    }
  }
  return {restart_state + 1, std::move(transitions), std::move(errors)};
}

/// Returns the stationary probabilities of `states`, divided by that of the last state of the irreducible `chain`.
std::vector<Amount> compute_ratios(const FiniteChain& chain, std::span<const Node> states, Precision precision) {
  std::vector<Amount> ratios;
  if (const std::optional<StationaryLaw> law = find_exact_law(chain, precision)) {
    std::ranges::transform(states, std::back_inserter(ratios),
                           [&](Node state) { return law->weights[state] / law->weights.back(); });
    return ratios;
  }
  const BoundedVector law = compute_float_law(chain);
  std::ranges::transform(states, std::back_inserter(ratios), [&](Node state) {
    return widen_by_factor((law.values[state] / law.values.back()).to_rational(), std::expm1(2 * law.log_error));
  });
  return ratios;
}

}  // namespace

std::vector<Amount> compute_absorption_probabilities(const FiniteChain& chain, std::span<const ClosedClass> classes,
                                                     std::span<const Amount> initial_masses, Precision precision) {
  const FiniteChain renewal_chain = make_renewal_chain(chain, classes, initial_masses);
  const CommunicatingClasses components = renewal_chain.compute_classes();
  const std::vector<Node>& members = components.classes[components.class_indices.back()].members;
  std::vector<std::size_t> reachable_classes;
  std::vector<Node> states;
  for (std::size_t class_index = 0; class_index < classes.size(); ++class_index) {
    if (const auto state = std::ranges::lower_bound(members, classes[class_index].members.front());
        *state == classes[class_index].members.front()) {
      reachable_classes.push_back(class_index);
      states.push_back(static_cast<Node>(state - members.begin()));
    }
  }
  std::vector<Amount> probabilities(classes.size());
  if (states.size() == 1) {
    probabilities[reachable_classes.front()] = 1;
    return probabilities;
  }
  // Each probability is a quotient of two non-negative combinations of `initial_masses`.
  Rational min_factor = 1;
  Rational max_factor = 1;
  for (const Amount& mass : initial_masses) {
    if (!mass.is_exact() && !mass.get_estimate().is_zero()) {
      min_factor = std::min(min_factor, mass.get_lower_bound() / mass.get_estimate());
      max_factor = std::max(max_factor, mass.get_upper_bound() / mass.get_estimate());
    }
  }
  const Amount start_factor = widen_by_factor(
      1, min_factor.get_sign() > 0 ? (max_factor / min_factor - 1).to_double() * (1 + 2 * epsilon) : unbounded_error);
  const std::vector<Amount> ratios = compute_ratios(renewal_chain.restrict_to_class(members), states, precision);
  for (std::size_t i = 0; i < ratios.size(); ++i) {
    probabilities[reachable_classes[i]] = clamp_probability(ratios[i] * start_factor);
  }
  return probabilities;
}

}  // namespace hastings
