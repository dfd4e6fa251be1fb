#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

/// By the Dvoretzky-Kiefer-Wolfowitz inequality, a correct `draw` fails with probability below 1e-6.
void expect_distribution(const char* name, const std::function<double()>& draw,
                         const std::function<double(double)>& compute_cdf) {
  constexpr int draw_count = 8'000;
  std::vector<double> probabilities(draw_count);
  std::ranges::generate(probabilities, [&] { return compute_cdf(draw()); });
  ASSERT_TRUE(std::ranges::all_of(probabilities, [](double p) { return 0 <= p && p <= 1; })) << name;
  std::sort(probabilities.begin(), probabilities.end());
  double distance = 0;
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    distance = std::max(distance, std::abs(probabilities[i] - static_cast<double>(i) / draw_count));
  }
  EXPECT_LT(distance, 2.7 / std::sqrt(draw_count)) << name;
}

double compute_normal_tail(double z) { return std::erfc(z / std::numbers::sqrt2) / 2; }

void expect_continuous_distributions(auto random) {
  using std::numbers::pi;
  const auto compute_arcsine_cdf = [](double x) { return 2 / pi * std::asin(std::sqrt(x)); };
  expect_distribution(
      "uniform", [&] { return random.uniform(-1, Rational{3}); }, [](double x) { return (x + 1) / 4; });
  expect_distribution(
      "normal", [&] { return random.normal(1, 2); }, [](double x) { return compute_normal_tail((1 - x) / 2); });
  expect_distribution(
      "lognormal", [&] { return random.lognormal(1, 2); },
      [](double x) { return compute_normal_tail((1 - std::log(x)) / 2); });
  expect_distribution(
      "exponential", [&] { return random.exponential(3); }, [](double x) { return -std::expm1(-x / 3); });
  expect_distribution(
      "gamma", [&] { return random.gamma(0.5, 3); }, [](double x) { return std::erf(std::sqrt(x / 3)); });
  expect_distribution(
      "beta", [&] { return random.beta(3, 1); }, [](double x) { return x * x * x; });
  expect_distribution(
      "small beta", [&] { return random.beta(0.5, 0.5); }, compute_arcsine_cdf);
  expect_distribution(
      "dirichlet",
      [&] {
        return random.dirichlet({0.5, 3, Rational{1, 2}})[1];
      },
      [](double x) { return x * x * x; });
  expect_distribution(
      "small dirichlet",
      [&] {
        return random.dirichlet({0.25, 0.5, 0.25})[1];
      },
      compute_arcsine_cdf);
  expect_distribution(
      "student_t", [&] { return random.student_t(2); }, [](double x) { return 0.5 + x / (2 * std::sqrt(2 + x * x)); });
  expect_distribution(
      "cauchy", [&] { return random.cauchy(1, 2); }, [](double x) { return 0.5 + std::atan((x - 1) / 2) / pi; });
  // Adding a uniform interpolates the distribution function linearly.
  expect_distribution(
      "poisson", [&] { return random.poisson(3) + random.uniform(); },
      [](double x) {
        double sum = 0;
        for (int k = 0; k < x; ++k) {
          sum += std::min(1.0, x - k) * std::exp(k * std::log(3) - 3 - std::lgamma(k + 1));
        }
        return sum;
      });
}

TEST(ContinuousDraws, FollowTheirDistributionFunctions) {
  std::mt19937 engine{1};
  expect_continuous_distributions(EngineSource{engine});
  expect_continuous_distributions(Random{1});
}

TEST(ContinuousDraws, TruncatedNormalIsCorrectInTheCentreAndTheTails) {
  Random random{1};
  const std::vector<std::pair<double, double>> ranges{
      {-HUGE_VAL, HUGE_VAL}, {-0.5, 1.5}, {-1, 3}, {0, HUGE_VAL}, {0.5, 1.4}, {-HUGE_VAL, -4}, {1, 2.5}, {30, 30.1}};
  for (const auto& range : ranges) {
    SCOPED_TRACE(::testing::PrintToString(range));
    expect_distribution(
        "truncated_normal", [&] { return random.truncated_normal(1, 2, 1 + 2 * range.first, 1 + 2 * range.second); },
        [&](double x) {
          const double lower_tail = compute_normal_tail(range.first);
          return (lower_tail - compute_normal_tail((x - 1) / 2)) / (lower_tail - compute_normal_tail(range.second));
        });
  }
  expect_distribution(
      "far tail", [&] { return random.truncated_normal(-1e12, 1, 0, HUGE_VAL); },
      [](double x) { return -std::expm1(-1e12 * x); });
}

TEST(ContinuousDraws, TinyConcentrationsGiveNoNan) {
  Random random{1};
  double beta_sum = 0;
  for (int i = 0; i < 1000; ++i) {
    beta_sum += random.beta(1e-5, 3e-5);
    const std::vector<double> parts = random.dirichlet({1e-5, 1e-5});
    ASSERT_NEAR(parts[0] + parts[1], 1, 1e-15);
  }
  EXPECT_NEAR(beta_sum / 1000, 0.25, 0.06);
}

TEST(ContinuousDraws, EngineSourceReproducesOneNormalDistributionObject) {
  std::mt19937_64 engine{1};
  std::mt19937_64 reference{1};
  EngineSource random{engine};
  std::normal_distribution normal{1.0, 2.0};
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(random.normal(1, 2), normal(reference));
  }
  EngineSource copy = random;
  EXPECT_NE(copy.normal(), random.normal());
}

TEST(ContinuousDraws, NameTheInvalidParameter) {
  Random random{1};
  EXPECT_EQ(get_input_error([&] { random.normal(0, -1); }), "normal: sd must be positive and finite, got -1");
  EXPECT_EQ(get_input_error([&] { random.cauchy(HUGE_VAL, 1); }), "cauchy: location must be finite, got inf");
  EXPECT_EQ(get_input_error([&] { random.uniform(2, 1); }), "uniform: upper must be finite and at least lower, got 1");
  EXPECT_EQ(get_input_error([&] { random.truncated_normal(0, 1, 2, 2); }),
            "truncated_normal: upper must be greater than lower, got 2");
  EXPECT_THAT(get_input_error([&] { random.gamma(std::nan(""), 1); }), HasSubstr("gamma: shape"));
  EXPECT_THAT(get_input_error([&] { random.dirichlet({1, 0}); }), HasSubstr("concentrations must be positive"));
  EXPECT_THAT(get_input_error([&] { random.poisson(1e10); }), HasSubstr("poisson: mean"));
  EXPECT_THAT(get_input_error([&] { random.choice({1, -0.5}); }), HasSubstr("weights[1]"));
  EXPECT_EQ(random.poisson(0), 0);
}

}  // namespace
}  // namespace hastings
