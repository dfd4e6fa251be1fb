#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/strong_components.hpp>
#include <boost/range/iterator_range.hpp>
#include <hastings/detail/chain/classes.hpp>
#include <limits>
#include <numeric>

#include "exact/work_budget.hpp"

namespace hastings {

CommunicatingClasses::CommunicatingClasses(std::size_t node_count, const std::vector<Arc>& arcs)
    : class_indices(node_count) {
  charge_work(node_count + arcs.size(), 40);
  using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                                   boost::no_property, Node, std::size_t>;
  const Graph graph{boost::edges_are_unsorted_multi_pass, arcs.begin(), arcs.end(), static_cast<Node>(node_count)};
  std::vector<Node> component_indices(node_count);
  const Node component_count = boost::strong_components(
      graph, boost::make_iterator_property_map(component_indices.begin(), get(boost::vertex_index, graph)));

  constexpr Node unvisited = std::numeric_limits<Node>::max();
  std::vector<Node> class_index_by_component(component_count, unvisited);
  for (Node node = 0; node < node_count; ++node) {
    if (class_index_by_component[component_indices[node]] == unvisited) {
      class_index_by_component[component_indices[node]] = static_cast<Node>(classes.size());
      classes.emplace_back();
    }
    class_indices[node] = class_index_by_component[component_indices[node]];
    classes[class_indices[node]].members.push_back(node);
  }
  // With depths from a breadth-first search, the period divides depth(from) + 1 - depth(to) for each arc of the class.
  std::vector<Node> depth(node_count, unvisited);
  for (Class& current_class : classes) {
    std::vector<Node> queue{current_class.members.front()};
    depth[queue.front()] = 0;
    for (std::size_t queue_index = 0; queue_index < queue.size(); ++queue_index) {
      const Node from = queue[queue_index];
      for (const Node to : boost::make_iterator_range(adjacent_vertices(from, graph))) {
        if (class_indices[to] != class_indices[from]) {
          current_class.is_closed = false;
        } else if (depth[to] == unvisited) {
          depth[to] = depth[from] + 1;
          queue.push_back(to);
        } else if (current_class.period != 1) {
          current_class.period = std::gcd(current_class.period, std::size_t{depth[from] + 1 - depth[to]});
        }
      }
    }
  }
}

}  // namespace hastings
