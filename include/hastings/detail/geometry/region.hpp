// Non-empty convex rational polyhedra of any dimension, bounded or not, with open or closed faces.
//
// A region is its affine hull, intersected with an interval on each free coordinate and with non-axis-aligned
// inequalities. The intervals are the exact projections, and no non-axis-aligned inequality is redundant. A box has no
// such inequality, and its vertices are never enumerated.
#pragma once

#include <bitset>
#include <compare>
#include <cstddef>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/geometry/constraint.hpp>
#include <hastings/detail/geometry/flat.hpp>
#include <hastings/geometry/interval.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

/// A subset of the coordinates of S x S.
using CoordinateSet = std::bitset<2 * limits::coordinates.max_count>;

class Region {
 public:
  explicit Region(Flat flat) : flat_{std::move(flat)}, bounds_(flat_.size()) {}
  static Region make_whole_space(std::size_t size) { return Region{Flat{size}}; }
  static Region from_point(std::span<const Rational> point) { return Region{Flat{point}}; }

  // Intersections. Each returns nullopt if the result is empty or negligible.
  [[nodiscard]] std::optional<Region> intersect_with(std::span<const Constraint> constraints,
                                                     Resolution resolution = {}) const;
  [[nodiscard]] std::optional<Region> intersect_with(const Constraint& constraint, Resolution resolution = {}) const {
    return intersect_with(std::span{&constraint, 1}, resolution);
  }
  [[nodiscard]] std::optional<Region> intersect_with(const Box& box) const;
  /// Coordinate i of `other` is coordinate (i + `shift`) mod size() of this region. On S x S, a shift of d applies a
  /// set of states to x', and transposes a set of pairs.
  [[nodiscard]] std::optional<Region> intersect_with(const Region& other, std::size_t shift = 0,
                                                     Resolution resolution = {}) const;
  /// This region in R^`size`, shifted as in `intersect_with`, with the other coordinates unconstrained.
  [[nodiscard]] Region embed_in_space(std::size_t size, std::size_t shift) const;
  /// Removes the coordinates with index >= `size`. None of them may appear in a non-axis-aligned inequality.
  [[nodiscard]] Region truncate_coordinates(std::size_t size) const;

  [[nodiscard]] const Flat& get_flat() const { return flat_; }
  [[nodiscard]] std::size_t size() const { return flat_.size(); }
  [[nodiscard]] std::size_t get_dimension() const { return flat_.get_dimension(); }
  /// The range of the free coordinate `variable`.
  [[nodiscard]] const Interval& get_bounds(std::size_t variable) const { return bounds_[variable]; }
  /// Whether that endpoint of `get_bounds(i)` is finite, and not implied by the other constraints.
  [[nodiscard]] bool has_irredundant_lower_bound(std::size_t i) const {
    return bounds_[i].lower.is_bounded() && !implied_lower_bounds_[i];
  }
  [[nodiscard]] bool has_irredundant_upper_bound(std::size_t i) const {
    return bounds_[i].upper.is_bounded() && !implied_upper_bounds_[i];
  }
  /// Sorted, and each scaled so that its last coefficient is 1 or -1.
  [[nodiscard]] const std::vector<Constraint>& get_non_axis_aligned_faces() const { return non_axis_aligned_faces_; }
  /// The non-axis-aligned inequalities, then the irredundant bounds.
  [[nodiscard]] std::vector<Constraint> get_inequalities() const;
  /// The flat's equations, then the inequalities.
  [[nodiscard]] std::vector<Constraint> get_constraints() const;

  /// An interval that contains every value of `form`, which must be in the free coordinates. Exact for a box.
  [[nodiscard]] Interval compute_enclosure(const Affine& form) const;
  /// An interval that contains every value of coordinate `i`, free or dependent.
  [[nodiscard]] Interval compute_enclosure(std::size_t i) const;
  [[nodiscard]] bool contains(std::span<const Rational> point) const;

  /// Compares the representations. Equal representations are equal sets; the converse can fail if a vertex or an edge
  /// is excluded.
  friend std::strong_ordering operator<=>(const Region& a, const Region& b);
  friend bool operator==(const Region& a, const Region& b) { return std::is_eq(a <=> b); }

 private:
  class Builder;

  Flat flat_;
  Box bounds_;
  std::vector<Constraint> non_axis_aligned_faces_;
  CoordinateSet implied_lower_bounds_;
  CoordinateSet implied_upper_bounds_;
};

/// Partitions the free coordinates that occur in non-axis-aligned inequalities, so that no inequality spans two groups.
std::vector<std::vector<std::size_t>> group_coupled_coordinates(const Region& region);

}  // namespace hastings
