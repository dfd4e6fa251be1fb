// The equations are exit_rates(i) x(i) = b(i) + sum of N(i, j) x(j), with N the rates or their transpose. Dividing each
// unknown by its current estimate gives (I - Q) z = r for the relative correction z, with Q non-negative. Any y > 0
// with (I - Q) y >= |r| then proves |z| <= y, regardless of how the estimate and y were computed.
#include <Eigen/IterativeLinearSolvers>
#include <algorithm>
#include <numeric>

#include "grounded_solver.hpp"

namespace hastings {
namespace {

using SparseMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;

constexpr int max_refinement_count = 12;
constexpr double max_iteration_count = 20'000;
/// The maximum number of matrix entries that one call of BiCGSTAB visits.
constexpr double max_operation_count = 1e10;

/// Returns nullopt unless BiCGSTAB converges.
std::optional<Eigen::VectorXd> run_bicgstab(const SparseMatrix& matrix, const Eigen::VectorXd& right_side,
                                            double tolerance) {
  Eigen::BiCGSTAB<SparseMatrix, Eigen::IdentityPreconditioner> solver{matrix};
  solver.setTolerance(tolerance);
  solver.setMaxIterations(static_cast<Eigen::Index>(
      std::min(max_iteration_count, max_operation_count / 2 / static_cast<double>(matrix.nonZeros()))));
  Eigen::VectorXd solution = solver.solve(right_side);
  return solver.info() == Eigen::Success && solution.allFinite() ? std::optional{std::move(solution)} : std::nullopt;
}

class IterativeSolver {
 public:
  IterativeSolver(const SparseRows& rows, const FloatVector& exit_rates, const std::vector<bool>& is_ground,
                  const FloatVector& right_side)
      : rows_{rows}, exit_rates_{exit_rates}, is_ground_{is_ground}, right_side_{right_side}, x_(rows.size()) {}

  /// Requires a non-negative right side.
  BoundedVector solve_with_bound() && {
    constexpr double min_factor = 1e-6;
    double previous_norm = unbounded_error;
    for (int refinement_index = 0; refinement_index < max_refinement_count; ++refinement_index) {
      if (previous_norm > 1e-6) {
        run_gauss_seidel();
      }
      const auto [matrix, residual] = scale_system(x_);
      const double norm = residual.lpNorm<Eigen::Infinity>();
      if (norm < 16 * epsilon || (norm < 1e-9 && norm > previous_norm / 4)) {
        break;
      }
      previous_norm = norm;
      const auto correction = run_bicgstab(matrix, residual, std::clamp(epsilon / norm, 1e-10, 1e-2));
      if (!correction) {
        return {std::move(x_)};
      }
      for (Node i = 0; i < x_.size(); ++i) {
        x_[i] *= std::max(1 + (*correction)[i], min_factor);
      }
    }
    const double log_error = bound_error();
    return {std::move(x_), log_error};
  }

  BoundedVector estimate_solution() && {
    ExtendedFloat scale;
    for (Node i = 0; i < x_.size(); ++i) {
      scale = std::max(scale, is_ground_[i] ? 0 : abs(right_side_[i]) / exit_rates_[i]);
    }
    FloatVector scales;
    std::ranges::transform(is_ground_, std::back_inserter(scales),
                           [&](bool is_ground) { return is_ground ? 0 : scale; });
    for (const double tolerance : {1e-10, 1e-4}) {
      const auto [matrix, residual] = scale_system(scales);
      const auto correction = run_bicgstab(matrix, residual, tolerance);
      if (!correction) {
        break;
      }
      for (Node i = 0; i < x_.size(); ++i) {
        x_[i].add_product(scales[i], (*correction)[i]);
      }
    }
    return {std::move(x_)};
  }

 private:
  [[nodiscard]] ExtendedFloat compute_update(Node i) const {
    ExtendedFloat sum = right_side_[i];
    for (const auto& [j, rate] : rows_[i]) {
      sum.add_product(rate, x_[j]);
    }
    return is_ground_[i] ? 0 : sum / exit_rates_[i];
  }

  /// Gauss-Seidel sweeps are subtraction-free, so they determine the order of magnitude of each unknown.
  void run_gauss_seidel() {
    constexpr int max_sweep_count = 2'000;
    constexpr double max_growth = 1.1;
    bool is_growing = true;
    for (int sweep_index = 0; sweep_index < max_sweep_count && is_growing; ++sweep_index) {
      is_growing = false;
      for (Node index = 0; index < x_.size(); ++index) {
        const Node i = sweep_index % 2 == 0 ? index : static_cast<Node>(x_.size()) - 1 - index;
        const ExtendedFloat previous_value = std::exchange(x_[i], compute_update(i));
        is_growing = is_growing || x_[i] > previous_value * max_growth;
      }
    }
  }

