// The communicating classes of a finite directed graph, and their periods.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace hastings {

using Node = std::uint32_t;
using Arc = std::pair<Node, Node>;

struct CommunicatingClasses {
  struct Class {
    /// Sorted in increasing order.
    std::vector<Node> members;
    /// Whether no arc leaves the class.
    bool is_closed = true;
    /// The greatest common divisor of the lengths of its cycles; 0 if it has none.
    std::size_t period = 0;
  };

  CommunicatingClasses(std::size_t node_count, const std::vector<Arc>& arcs);

  /// Sorted by first member.
  std::vector<Class> classes;
  /// For each node, the index in `classes` of the class that contains it.
  std::vector<Node> class_indices;
};

}  // namespace hastings
