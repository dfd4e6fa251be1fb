// Simulates single steps of a StepModel for plotting. Unlike a grid of densities, a simulation misses no narrow or
// deterministic proposal, and needs no inverse of a move.
#pragma once

#include "model/step_evaluator.hpp"
#include "plotted_target.hpp"
#include "sample/set_move_draws.hpp"

namespace hastings {

/// One step from the target, projected on one coordinate.
struct BinnedStep {
  /// The conditional laws of x' given x, with density 1 for x, and mass 1 for each atom of x.
  BinnedJoint proposal;
  BinnedJoint kernel;
  /// target(dx) P(x, dx'), and its marginals.
  BinnedJoint flow;
  BinnedMarginal before_step;
  BinnedMarginal after_step;
};

/// One step from one state, projected on one coordinate.
struct BinnedRow {
  PlotView view;
  BinnedMarginal proposal;
  BinnedMarginal kernel;
};

/// Its seed is fixed, so a page is reproducible.
class StepSimulator {
 public:
  /// `model` must outlive the simulator.
  StepSimulator(const StepModel& model, std::size_t step_index, std::span<const double> symbol_values);

  /// False without a target, or if the factor is neither coded nor derivable. Only the proposals are then meaningful.
  [[nodiscard]] bool has_acceptance() const { return has_acceptance_; }

  /// Takes about `proposal_count` proposals, equally many from each bin and each atom.
  BinnedStep bin_step(PlottedTarget& target, const PlotView& view, std::size_t proposal_count);
  /// Throws Undecidable if `state` is outside the support. `witness` is as for `compute_weighted_view`.
  BinnedRow bin_row(std::span<const double> state, std::size_t coordinate_index, std::size_t proposal_count,
                    const std::optional<Point>& witness);

 private:
  using TargetValue = StepEvaluator<double>::TargetValue;

  /// Sets x. Empty outside the support.
  std::optional<TargetValue> load_state(std::span<const double> state);
  /// Sets x', to x if nothing is proposed, and returns the acceptance probability.
  double simulate_proposal(const TargetValue& current);

  std::size_t step_index_;
  const Space& space_;
  StepEvaluator<double> evaluator_;
  SetMoveDraws set_draws_;
  bool has_acceptance_;
  Random random_{1};
};

}  // namespace hastings
