#include "hidden_transitions.hpp"

#include <algorithm>
#include <exception>
#include <hastings/detail/chain/classes.hpp>

namespace hastings {
namespace {

/// The connected components of the chain, restricted to the states for which `is_included` is true.
std::vector<Node> label_components(const TransitionEnumeration& enumeration,
                                   const std::function<bool(PointId)>& is_included) {
  std::vector<Arc> arcs;
  for (PointId from = 0; from < enumeration.rows.size(); ++from) {
    for (const TransitionEnumeration::Transition& transition : enumeration.get_transitions(from)) {
      if (is_included(from) && is_included(transition.to)) {
        arcs.emplace_back(from, transition.to);
        arcs.emplace_back(transition.to, from);
      }
    }
  }
  return CommunicatingClasses{enumeration.rows.size(), arcs}.class_indices;
}

/// A state of weight 0 whose transitions, with those of other such states, connect two of the support's `components`.
std::optional<PointId> find_connecting_state(const TransitionEnumeration& enumeration, const Weights& weights,
                                             const std::vector<Node>& components) {
  const std::size_t listed_count = weights.rounded_values.size();
  const std::vector<Node> merged_components =
      label_components(enumeration, [&](PointId state) { return state < listed_count; });
  std::vector<std::optional<Node>> first_components(merged_components.size());
  std::vector<bool> is_connecting(merged_components.size());
  for (PointId state = 0; state < listed_count; ++state) {
    if (weights.is_positive(state)) {
      std::optional<Node>& first_component = first_components[merged_components[state]];
      first_component = first_component.value_or(components[state]);
      is_connecting[merged_components[state]] =
          is_connecting[merged_components[state]] || first_component != components[state];
    }
  }
  for (PointId state = 0; state < listed_count; ++state) {
    if (!weights.is_positive(state) && is_connecting[merged_components[state]]) {
      return state;
    }
  }
  return std::nullopt;
}

/// Whether the other outcome of each final comparison with 1 ends in the component of `from`, as a rejection does.
bool is_confined_to_component(IndexedStep& step, PointId from, std::size_t depth, const std::vector<Node>& components) {
  BranchEnumerator enumerator;
  enumerator.start_enumeration({.max_depth = depth});
  enumerator.invert_unit_comparisons();
  try {
    do {
      const PointId to = step.run_step(from, enumerator);
      if (enumerator.has_unit_comparison() && !enumerator.get_trace().is_truncated() &&
          (!enumerator.ends_with_unit_comparison() || to >= components.size() || components[to] != components[from])) {
        return false;
      }
    } while (enumerator.advance_path());
  } catch (const std::exception&) {
    return false;  // a step need not handle an outcome of probability 0
  }
  return true;
}

}  // namespace

std::optional<PointId> find_hidden_transition_source(const TransitionEnumeration& enumeration, const Weights& weights,
                                                     IndexedStep& step) {
  const auto is_in_support = [&](PointId state) { return weights.is_positive(state); };
  const bool has_uncertain_weight =
      weights.can_underflow && std::ranges::any_of(weights.rounded_values, &ExtendedFloat::is_zero);
  if (!has_uncertain_weight && std::ranges::none_of(enumeration.rows, [](const TransitionEnumeration::Row& row) {
        return row.has_hidden_outcome || row.has_final_unit_comparison;
      })) {
    return std::nullopt;
  }
  // Where the flows balance, the connected components of the support are its closed classes.
  const std::vector<Node> components = label_components(enumeration, is_in_support);
  std::vector<PointId> support;
  for (PointId state = 0; state < enumeration.rows.size(); ++state) {
    if (is_in_support(state)) {
      support.push_back(state);
    }
  }
  if (std::ranges::all_of(support, [&](PointId state) { return components[state] == components[support.front()]; })) {
    return std::nullopt;
  }
  auto source =
      std::ranges::find_if(support, [&](PointId state) { return enumeration.rows[state].has_hidden_outcome; });
  if (source == support.end()) {
    source = std::ranges::find_if(support, [&](PointId state) {
      const TransitionEnumeration::Row& row = enumeration.rows[state];
      return row.has_final_unit_comparison && !is_confined_to_component(step, state, row.depth, components);
    });
  }
  if (source != support.end()) {
    return *source;
  }
  return has_uncertain_weight ? find_connecting_state(enumeration, weights, components) : std::nullopt;
}

}  // namespace hastings
