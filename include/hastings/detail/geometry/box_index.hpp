// A spatial index for regions: a bounding volume hierarchy in any dimension, with boxes rounded outwards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hastings/detail/geometry/region.hpp>
#include <vector>

namespace hastings {

/// An axis-aligned box, in doubles, that contains a region.
struct BoundingBox {
  struct Extent {
    double lower = 0;
    double upper = 0;
  };

  /// Bounds coordinates `shift`, ..., `shift` + `size` - 1 of `region`, modulo its size. `varying_axes` contains those
  /// that are non-constant on every subregion that is not negligible at `resolution`.
  BoundingBox(const Region& region, std::size_t size, std::size_t shift, Resolution resolution);
  explicit BoundingBox(const Region& region)
      : BoundingBox{region, region.size(), 0, Resolution::make_almost_everywhere(region.get_flat())} {}
  explicit BoundingBox(std::span<const Rational> point);

  [[nodiscard]] bool contains(std::span<const double> point) const {
    return std::ranges::equal(extents, point.first(extents.size()), [](const Extent& extent, double coordinate) {
      return extent.lower <= coordinate && coordinate <= extent.upper;
    });
  }

  std::vector<Extent> extents;
  CoordinateSet varying_axes;
};

class BoxIndex {
 public:
  explicit BoxIndex(std::vector<BoundingBox> boxes);

  /// The sorted indices of the boxes that intersect `query` and vary along all of its `varying_axes`.
  [[nodiscard]] std::vector<std::size_t> find_overlapping_boxes(const BoundingBox& query) const;
  /// Calls `is_match` with the indices of a superset of the boxes that contain `point`, until it returns true.
  template <class Predicate>
  [[nodiscard]] bool has_match_at(std::span<const double> point, const Predicate& is_match,
                                  std::size_t node_index = 0) const {
    if (nodes_.empty() || !nodes_[node_index].box.contains(point)) {
      return false;
    }
    const Node& node = nodes_[node_index];
    return node.second_child != 0
               ? has_match_at(point, is_match, node_index + 1) || has_match_at(point, is_match, node.second_child)
               : std::ranges::any_of(std::span{order_}.subspan(node.begin, node.end - node.begin), is_match);
  }

 private:
  struct Node {
    BoundingBox box;
    std::size_t begin;
    std::size_t end;
    std::size_t second_child;  // the first child follows its parent; 0 in a leaf
  };
  void build_subtree(std::size_t begin, std::size_t end);
  void search_subtree(std::size_t node_index, const BoundingBox& query, std::vector<std::size_t>& matches) const;

  std::vector<BoundingBox> boxes_;
  std::vector<std::size_t> order_;
  std::vector<Node> nodes_;
};

}  // namespace hastings
