// The gap is the minimum of the Rayleigh quotient E(g) / Var(g), where E is the Dirichlet form. Any g gives an upper
// bound. Lower bounds come from hitting times, from inertia counts, or from Lanczos runs with random starts.
#include "gap_bounds.hpp"

#include <Eigen/SparseCore>
#include <algorithm>
#include <numbers>
#include <random>

#include "float_law.hpp"
#include "grounded_solver.hpp"
#include "inertia.hpp"
#include "lanczos.hpp"
#include "sparse_system.hpp"

namespace hastings {
namespace {

/// The maximum multiplication count for elimination as a fallback when the Lanczos bounds are too wide.
constexpr double max_elimination_cost = 4e9;
constexpr double max_failure_probability = 1e-6;
/// Bounds within this relative width are accepted without trying another method.
constexpr double max_accepted_width = 1e-3;

class GapSearch {
 public:
  GapSearch(const FloatChain& chain, const FloatVector& law)
      : chain_{chain},
        law_{law},
        plan_{chain.source.get_elimination_plan()},
        ground_{find_max_index(law)},
        max_exit_rate_{std::ranges::max(chain.exit_rates)},
        bounds_{0, max_exit_rate_, bound_above(max_exit_rate_ * 2, 2 * summation_error)},
        stationary_eigenvector_(chain.size()) {
    std::ranges::transform(law, std::back_inserter(sqrt_law_), [](const ExtendedFloat& mass) { return sqrt(mass); });
    std::ranges::transform(sqrt_law_, stationary_eigenvector_.begin(), &ExtendedFloat::to_double);
  }

  Bounds compute_bounds() && {
    const bool is_elimination_fast = plan_.multiplication_count <= max_fast_elimination_cost;
    if (!is_elimination_fast) {
      apply_random_starts();
    }
    if (is_elimination_fast || (!is_accepted() && plan_.multiplication_count <= max_elimination_cost)) {
      apply_elimination();
    } else if (!is_accepted()) {
      GroundedSolver solver{chain_, ground_};
      apply_hitting_times(solver.solve_stored_rates(Side::right, FloatVector(chain_.size(), 1)));
    }
    bounds_.estimate = std::clamp(bounds_.estimate, bounds_.lower, bounds_.upper);
    return bounds_;
  }

 private:
  [[nodiscard]] bool is_accepted() const { return bounds_.upper <= bounds_.lower * (1 + max_accepted_width); }

  /// Uses the Box-Muller transform, because the output of std::normal_distribution is implementation-defined.
  Eigen::VectorXd draw_normal_vector() {
    const auto draw_uniform = [&] { return (static_cast<double>(engine_() >> 12U) + 0.5) * 0x1p-52; };
    Eigen::VectorXd vector(chain_.size());
    for (double& component : vector) {
      const double radius = std::sqrt(-2 * std::log(draw_uniform()));
      component = radius * std::cos(2 * std::numbers::pi * draw_uniform());
    }
    return vector;
  }

  [[nodiscard]] Eigen::VectorXd deflate_vector(const Eigen::VectorXd& vector) const {
    return vector - stationary_eigenvector_.dot(vector) * stationary_eigenvector_;
  }

  /// The function on the states for a vector of the symmetrised matrix.
  [[nodiscard]] FloatVector to_function(const Eigen::VectorXd& vector) const {
    FloatVector function;
    std::ranges::transform(vector, sqrt_law_, std::back_inserter(function), std::divides<ExtendedFloat>{});
    return function;
  }

  [[nodiscard]] ExtendedFloat bound_variance_below(FloatVector g) const {
    const ExtendedFloat mean = compute_dot_product(law_, g);
    FloatVector squares;
    for (ExtendedFloat& value : g) {
      value = value - mean;
      squares.push_back(value * value);
    }
    const ExtendedFloat offset = compute_dot_product(law_, g);
    return std::max(bound_below(compute_dot_product(law_, squares), 4 * summation_error) - 2 * offset * offset, {});
  }

  void apply_rayleigh_quotient(const FloatVector& g) {
    FloatVector energies(g.size());
    std::size_t max_degree = 0;
    for (Node from = 0; from < g.size(); ++from) {
      for (const auto& [to, rate] : chain_.rates[from]) {
        energies[from].add_product(rate * (g[to] - g[from]), g[to] - g[from]);
      }
      max_degree = std::max(max_degree, chain_.rates[from].size());
    }
    if (const ExtendedFloat variance = bound_variance_below(g); !variance.is_zero()) {
      const ExtendedFloat quotient = compute_dot_product(law_, energies) / (2 * variance);
      const double rounding_error = chain_.rate_error + 3 * summation_error + static_cast<double>(max_degree) * epsilon;
      bounds_.upper = std::min(bounds_.upper, bound_above(quotient, rounding_error));
      bounds_.estimate = bound_below(quotient, 4 * summation_error);
    }
  }

