#include "imprecise_transitions.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace hastings {
namespace {

struct FlowEdge {
  ExtendedFloat flow;
  PointId from;
  PointId to;
  bool is_imprecise;
};

bool has_excessive_error(const TransitionEnumeration::Transition& transition) {
  return transition.rounding_error > transition.probability * max_cancellation_tolerance;
}

/// The `flow` of an imprecise edge is the bound on its error.
std::vector<FlowEdge> collect_flow_edges(const TransitionEnumeration& enumeration, const Weights& weights) {
  std::vector<FlowEdge> edges;
  const bool is_exact = weights.rounded_values.empty();
  for (PointId from = 0; from < (is_exact ? weights.exact_values.size() : weights.rounded_values.size()); ++from) {
    if (is_exact ? weights.exact_values[from].is_zero() : weights.rounded_values[from].is_zero()) {
      continue;
    }
    const ExtendedFloat weight = is_exact ? ExtendedFloat{weights.exact_values[from]} : weights.rounded_values[from];
    for (const TransitionEnumeration::Transition& transition : enumeration.get_transitions(from)) {
      const bool is_imprecise = has_excessive_error(transition);
      edges.push_back({weight * (is_imprecise ? transition.rounding_error : transition.probability), from,
                       transition.to, is_imprecise});
    }
  }
  return edges;
}

}  // namespace

ImpreciseTransitions find_imprecise_transitions(const TransitionEnumeration& enumeration, const Weights& weights) {
  ImpreciseTransitions result;
  if (std::ranges::none_of(enumeration.transitions, has_excessive_error)) {
    return result;
  }
  // An error is insignificant in every cut if a path of precise edges joins its two states, each with a flow that is
  // `error_scale` times as large. Kruskal's algorithm tests this for all edges in one pass.
  std::vector<FlowEdge> edges = collect_flow_edges(enumeration, weights);
  const double error_scale =
      static_cast<double>(std::ranges::count(edges, true, &FlowEdge::is_imprecise)) / max_cancellation_tolerance;
  for (FlowEdge& edge : edges) {
    if (edge.is_imprecise) {
      edge.flow = edge.flow * error_scale;
      result.first_transition = result.first_transition.value_or(std::pair{edge.from, edge.to});
    }
  }
  std::ranges::stable_sort(edges, [](const FlowEdge& a, const FlowEdge& b) { return a.flow > b.flow; });
  std::vector<PointId> parents(enumeration.rows.size());
  std::iota(parents.begin(), parents.end(), PointId{0});
  const auto find_root = [&](PointId state) {
    for (; parents[state] != state; state = parents[state]) {
      parents[state] = parents[parents[state]];
    }
    return state;
  };
  for (const FlowEdge& edge : edges) {
    const PointId from_root = find_root(edge.from);
    const PointId to_root = find_root(edge.to);
    if (edge.is_imprecise && from_root != to_root) {
      result.bottleneck_transition = {edge.from, edge.to};
      break;
    }
    parents[from_root] = to_root;
  }
  return result;
}

}  // namespace hastings
