// The locations of atoms, each identified by its index. Points of a grid are computed, not stored.
#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <hastings/geometry/interval.hpp>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

inline std::strong_ordering compare_points(std::span<const Rational> a, std::span<const Rational> b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end());
}

using PointId = std::uint32_t;
inline constexpr PointId no_point = std::numeric_limits<PointId>::max();

/// The integer points of a box, indexed in lexicographic order.
class PointGrid {
 public:
  struct Axis {
    std::int64_t first = 0;
    PointId value_count = 0;
    /// The difference of the indices of two points that are adjacent on this axis.
    PointId stride = 0;
    friend bool operator==(const Axis&, const Axis&) = default;
  };

  /// The integer points of the closure of `box`. Returns nullopt if there are none, or `no_point` or more, or if a
  /// coordinate does not fit in a word.
  static std::optional<PointGrid> from_box(const Box& box);

  [[nodiscard]] const std::vector<Axis>& get_axes() const { return axes_; }
  [[nodiscard]] PointId size() const { return size_; }
  [[nodiscard]] std::int64_t get_coordinate(PointId index, std::size_t coordinate_index) const {
    const Axis& axis = axes_[coordinate_index];
    return axis.first + index / axis.stride % axis.value_count;
  }
  /// Returns `no_point` if `point` is not on the grid.
  [[nodiscard]] PointId find_index(std::span<const Rational> point) const;
  friend bool operator==(const PointGrid&, const PointGrid&) = default;

 private:
  PointGrid() = default;

  std::vector<Axis> axes_;
  PointId size_ = 1;
};

/// Distinct points of S, in lexicographic order.
class PointTable {
 public:
  /// `coordinates` is the concatenation of the points, which must be sorted.
  PointTable(std::size_t state_size, std::vector<Rational> coordinates)
      : state_size_{state_size},
        size_{static_cast<PointId>(coordinates.size() / state_size)},
        coordinates_{std::move(coordinates)} {}
  /// All points of `grid`.
  explicit PointTable(PointGrid grid)
      : state_size_{grid.get_axes().size()}, size_{grid.size()}, grid_{std::move(grid)} {}
  /// The points of `grid` with the given indices, which must be increasing.
  PointTable(PointGrid grid, std::vector<PointId> grid_indices);

  [[nodiscard]] std::size_t get_state_size() const { return state_size_; }
  [[nodiscard]] PointId size() const { return size_; }
  [[nodiscard]] Rational get_coordinate(PointId id, std::size_t coordinate_index) const {
    return grid_ ? Rational{grid_->get_coordinate(get_grid_index(id), coordinate_index)}
                 : coordinates_[id * state_size_ + coordinate_index];
  }
  [[nodiscard]] Point get_point(PointId id) const;
  /// Like `get_point`, without an allocation. The result may refer to `buffer`.
  [[nodiscard]] std::span<const Rational> load_point(PointId id, Point& buffer) const;
  /// The first point whose leading coordinates are not lexicographically less than `prefix`.
  [[nodiscard]] PointId find_lower_bound(std::span<const Rational> prefix) const;
  /// Returns `no_point` if `point` is absent.
  [[nodiscard]] PointId find_point(std::span<const Rational> point) const;
  /// Applies `find_point` to each point of `other`.
  [[nodiscard]] std::vector<PointId> find_points(const PointTable& other) const;

 private:
  friend std::shared_ptr<const PointTable> merge_tables(const std::shared_ptr<const PointTable>& a,
                                                        const std::shared_ptr<const PointTable>& b);

  [[nodiscard]] PointId get_grid_index(PointId id) const { return grid_indices_.empty() ? id : grid_indices_[id]; }
  /// Returns `no_point` if the point of `grid_` with that index is absent.
  [[nodiscard]] PointId find_grid_index(PointId grid_index) const;

  std::size_t state_size_;
  PointId size_;
  /// Empty if there is a grid.
  std::vector<Rational> coordinates_;
  std::optional<PointGrid> grid_;
  /// Empty if the table has all points of the grid.
  std::vector<PointId> grid_indices_;
};

/// The union of `a` and `b`. Returns one of the arguments if it contains all the points.
std::shared_ptr<const PointTable> merge_tables(const std::shared_ptr<const PointTable>& a,
                                               const std::shared_ptr<const PointTable>& b);

}  // namespace hastings
