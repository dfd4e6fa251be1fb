// Unconstrained coordinates for one component of a state space.
#pragma once

#include <hastings/detail/step/state_space.hpp>
#include <hastings/random/random.hpp>
#include <span>
#include <vector>

namespace hastings {

/// A map from points of R^n onto the states. The first coordinates of a point map bijectively to the reals, and each of
/// the others to a real number that rounds to one of the integers. Log Jacobians are those of this map, with Lebesgue
/// measure on all but the last coordinate of a simplex.
class StateChart {
 public:
  enum class CoordinateKind : std::uint8_t {
    identity,
    /// The logarithm of the distance to a bound, or to the adjacent coordinate.
    log_gap,
    /// The logarithm of the ratio of two such distances.
    log_ratio,
  };
  struct IntegerRange {
    std::int64_t first;
    std::int64_t last;
  };

  StateChart(const StateSpace& space, std::size_t component);

  [[nodiscard]] std::size_t get_dimension() const { return kinds_.size() + integer_ranges_.size(); }
  /// One for each coordinate that maps to the reals.
  [[nodiscard]] const std::vector<CoordinateKind>& get_kinds() const { return kinds_; }
  [[nodiscard]] const std::vector<IntegerRange>& get_integer_ranges() const { return integer_ranges_; }

  // Each returns the log Jacobian. A state can be outside the space by rounding.
  double map_to_reals(std::span<const double> point, std::vector<double>& reals) const;
  [[nodiscard]] double map_from_reals(std::span<const double> reals, std::span<double> point) const;
  double map_to_state(std::span<const double> point, FlatState<double>& state) const;
  /// Adds uniform noise to the integers.
  double map_from_state(const FlatState<double>& state, std::span<double> point, Random& random) const;

 private:
  /// Increasing reals between two bounds, which may be infinite. For a simplex, the reals are the gaps between those.
  struct Segment {
    [[nodiscard]] double map_to_values(std::span<const double> point, std::span<double> values) const;
    [[nodiscard]] double map_from_values(std::span<const double> values, std::span<double> point) const;
    [[nodiscard]] std::size_t get_value_count() const { return dimension + (is_simplex ? 1 : 0); }

    std::size_t dimension;
    double lower;
    double upper;
    bool is_simplex = false;
  };

  void add_segment(const Segment& segment);
  /// The reals that round into `range`, or the whole line for a long range.
  static Segment make_integer_segment(const IntegerRange& range);

  std::size_t component_;
  std::size_t real_count_ = 0;
  /// Whether the reals are their own coordinates.
  bool is_identity_ = true;
  std::vector<Segment> segments_;
  std::vector<CoordinateKind> kinds_;
  std::vector<IntegerRange> integer_ranges_;
};

}  // namespace hastings
