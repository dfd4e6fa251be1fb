// The stationary law and the efficiency of a StepModel's chain on one mesh.
#pragma once

#include "galerkin_space.hpp"

namespace hastings {

/// A chain with a larger `LevelStatistics::flow_asymmetry` is not reversible.
inline constexpr double max_flow_asymmetry = 2e-2;

/// NaN where the solution failed.
struct LevelStatistics {
  double move_rate = NAN;
  double gap = NAN;
  /// The fraction of the stationary flow between cells that has no reverse flow.
  double flow_asymmetry = 0;
  /// The total variation between the stationary law and the target.
  double target_distance = NAN;
  /// Over the continuous cells.
  double min_exit_probability = NAN;
  double mean = NAN;
  double variance = NAN;
  double asymptotic_variance = NAN;
};

class StepLevel {
 public:
  /// `is_balanced` asserts that each step is reversible for the target; otherwise the stationary law is solved for.
  /// Throws UnsupportedAnalysisError unless the cells have exactly one closed class.
  StepLevel(ComponentTarget& target, const TargetProfile& profile, Rule::Kind rule, int level, bool is_balanced);

  [[nodiscard]] QuadratureKernel& get_kernel() { return kernel_; }
  [[nodiscard]] std::size_t get_period() const { return period_; }
  /// Whether the moves from a part of a tail underflow, so that the gap and the asymptotic variance are unknown.
  [[nodiscard]] bool has_absorbing_tail() const { return has_absorbing_tail_; }
  /// The number of steps of a sweep that have deterministic moves into continuous cells.
  [[nodiscard]] std::size_t count_deterministic_steps() const;
  /// The minimum over the continuous cells of the probability of any other move.
  [[nodiscard]] double compute_min_random_exit_probability() const;
  /// The minimum exit probability in the continuous cells up to `max_shell`. It bounds the gap from above, since the
  /// staying probabilities are in the spectrum.
  double compute_min_exit_probability(int max_shell);

  // These are for the chain that rejects the moves beyond `max_shell`.

  /// The stationary probability of each node. It may be slightly negative where the mesh does not resolve it.
  [[nodiscard]] NodeValues compute_law(int max_shell) const;
  LevelStatistics compute_statistics(int max_shell, const std::optional<NodeValues>& function);

 private:
  void find_closed_class();

  bool is_balanced_;
  QuadratureKernel kernel_;
  std::vector<bool> is_recurrent_;
  std::size_t period_ = 1;
  bool has_absorbing_tail_ = false;
};

template <class Operation>
NodeValues transform_node_values(NodeValues values, const Operation& operation) {
  for (std::vector<double>& cell_values : values) {
    std::ranges::transform(cell_values, cell_values.begin(), operation);
  }
  return values;
}

/// The sum over the nodes of the products of two values.
double compute_node_sum(const NodeValues& a, const NodeValues& b);

}  // namespace hastings
