#include <algorithm>
#include <cmath>
#include <hastings/chain/finite_chain.hpp>

#include "exact_law.hpp"
#include "float_law.hpp"
#include "potential.hpp"
#include "reversibility.hpp"
#include "sparse_system.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_matrix_bits = 500'000'000;

Rational compute_lcm_with_denominator(const Rational& multiple, const Rational& value) {
  return multiple * (multiple * value).get_denominator();
}

Rational compute_exact_dot_product(std::span<const Rational> a, std::span<const Rational> b) {
  std::vector<Rational> products;
  products.reserve(a.size());
  std::ranges::transform(a, b, std::back_inserter(products), std::multiplies{});
  return compute_pairwise_sum(std::move(products));
}

/// A linear system in I - P, with the unknown of the ground state fixed at 0 and its equation removed, which makes it
/// nonsingular.
class GroundedLaplacian {
 public:
  /// For Side::left, the unknowns form a row vector.
  GroundedLaplacian(const FiniteChain& chain, Node ground, Side side)
      : chain_{chain}, ground_{ground}, side_{side}, system_{chain.size(), {}} {
    for (Node state = 0; state < chain.size(); ++state) {
      system_.entries.push_back({state, state, state == ground ? 1 : chain.get_exit_probability(state)});
      for (const Atom& move : chain.get_transitions().get_row(state)) {
        if (move.from != ground && move.to != ground) {
          system_.entries.push_back(side == Side::right ? Atom{move.from, move.to, -move.value}
                                                        : Atom{move.to, move.from, -move.value});
        }
      }
    }
  }

  /// Each row of P is scaled to integers first.
  [[nodiscard]] std::optional<ExactSolution> find_exact_solution(std::vector<Rational> right_side) const {
    right_side[ground_] = 0;
    std::vector<Rational> row_scales(chain_.size(), 1);
    std::size_t total_bits = 0;
    for (const Atom& move : chain_.get_transitions().get_atoms()) {
      row_scales[move.from] = compute_lcm_with_denominator(row_scales[move.from], move.value);
      // Long rows with unrelated denominators would exhaust the memory before the solver could reject them.
      if (total_bits += row_scales[move.from].get_bit_length(); total_bits > max_matrix_bits) {
        return std::nullopt;
      }
    }
    SparseSystem integer_system = system_;
    for (Atom& entry : integer_system.entries) {
      entry.value *= row_scales[side_ == Side::right ? entry.from : entry.to];
    }
    Rational common_denominator = 1;
    for (Node state = 0; state < chain_.size(); ++state) {
      right_side[state] *= side_ == Side::right ? row_scales[state] : 1;
      common_denominator = compute_lcm_with_denominator(common_denominator, right_side[state]);
    }
    std::ranges::for_each(right_side, [&](Rational& value) { value *= common_denominator; });
    std::optional<ExactSolution> solution = solve_exactly(integer_system, chain_.get_elimination_plan(), right_side);
    if (solution) {
      solution->denominator *= common_denominator;
      for (Node state = 0; side_ == Side::left && state < chain_.size(); ++state) {
        solution->numerators[state] *= row_scales[state];
      }
    }
    return solution;
  }

 private:
  const FiniteChain& chain_;
  Node ground_;
  Side side_;
  SparseSystem system_;
};

std::optional<Potential> find_balancing_weights(const FiniteChain& chain) {
  std::vector<Atom> ratios;
  ratios.reserve(chain.get_transitions().get_atoms().size());
  for (const Atom& move : chain.get_transitions().get_atoms()) {
    const Rational* reverse_probability = chain.get_transitions().find_value(move.to, move.from);
    if (reverse_probability == nullptr) {
      return std::nullopt;
    }
    ratios.push_back({move.from, move.to, move.value / *reverse_probability});
  }
  return Potential::from_ratios(chain.size(), ratios);
}

std::vector<Rational> get_dense_row(const FiniteChain& chain, Node state) {
  std::vector<Rational> result(chain.size());
  for (const Atom& move : chain.get_transitions().get_row(state)) {
    result[move.to] = move.value;
  }
  return result;
}

