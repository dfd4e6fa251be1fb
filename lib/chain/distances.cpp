#include "distances.hpp"

#include <algorithm>

#include "float_chain.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_exact_bits = 2'048;

bool has_oversized_value(std::span<const Rational> values) {
  return std::ranges::any_of(values, [](const Rational& value) { return value.get_bit_length() > max_exact_bits; });
}

/// Continues from `law` in floating point. A Markov kernel never increases a total variation, so the errors of the
/// steps accumulate additively.
void append_float_distances(const FiniteChain& chain, FloatVector law, const FloatVector& limit_law, double limit_error,
                            std::size_t step_count, std::vector<Amount>& distances) {
  const FloatChain float_chain{chain};
  FloatVector staying_probabilities;
  FloatVector rounding_errors(chain.size(), 4 * epsilon);
  FloatVector row_errors(chain.size());
  for (Node state = 0; state < chain.size(); ++state) {
    staying_probabilities.emplace_back(1 - chain.get_exit_probability(state));
    for (const SparseEntry& entry : float_chain.rates[state]) {
      rounding_errors[entry.column] += epsilon;
    }
  }
  std::ranges::transform(float_chain.input_errors, row_errors.begin(), compute_sum);
  const FloatVector halves(chain.size(), 0.5);
  double error = limit_error + 2 * summation_error;
  while (distances.size() <= step_count) {
    FloatVector differences;
    std::ranges::transform(law, limit_law, std::back_inserter(differences),
                           [](const ExtendedFloat& a, const ExtendedFloat& b) { return abs(a - b); });
    distances.push_back(clamp_probability(
        Amount::make_approximate(compute_dot_product(halves, differences).to_double(), std::min(error, 1.0))));
    FloatVector next_law = multiply_vector(float_chain.rates, Side::left, law);
    for (Node state = 0; state < chain.size(); ++state) {
      next_law[state].add_product(law[state], staying_probabilities[state]);
    }
    error += (compute_dot_product(law, row_errors) + compute_dot_product(next_law, rounding_errors)).to_double();
    error *= 1 + 2 * summation_error;
    law = std::move(next_law);
  }
}

}  // namespace

std::vector<Amount> compute_distances(const FiniteChain& chain, Node start_state, std::vector<Rational> weights,
                                      const Amount& scale, std::size_t step_count) {
  std::vector<Rational> law(chain.size());
  law[start_state] = 1;
  std::vector<Amount> distances;
  std::ranges::for_each(weights, [&](Rational& weight) { weight *= scale.get_estimate(); });
  const bool is_limit_exact = chain.is_exact() && scale.is_exact() && !has_oversized_value(weights);
  for (; is_limit_exact && !has_oversized_value(law); law = chain.apply_step(law)) {
    std::vector<Rational> differences;
    std::ranges::transform(law, weights, std::back_inserter(differences),
                           [](const Rational& a, const Rational& b) { return abs(a - b); });
    distances.emplace_back(compute_pairwise_sum(std::move(differences)) / 2);
    if (distances.size() > step_count) {
      return distances;
    }
  }
  append_float_distances(chain, to_float_vector(law), to_float_vector(weights), scale.get_relative_error(), step_count,
                         distances);
  return distances;
}

}  // namespace hastings
