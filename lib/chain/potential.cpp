#include "potential.hpp"

#include <algorithm>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// The limit on the total size of all values.
constexpr std::size_t max_potential_bits = 400'000'000;

}  // namespace

std::optional<Potential> Potential::from_ratios(std::size_t node_count, std::span<const Atom> ratios) {
  charge_work(ratios.size(), 80);
  std::vector<const Atom*> arcs;
  std::ranges::transform(ratios, std::back_inserter(arcs), [](const Atom& arc) { return &arc; });
  if (!std::ranges::is_sorted(arcs, {}, &Atom::from)) {
    std::ranges::sort(arcs, {}, &Atom::from);
  }
  Potential result{std::vector<Rational>(node_count), std::vector<Node>(node_count)};
  std::size_t total_bits = 0;
  for (Node root = 0; root < node_count; ++root) {
    if (!result.values[root].is_zero()) {
      continue;
    }
    result.values[root] = 1;
    std::vector<Node> queue{root};
    for (std::size_t queue_index = 0; queue_index < queue.size(); ++queue_index) {
      const Node from = queue[queue_index];
      result.component_indices[from] = result.component_count;
      for (auto arc = std::ranges::lower_bound(arcs, from, {}, &Atom::from); arc != arcs.end() && (*arc)->from == from;
           ++arc) {
        Rational value = result.values[from] * (*arc)->value;
        Rational& stored_value = result.values[(*arc)->to];
        if (value.get_sign() <= 0 || (!stored_value.is_zero() && stored_value != value) ||
            total_bits > max_potential_bits) {
          return std::nullopt;
        }
        if (stored_value.is_zero()) {
          total_bits += value.get_bit_length();
          stored_value = std::move(value);
          queue.push_back((*arc)->to);
        }
      }
    }
    ++result.component_count;
  }
  return result;
}

}  // namespace hastings