  /// I - Q and r, for unknowns in units of `scales`. An unknown of scale 0 is fixed.
  [[nodiscard]] std::pair<SparseMatrix, Eigen::VectorXd> scale_system(const FloatVector& scales) const {
    const auto size = static_cast<Eigen::Index>(x_.size());
    SparseMatrix off_diagonal(size, size);
    Eigen::VectorXd residual = Eigen::VectorXd::Zero(size);
    for (Node i = 0; i < x_.size(); ++i) {
      off_diagonal.startVec(i);
      if (!scales[i].is_zero()) {
        const ExtendedFloat factor = 1 / (exit_rates_[i] * scales[i]);
        for (const auto& [j, rate] : rows_[i]) {
          off_diagonal.insertBack(i, j) = (rate * scales[j] * factor).to_double();
        }
        residual[i] = ((compute_update(i) - x_[i]) / scales[i]).to_double();
      }
    }
    off_diagonal.finalize();
    SparseMatrix identity(size, size);
    identity.setIdentity();
    return {identity - off_diagonal, std::move(residual)};
  }

  [[nodiscard]] double bound_error() const {
    const auto [matrix, residual] = scale_system(x_);
    Eigen::ArrayXd rounding_errors(residual.size());
    for (Node i = 0; i < x_.size(); ++i) {
      if (x_[i].is_zero() && !compute_update(i).is_zero()) {
        return unbounded_error;
      }
      rounding_errors[i] = (static_cast<double>(rows_[i].size()) + 4) * epsilon + summation_error;
    }
    const Eigen::VectorXd residual_bound = residual.array().abs() + rounding_errors * (1 + residual.array().abs());
    const auto y = run_bicgstab(matrix, residual_bound, 0.1 * residual_bound.minCoeff() / residual_bound.norm());
    if (!y || y->minCoeff() <= 0) {
      return unbounded_error;
    }
    const Eigen::ArrayXd image = (matrix * *y).array() - rounding_errors * (matrix.cwiseAbs() * *y).array();
    const double min_ratio = (image / residual_bound.array()).minCoeff();
    const double relative_error = y->maxCoeff() / min_ratio * (1 + 4 * epsilon);
    return min_ratio > 0 && relative_error < 1 ? -std::log1p(-relative_error) : unbounded_error;
  }

  const SparseRows& rows_;
  const FloatVector& exit_rates_;
  const std::vector<bool>& is_ground_;
  const FloatVector& right_side_;
  FloatVector x_;
};

}  // namespace

LinearSolver make_iterative_solver(const FloatChain& chain, const std::vector<Node>& grounds) {
  std::vector<bool> is_ground(chain.size());
  for (const Node ground : grounds) {
    is_ground[ground] = true;
  }
  return [&chain, is_ground](Side side, const FloatVector& right_side) {
    const SparseRows columns = side == Side::left ? transpose_rows(chain.rates) : SparseRows{};
    IterativeSolver solver{side == Side::left ? columns : chain.rates, chain.exit_rates, is_ground, right_side};
    return std::ranges::any_of(right_side, &ExtendedFloat::is_negative) ? std::move(solver).estimate_solution()
                                                                        : std::move(solver).solve_with_bound();
  };
}

LinearSolver make_aggregation_solver(const FloatChain& chain, const std::vector<Node>& grounds) {
  const LinearSolver solve_within_sets = make_iterative_solver(chain, grounds);
  const double product_error = (chain.size() + 2.0) * epsilon;
  // b + N x
  const auto add_inflow = [&chain](Side side, const FloatVector& b, const FloatVector& x) {
    FloatVector sum = multiply_vector(chain.rates, side, x);
    std::ranges::transform(sum, b, sum.begin(), std::plus{});
    return sum;
  };
  // The Schur complement is the chain that is observed only in `grounds`.
  SparseRows censored_rates(grounds.size());
  double censoring_error = 0;
  for (Node from = 0; from < grounds.size(); ++from) {
    FloatVector first_step(chain.size());
    for (const auto& [to, rate] : chain.rates[grounds[from]]) {
      first_step[to] = rate;
    }
    const BoundedVector visits = solve_within_sets(Side::left, first_step);
    censoring_error += 2 * (visits.log_error + product_error);
    if (!is_bounded(censoring_error)) {
      return {};
    }
    const FloatVector arrivals = add_inflow(Side::left, first_step, visits.values);
    for (Node to = 0; to < grounds.size(); ++to) {
      if (to != from && !arrivals[grounds[to]].is_zero()) {
        censored_rates[from].push_back({to, arrivals[grounds[to]]});
      }
    }
  }
  std::vector<Node> elimination_steps(grounds.size());
  std::iota(elimination_steps.begin(), elimination_steps.end(), 0);
  return [=, solve_between_sets = make_gth_solver(censored_rates, 0, elimination_steps)](
             Side side, const FloatVector& right_side) {
    const BoundedVector partial_solution = solve_within_sets(side, right_side);
    const FloatVector inflow = add_inflow(side, right_side, partial_solution.values);
    FloatVector reduced_right_side;
    std::ranges::transform(grounds, std::back_inserter(reduced_right_side),
                           [&](Node ground) { return inflow[ground]; });
    const BoundedVector reduced_solution = solve_between_sets(side, reduced_right_side);
    FloatVector boundary(right_side.size());
    for (Node i = 0; i < grounds.size(); ++i) {
      boundary[grounds[i]] = reduced_solution.values[i];
    }
    BoundedVector solution = solve_within_sets(side, add_inflow(side, right_side, boundary));
    std::ranges::transform(solution.values, boundary, solution.values.begin(), std::plus{});
    solution.log_error += partial_solution.log_error + reduced_solution.log_error + censoring_error + 2 * product_error;
    return solution;
  };
}

}  // namespace hastings