/// Bounds the effect of the law's error on the mean of `values`. It is at most error * E|values - c| for every c.
Rational bound_expectation_error(const StationaryLaw& law, std::span<const Rational> values, const Rational& range) {
  const FloatVector weights = to_float_vector(law.weights);
  const auto compute_mean_distance = [&](const Rational& center) {
    FloatVector distances;
    std::ranges::transform(values, std::back_inserter(distances),
                           [&](const Rational& value) { return abs(ExtendedFloat{value - center}); });
    return compute_dot_product(weights, distances) / ExtendedFloat{law.total};
  };
  ExtendedFloat error =
      std::min(compute_mean_distance(0), compute_mean_distance(values[find_max_index(weights)])) * law.error;
  if (std::ranges::any_of(weights, &ExtendedFloat::is_zero)) {
    error += ExtendedFloat{range * values.size()} * (1 + law.error) * get_underflow_threshold(values.size());
  }
  return bound_above(error, 2 * summation_error).to_rational();
}

}  // namespace

Amount StationaryLaw::compute_expectation(std::span<const Rational> values) const {
  const auto [min_value, max_value] = std::ranges::minmax(values);
  if (min_value == max_value) {
    return min_value;
  }
  const Rational mean = compute_exact_dot_product(weights, values) / total;
  if (error == 0) {
    return mean;
  }
  const Rational range = max_value - min_value;
  const Rational radius = std::isfinite(error) ? bound_expectation_error(*this, values, range) : range;
  return Amount::from_bounds(std::max(mean - radius, min_value), mean, std::min(mean + radius, max_value));
}

Amount StationaryLaw::get_scale() const { return widen_by_factor(1 / total, error); }

std::optional<StationaryLaw> find_reversible_law(const FiniteChain& chain) {
  std::optional<Potential> potential = find_balancing_weights(chain);
  if (!potential) {
    return std::nullopt;
  }
  Rational total = compute_pairwise_sum(potential->values);
  return StationaryLaw{std::move(potential->values), std::move(total), 0, true};
}

std::optional<StationaryLaw> find_exact_law(const FiniteChain& chain, Precision precision) {
  std::optional<StationaryLaw> law = chain.is_exact() ? find_reversible_law(chain) : std::nullopt;
  if (law || !chain.is_exact() || precision == Precision::floating) {
    return law;
  }
  std::optional<ExactSolution> solution =
      GroundedLaplacian{chain, 0, Side::left}.find_exact_solution(get_dense_row(chain, 0));
  if (!solution) {
    return std::nullopt;
  }
  solution->numerators[0] = solution->denominator;
  Rational total = compute_pairwise_sum(solution->numerators);
  return StationaryLaw{std::move(solution->numerators), std::move(total), 0, is_reversible_modulo_prime(chain)};
}

StationaryLaw stationary_law(const FiniteChain& chain, Precision precision) {
  if (std::optional<StationaryLaw> exact_law = find_exact_law(chain, precision)) {
    return std::move(*exact_law);
  }
  const BoundedVector float_law = compute_float_law(chain);
  StationaryLaw law = to_stationary_law(float_law);
  law.is_reversible = chain.is_exact() ? is_reversible_modulo_prime(chain) : is_nearly_reversible(chain, float_law);
  return law;
}

std::optional<Rational> find_exact_asymptotic_variance(const FiniteChain& chain, const StationaryLaw& law,
                                                       std::span<const Rational> f) {
  // With (I - P) g = f - mean, the asymptotic variance is E[(f - mean) (2 g - (f - mean))].
  const auto ground = static_cast<Node>(std::ranges::max_element(law.weights) - law.weights.begin());
  const GroundedLaplacian laplacian{chain, ground, Side::right};
  const std::optional<ExactSolution> f_solution = laplacian.find_exact_solution({f.begin(), f.end()});
  const std::optional<ExactSolution> unit_solution =
      f_solution ? laplacian.find_exact_solution(std::vector<Rational>(f.size(), 1)) : std::nullopt;
  if (!unit_solution) {
    return std::nullopt;
  }
  // E[(f - mean) h] for h = numerators / denominator. `mean` may have many digits, so it is factored out of the sums.
  const Rational mean = compute_exact_dot_product(law.weights, f) / law.total;
  std::vector<Rational> weighted_f;
  std::ranges::transform(law.weights, f, std::back_inserter(weighted_f), std::multiplies{});
  const auto compute_covariance = [&](std::span<const Rational> numerators, const Rational& denominator) {
    return (compute_exact_dot_product(weighted_f, numerators) -
            mean * compute_exact_dot_product(law.weights, numerators)) /
           (law.total * denominator);
  };
  return 2 * (compute_covariance(f_solution->numerators, f_solution->denominator) -
              mean * compute_covariance(unit_solution->numerators, unit_solution->denominator)) -
         compute_covariance(f, 1);
}

}  // namespace hastings
