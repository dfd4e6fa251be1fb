#include <hastings/detail/measure/point_table.hpp>
#include <numeric>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

std::optional<PointGrid> compute_grid_hull(const PointGrid& a, const PointGrid& b) {
  Box box;
  for (std::size_t i = 0; i < a.get_axes().size(); ++i) {
    box.push_back(Interval::closed(std::min(a.get_coordinate(0, i), b.get_coordinate(0, i)),
                                   std::max(a.get_coordinate(a.size() - 1, i), b.get_coordinate(b.size() - 1, i))));
  }
  return PointGrid::from_box(box);
}

std::vector<Rational> merge_coordinates(const PointTable& a, const PointTable& b) {
  charge_work((a.size() + b.size()) * a.get_state_size(), 15);
  std::vector<Rational> coordinates;
  Point a_buffer;
  Point b_buffer;
  for (PointId i = 0, j = 0; i < a.size() || j < b.size();) {
    const auto order = i == a.size()   ? std::strong_ordering::greater
                       : j == b.size() ? std::strong_ordering::less
                                       : compare_points(a.load_point(i, a_buffer), b.load_point(j, b_buffer));
    std::ranges::copy(std::is_lt(order) ? a.load_point(i, a_buffer) : b.load_point(j, b_buffer),
                      std::back_inserter(coordinates));
    i += std::is_lteq(order) ? 1U : 0U;
    j += std::is_gteq(order) ? 1U : 0U;
  }
  return coordinates;
}

}  // namespace

std::optional<PointGrid> PointGrid::from_box(const Box& box) {
  PointGrid grid;
  grid.axes_.resize(box.size());
  for (std::size_t i = box.size(); i-- > 0;) {
    const std::optional<std::int64_t> first = ceil(box[i].lower.value).to_integer();
    const std::optional<std::int64_t> last = floor(box[i].upper.value).to_integer();
    if (!box[i].is_bounded() || !first || !last || *last < *first || *last - *first >= (no_point - 1) / grid.size_) {
      return std::nullopt;
    }
    grid.axes_[i] = {*first, static_cast<PointId>(*last - *first + 1), grid.size_};
    grid.size_ *= grid.axes_[i].value_count;
  }
  return grid;
}

PointId PointGrid::find_index(std::span<const Rational> point) const {
  PointId index = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const std::optional<std::int64_t> value = point[i].to_integer();
    if (!value || *value < axes_[i].first || *value - axes_[i].first >= axes_[i].value_count) {
      return no_point;
    }
    index += static_cast<PointId>(*value - axes_[i].first) * axes_[i].stride;
  }
  return index;
}

PointTable::PointTable(PointGrid grid, std::vector<PointId> grid_indices)
    : state_size_{grid.get_axes().size()}, size_{static_cast<PointId>(grid_indices.size())} {
  if (size_ < grid.size()) {
    grid_indices_ = std::move(grid_indices);
  }
  if (size_ > 0) {
    grid_ = std::move(grid);
  }
}

Point PointTable::get_point(PointId id) const {
  Point buffer;
  const std::span<const Rational> point = load_point(id, buffer);
  return grid_ ? std::move(buffer) : Point(point.begin(), point.end());
}

std::span<const Rational> PointTable::load_point(PointId id, Point& buffer) const {
  if (!grid_) {
    return std::span{coordinates_}.subspan(id * state_size_, state_size_);
  }
  buffer.resize(state_size_);
  for (std::size_t i = 0; i < state_size_; ++i) {
    buffer[i] = get_coordinate(id, i);
  }
  return buffer;
}

PointId PointTable::find_grid_index(PointId grid_index) const {
  if (grid_indices_.empty()) {
    return grid_index;
  }
  const auto match = std::ranges::lower_bound(grid_indices_, grid_index);
  return match != grid_indices_.end() && *match == grid_index ? static_cast<PointId>(match - grid_indices_.begin())
                                                              : no_point;
}

PointId PointTable::find_lower_bound(std::span<const Rational> prefix) const {
  Point buffer;
  PointId low = 0;
  for (PointId high = size(); low < high;) {
    const PointId middle = std::midpoint(low, high);
    if (std::is_lt(compare_points(load_point(middle, buffer).first(prefix.size()), prefix))) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

PointId PointTable::find_point(std::span<const Rational> point) const {
  if (grid_) {
    return point.size() == state_size_ ? find_grid_index(grid_->find_index(point)) : no_point;
  }
  Point buffer;
  const PointId id = find_lower_bound(point);
  return id < size() && std::ranges::equal(load_point(id, buffer), point) ? id : no_point;
}

std::vector<PointId> PointTable::find_points(const PointTable& other) const {
  charge_work(other.size(), 5);
  std::vector<PointId> result(other.size());
  if (this == &other) {
    std::iota(result.begin(), result.end(), 0);
    return result;
  }
  const bool is_same_grid = grid_ && grid_ == other.grid_;
  Point buffer;
  Point other_buffer;
  // Both tables are sorted, so the successor of the last match is tried before a search.
  PointId expected_id = 0;
  for (PointId id = 0; id < other.size(); ++id) {
    if (is_same_grid) {
      const PointId grid_index = other.get_grid_index(id);
      const bool is_expected = expected_id < size() && get_grid_index(expected_id) == grid_index;
      result[id] = is_expected ? expected_id : find_grid_index(grid_index);
    } else {
      const std::span<const Rational> point = other.load_point(id, other_buffer);
      const bool is_expected =
          !grid_ && expected_id < size() && std::ranges::equal(load_point(expected_id, buffer), point);
      result[id] = is_expected ? expected_id : find_point(point);
    }
    expected_id = result[id] == no_point ? expected_id : result[id] + 1;
  }
  return result;
}

std::shared_ptr<const PointTable> merge_tables(const std::shared_ptr<const PointTable>& a,
                                               const std::shared_ptr<const PointTable>& b) {
  if (a->size() < b->size()) {
    return merge_tables(b, a);
  }
  if (a == b || (a->grid_ && a->grid_ == b->grid_ && a->grid_indices_.empty()) ||
      std::ranges::count(a->find_points(*b), no_point) == 0) {
    return a;
  }
  std::optional<PointGrid> hull = a->grid_ && b->grid_ ? compute_grid_hull(*a->grid_, *b->grid_) : std::nullopt;
  if (!hull) {
    return std::make_shared<const PointTable>(a->get_state_size(), merge_coordinates(*a, *b));
  }
  const PointTable hull_points{*hull};
  std::vector<PointId> grid_indices;
  std::ranges::set_union(hull_points.find_points(*a), hull_points.find_points(*b), std::back_inserter(grid_indices));
  return std::make_shared<const PointTable>(std::move(*hull), std::move(grid_indices));
}

}  // namespace hastings
