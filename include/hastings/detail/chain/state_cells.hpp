// A partition of a measure's support into atoms and convex cells, and the links that a flow induces between them. It is
// the basis of lumping, of the irreducibility check, and of the search for the stationary law of an incorrect kernel.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/detail/chain/classes.hpp>
#include <hastings/measure/joint.hpp>
#include <vector>

namespace hastings {

class StateCells {
 public:
  /// Splits the support of `measure` so that each cell lies inside or outside both projections of each of `pair_cells`.
  StateCells(const Measure& measure, const std::vector<Cell>& pair_cells);

  /// Returns a small set of cells that cover the support and may overlap. A piece in several cells is visited once for
  /// each.
  static StateCells make_cover(const Measure& measure);

  [[nodiscard]] const Space& get_space() const { return space_; }
  /// The number of nodes. Atoms have the lowest indices.
  [[nodiscard]] Node size() const { return static_cast<Node>(get_atom_count() + table_->get_pieces().cells.size()); }
  [[nodiscard]] Node get_atom_count() const { return static_cast<Node>(table_->get_pieces().atoms.get_atoms().size()); }
  [[nodiscard]] bool is_atom(Node node) const { return node < get_atom_count(); }
  [[nodiscard]] Region get_region(Node node) const;
  /// Returns the lowest-dimensional node that contains `state`, or nullopt if there is none.
  [[nodiscard]] std::optional<Node> find_node(const Point& state) const;

  /// Bisects the longest side of each cell for which `is_selected` is true.
  [[nodiscard]] StateCells bisect_cells(const std::function<bool(Node)>& is_selected) const;
  /// Replaces each continuous cell by its parts, in order.
  [[nodiscard]] StateCells subdivide_cells(const std::function<std::vector<Region>(Node)>& get_parts) const;
  /// Returns the pieces that have the value `get_value(node)` on each node.
  [[nodiscard]] Pieces make_pieces(const std::function<Value(Node)>& get_value) const;

  /// Visits `pieces` on S, intersected with each node. The region is null for an atom. Parts that are singular to the
  /// nodes are skipped.
  void for_each_part(const Pieces& pieces, const std::function<void(Node, const Value&, const Region*)>& visit) const;

  /// Returns the integral of `pieces` over each node.
  [[nodiscard]] std::vector<Amount> compute_masses(const Pieces& pieces) const;

  struct Link {
    Node from;
    Node to;
    const Value& value;
    /// Null between two atoms.
    const Region* region;
  };
  /// The analogue of `for_each_part` for pieces on S x S. Links that end outside the nodes, or on a null set of a node,
  /// are skipped.
  void for_each_link(const Pieces& pair_pieces, const std::function<void(const Link&)>& visit) const;

 private:
  StateCells(Space space, const AtomTable& atoms, std::vector<Region> cells);

  /// Intersects `region` with each node of the given `dimension`. `coordinate_offset` selects the factor of S x S.
  void for_each_node(const Region& region, std::size_t coordinate_offset, std::size_t dimension,
                     const std::function<void(Node, const Region&)>& visit) const;

  Space space_;
  /// The value on each node is its index.
  std::shared_ptr<const PieceTable> table_;
};

}  // namespace hastings
