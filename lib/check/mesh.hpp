// The cells on which a kernel on one real coordinate is averaged.
//
// A feature inside a single cell would leave a quantity unchanged between levels, which would be mistaken for
// convergence. The first mesh is therefore split at each boundary of a piece, graded towards each root, and refined
// where the mass is concentrated.
#pragma once

#include <hastings/chain/analysis.hpp>
#include <map>

#include "geometry/grading.hpp"

namespace hastings {

class Mesh {
 public:
  /// `flow` starts from `base`, whose mass must be finite. An open end is infinite, or a point at which the step size
  /// tends to 0, as for scale moves at 0. The cells are graded towards it over a factor of `grading_ratio`.
  Mesh(const Measure& base, const JointMeasure& flow, const std::optional<Function>& function, int grading_ratio);

  [[nodiscard]] bool has_open_end() const { return has_open_end_; }
  [[nodiscard]] const StateCells& get_cells() const { return cells_; }
  /// Continuous cell i, counted after the atoms, becomes the cells 2i and 2i + 1.
  void bisect_all_cells();

 private:
  Mesh(const Measure& base, const JointMeasure& flow, const std::vector<Cell>& features, int grading_ratio);
  void add_open_ends(const Region& region, const JointMeasure& flow, int grading_ratio);
  /// Returns false if no cell is selected.
  bool bisect_selected_cells(const std::function<bool(Node)>& is_selected);

  std::map<Flat, Grading> gradings_;
  StateCells cells_;
  bool has_open_end_ = false;
};

/// Returns the continuous cells, grouped by flat, in increasing order.
std::vector<Node> sort_cells(const StateCells& cells);

}  // namespace hastings
