// One piece of a StepModel's target, as a density on R^n.
#pragma once

#include <hastings/detail/geometry/region.hpp>

#include "model/step_model.hpp"
#include "numeric_region.hpp"
#include "state_chart.hpp"

namespace hastings {

/// A "point" is in the unconstrained coordinates of a StateChart of the piece's bounding box. The object holds the
/// state of the last evaluation, so each thread needs a copy.
class PieceDensity {
 public:
  /// Empty if the linear conditions of `piece` have no solution. The arguments must outlive the result.
  static std::optional<PieceDensity> create_density(const StepModel& model, const TargetFlat& flat,
                                                    const TargetPiece& piece);

  [[nodiscard]] std::size_t get_dimension() const { return chart_.get_dimension(); }
  /// A point that satisfies the linear conditions, if its integers need no rounding.
  [[nodiscard]] std::vector<double> find_interior_point(Random& random) const;

  /// Sets the state, and includes the Jacobian of the chart. It is -infinity outside the piece, and where doubles
  /// overflow or cancel.
  double compute_log_density(std::span<const double> point);
  /// Sets the state, and returns the sum of the amounts by which it misses the piece's conditions.
  double compute_violation(std::span<const double> point);
  [[nodiscard]] std::span<const double> get_state() const { return std::span{variables_}.last(size_); }

  /// Whether a free real coordinate of the state is so near a bound of its range that a step is likely to round onto
  /// it.
  [[nodiscard]] bool is_at_precision_limit() const;
  /// The free real coordinates x for which |x|^`power` has an infinite integral along the line through the state, as
  /// judged by the decay of the density at the ends of their ranges. Then so has its integral over the piece.
  std::vector<std::size_t> find_divergent_coordinates(int power);

 private:
  PieceDensity(const TargetFlat& flat, const TargetPiece& piece, const Region& region, const StateComponent& blocks,
               std::vector<std::size_t> integer_coordinates);

  /// Returns the log Jacobian.
  double set_state(std::span<const double> point);
  /// Computes the dependent real coordinates, and returns the log density with respect to the free ones.
  double evaluate_state();
  void set_dependent_reals();

  const TargetFlat* flat_;
  const TargetPiece* piece_;
  std::size_t size_;
  Region region_;
  StateChart chart_;
  /// The finite coordinates that are free in `region_`, and the formulas of the others.
  std::vector<std::size_t> integer_coordinates_;
  std::vector<Assignment> integer_assignments_;
  CompiledExpression magnitude_;
  std::vector<CompiledExpression> condition_differences_;
  FlatState<double> chart_state_;
  /// The state is x'.
  std::vector<double> variables_;
};

}  // namespace hastings
