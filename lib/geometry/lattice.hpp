// The integer points of a region, in its integer and label coordinates.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/detail/geometry/region.hpp>
#include <hastings/geometry/space.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

/// Enumerates the integer assignments of some coordinates at which a region's section is non-empty, skipping all
/// others.
class Lattice {
 public:
  /// Each of `coordinates` must be bounded on `region`, given the preceding ones.
  Lattice(const Region& region, std::vector<std::size_t> coordinates);

  /// The number of enumerated coordinates.
  [[nodiscard]] std::size_t size() const { return coordinates_.size(); }
  /// Throws InputError if the number of assignments exceeds `limit`, without visiting them.
  void validate_point_count(const limits::Limit& limit) const;
  /// The product of the range sizes along one central assignment. It is exact for a box.
  [[nodiscard]] double estimate_point_count() const;
  /// Sets the lattice's coordinates in `point` to each assignment, in lexicographic order, and calls `visit`. The first
  /// `fixed_count` of them are read from `point` instead. Throws InputError if `limits::states` is exceeded.
  void for_each_point(Point& point, const std::function<void()>& visit, std::size_t fixed_count = 0) const;
  /// Receives the index of the first of the lattice's coordinates that may differ from the previous assignment. Returns
  /// whether to continue.
  using Visitor = std::function<bool(std::size_t)>;
  /// Like `for_each_point`. Returns false if `visit` stopped the traversal.
  bool traverse_points(Point& point, const Visitor& visit) const;
  [[nodiscard]] const Region& get_region() const { return region_; }
  /// The subregion on which the lattice's coordinates equal those of `point`, which `for_each_point` must have visited.
  [[nodiscard]] Region get_section(const Point& point) const;

 private:
  /// A bound on one coordinate, in terms of the preceding ones.
  struct Bound {
    /// The nearest integer that satisfies it. `direction` is 1 for a lower bound, and -1 for an upper one.
    [[nodiscard]] Rational compute_integer(const Point& point, int direction) const;
    /// The value of `root`, unless it or one of its terms is not an integer of one word.
    [[nodiscard]] std::optional<std::int64_t> compute_word_root(const Point& point) const;

    Affine root;
    bool is_strict;
  };
  struct Level {
    void add_constraint(const Constraint& constraint, std::size_t variable);
    /// The first and the last integer that satisfy the bounds.
    [[nodiscard]] std::pair<Rational, Rational> compute_range(const Point& point) const;

    std::vector<Bound> lower_bounds;
    std::vector<Bound> upper_bounds;
  };
  struct Traversal;

  /// Adds to `point_count` the assignments of the levels from `level` to `last_level`. Throws InputError once it
  /// exceeds `limit`.
  void count_points(const limits::Limit& limit, std::size_t level, std::size_t last_level, Point& point,
                    Rational& point_count) const;
  template <class Callback>
  bool traverse_level(std::size_t level, Point& point, const Callback& visit, Traversal& traversal) const;

  Region region_;
  std::vector<std::size_t> coordinates_;
  /// One for each of `coordinates_`.
  std::vector<Level> levels_;
};

/// The declared ranges of the space's finite coordinates.
Box get_declared_ranges(const Space& space);

}  // namespace hastings
