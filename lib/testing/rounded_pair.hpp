// A logged pair of states, which is known only to within its rounding.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "proposal_index.hpp"

namespace hastings {

using PairFunction = std::function<LogNumber(std::span<const double> pair)>;

inline bool are_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

struct RoundedPair {
  /// A log factor, and a bound on its variation within the rounding errors.
  struct Estimate {
    double value = 0;
    double error = 0;
  };

  [[nodiscard]] bool is_on_diagonal() const;
  /// The pair (x, x).
  [[nodiscard]] RoundedPair project_to_diagonal() const;
  /// `values`, with coordinate `index` shifted by `multiple` times its error.
  [[nodiscard]] std::vector<double> shift_coordinate(std::size_t index, double multiple) const;
  /// The cross-polytope of this radius, in units of the errors, contains their box. So a hyperplane through the box
  /// separates one of its vertices from the pair.
  [[nodiscard]] double get_enclosing_radius() const;
  /// The largest ratio of a coordinate's error to its magnitude in x or x'. Coordinates that are 0 in both are skipped.
  [[nodiscard]] double get_relative_error() const;

  [[nodiscard]] bool has_positive_density(const IndexedPiece& piece) const;
  /// Whether both states can be in the target's support, with the pair in `piece`.
  template <class Piece>
  [[nodiscard]] bool needs_factor(const Piece& piece) const {
    bool result = piece.needs_factor(values);
    for (std::size_t i = 0; i < values.size() && is_rounded && !result; ++i) {
      const double radius = get_enclosing_radius();
      result = piece.needs_factor(shift_coordinate(i, -radius)) || piece.needs_factor(shift_coordinate(i, radius));
    }
    return result;
  }
  /// An upper bound on the probability that a continuous draw is indistinguishable from this pair.
  [[nodiscard]] double compute_box_probability(const IndexedPiece& piece) const;
  /// The error of `cdf_values`, which are the pair's conditional distribution functions in `piece`.
  [[nodiscard]] double compute_cdf_error(const IndexedPiece& piece, const std::vector<double>& cdf_values) const;

  /// The error covers the continuous variation of `factor` along each axis, and is infinite near a zero or a pole.
  [[nodiscard]] Estimate estimate_log_factor(const PairFunction& factor) const;
  /// The error also covers kinks that only a shift of several coordinates reaches, and jumps that are too small for
  /// `estimate_across_boundaries`.
  [[nodiscard]] Estimate estimate_across_kinks(const PairFunction& factor) const;
  /// The estimates on the other side of each discontinuity of `factor` that the errors may cross.
  [[nodiscard]] std::vector<Estimate> estimate_across_boundaries(const PairFunction& factor) const;

  /// The coordinates of x, followed by those of x'.
  std::vector<double> values;
  std::vector<double> errors;
  /// Whether the errors exceed those of arithmetic in double precision.
  bool is_rounded = false;
};

}  // namespace hastings
