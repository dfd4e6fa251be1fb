// Linear regression in which each coefficient is either exactly 0 or drawn from a normal slab.
//
// The move is described once, on one coordinate, and Hastings derives its factor. The log posterior is a C++ function.
#pragma once

#include <cmath>
#include <hastings/hastings.hpp>
#include <numbers>
#include <vector>

namespace regression {

using hastings::Random;

/// A regression data set and its prior. The noise has variance 1.
struct Problem {
  /// Simulates standard normal predictors, and responses from `true_coefficients`.
  Problem(const std::vector<double>& true_coefficients, std::size_t observation_count, Random random)
      : coefficient_count{true_coefficients.size()},
        gram(coefficient_count * coefficient_count),
        correlations(coefficient_count) {
    std::vector<double> row(coefficient_count);
    for (std::size_t n = 0; n < observation_count; ++n) {
      double response = random.normal();
      for (std::size_t j = 0; j < coefficient_count; ++j) {
        row[j] = random.normal();
        response += row[j] * true_coefficients[j];
      }
      for (std::size_t j = 0; j < coefficient_count * coefficient_count; ++j) {
        gram[j] += row[j / coefficient_count] * row[j % coefficient_count];
      }
      for (std::size_t j = 0; j < coefficient_count; ++j) {
        correlations[j] += row[j] * response;
      }
    }
  }

  /// The density is with respect to Lebesgue measure on the free coefficients, so each of them contributes the slab's
  /// normalizing constant.
  [[nodiscard]] double compute_log_posterior(const hastings::StateView& beta) const {
    const double log_slab = std::log(prior_odds) - std::log(2 * std::numbers::pi * slab_variance) / 2;
    double sum = 0;
    for (std::size_t j = 0; j < coefficient_count; ++j) {
      if (beta.is_free(j)) {
        sum += log_slab + beta[j] * (correlations[j] - beta[j] / (2 * slab_variance));
        for (std::size_t k = 0; k < coefficient_count; ++k) {
          sum -= beta[j] * gram[j * coefficient_count + k] * beta[k] / 2;
        }
      }
    }
    return sum;
  }

  std::size_t coefficient_count;
  /// `gram` is X'X and `correlations` is X'y.
  std::vector<double> gram;
  std::vector<double> correlations;
  /// Prior odds of the slab against the spike.
  double prior_odds = 0.1;
  double slab_variance = 1;
};

/// Returns birth, death and random-walk moves for an atom at 0 plus a density on R. A death from outside the birth
/// interval (-1, 1) has the factor 0.
inline hastings::CheckedMove make_coefficient_move() {
  using namespace hastings;
  const Space line;
  const Rational half{1, 2};
  const Kernel moves = proposal(
      line, {birth(line, "x", Interval::open(-1, 1)).named("birth"), death(line, "x").chosen_with(half).named("death"),
             window(line, "x", Rational{1, 4}).starting_in({line["x"] != 0}).chosen_with(half).named("walk")});
  return CheckedMove{{.space = line, .target = dirac(0) + lebesgue(Set{line}), .proposal = moves}};
}

/// Each step updates every coefficient once. A draw contains the coefficients, followed by their inclusion indicators.
inline hastings::RunSummary sample_posterior(const Problem& problem, const hastings::RunOptions& options) {
  using namespace hastings;
  const CheckedMove move = make_coefficient_move();
  return run_chains(options, [&](ChainRun& run) {
    CoordinateChain chain{std::vector(problem.coefficient_count, Element::fixed(0)),
                          [&](const StateView& beta) { return problem.compute_log_posterior(beta); }, run.random()};
    const auto run_sweep = [&] {
      for (std::size_t j = 0; j < problem.coefficient_count; ++j) {
        chain.step(move, {j});
      }
    };
    std::vector<double> draw(2 * problem.coefficient_count);
    run.warm_up(run_sweep);
    run.record(run_sweep, [&] {
      for (std::size_t j = 0; j < problem.coefficient_count; ++j) {
        draw[j] = chain.state()[j];
        draw[problem.coefficient_count + j] = chain.state().is_free(j) ? 1 : 0;
      }
      return Draw{draw, chain.log_density()};
    });
  });
}

}  // namespace regression
