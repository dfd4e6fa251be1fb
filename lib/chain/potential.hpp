// Positive values on the nodes of a graph, computed from their ratios along its arcs in one pass over a spanning
// forest. This gives the stationary law of a reversible chain.
#pragma once

#include <cstddef>
#include <hastings/detail/chain/classes.hpp>
#include <hastings/detail/measure/atom_table.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

struct Potential {
  /// Each entry of `ratios` is value(to) / value(from), and each arc must have a reverse arc. Returns nullopt if a
  /// ratio is not positive, if the ratios are inconsistent around a cycle, or if the values exceed a size limit.
  static std::optional<Potential> from_ratios(std::size_t node_count, std::span<const Atom> ratios);

  /// The value at the first node of each component is 1.
  std::vector<Rational> values;
  std::vector<Node> component_indices;
  Node component_count = 0;
};

}  // namespace hastings