  /// The gap is at least the minimum eigenvalue of the grounded matrix, and so at least 1 / max h, where h is the mean
  /// hitting time of the ground. The Dirichlet form of h is its mean, so its Rayleigh quotient needs no differences.
  void apply_hitting_times(const BoundedVector& hitting_times) {
    const double log_error = hitting_times.log_error + 2 * chain_.size() * chain_.rate_error + 3 * summation_error;
    if (!is_bounded(log_error)) {
      return;
    }
    const ExtendedFloat max_time = std::ranges::max(hitting_times.values);
    bounds_.lower = std::max(bounds_.lower, bound_below(1 / max_time, log_error));
    const ExtendedFloat mean = bound_above(compute_dot_product(law_, hitting_times.values), log_error);
    const ExtendedFloat deviation =
        sqrt(bound_variance_below(hitting_times.values)) - sqrt(mean * max_time) * std::expm1(log_error);
    if (deviation > 0) {
      bounds_.upper = std::min(bounds_.upper, bound_above(mean / (deviation * deviation), log_error));
    }
  }

  /// Lanczos on minus the symmetrised I - P, scaled, with the known eigenvalue moved from 0 to -2. A uniform unit
  /// vector has a component below p / sqrt(n) along a given direction with probability less than p.
  void apply_random_starts() {
    constexpr double max_step_count = 20'000;
    constexpr double max_operation_count = 1e10;
    constexpr Eigen::Index max_entries_for_repeats = 400'000;
    std::vector<Eigen::Triplet<double>> triplets;
    std::size_t max_degree = 0;
    for (Node from = 0; from < chain_.size(); ++from) {
      triplets.emplace_back(from, from, -(chain_.exit_rates[from] / max_exit_rate_).to_double());
      for (const auto& [to, rate] : chain_.rates[from]) {
        triplets.emplace_back(from, to, (rate * sqrt_law_[from] / (sqrt_law_[to] * max_exit_rate_)).to_double());
      }
      max_degree = std::max(max_degree, chain_.rates[from].size());
    }
    Eigen::SparseMatrix<double, Eigen::RowMajor> matrix(chain_.size(), chain_.size());
    matrix.setFromTriplets(triplets.begin(), triplets.end());
    const auto apply_operator = [&](const Eigen::VectorXd& x) -> Eigen::VectorXd {
      return matrix * x - 2 * stationary_eigenvector_.dot(x) * stationary_eigenvector_;
    };
    const double step_error = (static_cast<double>(max_degree) + 32) * epsilon + 2 * chain_.rate_error;
    const auto step_limit = static_cast<std::size_t>(
        std::min(max_step_count, max_operation_count / static_cast<double>(matrix.nonZeros())));
    // The error of the bound is about `step_error` / p, so independent runs that each have a larger p tighten it.
    const int run_count = matrix.nonZeros() <= max_entries_for_repeats ? 2 : 1;
    const double min_component = std::pow(max_failure_probability, 1.0 / run_count) / std::sqrt(chain_.size());
    double max_eigenvalue = -2;
    for (int run_index = 0; run_index < run_count; ++run_index) {
      Lanczos lanczos{apply_operator, draw_normal_vector(), step_error};
      max_eigenvalue = std::max(max_eigenvalue, lanczos.bound_max_eigenvalue(min_component, step_limit));
      if (run_index == 0) {
        apply_rayleigh_quotient(to_function(lanczos.compute_ritz_vector()));
      }
    }
    bounds_.lower = std::min(bounds_.upper, bound_below(max_exit_rate_ * std::max(-max_eigenvalue, 0.0), 0));
  }

  /// Lanczos on the inverse, whose largest eigenvalue has a small relative error however small the gap is.
  /// Returns whether it converged.
  bool estimate_by_inverse() {
    const LinearSolver solve_system = make_gth_solver(chain_.rates, ground_, plan_.elimination_steps);
    const BoundedVector hitting_times = solve_system(Side::right, FloatVector(chain_.size(), 1));
    apply_hitting_times(hitting_times);
    const ExtendedFloat scale = 1 / std::ranges::max(hitting_times.values);
    const auto apply_operator = [&](const Eigen::VectorXd& x) {
      Eigen::VectorXd image(x.size());
      std::ranges::transform(solve_system(Side::right, to_function(deflate_vector(x))).values, sqrt_law_, image.begin(),
                             [&](const ExtendedFloat& value, const ExtendedFloat& sqrt_mass) {
                               return (value * sqrt_mass * scale).to_double();
                             });
      return deflate_vector(image);
    };
    Lanczos lanczos{apply_operator, deflate_vector(draw_normal_vector()), epsilon * epsilon};
    const bool has_converged = lanczos.converge_ritz_pair(
        1e-9, static_cast<std::size_t>(std::clamp(4 * plan_.multiplication_count / plan_.entry_count, 60.0, 1000.0)));
    apply_rayleigh_quotient(to_function(lanczos.compute_ritz_vector()));
    bounds_.estimate = std::clamp(scale / lanczos.compute_ritz_value(), bounds_.lower, bounds_.upper);
    return has_converged;
  }

