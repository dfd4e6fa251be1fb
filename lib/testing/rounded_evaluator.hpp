// Evaluates the formulas of a StepModel at states that are known only within their rounding errors.
//
// A state is projected onto its flat, and x' onto the manifold of its branch, so only the free coordinates carry
// errors.
#pragma once

#include "model/step_evaluator.hpp"
#include "rounded_pair.hpp"

namespace hastings {

/// A copy of `model` with a target and the Metropolis rule, which has `steps`.
std::shared_ptr<const StepModel> copy_step_model(const StepModel& model, std::vector<StepModel::Step> steps);

class RoundedEvaluator {
 public:
  /// A state of the target's support.
  struct FlatPoint {
    std::size_t flat_index;
    std::vector<double> values;
    /// Whether a free coordinate was shifted within its error to reach the support.
    bool is_shifted;
  };
  /// The transitions of a branch from a flat. Without a branch, x' is taken as given.
  struct Manifold {
    std::size_t flat_index;
    const ProposalBranch* branch = nullptr;
  };

  explicit RoundedEvaluator(const StepModel& model);

  /// Its variables are those of the last state or pair that was loaded.
  [[nodiscard]] StepEvaluator<double>& get_evaluator() { return evaluator_; }
  /// Sets both x and x' to `state`.
  void load_state(std::size_t flat_index, std::span<const double> state);
  void load_pair(const Manifold& manifold, std::span<const double> pair);
  /// The flat of the support that contains x'; empty if there is none, or the density is singular there.
  std::optional<std::size_t> find_proposed_flat();
  /// A point within `errors` of `state` on each flat of the support that has one, in increasing order of dimension.
  std::vector<FlatPoint> locate_state(std::span<const double> state, std::span<const double> errors,
                                      std::size_t max_count);

  /// Loads the pair with each free variable shifted down and then up by `radius` times its error, and calls `visit` on
  /// each.
  void visit_vertices(const Manifold& manifold, const RoundedPair& pair, double radius,
                      const std::function<void()>& visit);
  /// With this radius, the vertices enclose the box of the errors.
  [[nodiscard]] double get_enclosing_radius(const Manifold& manifold) const;
  /// Estimates each value that `evaluate` appends to its argument. An error is infinite if a value is NaN within the
  /// errors of `pair`.
  std::vector<RoundedPair::Estimate> estimate_values(const Manifold& manifold, const RoundedPair& pair,
                                                     const std::function<void(std::vector<double>&)>& evaluate);

 private:
  [[nodiscard]] bool is_near_flat(std::size_t flat_index, std::span<const double> state,
                                  std::span<const double> errors);

  const StepModel& model_;
  StepEvaluator<double> evaluator_;
  /// The directions, in units of the errors, in which `locate_state` searches for the support. The first is 0.
  std::vector<std::vector<double>> directions_;
};

}  // namespace hastings
