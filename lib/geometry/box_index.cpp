#include <algorithm>
#include <cmath>
#include <hastings/detail/geometry/box_index.hpp>
#include <limits>
#include <numeric>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_leaf_size = 4;
using DoubleLimits = std::numeric_limits<double>;

double round_outward(const End& end, double direction) {
  if (!end.is_bounded()) {
    return direction * DoubleLimits::infinity();
  }
  const double value = std::clamp(end.value.to_double(), DoubleLimits::lowest(), DoubleLimits::max());
  return value + direction * (4 * DoubleLimits::epsilon() * std::abs(value) + DoubleLimits::min());
}

double get_center(const BoundingBox::Extent& extent) {
  return (std::isfinite(extent.lower) ? extent.lower / 2 : 0) + (std::isfinite(extent.upper) ? extent.upper / 2 : 0);
}

bool is_query_match(const BoundingBox& box, const BoundingBox& query) {
  return (query.varying_axes & ~box.varying_axes).none() &&
         std::equal(box.extents.begin(), box.extents.end(), query.extents.begin(),
                    [](const BoundingBox::Extent& a, const BoundingBox::Extent& b) {
                      return b.lower <= a.upper && a.lower <= b.upper;
                    });
}

}  // namespace

BoundingBox::BoundingBox(const Region& region, std::size_t size, std::size_t shift, Resolution resolution) {
  charge_work(size, 60);
  extents.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    const std::size_t axis = (i + shift) % region.size();
    const Interval range = region.compute_enclosure(axis);
    extents.push_back({round_outward(range.lower, -1), round_outward(range.upper, 1)});
    const Affine* formula = region.get_flat().get_formula(axis);
    if (formula == nullptr || !formula->is_constant()) {
      varying_axes.set(i, !resolution.is_face_significant(
                              region.get_flat(), formula == nullptr ? axis : formula->get_terms().back().variable));
    }
  }
}

BoundingBox::BoundingBox(std::span<const Rational> point) {
  for (const Rational& value : point) {
    extents.push_back({round_outward(End::closed(value), -1), round_outward(End::closed(value), 1)});
  }
}

BoxIndex::BoxIndex(std::vector<BoundingBox> boxes) : boxes_{std::move(boxes)}, order_(boxes_.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  if (!boxes_.empty()) {
    build_subtree(0, boxes_.size());
  }
}

void BoxIndex::build_subtree(std::size_t begin, std::size_t end) {
  charge_work((end - begin) * (boxes_.front().extents.size() + 2), 8);
  const std::span<std::size_t> box_indices = std::span{order_}.subspan(begin, end - begin);
  BoundingBox union_box = boxes_[box_indices.front()];
  std::size_t split_axis = 0;
  double max_center_range = -1;
  for (std::size_t axis = 0; axis < union_box.extents.size(); ++axis) {
    BoundingBox::Extent& extent = union_box.extents[axis];
    BoundingBox::Extent center_range{get_center(extent), get_center(extent)};
    for (const std::size_t box_index : box_indices) {
      const BoundingBox::Extent& box_extent = boxes_[box_index].extents[axis];
      extent = {std::min(extent.lower, box_extent.lower), std::max(extent.upper, box_extent.upper)};
      center_range = {std::min(center_range.lower, get_center(box_extent)),
                      std::max(center_range.upper, get_center(box_extent))};
    }
    if (center_range.upper - center_range.lower > max_center_range) {
      max_center_range = center_range.upper - center_range.lower;
      split_axis = axis;
    }
  }
  for (const std::size_t box_index : box_indices) {
    union_box.varying_axes |= boxes_[box_index].varying_axes;
  }
  const std::size_t node_index = nodes_.size();
  nodes_.push_back({std::move(union_box), begin, end, 0});
  if (box_indices.size() > max_leaf_size) {
    std::ranges::nth_element(box_indices, box_indices.begin() + std::ssize(box_indices) / 2, {},
                             [&](std::size_t box_index) { return get_center(boxes_[box_index].extents[split_axis]); });
    build_subtree(begin, begin + box_indices.size() / 2);
    nodes_[node_index].second_child = nodes_.size();
    build_subtree(begin + box_indices.size() / 2, end);
  }
}

void BoxIndex::search_subtree(std::size_t node_index, const BoundingBox& query,
                              std::vector<std::size_t>& matches) const {
  charge_work(query.extents.size() + 4, 3);
  const Node& node = nodes_[node_index];
  if (!is_query_match(node.box, query)) {
    return;
  }
  if (node.second_child != 0) {
    search_subtree(node_index + 1, query, matches);
    search_subtree(node.second_child, query, matches);
    return;
  }
  std::ranges::copy_if(std::span{order_}.subspan(node.begin, node.end - node.begin), std::back_inserter(matches),
                       [&](std::size_t box_index) { return is_query_match(boxes_[box_index], query); });
}

std::vector<std::size_t> BoxIndex::find_overlapping_boxes(const BoundingBox& query) const {
  std::vector<std::size_t> matches;
  if (!nodes_.empty()) {
    search_subtree(0, query, matches);
  }
  std::ranges::sort(matches);
  return matches;
}

}  // namespace hastings