  /// Moves `candidate` away from the gap by geometrically increasing margins, until the bound is proved. Returns the
  /// last rejected value.
  ExtendedFloat prove_nearby_bound(const ExtendedFloat& candidate, double margin, BoundKind kind) {
    constexpr double margin_growth = 32;
    const bool is_upper = kind == BoundKind::upper;
    ExtendedFloat& bound = is_upper ? bounds_.upper : bounds_.lower;
    ExtendedFloat rejected_bound = candidate;
    for (; margin < 1 / epsilon; margin *= margin_growth) {
      const ExtendedFloat trial_bound = is_upper ? candidate * (1 + margin) : candidate / (1 + margin);
      if (is_upper ? bound <= trial_bound : bound >= trial_bound) {
        break;
      }
      if (prove_gap_bound(chain_, law_, trial_bound, kind)) {
        bound = trial_bound;
        break;
      }
      rejected_bound = trial_bound;
    }
    return rejected_bound;
  }

  void apply_elimination() {
    constexpr double max_bisection_cost = 2e9;
    const bool has_converged = estimate_by_inverse();
    const double margin = 128 * epsilon * (plan_.entry_count + chain_.size());
    ExtendedFloat rejected_bound = prove_nearby_bound(bounds_.estimate, margin, BoundKind::lower);
    // Lanczos converges slowly on a cluster of eigenvalues, and bisection does not depend on that.
    const double step_cost = plan_.multiplication_count + 100 * (plan_.entry_count + chain_.size());
    for (double cost = 0; !has_converged && cost < max_bisection_cost &&
                          rejected_bound > bounds_.lower * (1 + 2 * margin) && bounds_.lower > 0;
         cost += step_cost) {
      const ExtendedFloat middle = sqrt(bounds_.lower * rejected_bound);
      (prove_gap_bound(chain_, law_, middle, BoundKind::lower) ? bounds_.lower : rejected_bound) = middle;
    }
    bounds_.estimate = has_converged ? bounds_.estimate : rejected_bound;
    prove_nearby_bound(bounds_.estimate, margin, BoundKind::upper);
  }

  const FloatChain& chain_;
  const FloatVector& law_;
  const EliminationPlan& plan_;
  Node ground_;
  ExtendedFloat max_exit_rate_;
  Bounds bounds_;
  FloatVector sqrt_law_;
  /// An eigenvector of the symmetrised matrix: `sqrt_law_` converted to doubles.
  Eigen::VectorXd stationary_eigenvector_;
  std::mt19937_64 engine_;
};

/// The Dirichlet form changes by at most the largest relative error of a rate. It also changes by at most twice the
/// largest row sum of the errors, times the variance.
Bounds add_input_errors(const Bounds& gap, const FloatChain& chain) {
  ExtendedFloat max_row_sum;
  for (const auto& row : chain.input_errors) {
    max_row_sum = std::max(max_row_sum, bound_above(compute_sum(row), summation_error + chain.rate_error));
  }
  Bounds result{std::max(gap.lower - 2 * max_row_sum, {}), gap.estimate, gap.upper + 2 * max_row_sum};
  if (const double log_error = std::ranges::max(bound_row_log_errors(chain)); is_bounded(log_error)) {
    result.lower = std::max(result.lower, bound_below(gap.lower, log_error));
    result.upper = std::min(result.upper, bound_above(gap.upper, log_error));
  }
  return result;
}

}  // namespace

Amount bound_spectral_gap(const FiniteChain& chain, const StationaryLaw& law) {
  const BoundedVector float_law = to_float_law(chain, law);
  const FloatChain float_chain{chain, float_law.values};
  const Bounds gap = add_input_errors(GapSearch{float_chain, float_law.values}.compute_bounds(), float_chain);
  // The law's error enters both the Dirichlet form and the variance.
  const double log_error = 2 * float_law.log_error;
  return clamp_above(to_amount(is_bounded(log_error) ? Bounds{bound_below(gap.lower, log_error), gap.estimate,
                                                              bound_above(gap.upper, log_error)}
                                                     : Bounds{0, gap.estimate, 2}),
                     2);
}

}  // namespace hastings
