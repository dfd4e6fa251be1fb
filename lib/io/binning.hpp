// Measures prepared for plotting: projected on one coordinate x, or on the pair (x, x'), and binned.
//
// The projection of a piece is exact, and is a point, a line or an area. Its mass in each bin is computed numerically,
// and no verdict depends on it.
#pragma once

#include <cstddef>
#include <hastings/measure/measure.hpp>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace hastings {

inline constexpr std::size_t max_plotted_coordinates = 6;

/// Converts a finite `scale`, rounded to a double if it is not exact.
inline Rational convert_scale_to_rational(const Amount& scale) {
  return scale.is_exact() ? scale.exact() : Rational::from_double(scale.to_double());
}

/// Consecutive intervals. Each includes its lower edge, and the last also includes its upper edge.
struct Bins {
  static Bins make_uniform(double lower, double upper, std::size_t bin_count);

  [[nodiscard]] std::size_t size() const { return edges.size() - 1; }
  [[nodiscard]] double get_lower_edge() const { return edges.front(); }
  [[nodiscard]] double get_upper_edge() const { return edges.back(); }
  [[nodiscard]] double get_width(std::size_t bin) const { return edges[bin + 1] - edges[bin]; }
  [[nodiscard]] std::optional<std::size_t> find_bin(double value) const;

  std::vector<double> edges;
};

/// The part of S or of S x S that a figure plots.
struct PlotView {
  /// The index of a coordinate of S.
  std::size_t coordinate_index = 0;
  /// For an integer or a label, the edges are half-integers.
  Bins bins;
  /// Whether the support of the measure extends beyond `bins`.
  bool is_clipped = false;
  /// Bounds on the other coordinates of x, without which the projection would be infinite.
  std::vector<Constraint> window{};
};

/// Computes a view with at most 60 bins that contains `measure`, `other_measures` and `points`, each on S or on S x S.
/// An unbounded side is clipped at the 2% tail of `measure`; if `mass` is not finite, at a margin beyond the last atom
/// or piece boundary. Throws Undecidable if doubles cannot resolve the range, or if the bin masses do not sum to
/// `mass`.
PlotView compute_view(const Measure& measure, const Amount& mass, std::size_t coordinate_index,
                      const std::vector<Measure>& other_measures = {}, const std::vector<Point>& points = {});

/// At most 60 bins from `from` to `to`. Throws Undecidable if doubles cannot resolve them.
PlotView make_view(const Space& states, std::size_t coordinate_index, double from, double to);
/// The hull of the finite `values`, extended by a margin on each side on which a value is infinite.
std::pair<double, double> compute_padded_range(std::span<const double> values);

/// A part of a law on one coordinate.
struct WeightedValue {
  double value;
  double mass;
  bool is_atom = false;
};
/// A view that contains the atoms of `values`, and the others except for their 2% tails. It also contains `witness`, a
/// state or a pair, unless that is several times the view's width away.
PlotView compute_weighted_view(const Space& states, std::size_t coordinate_index, std::vector<WeightedValue> values,
                               const std::optional<Point>& witness);

/// A view of the integer or label values near `centre`, a state or a pair, if `view` has several values per bin.
std::optional<PlotView> make_zoomed_view(const Space& states, const PlotView& view, const Point& centre);

/// A binned measure on one coordinate.
struct BinnedMarginal {
  /// Adds `weight` * `other`, which must have the same bins.
  BinnedMarginal& add_scaled(double weight, const BinnedMarginal& other);
  /// No effect if the value is outside `bins`.
  void add_mass(const Bins& bins, const WeightedValue& part);
  [[nodiscard]] double get_total_mass() const;

  /// The mass of each bin. For an integer or a label coordinate, it includes the atoms.
  std::vector<double> masses;
  /// The mass of each atom by coordinate value; only for a real coordinate.
  std::map<double, double> atoms{};
};

/// A binned measure on the plane (x, x').
struct BinnedJoint {
  /// The line x' = offset + slope * x, or x = offset if `is_vertical`.
  struct Line {
    /// The point with x = `parameter`, or with x' = `parameter` if the line is vertical.
    [[nodiscard]] std::pair<double, double> get_point(double parameter) const {
      return is_vertical ? std::pair{offset, parameter} : std::pair{parameter, offset + slope * parameter};
    }

    bool is_vertical = false;
    double slope = 0;
    double offset = 0;
    friend bool operator<(const Line& a, const Line& b) {
      return std::tie(a.is_vertical, a.slope, a.offset) < std::tie(b.is_vertical, b.slope, b.offset);
    }
  };
  /// The part of a line in one bin of x, or of x' if it is vertical.
  struct LineSegment {
    [[nodiscard]] double get_density() const { return mass / (to - from); }

    double from = 0;
    double to = 0;
    double mass = 0;
  };
  void add_segment(const Line& line, std::size_t bin, const LineSegment& segment);
  [[nodiscard]] double get_density(const Bins& bins, std::size_t column, std::size_t row) const {
    return masses[column][row] / (bins.get_width(column) * bins.get_width(row));
  }

  /// Indexed by the bin of x, then by the bin of x'. For an integer or a label coordinate, it includes the atoms.
  std::vector<std::vector<double>> masses;
  std::map<Line, std::map<std::size_t, LineSegment>> lines{};
  std::map<std::pair<double, double>, double> atoms{};
};

enum class Side : bool { current, proposed };

// Both functions drop negative values, so disjoint signed pieces yield their positive part. They throw Undecidable if a
// density cannot be evaluated in double precision.
/// The marginal of a measure on S, or of one side of a measure on S x S.
BinnedMarginal bin_marginal(const ScaledMeasure& measure, const PlotView& view, Side side = Side::current);
BinnedJoint bin_joint(const ScaledMeasure& joint, const PlotView& view);

}  // namespace hastings
