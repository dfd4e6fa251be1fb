// Identifies the 5 nonzero coefficients among 100.
#include "spike_and_slab_regression.hpp"

#include <iostream>

int main() {
  std::vector<double> true_coefficients(100);
  for (std::size_t j = 0; j < 5; ++j) {
    true_coefficients[20 * j] = j % 2 == 0 ? 1.5 : -0.75;
  }
  regression::Problem problem{true_coefficients, 200, hastings::Random{1}};
  problem.prior_odds = 0.02;
  const hastings::RunSummary summary = regression::sample_posterior(problem, {.steps = 2'000, .warmup = 500});

  bool is_support_recovered = true;
  for (std::size_t j = 0; j < true_coefficients.size(); ++j) {
    const hastings::Summary& beta = summary.values[j];
    const double inclusion_probability = summary.values[true_coefficients.size() + j].mean;
    if (inclusion_probability > 0.5) {
      std::cout << "beta." << j + 1 << " = " << beta.mean << " +- " << beta.sd << ", included " << inclusion_probability
                << ", R-hat " << beta.rhat << '\n';
    }
    is_support_recovered = is_support_recovered && (inclusion_probability > 0.5) == (true_coefficients[j] != 0);
  }
  return is_support_recovered ? 0 : 1;
}
