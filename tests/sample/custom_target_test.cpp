// Tests of samplers whose log density is a user-supplied function.
#include <Eigen/Dense>
#include <cmath>

#include "spike_and_slab_regression.hpp"
#include "support.hpp"

namespace hastings {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

TEST(Random, MatchesNamedDistributions) {
  Random random{1};
  constexpr int draw_count = 100'000;
  std::array<double, 4> hit_counts{};
  for (int i = 0; i < draw_count; ++i) {
    hit_counts[0] += random.uniform(2, 6) < 3 ? 1 : 0;
    hit_counts[1] += random.normal() > 1 ? 1 : 0;
    hit_counts[2] += random.exponential() > 2 ? 1 : 0;
    hit_counts[3] += random.draw_index(3) == 2 ? 1 : 0;
  }
  EXPECT_THAT(hit_counts, ::testing::Pointwise(::testing::DoubleNear(0.007 * draw_count),
                                               {draw_count / 4.0, draw_count * std::erfc(std::sqrt(0.5)) / 2,
                                                draw_count * std::exp(-2), draw_count / 3.0}));
  EXPECT_NE(Random(1, 2)(), Random(2, 1)());
  EXPECT_NE(Random(1, 0)(), Random(1 + (std::uint64_t{1} << 32U), 0)());
}

TEST(MetropolisChain, RejectsAndCountsNaN) {
  for (const double invalid_log_density : {not_a_number, std::numeric_limits<double>::infinity()}) {
    MetropolisChain chain{
        0, [&](int state) { return state == 2 ? invalid_log_density : 0.0; },
        [](int& state, Random& random) { state = (state + 1 + static_cast<int>(random.draw_index(2))) % 3; },
        Random{1}};
    for (int i = 0; i < 10'000; ++i) {
      chain.step();
      ASSERT_NE(chain.state(), 2);
    }
    EXPECT_EQ(chain.tally().not_a_number + chain.tally().accepted, 10'000);
    EXPECT_NEAR(chain.tally().get_acceptance_rate(), 0.5, 0.025);
  }
  MetropolisChain nan_factor_chain{0.0, [](double /*unused*/) { return 0.0; },
                                   [](double& x, Random& /*unused*/) { return ++x, not_a_number; }, Random{1}};
  EXPECT_FALSE(nan_factor_chain.step());
  EXPECT_EQ(nan_factor_chain.tally().not_a_number, 1);
}

TEST(MetropolisChain, RejectsStartOutsideSupport) {
  for (const double start : {0.0, -1.0}) {
    EXPECT_THAT(get_input_error([&] {
                  MetropolisChain(
                      start, [](double x) { return std::log(x); }, [](double& /*unused*/, Random& /*unused*/) {},
                      Random{1});
                }),
                HasSubstr("outside the target's support"));
  }
}

TEST(MetropolisChain, AppliesBarkerRuleWhenDensityUnderflows) {
  // Barker's rule on odds of 3 leaves the two states with probabilities 3/4 and 1/4.
  MetropolisChain chain{
      std::string{"a"}, [](const std::string& state) { return -5000 + (state == "b" ? std::log(3.0) : 0); },
      [](std::string& state, Random& /*unused*/) { state = state == "a" ? "b" : "a"; }, Random{1}, barker<LogNumber>};
  for (int i = 0; i < 50'000; ++i) {
    chain.step();
  }
  EXPECT_NEAR(chain.tally().get_acceptance_rate(), 3.0 / 8, 0.012);
}

/// Returns the posterior means, followed by the inclusion probabilities, from the Gaussian integral over each subset of
/// coefficients.
Eigen::VectorXd enumerate_posterior_means(const regression::Problem& problem) {
  const auto coefficient_count = static_cast<Eigen::Index>(problem.coefficient_count);
  const Eigen::Map<const Eigen::MatrixXd> gram{problem.gram.data(), coefficient_count, coefficient_count};
  const Eigen::Map<const Eigen::VectorXd> correlations{problem.correlations.data(), coefficient_count};
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(2 * coefficient_count);
  double total_weight = 1;
  for (unsigned subset = 1; subset < 1U << problem.coefficient_count; ++subset) {
    std::vector<Eigen::Index> included_indices;
    for (Eigen::Index j = 0; j < coefficient_count; ++j) {
      if ((subset >> j & 1U) != 0) {
        included_indices.push_back(j);
      }
    }
    Eigen::MatrixXd precision = gram(included_indices, included_indices);
    precision.diagonal().array() += 1 / problem.slab_variance;
    const Eigen::VectorXd included_correlations = correlations(included_indices);
    const Eigen::LLT<Eigen::MatrixXd> cholesky{precision};
    const Eigen::VectorXd mean = cholesky.solve(included_correlations);
    const double weight = std::pow(problem.prior_odds / std::sqrt(problem.slab_variance), included_indices.size()) *
                          std::exp(included_correlations.dot(mean) / 2) / cholesky.matrixLLT().diagonal().prod();
    total_weight += weight;
    for (std::size_t k = 0; k < included_indices.size(); ++k) {
      sums[included_indices[k]] += weight * mean[static_cast<Eigen::Index>(k)];
      sums[coefficient_count + included_indices[k]] += weight;
    }
  }
  return sums / total_weight;
}

TEST(CoordinateChain, MatchesEnumerationOnARegressionWithEightCoefficients) {
  regression::Problem problem{{0.6, 0, -0.4, 0, 0.25, 0, 0, 0.5}, 20, Random{3}};
  problem.prior_odds = 0.5;
  problem.slab_variance = 2;
  const Eigen::VectorXd expected = enumerate_posterior_means(problem);
  const RunSummary summary = regression::sample_posterior(problem, {.steps = 20'000, .warmup = 200});
  for (std::size_t i = 0; i < summary.values.size(); ++i) {
    EXPECT_NEAR(summary.values[i].mean, expected[static_cast<Eigen::Index>(i)], 5 * summary.values[i].mcse) << i;
    EXPECT_LT(summary.values[i].mcse, 0.01);
  }
}

TEST(CoordinateChain, AppliesAMoveToOverlappingPairs) {
  // Dirichlet(1, 2, 3, 4), by exchanges whose width depends on the state, so that the factor is not 1.
  const CheckedMove exchange{parse_model(R"(coordinates = ["a", "b"]
                                           target = [{ on = "a > 0, b > 0", density = 1 }]
                                           move = [{ from = "a > 0", to = "a' + b' = a + b, a/2 < a' < 2*a" }])")};
  CoordinateChain chain{std::vector(4, Element::free(0.25)),
                        [](const StateView& x) { return std::log(x[1]) + 2 * std::log(x[2]) + 3 * std::log(x[3]); },
                        Random{1}};
  constexpr int step_count = 400'000;
  double sum = 0;
  for (int i = 0; i < step_count; ++i) {
    const std::size_t first_index = chain.get_random().draw_index(4);
    chain.step(exchange, {first_index, (first_index + 1 + chain.get_random().draw_index(3)) % 4});
    sum += chain.state()[0];
  }
  EXPECT_NEAR(sum / step_count, 0.1, 0.006);
  EXPECT_EQ(chain.tallies(exchange).at(0).proposed, step_count);
}

TEST(CoordinateChain, RejectsInvalidMovesAndCoordinates) {
  const auto get_checked_move_error = [](const std::string& model) {
    return get_input_error([&] { CheckedMove{parse_model(model)}; });
  };
  const std::string slab_target = "target = [{ on = \"-1 < x < 1\", density = 1 }]\n";
  EXPECT_THAT(get_checked_move_error(slab_target + R"(move = [{ to = "-1 < x' < 1", factor = 2 }])"),
              HasSubstr("correct for every target"));
  EXPECT_THAT(get_checked_move_error(slab_target +
                                     "move = [{ to = \"-1 < x' < 1\" }]\naccept = { rule = \"accept-reject\", M = 2 }"),
              HasSubstr("rule"));
  EXPECT_THAT(get_checked_move_error(R"(coordinates = ["a", "b"]
                            target = [{ on = "0 < a < 1, b = a", density = 1 }]
                            move = [{ to = "a' = b', 0 < a' < 1" }])"),
              HasSubstr("must be axis-aligned"));

  const CheckedMove redraw{parse_model(slab_target + R"(move = [{ to = "-1 < x' < 1" }])")};
  CoordinateChain chain{
      {Element::fixed(0), Element::free(3)}, [](const StateView& /*unused*/) { return 0.0; }, Random{1}};
  EXPECT_THAT(get_input_error([&] { chain.step(redraw, {0}); }), HasSubstr("coordinate 0 is fixed at 0"));
  EXPECT_THAT(get_input_error([&] { chain.step(redraw, {1}); }), HasSubstr("coordinate 1 is free at 3"));
  EXPECT_THAT(get_input_error([&] { chain.step(redraw, {2}); }), HasSubstr("below 2"));
}

}  // namespace
}  // namespace hastings
