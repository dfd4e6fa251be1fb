// The Lanczos iteration for the largest eigenvalue of a symmetric operator M, without reorthogonalisation.
//
// After k steps, M V = V T + beta v e_k^T + F, with T tridiagonal, unit columns in V and rounding errors F. For an
// eigenpair (lambda, u) above the spectrum of T and y = (lambda - T)^-1 e_1, that gives
//   |<u, start>| <= beta y_k + max |F e_j| sum(y),
// and the right side decreases in lambda. So a lower bound on the left side gives an upper bound on lambda, as in van
// Dorsselaer, Hochstenbach and van der Vorst's probabilistic bounds. Neither multiplicity nor lost orthogonality
// matters.
#pragma once

#include <Eigen/Core>
#include <functional>
#include <optional>
#include <vector>

namespace hastings {

class Lanczos {
 public:
  using Operator = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

  /// The norm of `apply_operator` must be at most 4, and `step_error` must bound |F e_j|.
  Lanczos(Operator apply_operator, const Eigen::VectorXd& start_vector, double step_error);

  /// Iterates until the Ritz vector's residual is below `tolerance` times the Ritz value's magnitude.
  /// Returns false if that takes more than `max_step_count` steps.
  bool converge_ritz_pair(double tolerance, std::size_t max_step_count);
  /// Iterates until rounding dominates the bound, and returns it. No eigenvalue above it has an eigenvector whose
  /// component in the normalised start vector is `min_component` or more.
  double bound_max_eigenvalue(double min_component, std::size_t max_step_count);

  /// The largest eigenvalue of T, rounded up.
  [[nodiscard]] double compute_ritz_value() const;
  /// Repeats the iteration, since V is not stored.
  [[nodiscard]] Eigen::VectorXd compute_ritz_vector() const;

 private:
  /// Performs a number of steps proportional to the current step count. Returns false if the Krylov space is invariant.
  bool extend_basis();
  /// Returns y = (`shift` - T)^-1 e_1, or nullopt unless `shift` is above the spectrum of T.
  [[nodiscard]] std::optional<Eigen::VectorXd> solve_shifted(double shift) const;

  Operator apply_operator_;
  Eigen::VectorXd start_vector_;
  double step_error_;
  Eigen::VectorXd previous_vector_;
  Eigen::VectorXd current_vector_;
  std::vector<double> diagonal_;
  std::vector<double> off_diagonal_;
};

}  // namespace hastings
