// Classes of states of a finite space from which a move has the same row, up to translation.
//
// With x' = x + d, a constraint of a draw is a(x) + h(d) >= 0. Those with a = 0 confine d to a fixed polyhedron. If a
// has one coordinate, then outside a bounded range of that coordinate the constraint holds for every such d, or for
// none. So all interior states of a lattice walk form one class, and a coordinate that a move ignores splits no class.
#pragma once

#include <hastings/detail/geometry/region.hpp>
#include <hastings/detail/measure/point_table.hpp>

namespace hastings {

/// An upper bound on the number of integer points of `draws`, a region of pairs with bounded x. It may be infinite.
double bound_draw_count(const Region& draws);

class RowClasses {
 public:
  /// `draws` are regions of pairs with x in `start`, which is a region of `grid`. The move folds the draws into
  /// `fold_box`, a box of pairs, and distinguishes those outside `grid`. Its formulas read `formula_coordinates` of x
  /// or of x'.
  RowClasses(const PointGrid& grid, const Region& start, std::span<const Region> draws, const Box& fold_box,
             const CoordinateSet& formula_coordinates);

  [[nodiscard]] std::size_t get_class_count() const { return class_count_; }
  /// `state` must be an integer point of `start`.
  [[nodiscard]] std::size_t get_class_index(std::span<const Rational> state) const {
    std::size_t class_index = 0;
    for (const auto& [coordinate_index, first, count, stride] : break_ranges_) {
      const std::int64_t value = state[coordinate_index].to_integer().value_or(first);
      class_index += stride * static_cast<std::size_t>(std::clamp<std::int64_t>(value - first + 1, 0, count));
    }
    return class_index;
  }

 private:
  /// A break is a value v of a coordinate at which the row may differ from that at v - 1. These are consecutive ones.
  struct BreakRange {
    std::size_t coordinate_index;
    std::int64_t first;
    std::int64_t count;
    std::size_t stride;
  };

  /// Appends the union of `breaks`, within (`first`, `last`].
  void add_coordinate(std::size_t coordinate_index, std::int64_t first, std::int64_t last,
                      const std::vector<Interval>& breaks);

  std::vector<BreakRange> break_ranges_;
  std::size_t class_count_ = 1;
};

}  // namespace hastings
