// Reflection and wrapping. The real line is partitioned into strips of the box's width, and each strip is mapped onto
// the box by a translation or a reflection.
#pragma once

#include <hastings/kernel/moves.hpp>
#include <vector>

namespace hastings {

class FoldMap {
 public:
  /// Throws InputError unless the fold's set is a box in the primed coordinates.
  FoldMap(const Space& pair_space, const Fold& fold);

  /// Returns the image of a conditional density given x. The maps are isometries, so no Jacobian applies. The resulting
  /// cells may overlap.
  [[nodiscard]] std::vector<Cell> operator()(const Cell& cell) const;
  void fold_point(Point& pair) const;

  /// A box in S x S, unbounded in every coordinate that is not folded.
  [[nodiscard]] const Box& get_box() const { return box_; }
  /// Whether `region`, a set of pairs, requires only finitely many folds.
  [[nodiscard]] bool is_finite_on(const Region& region) const;
  /// Returns the smallest closed box of states that contains the fold's box and `start_bounds`.
  [[nodiscard]] Box compute_start_box(const std::optional<Box>& start_bounds) const;

 private:
  /// The points of `range` are mapped to slope * x' + offset, with slope 1 or -1.
  struct Strip {
    Interval range;
    int slope;
    Rational offset;
  };
  [[nodiscard]] std::vector<Strip> compute_strips(std::size_t coordinate_index, const Interval& draw_range) const;

  Fold::Kind kind_;
  Box box_;
};

}  // namespace hastings
