// Linear systems in I - P, with the unknown of one ground state fixed at 0 and its equation removed.
//
// The matrix is then a nonsingular M-matrix, whose inverse is non-negative. A non-negative right side therefore has a
// solution with a componentwise error bound. Any other right side gets an estimate, with `unbounded_error`.
#pragma once

#include <functional>
#include <vector>

#include "float_chain.hpp"

namespace hastings {

/// Its error bounds refer to the stored rates.
using LinearSolver = std::function<BoundedVector(Side, const FloatVector&)>;

/// Grassmann-Taksar-Heyman elimination, which is subtraction-free. `elimination_steps` gives the step at which each
/// state is eliminated.
LinearSolver make_gth_solver(const SparseRows& rates, Node ground, std::span<const Node> elimination_steps);

/// BiCGSTAB with a residual bound. It is accurate if the hitting time of `grounds`, which are all fixed at 0, is short
/// from every state. `chain` must outlive the solver.
LinearSolver make_iterative_solver(const FloatChain& chain, const std::vector<Node>& grounds);

/// For a chain whose metastable sets each contain one of `grounds`. It solves iteratively within the sets, and by
/// elimination between them. Only the first of `grounds` is fixed at 0. `chain` must outlive it.
LinearSolver make_aggregation_solver(const FloatChain& chain, const std::vector<Node>& grounds);

/// The maximum multiplication count for which elimination is tried before an iterative method.
inline constexpr double max_fast_elimination_cost = 1e9;

/// Tries the solvers above in order of cost, until one is accurate.
class GroundedSolver {
 public:
  /// `chain` must outlive the solver. `ground` should be a state that the chain visits frequently.
  GroundedSolver(const FloatChain& chain, Node ground);

  /// The error bound is for the true chain: it includes the rounding of the rates and the input errors.
  BoundedVector solve_system(Side side, const FloatVector& right_side);
  /// The error bound refers to the stored rates.
  BoundedVector solve_stored_rates(Side side, const FloatVector& right_side);
  /// Sets the absolute errors of the right side for a solve with Side::left. `errors` must be the input errors of the
  /// ground's row.
  void set_right_side_errors(std::span<const SparseEntry> errors) { right_side_errors_ = errors; }
  /// The part of the last solve's error bound that is not due to the rates.
  [[nodiscard]] double get_solver_error() const { return solver_error_; }

 private:
  double bound_input_perturbation(Side side, const BoundedVector& solution);

  const FloatChain& chain_;
  /// A factory returns an empty solver if its method does not apply.
  std::vector<std::function<LinearSolver()>> factories_;
  std::size_t next_factory_index_ = 0;
  LinearSolver solver_;
  std::span<const SparseEntry> right_side_errors_;
  double solver_error_ = unbounded_error;
};

/// Selects a ground state for a chain whose stationary law is unknown.
Node select_ground(const FloatChain& chain);

}  // namespace hastings
