#include "grounded_solver.hpp"

#include <algorithm>

#include "sparse_system.hpp"

namespace hastings {
namespace {

/// The maximum multiplication count for elimination as a fallback after an iterative method fails.
constexpr double max_fallback_cost = 2e10;
constexpr double max_factor_entries = 3e7;
constexpr std::size_t max_metastable_set_count = 64;
/// A solver whose error bound is below this is not replaced.
constexpr double max_accepted_error = 1e-5;

/// Estimates the stationary flow out of each state, up to the weights of metastable sets, by iterating the jump chain.
FloatVector estimate_flows(const FloatChain& chain) {
  constexpr int max_step_count = 500;
  constexpr double min_growth = 1.002;
  FloatVector flows(chain.size(), 1);
  FloatVector masses(chain.size());
  ExtendedFloat max_flow;
  for (int step = 0; step < max_step_count; ++step) {
    std::ranges::transform(flows, chain.exit_rates, masses.begin(), std::divides{});
    std::ranges::transform(
        flows, multiply_vector(chain.rates, Side::left, masses), flows.begin(),
        [](const ExtendedFloat& outflow, const ExtendedFloat& inflow) { return (outflow + inflow) / 2; });
    if (const ExtendedFloat previous_max_flow = std::exchange(max_flow, std::ranges::max(flows));
        max_flow < previous_max_flow * min_growth) {
      break;
    }
  }
  return flows;
}

/// Returns `ground`, and one state of each set that excludes `ground` and is closed except for jumps of probability
/// below `threshold`.
std::vector<Node> find_metastable_grounds(const FloatChain& chain, Node ground, double threshold) {
  std::vector<Arc> arcs;
  for (Node from = 0; from < chain.size(); ++from) {
    for (const auto& [to, rate] : chain.rates[from]) {
      if (from != ground && rate >= chain.exit_rates[from] * threshold) {
        arcs.emplace_back(from, to);
      }
    }
  }
  std::vector<Node> grounds{ground};
  FloatVector flows;
  for (const CommunicatingClasses::Class& metastable_set : CommunicatingClasses{chain.size(), arcs}.classes) {
    if (metastable_set.is_closed && metastable_set.members.front() != ground) {
      if (flows.empty()) {
        flows = estimate_flows(chain);
      }
      grounds.push_back(std::ranges::max(metastable_set.members, {}, [&](Node state) { return flows[state]; }));
    }
  }
  return grounds;
}

bool is_elimination_fast(const FloatChain& chain) {
  return chain.source.get_elimination_plan().multiplication_count <= max_fast_elimination_cost;
}

}  // namespace

Node select_ground(const FloatChain& chain) {
  // The bound on the effect of input errors grows with the time to reach the ground, even under elimination.
  const bool is_arbitrary = chain.size() == 1 || (is_elimination_fast(chain) && chain.input_errors.empty());
  return is_arbitrary ? 0 : find_max_index(estimate_flows(chain));
}

GroundedSolver::GroundedSolver(const FloatChain& chain, Node ground) : chain_{chain} {
  if (!is_elimination_fast(chain)) {
    for (const double threshold : {1e-7, 1e-3}) {
      factories_.emplace_back([&chain, ground, threshold, is_first = factories_.empty()]() -> LinearSolver {
        const std::vector<Node> grounds = find_metastable_grounds(chain, ground, threshold);
        if (grounds.size() > 1 && grounds.size() <= max_metastable_set_count) {
          return make_aggregation_solver(chain, grounds);
        }
        return is_first ? make_iterative_solver(chain, {ground}) : nullptr;
      });
    }
  }
  if (const EliminationPlan& plan = chain.source.get_elimination_plan();
      plan.multiplication_count <= max_fallback_cost && plan.entry_count <= max_factor_entries) {
    factories_.emplace_back(
        [&chain, &plan, ground] { return make_gth_solver(chain.rates, ground, plan.elimination_steps); });
  }
}

BoundedVector GroundedSolver::solve_stored_rates(Side side, const FloatVector& right_side) {
  const bool is_signed = std::ranges::any_of(right_side, &ExtendedFloat::is_negative);
  BoundedVector best_solution = solver_ ? solver_(side, right_side) : BoundedVector{FloatVector(chain_.size())};
  while (next_factory_index_ < factories_.size() &&
         (is_signed ? !solver_ : best_solution.log_error > max_accepted_error)) {
    if (LinearSolver candidate = factories_[next_factory_index_++]()) {
      if (BoundedVector solution = candidate(side, right_side); solution.log_error <= best_solution.log_error) {
        best_solution = std::move(solution);
        solver_ = std::move(candidate);
      }
    }
  }
  return best_solution;
}

/// With A the stored matrix and E the bounds on its entries' errors, A^-1 E x <= k x for some k < 1 bounds the relative
/// change of x by k / (1 - k). Unlike the matrix-tree bound, this allows a large relative error in an entry to which x
/// is insensitive.
double GroundedSolver::bound_input_perturbation(Side side, const BoundedVector& solution) {
  const FloatVector& x = solution.values;
  FloatVector perturbation = multiply_vector(chain_.input_errors, side, x);
  for (Node state = 0; state < x.size(); ++state) {
    perturbation[state].add_product(compute_sum(chain_.input_errors[state]), x[state]);
  }
  for (const auto& [state, error] : right_side_errors_) {
    perturbation[state] += error;
  }
  const BoundedVector change = solve_stored_rates(side, perturbation);
  double max_ratio = 0;
  for (Node state = 0; state < x.size(); ++state) {
    if (!change.values[state].is_zero()) {
      max_ratio = std::max(max_ratio, x[state].is_zero() ? 1 : (change.values[state] / x[state]).to_double());
    }
  }
  const double log_error = change.log_error + 8 * chain_.size() * chain_.rate_error + summation_error;
  max_ratio *= std::exp(log_error);
  return is_bounded(log_error) && max_ratio < 0.5 ? -std::log1p(-max_ratio / (1 - max_ratio)) : unbounded_error;
}

BoundedVector GroundedSolver::solve_system(Side side, const FloatVector& right_side) {
  BoundedVector solution = solve_stored_rates(side, right_side);
  solver_error_ = solution.log_error;
  if (!chain_.input_errors.empty() && is_bounded(solution.log_error)) {
    const double tree_bound = bound_by_matrix_tree(chain_);
    solution.log_error +=
        tree_bound < max_accepted_error ? tree_bound : std::min(tree_bound, bound_input_perturbation(side, solution));
  }
  solution.log_error += 2 * chain_.size() * chain_.rate_error;
  return solution;
}

}  // namespace hastings
