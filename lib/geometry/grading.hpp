// Meshes of an interval that resolve a piecewise rational function, however narrow or distant its features.
//
// Such a function varies on the scale of the distance to the nearest complex root of one of its factors.
#pragma once

#include <hastings/detail/geometry/cell.hpp>
#include <set>
#include <vector>

#include "numeric/roots.hpp"

namespace hastings {

class Grading {
 public:
  static constexpr int default_tail_ratio = 1 << 20;

  /// Adds the roots of those factors and tests of `value` that depend only on `variable`. A denominator that depends on
  /// both x and x' is restricted to x' = x.
  void add_roots(const Value& value, std::size_t variable);
  void add_root(numeric::Root root) { roots_.push_back(std::move(root)); }

  /// Splits a one-dimensional `region` at each real root, and into parts not much wider than their distance from any
  /// root that is not one of their endpoints. On an unbounded side the mesh extends to `tail_ratio` times the diameter
  /// of the roots. The parts are in increasing order.
  [[nodiscard]] std::vector<Region> split_into_graded_mesh(const Region& region, int tail_ratio) const;
  /// Splits a part of the mesh in two: an interval at its midpoint, and a half-line at about four times its distance
  /// from the roots.
  [[nodiscard]] std::vector<Region> bisect_region(const Region& region) const;

 private:
  void collect_breakpoints(const Rational& lower, const Rational& upper, std::vector<Rational>& breakpoints) const;

  std::set<Polynomial> factors_;
  std::vector<numeric::Root> roots_;
};

}  // namespace hastings
