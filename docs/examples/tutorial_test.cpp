// The code of docs/testing.md. The tests of the faulty versions expect a failure.
#include <gtest/gtest-spi.h>

#include <array>
#include <cmath>
#include <hastings/gtest.hpp>
#include <random>

using namespace hastings;
using namespace hastings::matchers;

double compute_log_density(int k) { return k * std::log(2.0) - std::lgamma(k + 1); }  // Poisson(2), truncated at 9

namespace standard_engine {

void apply_poisson_step(int& k, std::mt19937_64& engine) {
  const int proposed = k == 0 ? 1 : k + (std::bernoulli_distribution{0.5}(engine) ? 1 : -1);
  const double log_uniform = std::log(std::uniform_real_distribution{}(engine));
  if (proposed <= 9 && log_uniform < compute_log_density(proposed) - compute_log_density(k)) {
    k = proposed;
  }
}

int draw_from_target(std::mt19937_64& engine) {
  const int k = std::poisson_distribution{2.0}(engine);
  return k <= 9 ? k : draw_from_target(engine);
}

void expect_invariance() {
  // This fails.
  EXPECT_THAT(two_sample_test<std::mt19937_64>(apply_poisson_step, draw_from_target), Holds());
}

TEST(StandardEngine, Fails) { EXPECT_NONFATAL_FAILURE(expect_invariance(), "the steps do not leave the target"); }

}  // namespace standard_engine

const auto target = log_weighted(std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, compute_log_density);

namespace faulty {

const auto apply_poisson_step = [](int& k, auto& random) {
  const int proposed = k == 0 ? 1 : k + (random.bernoulli(0.5) ? 1 : -1);
  if (proposed <= 9 && log(random.uniform()) < compute_log_density(proposed) - compute_log_density(k)) {
    k = proposed;
  }
};

void expect_invariance() {
  // This fails.
  EXPECT_THAT(enumerate(apply_poisson_step, target), IsInvariant());
}

TEST(Faulty, Fails) {
  EXPECT_NONFATAL_FAILURE(expect_invariance(), "of the target, and goes to 1 with probability 1");
  EXPECT_THAT('\n' + testing::PrintToString(is_invariant(enumerate(apply_poisson_step, target))) + '\n',
              testing::HasSubstr(R"(
fails (inexact)
  reason     these states lose mass
  witness    state = 0
  extent     0.0676707881796916 of the target is moved by one step (total variation)
  forward    0 has 0.1353415764 of the target, and goes to 1 with probability 1
  replay     from 0, Branches::replaying({})
  reverse    1 has 0.2706831527 of the target, and goes to 0 with probability 0.25
  replay     from 1, Branches::replaying({0, 1}): uniform > 0.5, uniform < 0.5
  tolerance  a relative 1e-09
  effect     stationary probability of state = 1 is 0.29033, expected 0.270683
)"));
}

}  // namespace faulty

const auto apply_poisson_step = [](int& k, auto& random) {
  const int proposed = k == 0 ? 1 : k + (random.bernoulli(0.5) ? 1 : -1);
  const double log_factor = std::log((proposed == 0 ? 1 : 0.5) / (k == 0 ? 1 : 0.5));
  if (proposed <= 9 && log(random.uniform()) < compute_log_density(proposed) - compute_log_density(k) + log_factor) {
    k = proposed;
  }
};

TEST(RandomWalk, LeavesTargetInvariant) {
  EXPECT_THAT(enumerate(apply_poisson_step, target), testing::AllOf(IsInvariant(), IsIrreducible()));
}

int run_poisson_chain(int step_count) {
  std::mt19937_64 engine{1};
  EngineSource random{engine};
  int k = 0;
  for (int i = 0; i < step_count; ++i) {
    apply_poisson_step(k, random);
  }
  return k;
}

TEST(RandomWalk, RunsOnAnEngine) { EXPECT_EQ(run_poisson_chain(1), 1); }

TEST(Scale, HasCorrectJacobian) {
  const AuxiliaryMove scale{
      .draw = [](const Reals& /*x*/, Random& random) { return Reals{random.normal()}; },
      .log_density = [](const Extended& point) { return -std::pow(point.auxiliary[0], 2) / 2; },
      .map =
          [](const Extended& point) {
            return Extended{{point.state[0] * std::exp(point.auxiliary[0])}, {-point.auxiliary[0]}};
          },
      .log_factor = [](const Extended& point) { return point.auxiliary[0]; }};
  EXPECT_THAT(scale, PassesMapCheck([](Random& random) { return Reals{random.exponential()}; }));
}

TEST(PoissonRate, LeavesPosteriorInvariant) {
  const auto draw_prior = [](Random& random) { return random.gamma(2, 1); };
  const auto simulate_data = [](double rate, Random& random) {
    return std::array{random.poisson(rate), random.poisson(rate)};
  };
  const auto update_rate = [](double& rate, const std::array<int, 2>& counts, Random& random) {
    rate = random.gamma(2 + counts[0] + counts[1], 1.0 / 3);
  };
  EXPECT_THAT(update_rate, PassesJointDistributionTest(draw_prior, simulate_data));
}
