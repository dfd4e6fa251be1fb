// User-defined sets: intervals, boxes, or piecewise linear conditions (with min, max and abs).
#pragma once

#include <hastings/detail/geometry/region.hpp>
#include <hastings/expression/expression.hpp>
#include <hastings/geometry/space.hpp>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

namespace hastings {

class Set {
 public:
  Set(const Interval& interval) : Set{Box{interval}} {}  // NOLINT(google-explicit-constructor)
  Set(const Box& box);                                   // NOLINT(google-explicit-constructor)
  /// Throws InputError on a condition that is not linear.
  explicit Set(Space space, const Conditions& conditions = {});
  /// The regions must be disjoint.
  static Set from_regions(Space space, std::vector<Region> regions);
  /// Parses `text` in the syntax of model files.
  static Set parse(const Space& space, std::string_view text);

  [[nodiscard]] const Space& space() const { return space_; }
  /// The regions are disjoint. They treat every coordinate as real, and are not restricted to the declared ranges.
  [[nodiscard]] const std::vector<Region>& get_regions() const { return regions_; }
  /// Throws InputError unless `point` has the size of the space.
  [[nodiscard]] bool contains(std::span<const Rational> point) const;
  [[nodiscard]] bool contains(std::initializer_list<Rational> point) const {
    return contains(std::span{point.begin(), point.size()});
  }

 private:
  Space space_;
  std::vector<Region> regions_;
};

// Union, intersection and difference, exact at every boundary point. They throw InputError if the spaces differ.
Set operator|(const Set& a, const Set& b);
Set operator&(const Set& a, const Set& b);
Set operator-(const Set& a, const Set& b);
/// The complement in the whole space.
Set operator~(const Set& set);

/// The conditions under which `value` lies in `range`.
Conditions make_interval_conditions(const Expression& value, const Interval& range);

}  // namespace hastings
