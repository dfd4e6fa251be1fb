#include "float_law.hpp"

#include <algorithm>
#include <hastings/exact/error.hpp>

#include "grounded_solver.hpp"

namespace hastings {
namespace {

constexpr std::size_t min_denominator_bits = 4'096;
constexpr std::size_t max_total_bits = 400'000'000;

BoundedVector normalize_law(BoundedVector weights) {
  const ExtendedFloat total = compute_dot_product(weights.values, FloatVector(weights.values.size(), 1));
  std::ranges::for_each(weights.values, [&](ExtendedFloat& weight) { weight = weight / total; });
  return {std::move(weights.values), 2 * weights.log_error + 2 * summation_error};
}

}  // namespace

BoundedVector compute_float_law(const FiniteChain& chain) {
  const FloatChain float_chain{chain};
  const Node ground = select_ground(float_chain);
  // The weight of a state is the expected number of visits to it between two visits to the ground.
  FloatVector first_step(chain.size());
  for (const auto& [to, rate] : float_chain.rates[ground]) {
    first_step[to] = rate;
  }
  GroundedSolver solver{float_chain, ground};
  if (!chain.is_exact()) {
    solver.set_right_side_errors(float_chain.input_errors[ground]);
  }
  BoundedVector weights = solver.solve_system(Side::left, first_step);
  if (!is_bounded(solver.get_solver_error())) {
    throw Undecidable{"the stationary law is unknown: the chain of " + std::to_string(chain.size()) +
                      " states is too large for elimination, and mixes too slowly for an iterative solver"};
  }
  weights.values[ground] = 1;
  weights.log_error += float_chain.rate_error;
  BoundedVector law = normalize_law(std::move(weights));
  // The matrix-tree bound holds for the probabilities themselves, so normalising does not double it.
  const double rounding_error = 2 * solver.get_solver_error() + 2 * chain.size() * epsilon + 3 * summation_error;
  law.log_error = std::min(law.log_error, bound_by_matrix_tree(float_chain) + rounding_error);
  return law;
}

BoundedVector to_float_law(const FiniteChain& chain, const StationaryLaw& law) {
  if (std::ranges::any_of(law.weights, &Rational::is_zero)) {
    return compute_float_law(chain);
  }
  BoundedVector result = normalize_law({to_float_vector(law.weights), epsilon});
  result.log_error += std::log1p(law.error);
  return result;
}

StationaryLaw to_stationary_law(const BoundedVector& law) {
  const ExtendedFloat threshold = get_underflow_threshold(law.values.size());
  StationaryLaw result;
  for (const ExtendedFloat& probability : law.values) {
    result.weights.push_back(probability < threshold ? 0 : probability.to_rational());
  }
  result.total = compute_pairwise_sum(result.weights);
  result.error = is_bounded(law.log_error) ? std::expm1(law.log_error + 2 * summation_error) : unbounded_error;
  return result;
}

ExtendedFloat get_underflow_threshold(std::size_t state_count) {
  const std::size_t bit_count = std::max(min_denominator_bits, max_total_bits / state_count);
  ExtendedFloat threshold = 0.5;
  for (std::size_t bits = 1; 2 * bits <= bit_count; bits *= 2) {
    threshold *= threshold;
  }
  return threshold;
}

Amount widen_by_factor(const Rational& value, double relative_error) {
  if (relative_error == 0 || value.is_zero()) {
    return value;
  }
  if (!std::isfinite(relative_error)) {
    return Amount::from_bounds(0, value, value * pow(Rational{2}, min_denominator_bits));
  }
  const Rational factor = 1 + Rational::from_double(relative_error);
  return Amount::from_bounds(value / factor, value, value * factor);
}

}  // namespace hastings
