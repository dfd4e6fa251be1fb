#include <cmath>
#include <numeric>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

// The mean has the prior N(0, 10^2), and each of 8 observations has the law N(mean, 1).
double draw_prior_mean(Random& random) { return random.normal(0, 10); }

std::vector<double> simulate_observations(double mean, Random& random) {
  std::vector<double> observations(8);
  std::ranges::generate(observations, [&] { return random.normal(mean, 1); });
  return observations;
}

/// The Gibbs update, with its variance multiplied by `variance_factor`.
auto make_mean_update(double variance_factor) {
  return [=](double& mean, const std::vector<double>& observations, Random& random) {
    const double precision = 8.01;
    mean = random.normal(std::accumulate(observations.begin(), observations.end(), 0.0) / precision,
                         std::sqrt(variance_factor / precision));
  };
}

TEST(JointDistributionTest, DetectsAnErrorThatIsSmallRelativeToThePrior) {
  const TestOptions options{.draws = 10'000};
  EXPECT_THAT(joint_distribution_test(draw_prior_mean, simulate_observations, make_mean_update(1), options), Holds());
  const Verdict verdict =
      joint_distribution_test(draw_prior_mean, simulate_observations, make_mean_update(1.5), options);
  EXPECT_THAT(verdict, Fails());
  EXPECT_THAT(explain_verdict(verdict), HasSubstr("the parameter - its regression on the data"));
}

TEST(JointDistributionTest, DetectsAStepThatIgnoresTheData) {
  const auto redraw_mean = [](double& mean, const std::vector<double>& /*observations*/, Random& random) {
    mean = draw_prior_mean(random);
  };
  EXPECT_THAT(joint_distribution_test(draw_prior_mean, simulate_observations, redraw_mean, {.draws = 2'000}), Fails());
}

TEST(JointDistributionTest, AcceptsCustomStatisticsAndAStandardEngine) {
  struct Coin {
    double probability;
  };
  const auto test_update = [](int success_offset) {
    return joint_distribution_test<std::mt19937_64>(
        [](std::mt19937_64& engine) { return Coin{EngineSource{engine}.beta(1, 1)}; },
        [](const Coin& coin, std::mt19937_64& engine) { return EngineSource{engine}.bernoulli(coin.probability); },
        [&](Coin& coin, bool is_success, std::mt19937_64& engine) {
          coin.probability = EngineSource{engine}.beta(success_offset + (is_success ? 1 : 0), is_success ? 1 : 2);
        },
        {.draws = 2'000, .steps = 2},
        {{"probability", [](const std::pair<Coin, bool>& state) { return state.first.probability; }}});
  };
  EXPECT_THAT(test_update(1), Holds());
  EXPECT_THAT(test_update(2), Fails());
}

}  // namespace
}  // namespace hastings
