// Affine forms and regions in double precision, for points that are known to lie on the region's flat.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hastings/detail/geometry/box_index.hpp>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace hastings {

class NumericAffine {
 public:
  explicit NumericAffine(const Affine& form = {});

  /// `point[0]` must be finite.
  double operator()(std::span<const double> point) const {
    // Most forms in a step have one term, for which the overhead of a loop would dominate.
    const double leading_sum = evaluate_first_term(point[first_term_.variable]);
    return other_terms_.empty() ? leading_sum : leading_sum + sum_other_terms(point);
  }
  /// The constant plus the first term, whose variable has `value`. In one coordinate, that is the whole form.
  [[nodiscard]] double evaluate_first_term(double value) const { return constant_ + first_term_.coefficient * value; }
  [[nodiscard]] double get_constant() const { return constant_; }
  /// The coefficient of `variable`; empty if the form depends on another variable.
  [[nodiscard]] std::optional<double> find_slope(std::size_t variable) const {
    const bool is_univariate =
        other_terms_.empty() && (first_term_.variable == variable || first_term_.coefficient == 0);
    return is_univariate ? std::optional{first_term_.coefficient} : std::nullopt;
  }
  /// The maximum change of the form if each coordinate i changes by at most |`coordinate_changes[i]`|.
  [[nodiscard]] double bound_change(std::span<const double> coordinate_changes) const;
  /// The sum of the absolute values of the terms at `point`, to which the rounding error is proportional.
  [[nodiscard]] double sum_absolute_terms(std::span<const double> point) const;

 private:
  struct Term {
    std::size_t variable = 0;
    double coefficient = 0;
  };
  [[nodiscard]] double sum_other_terms(std::span<const double> point) const;

  double constant_;
  Term first_term_;
  std::vector<Term> other_terms_;
};

/// Sets the coordinate `variable` to `formula`, evaluated at the other coordinates.
struct Assignment {
  std::size_t variable = 0;
  NumericAffine formula;
};
/// The assignments that compute the dependent coordinates of `flat`.
std::vector<Assignment> make_assignments(const Flat& flat);

inline void apply_assignments(std::span<const Assignment> assignments, std::span<double> point) {
  for (const Assignment& assignment : assignments) {
    point[assignment.variable] = assignment.formula(point);
  }
}

/// The faces that a region includes. A generic state is treated as lying infinitesimally above its double coordinates,
/// so that regions which partition a flat almost everywhere cover every double.
enum class IncludedFaces : std::uint8_t { lower, none };

/// A region's inequalities. Bounds on single coordinates are tested exactly, and non-axis-aligned ones up to rounding.
class NumericRegion {
 public:
  struct CoordinateBounds {
    std::size_t variable;
    double min_value;
    double max_value;
  };

  explicit NumericRegion(const Region& region, IncludedFaces included_faces = IncludedFaces::lower);

  [[nodiscard]] bool contains(std::span<const double> point) const {
    for (const CoordinateBounds& bounds : coordinate_bounds_) {
      if (!(bounds.min_value <= point[bounds.variable] && point[bounds.variable] <= bounds.max_value)) {
        return false;
      }
    }
    return general_inequalities_.empty() || satisfies_general_inequalities(point);
  }
  [[nodiscard]] const std::vector<CoordinateBounds>& get_coordinate_bounds() const { return coordinate_bounds_; }
  [[nodiscard]] bool is_box() const { return general_inequalities_.empty(); }

 private:
  struct Inequality {
    NumericAffine form;
    double min_value;
  };
  [[nodiscard]] bool satisfies_general_inequalities(std::span<const double> point) const;

  std::vector<CoordinateBounds> coordinate_bounds_;
  std::vector<Inequality> general_inequalities_;
};

/// Finds the regions of one flat that contain a point.
class RegionList {
 public:
  explicit RegionList(const std::vector<Region>& regions = {});

  [[nodiscard]] const std::vector<NumericRegion>& get_regions() const { return regions_; }

  /// Calls `is_match` with the index of each region that contains `point`, until it returns true.
  template <class Predicate>
  [[nodiscard]] bool has_match_at(std::span<const double> point, const Predicate& is_match) const {
    const auto is_containing_match = [&](std::size_t i) { return regions_[i].contains(point) && is_match(i); };
    if (box_index_) {
      return box_index_->has_match_at(point, is_containing_match);
    }
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      if (is_containing_match(i)) {
        return true;
      }
    }
    return false;
  }
  /// The element of `items` at the index of a region that contains `point`; null if no region does.
  template <class Item>
  [[nodiscard]] const Item* find_item(std::span<const double> point, const std::vector<Item>& items) const {
    if (!regions_.empty() && regions_.front().contains(point)) {
      return items.data();
    }
    const std::size_t region_index = regions_.size() <= 1 ? regions_.size() : find_region_index(point);
    return region_index == regions_.size() ? nullptr : &items[region_index];
  }

 private:
  /// Returns the number of regions if none contains `point`.
  [[nodiscard]] std::size_t find_region_index(std::span<const double> point) const;

  std::vector<NumericRegion> regions_;
  std::optional<BoxIndex> box_index_;
};

std::vector<double> to_doubles(std::span<const Rational> point);
/// A point with double coordinates near the centre of the bounding box of `region`. Polynomials that are expanded about
/// it have small terms.
Point compute_expansion_origin(const Region& region);

}  // namespace hastings
