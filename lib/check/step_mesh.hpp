// The cells on which the chain of a StepModel is discretised.
#pragma once

#include "target_profile.hpp"

namespace hastings {

/// An interval, or an atom if its ends are equal.
struct StepCell {
  [[nodiscard]] bool is_atom() const { return lower == upper; }
  /// The local coordinate t ranges over [-1, 1]. It is 0 on an atom.
  [[nodiscard]] double to_local(double x) const {
    return is_atom() ? 0 : ((x - lower) - (upper - x)) / (upper - lower);
  }
  [[nodiscard]] double from_local(double t) const { return lower + (t + 1) / 2 * (upper - lower); }

  std::size_t component_index = 0;
  double lower = 0;
  double upper = 0;
  int shell = 0;
};

class StepMesh {
 public:
  /// Each `level` doubles the number of cells. `slices` must be ordered as in TargetProfile.
  StepMesh(std::span<const TargetSlice> slices, std::size_t component_count, int level);

  [[nodiscard]] int get_level() const { return level_; }
  [[nodiscard]] const std::vector<StepCell>& get_cells() const { return cells_; }
  /// The ends of the component's cells, in increasing order.
  [[nodiscard]] const std::vector<double>& get_edges(std::size_t component_index) const {
    return edges_[component_index];
  }
  [[nodiscard]] std::optional<std::size_t> find_cell(const ComponentPoint& point) const;

 private:
  void add_cells(std::span<const TargetSlice> slices);

  int level_;
  std::vector<StepCell> cells_;
  std::vector<std::vector<double>> edges_;
};

/// A decimal with few digits that is within `tolerance` of `value`.
Rational round_to_decimal(double value, double tolerance);

}  // namespace hastings
