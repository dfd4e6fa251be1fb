// Regression tests: steps that need a specific safeguard or proof rule for a correct verdict.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <future>
#include <numeric>

#include "prover/assertions.hpp"
#include "prover/moves.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;
using ::testing::Not;

const StepOptions regression_options{.draw_count = 2000};
/// For a test that does not depend on the power of the statistical tests.
const StepOptions minimal_sample_options{.draw_count = 200};

/// An assertion in a user's step, which NDEBUG does not disable.
void abort_unless(bool condition) {
  if (!condition) {
    std::abort();
  }
}

// Incorrect steps, which must have no proof.

TEST(ProverRegression, SplitIntoStagesKeepsDrawsDistinct) {
  // P(x'[1] > 1/2) is 1/4 from every state.
  const auto step = [](auto& x, auto& random) {
    x[0] = random.uniform(0, 2) / 2;
    const auto u = random.uniform();
    const auto v = random.uniform();
    x[1] = 1 - (u < 0.5 ? v : u);
  };
  const Target target{RealSpace{2, unit_interval}, [](const auto& x) { return 0 * x[0]; }};
  EXPECT_THAT(check_invariance(step, target, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, UnderflowDoesNotHideSimplexContraction) {
  // As exact numbers, the doubles 0.3 and 0.7 do not sum to 1.
  const auto propose = [](auto& x, auto& random) {
    if (random.integer(0, 1) == 0) {
      std::swap(x[0], x[1]);
      return 0;
    }
    const auto weights = random.dirichlet({1, 1, 1});
    for (std::size_t i = 0; i < 3; ++i) {
      x[i] = 0.3 * x[i] + 0.7 * weights[i];
    }
    return 0;
  };
  const Target target{SimplexSpace{3}, [](const auto& x) { return log(1 + exp(-5000 * (1 + x[0]))); }};
  EXPECT_THAT(check_hastings_ratio(propose, target, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, ComparisonOnAnotherThreadPreventsProof) {
  const auto propose = [](auto& x, auto& random) {
    const bool is_in_tail = std::async(std::launch::async, [&] { return x > 4; }).get();
    x += random.normal();
    return is_in_tail ? 1 : 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, LargeExponentDoesNotThrow) {
  const auto propose = [](auto& x, auto& random) {
    const auto previous = std::exchange(x, random.uniform());
    return pow(x, 1e30) - pow(previous, 1e30);
  };
  EXPECT_THAT(check_hastings_ratio(propose, unit_interval, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, LaterStageKeepsPositiveScaleCondition) {
  // P(label' = 1) is Phi(|x[0]|), and the conditional probability is Phi(x[0]).
  const auto step = [](auto& state, auto& random) {
    auto& [x, label] = state;
    x[1] = random.normal();
    label = random.normal(0, x[0] < 0 ? -1 / x[0] : 1 / x[0]) < 1 ? 1 : 0;
  };
  const auto compute_log_density = [](const auto& state) {
    const auto& [x, label] = state;
    return -compute_squared_norm(x) / 2 + log(label == 1 ? normal_cdf(x[0]) : 1 - normal_cdf(x[0]));
  };
  const Target target{std::tuple{RealSpace{2}, IntegerSpace{0, 1}}, compute_log_density};
  EXPECT_THAT(check_invariance(step, target, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, ZeroDivisorOfBirthDoesNotHideDeath) {
  // At width 0, deaths occur and births do not.
  const Parameter width_parameter{"width", Interval::closed(0, 1)};
  const auto propose = [&](auto& state, auto& random) {
    auto& [x, offsets] = state;
    const auto width = width_parameter.get_value(random);
    const auto log_two = log(decltype(width){2});
    if (!offsets.empty()) {
      x[0] += width * offsets[0];
      offsets.clear();
      return -log_two;
    }
    if (width > 0) {
      const auto previous = std::exchange(x[0], random.uniform(x[0] - width, x[0] + width));
      offsets.push_back((previous - x[0]) / width);
    }
    return log_two;
  };
  const UnionSpace space{std::tuple{RealSpace{1}, RealSpace{0}},
                         std::tuple{RealSpace{1}, RealSpace{1, Interval::open(-1, 1)}}};
  EXPECT_THAT(check_hastings_ratio(propose, space, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, DoesNotProveMoveThatChangesSimplexSum) {
  for (const bool has_valid_move : {false, true}) {
    const auto propose = [=](auto& x, auto& random) {
      const bool is_exchange = has_valid_move && random.bernoulli(0.5);
      const auto z = random.normal();
      if (has_valid_move) {
        x[0] += z;
        x[1] -= is_exchange ? z : 0;
        return 0 * z;
      }
      x[0] *= exp(z);
      return z;
    };
    EXPECT_THAT(check_hastings_ratio(propose, SimplexSpace{3}, minimal_sample_options), HasNoProof()) << has_valid_move;
  }
}

TEST(ProverRegression, DoesNotProveDensityRatioThatAlwaysUnderflows) {
  const Target target{real_line, [](const auto& x) { return -x * x / 2 - 2000; }};
  for (const bool has_division : {false, true}) {
    const auto step = [=](auto& x, auto& random, const auto& log_density) {
      const auto y = x + random.normal();
      const auto u = random.uniform();
      const auto density = exp(log_density(x));
      if (has_division ? u < min(1, exp(log_density(y)) / density) : u * density < exp(log_density(y))) {
        x = y;
      }
    };
    EXPECT_THAT(check_detailed_balance(step, target, minimal_sample_options), HasNoProof()) << has_division;
  }
}

TEST(ProverRegression, DoesNotProveFaultOnEveryThousandthCall) {
  int call_count = 0;
  const auto propose = [&](auto& x, auto& random) {
    const auto z = random.normal();
    x = ++call_count % 1000 == 0 ? x * exp(z) : x + z;
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, half_line, minimal_sample_options), HasNoProof());
}

TEST(ProverRegression, FormulaIsThatOfReportedMove) {
  const auto propose = [](auto& x, auto& random) {
    const auto z = random.normal();
    x *= exp(z);
    return min(z, 0);
  };
  const Verdict verdict = check_hastings_ratio(propose, half_line, regression_options);
  ASSERT_THAT(verdict, IsRefuted());
  EXPECT_EQ(verdict.get_mismatch().value_or(Verdict::Mismatch{}).expected_formula, "log(x') - log(x)");
}

// Correct steps, which must not fail, abort or exceed the timeout.

TEST(ProverRegression, RoundedSimplexWeightsKeepReverseMove) {
  const double total = std::exp(0.2) + std::exp(1.1);
  const auto propose = [p = std::exp(0.2) / total, q = std::exp(1.1) / total](auto& x, auto& random) {
    const auto amount = random.uniform(0, 0.25);
    const int sign = 2 * random.integer(0, 1) - 1;
    x[1] += sign * p * amount;
    x[2] += sign * q * amount;
    x[0] = sign > 0 ? x[0] - amount : 1 - x[1] - x[2];
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, SimplexSpace{3}, regression_options), Not(Fails()));
}

TEST(ProverRegression, DoesNotRefuteRoundingResidue) {
  const auto propose = [](auto& x, auto& /*random*/) {
    const double factor = std::exp(0.31415);
    const double inverse = 1 / factor;
    const auto previous = std::exchange(x, -x);
    return (x * factor * inverse - previous * factor * inverse) - (x - previous);
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, regression_options), Not(Fails()));
}

TEST(ProverRegression, RatioThatUsesGivenDensityIsNotRefutedWithAnother) {
  // The acceptance probability is Barker's, p(x') / (p(x) + p(x')).
  const auto propose = [](auto& x, auto& random, const auto& log_density) {
    const auto previous_log_density = log_density(x);
    x += random.normal();
    return previous_log_density - log(exp(previous_log_density) + exp(log_density(x)));
  };
  const Target target{real_line, [](const auto& x) { return -x * x / 2; }};
  EXPECT_THAT(check_hastings_ratio(propose, target, regression_options), Not(Fails()));
}

TEST(ProverRegression, ConversionToDoubleYieldsStateInSupport) {
  const auto propose = [](auto& x, auto& random) {
    for (std::size_t i = 1; i < x.size(); ++i) {
      abort_unless(static_cast<double>(x[i - 1]) <= static_cast<double>(x[i]));
    }
    x[0] += random.normal(0, 0.01);
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, OrderedSpace{100, unit_interval}, minimal_sample_options), Not(Fails()));

  const auto step = [](auto& x, auto& random, const auto& log_density) {
    const auto y = x + random.normal();
    const auto log_ratio = log_density(y) - log_density(x);
    if (log_ratio >= 0 || log(random.uniform()) < log_ratio) {
      x = y;
    }
    abort_unless(log_ratio != 0 || static_cast<double>(x) > 5);
  };
  EXPECT_THAT(check_detailed_balance(step, Interval::open(5, 10), minimal_sample_options), Not(Fails()));
}

TEST(ProverRegression, TimeoutBoundsEvaluationOfNestedExponentials) {
  const auto compute_log_density = [](const auto& x) {
    auto population = x;
    for (int i = 0; i < 26; ++i) {
      population *= exp(-population);
    }
    return -x * x - population;
  };
  const auto step = make_metropolis_step([](auto& x, auto& random) {
    x += random.normal();
    return 0;
  });
  const auto start = std::chrono::steady_clock::now();
  EXPECT_THAT(check_detailed_balance(step, Target{half_line, compute_log_density},
                                     {.timeout = std::chrono::seconds{1}, .draw_count = 200}),
              Not(Fails()));
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds{20});
}

TEST(ProverRegression, TrueNonlinearAssertionDoesNotAbort) {
  const auto propose = [](auto& x, auto& random) {
    const auto z = random.normal();
    abort_unless(exp(z) >= 1 + z);
    x += z;
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, regression_options), Holds());
}

TEST(ProverRegression, CumulativeScanStaysInRange) {
  const auto step = [](auto& x, auto& random, const auto& log_density) {
    const std::array weights{exp(log_density(0)), exp(log_density(1)), exp(log_density(2))};
    auto u = random.uniform() * (weights[0] + weights[1] + weights[2]);
    std::size_t index = 0;
    while (u > weights[index]) {
      u -= weights[index++];
      abort_unless(index < weights.size());
    }
    x = static_cast<int>(index);
  };
  EXPECT_THAT(check_detailed_balance(step, IntegerSpace{0, 2}, regression_options), Holds());
}

TEST(ProverRegression, NoexceptSliceSamplerNeitherAbortsNorTimesOut) {
  // NOLINTNEXTLINE(bugprone-exception-escape): the check must not throw through this step
  const auto step = [](auto& x, auto& random, const auto& log_density) noexcept {
    const auto level = log_density(x) - random.exponential();
    auto lower = x - random.uniform();
    auto upper = lower + 1;
    while (log_density(lower) > level) {
      --lower;
    }
    while (log_density(upper) > level) {
      ++upper;
    }
    auto y = random.uniform(lower, upper);
    while (!(log_density(y) > level)) {
      (y < x ? lower : upper) = y;
      y = random.uniform(lower, upper);
    }
    x = y;
  };
  EXPECT_THAT(check_invariance(step, real_line, regression_options), Holds());
}

// Correct steps, which must be proved.

TEST(ProverRegression, ProvesDirichletProposalWithLargeConcentration) {
  const auto compute_log_density = [](const auto& from, const auto& to) {
    auto sum = lgamma(50 * (from[0] + from[1] + from[2] + from[3]));
    for (std::size_t i = 0; i < 4; ++i) {
      sum += (50 * from[i] - 1) * log(to[i]) - lgamma(50 * from[i]);
    }
    return sum;
  };
  const auto propose = [&](auto& x, auto& random) {
    const auto previous = std::exchange(x, random.dirichlet({50 * x[0], 50 * x[1], 50 * x[2], 50 * x[3]}));
    return compute_log_density(x, previous) - compute_log_density(previous, x);
  };
  EXPECT_THAT(check_hastings_ratio(propose, SimplexSpace{4}, regression_options), IsProvedWithinTolerance());
}

TEST(ProverRegression, ProvesBetaProposalThatRescalesSimplex) {
  const auto compute_log_density = [](const auto& from, const auto& to) {
    return 10 * from * log(to) + 10 * (1 - from) * log(1 - to) - lgamma(1 + 10 * from) - lgamma(11 - 10 * from);
  };
  const auto propose = [&](auto& x, auto& random) {
    const std::size_t index = random.integer(0U, 2U);
    const auto previous = x[index];
    const auto proposed = random.beta(1 + 10 * previous, 1 + 10 * (1 - previous));
    const auto factor = (1 - proposed) / (1 - previous);
    for (auto& weight : x) {
      weight *= factor;
    }
    x[index] = proposed;
    return compute_log_density(proposed, previous) - compute_log_density(previous, proposed) + log(factor);
  };
  EXPECT_THAT(check_hastings_ratio(propose, SimplexSpace{3}, regression_options), IsProvedWithinTolerance());
}

TEST(ProverRegression, ProvesScaleOperatorWithTunedFactor) {
  const auto propose = [factor = 0.7314](auto& x, auto& random) {
    const auto multiplier = factor + random.uniform() * (1 / factor - factor);
    x *= multiplier;
    return -log(multiplier);
  };
  EXPECT_THAT(check_hastings_ratio(propose, half_line, regression_options), IsProvedWithinTolerance());
}

TEST(ProverRegression, ProvesGibbsStepWithRoundedSufficientStatistic) {
  const std::vector<double> data{98.3, 101.7, 104.1, 99.9, 96.4, 100.6, 102.2};
  const double mean = std::accumulate(data.begin(), data.end(), 0.0) / 7;
  const auto compute_log_density = [&](const auto& x) {
    return std::accumulate(data.begin(), data.end(), 0 * x,
                           [&](const auto& sum, double value) { return sum - square(value - x) / 18; });
  };
  const auto step = [&](auto& x, auto& random) { x = random.normal(mean, 3 / std::sqrt(7.0)); };
  EXPECT_THAT(check_detailed_balance(step, Target{real_line, compute_log_density}, regression_options),
              IsProvedWithinTolerance());
}

TEST(ProverRegression, RedrawLoopNeedsNormalizerRatio) {
  const auto check_loop = [](bool has_mean_argument, bool has_correction) {
    const auto propose = [=](auto& x, auto& random) {
      const auto previous = x;
      do {  // NOLINT(cppcoreguidelines-avoid-do-while)
        x = has_mean_argument ? random.normal(previous, 1) : previous + random.normal();
      } while (has_mean_argument ? x <= 0 : x < 0);
      return has_correction ? log(normal_cdf(previous) / normal_cdf(x)) : 0;
    };
    return check_hastings_ratio(propose, half_line, regression_options);
  };
  EXPECT_THAT(check_loop(false, true), IsProvedWithinTolerance());
  EXPECT_THAT(check_loop(true, true), IsProvedWithinTolerance());
  EXPECT_THAT(check_loop(false, false), IsRefuted());
}

TEST(ProverRegression, ProvesHeatBathSweep) {
  const auto step = [](auto& x, auto& random) {
    for (std::size_t i = 0; i < 4; ++i) {
      const int field = 2 * (x[(i + 1) % 4] + x[(i + 3) % 4] - 1);
      x[i] = random.uniform() < 1 / (1 + std::exp(-2 * 0.4 * field)) ? 1 : 0;
    }
  };
  const auto compute_log_density = [](const auto& x) {
    double sum = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      sum += 0.4 * (2 * x[i] - 1) * (2 * x[(i + 1) % 4] - 1);
    }
    return sum;
  };
  EXPECT_THAT(check_invariance(step, Target{IntegerVectorSpace{4, 0, 1}, compute_log_density}, regression_options),
              IsProvedWithinTolerance());
}

TEST(ProverRegression, ProvesDifferenceOfExponentials) {
  const auto propose = [](auto& x, auto& random) {
    x += random.exponential() - random.exponential();
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, real_line, regression_options), IsProved());
}

TEST(ProverRegression, ProvesRoundedNormalWalkOnIntegers) {
  const auto propose = [](auto& x, auto& random) {
    x += static_cast<int>(round(random.normal(0, 2)));
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, IntegerSpace{0, 6}, regression_options), IsProvedWithinTolerance());
}

TEST(ProverRegression, ProvesInvarianceOfGuidedWalk) {
  const UnknownFunction log_marginal{"log_marginal"};
  const auto step = [&](auto& state, auto& random) {
    auto& [x, direction] = state;
    const auto y = x + (2 * direction - 1) * abs(random.normal());
    if (log(random.uniform()) < log_marginal(y) - log_marginal(x)) {
      x = y;
    } else {
      direction = 1 - direction;
    }
  };
  const Target target{std::tuple{real_line, IntegerSpace{0, 1}},
                      [&](const auto& state) { return log_marginal(std::get<0>(state)); }};
  EXPECT_THAT(check_invariance(step, target, regression_options), IsProved());
}

TEST(ProverRegression, ProvesWrappedNormalWalk) {
  const auto propose = [](auto& x, auto& random) {
    x += random.normal();
    x -= floor(x);
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, unit_interval, regression_options), IsProvedWithinTolerance());
}

TEST(ProverRegression, DrawsMayBeEvaluatedInAnotherOrderOnDoubles) {
  const auto propose = [](auto& x, auto& random) {
    for (auto& coordinate : x) {
      // Arguments are evaluated from the right by GCC, and operands of type double from the left.
      const bool is_reversed = std::is_floating_point_v<std::remove_reference_t<decltype(coordinate)>>;
      const auto first = random.uniform();
      const auto second = random.uniform();
      coordinate += ((is_reversed ? first : second) < 0.5 ? 1 : -1) * (is_reversed ? second : first);
    }
    return 0;
  };
  EXPECT_THAT(check_hastings_ratio(propose, RealSpace{3}, regression_options), IsProved());
}

TEST(ProverRegression, UnusedDrawKeepsTheConditionsOnTheState) {
  // The interval (0, 1) receives mass from (-1, 0), and returns none.
  const auto step = [](auto& x, auto& random) {
    const bool is_large = abs(x) > 1 && x > 0;
    if (is_large) {
      random.uniform(1, x);
    }
    if ((is_large || x < 0) && random.uniform() < 0.5) {
      x = -x;
    }
  };
  const Target target{real_line, [](const auto& x) { return -x * x / 2; }};
  EXPECT_THAT(check_detailed_balance(step, target, regression_options), IsRefuted());
}

TEST(ProverRegression, SmallCoefficientIsNotATolerance) {
  // At t = 1.7e9 the log odds of k are 3.4, and not 0.
  const Target target{std::tuple{real_line, IntegerSpace{0, 1}}, [](const auto& state) {
                        const auto& [t, k] = state;
                        return -square((t - 1.7e9) / 60) / 2 + k * 2e-9 * t;
                      }};
  const auto step = [](auto& state, auto& random) { std::get<1>(state) = random.integer(0, 1); };
  EXPECT_THAT(check_detailed_balance(step, target, regression_options), Fails());
}

TEST(ProverRegression, SmallOffsetOfStateIsNotATolerance) {
  // Half of the steps draw x[1] five standard deviations from its mean.
  const Target target{RealSpace{2}, [](const auto& x) { return -square(x[0] / 0.3) / 2 - square(x[1] / 1e-15) / 2; }};
  const auto sweep = [](auto& x, auto& random) {
    x[0] = random.normal(0, 0.3);
    const double offset = x[0] > 0 ? 5e-15 : 0;
    x[1] = random.normal(0, 1e-15) + offset;
  };
  EXPECT_THAT(check_invariance(sweep, target, regression_options), testing::Not(IsProvedWithinTolerance()));
}

TEST(ProverRegression, RefutesDriftWhereTheFlowIsTiny) {
  const auto propose = [](auto& x, auto& random) {
    for (auto& coordinate : x) {
      coordinate += random.normal(0.003, 0.01);
    }
    return 0;
  };
  const Verdict verdict = check_hastings_ratio(propose, RealSpace{30}, regression_options);
  EXPECT_TRUE(verdict.fails() && verdict.get_evidence() != Evidence::statistical) << verdict;
}

TEST(ProverRegression, ProvesUniformStepOnDecimalLogScale) {
  const auto propose = [](auto& x, auto& random) {
    const auto multiplier = pow(10, random.uniform(-1, 1));
    x *= multiplier;
    return log(multiplier);
  };
  EXPECT_THAT(check_hastings_ratio(propose, Interval::above(0), regression_options), IsProved());
}

TEST(ProverRegression, RoundedProbabilityNearOneIsNotRefuted) {
  const auto step = [](auto& k, auto& random) { k = random.bernoulli(1 / (1 + std::exp(-20.0))) ? 1 : 0; };
  const Target target{IntegerSpace{0, 1}, [](const auto& k) { return 20.0 * k; }};
  EXPECT_THAT(check_detailed_balance(step, target, regression_options), testing::Not(Fails()));
}

}  // namespace
}  // namespace hastings::test_moves
