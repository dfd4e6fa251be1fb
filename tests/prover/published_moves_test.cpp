// Moves of the kinds that sampling packages implement, each with a correct variant and a plausible fault.
#include <hastings/eigen.hpp>
#include <limits>

#include "prover/assertions.hpp"
#include "prover/moves.hpp"

namespace hastings::test_moves {
namespace {

using namespace matchers;

/// `make_proposal(true)` is the correct variant, and `make_proposal(false)` the faulty one.
void expect_only_correct_variant_proved(const auto& make_proposal, const auto& space,
                                        const testing::Matcher<const Verdict&>& is_proof = IsProved()) {
  EXPECT_THAT(check_hastings_ratio(make_proposal(true), space), is_proof);
  EXPECT_THAT(check_hastings_ratio(make_proposal(false), space), IsRefuted());
}

/// BEAST's multiplier, which is uniform between `scale_factor` and its reciprocal.
auto draw_uniform_multiplier(auto& random, double scale_factor) {
  return scale_factor + random.uniform() * (1 / scale_factor - scale_factor);
}

TEST(PublishedMove, ScaleOperatorDividesByMultiplier) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto multiplier = draw_uniform_multiplier(random, 0.5);
      x *= multiplier;
      return (is_correct ? -1 : 1) * log(multiplier);
    };
  };
  expect_only_correct_variant_proved(make_proposal, half_line);
}

TEST(PublishedMove, UpDownExponentIsCountDifferenceMinusTwo) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto multiplier = draw_uniform_multiplier(random, 0.5);
      x[0] *= multiplier;
      x[1] *= multiplier;
      x[2] /= multiplier;
      return (is_correct ? -1 : 1) * log(multiplier);
    };
  };
  expect_only_correct_variant_proved(make_proposal, RealSpace{3, half_line});
}

TEST(PublishedMove, WeightedDeltaExchangeDrawsTheWeightedAmount) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const std::vector weights{1, 2};
      const std::size_t source = random.integer(0U, 1U);
      const std::size_t destination = 1 - source;
      const auto amount = random.uniform() * (is_correct ? 1 : weights[source]);
      x[source] -= amount / weights[source];
      x[destination] += amount / weights[destination];
      return x[source] > 0 ? 0 : -std::numeric_limits<double>::infinity();
    };
  };
  expect_only_correct_variant_proved(make_proposal, RealSpace{2, half_line});
}

TEST(PublishedMove, BactrianWindowNeedsEqualModeWeights) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const double mode = 0.95;
      x += random.bernoulli(is_correct ? 0.5 : mode) ? mode : -mode;
      x += sqrt(1 - mode * mode) * random.normal();
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, real_line);
}

TEST(PublishedMove, NarrowWindowIsReflectedAtBothBounds) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      x += (random.uniform() - 0.5) / 2;
      if (x < 0) {
        x = -x;
      } else if (x > 1) {
        x = is_correct ? 2 - x : x - 1;
      }
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, unit_interval);
}

TEST(PublishedMove, WideWindowIsReflectedRepeatedly) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      x += random.uniform(-2.25, 2.25);
      while (x < 0 || x > 1) {
        x = x < 0 ? -x : (is_correct ? 2 - x : x - 1);
      }
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, unit_interval, IsProvedWithinTolerance());
}

TEST(PublishedMove, WrappedWindowNeedsNonNegativeRemainder) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      x += random.uniform(-0.25, 0.25);
      x = is_correct ? x - floor(x) : fmod(x, 1);
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, unit_interval);
}

TEST(PublishedMove, LogUniformMultiplierIsItsOwnRatio) {
  const auto make_proposal = [](bool is_correct) {
    return [=, lambda = Parameter{"lambda", half_line}](auto& x, auto& random) {
      const auto multiplier = exp(lambda.get_value(random) * (random.uniform() - 0.5));
      x *= multiplier;
      return (is_correct ? 1 : -1) * log(multiplier);
    };
  };
  expect_only_correct_variant_proved(make_proposal, half_line);
}

TEST(PublishedMove, TruncatedWindowNeedsRatioOfWidths) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto compute_width = [](const auto& centre) { return min(1, centre + 0.25) - max(0, centre - 0.25); };
      const auto previous = std::exchange(x, random.uniform(max(0, x - 0.25), min(1, x + 0.25)));
      return is_correct ? log(compute_width(previous) / compute_width(x)) : 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, unit_interval);
}

TEST(PublishedMove, TruncatedNormalNeedsRatioOfMasses) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto compute_mass = [](const auto& mean) { return normal_cdf(2 * (1 - mean)) - normal_cdf(-2 * mean); };
      const auto previous = std::exchange(x, random.truncated_normal(x, 0.5, 0, 1));
      return is_correct ? log(compute_mass(previous) / compute_mass(x)) : 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, unit_interval);
}

TEST(PublishedMove, CentredBetaNeedsNormalizer) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto compute_log_q = [=](const auto& from, const auto& to) {
        const auto a = 1 + 8 * from;
        const auto b = 1 + 8 * (1 - from);
        return (a - 1) * log(to) + (b - 1) * log1p(-to) + (is_correct ? lgamma(a + b) - lgamma(a) - lgamma(b) : 0);
      };
      const auto previous = std::exchange(x, random.beta(1 + 8 * x, 1 + 8 * (1 - x)));
      return compute_log_q(x, previous) - compute_log_q(previous, x);
    };
  };
  expect_only_correct_variant_proved(make_proposal, unit_interval);
}

TEST(PublishedMove, StudentIndependenceExponentIsHalfOfDfPlusOne) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const double df = 3;
      const auto previous = std::exchange(x, random.student_t(df));
      return (is_correct ? df + 1 : df) / 2 * (log1p(x * x / df) - log1p(previous * previous / df));
    };
  };
  expect_only_correct_variant_proved(make_proposal, real_line);
}

TEST(PublishedMove, CauchyIndependenceRatioDependsOnScale) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto previous = std::exchange(x, random.cauchy(1, 2));
      const int squared_scale = is_correct ? 4 : 1;
      return log((squared_scale + square(x - 1)) / (squared_scale + square(previous - 1)));
    };
  };
  expect_only_correct_variant_proved(make_proposal, real_line);
}

TEST(PublishedMove, StudentWalkIsSymmetricWithConstantScale) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      x += (is_correct ? 2 : 1 + abs(x)) * random.student_t(4);
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, real_line);
}

TEST(PublishedMove, CauchyWalkAddsStateOnce) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      x = random.cauchy(x, 0.5) + (is_correct ? 0 : x);
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, real_line);
}

TEST(PublishedMove, CorrelatedWalkNeedsCentredDraws) {
  const Eigen::Matrix2d cholesky_factor{{1, 0}, {0.6, 0.8}};
  const auto make_proposal = [&](bool is_correct) {
    return [=](auto& x, auto& random) {
      auto z = x;
      for (auto& coordinate : z) {
        coordinate = is_correct ? random.normal() : random.uniform();
      }
      x += cholesky_factor * z;
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, cast_space<Eigen::Vector2d>(RealSpace{2}));
}

TEST(PublishedMove, DifferentialEvolutionNeedsRandomPartnerOrder) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const std::size_t partner = is_correct ? random.integer(1U, 2U) : 1;
      x[0] += 2.38 / sqrt(2.0) * (x[partner] - x[3 - partner]) + random.normal(0, 0.125);
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, RealSpace{3});
}

TEST(PublishedMove, RandomStepSizeIsIndependentOfState) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto step_size = random.uniform(0.5, 2) * (is_correct ? 1 : 1 + abs(x));
      x += step_size * random.normal();
      return 0;
    };
  };
  EXPECT_THAT(check_hastings_ratio(make_proposal(true), real_line), IsProved());
  EXPECT_THAT(check_hastings_ratio(make_proposal(false), real_line), Fails());
}

TEST(PublishedMove, RandomScanJacobianCountsOneCoordinate) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto z = random.normal();
      x[random.integer(0U, 2U)] *= exp(z);
      return (is_correct ? 1 : 3) * z;
    };
  };
  expect_only_correct_variant_proved(make_proposal, RealSpace{3, half_line});
}

TEST(PublishedMove, WeightedScanNeedsSelectionRatio) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const std::size_t index = random.choice(x);
      const auto compute_probability = [&] { return x[index] / (x[0] + x[1]); };
      const auto forward_probability = compute_probability();
      const auto z = random.normal();
      x[index] *= exp(z);
      return z + (is_correct ? log(compute_probability() / forward_probability) : 0);
    };
  };
  expect_only_correct_variant_proved(make_proposal, RealSpace{2, half_line});
}

TEST(PublishedMove, RootHeightJacobianIsThatOfItsBranch) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& heights, auto& random) -> ScalarOf<decltype(random)> {
      const std::size_t node = random.integer(0U, 2U);
      if (node < 2) {
        heights[node] = random.uniform(node == 0 ? 0 : heights[node - 1], heights[node + 1]);
        return 0;
      }
      const auto z = random.normal();
      const auto previous = std::exchange(heights[2], heights[1] + (heights[2] - heights[1]) * exp(z));
      return is_correct ? z : log(heights[2] / previous);
    };
  };
  expect_only_correct_variant_proved(make_proposal, OrderedSpace{3, half_line});
}

TEST(PublishedMove, BarkerProposalNegatesReverseIncrement) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random, const auto& log_density) {
      const auto gradient = log_density.gradient(x);
      const auto z = random.normal();
      const auto increment = random.bernoulli(1 / (1 + exp(-z * gradient))) ? z : -z;
      x += increment;
      const auto reverse_increment = is_correct ? -increment : increment;
      return log1p(exp(-increment * gradient)) - log1p(exp(-reverse_increment * log_density.gradient(x)));
    };
  };
  expect_only_correct_variant_proved(make_proposal, real_line);
}

TEST(PublishedMove, MomentMatchingSplitJacobianIncludesWeight) {
  // Richardson and Green (1997): the split preserves the first three moments of a mixture component.
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& state, auto& random) {
      auto& weights = std::get<0>(state);
      auto& means = std::get<1>(state);
      auto& variances = std::get<2>(state);
      // The ratio of a split, while the state has two components.
      const auto compute_log_ratio = [&](const auto& weight, const auto& variance, const auto& u1, const auto& u2,
                                         const auto& u3) {
        const auto jacobian = (is_correct ? weight : 1) * (means[1] - means[0]) * variances[0] * variances[1] /
                              (u2 * (1 - u2 * u2) * u3 * (1 - u3) * variance);
        return log(jacobian / (36 * u1 * (1 - u1) * u2 * (1 - u2)));
      };
      if (weights.size() == 1) {
        const auto weight = weights[0];
        const auto mean = means[0];
        const auto variance = variances[0];
        const auto u1 = random.beta(2, 2);
        const auto u2 = random.beta(2, 2);
        const auto u3 = random.uniform();
        weights = {weight * u1, weight * (1 - u1)};
        means = {mean - u2 * sqrt(variance * (1 - u1) / u1), mean + u2 * sqrt(variance * u1 / (1 - u1))};
        variances = {u3 * (1 - u2 * u2) * variance / u1, (1 - u3) * (1 - u2 * u2) * variance / (1 - u1)};
        return compute_log_ratio(weight, variance, u1, u2, u3);
      }
      const auto weight = weights[0] + weights[1];
      const auto u1 = weights[0] / weight;
      const auto mean = u1 * means[0] + (1 - u1) * means[1];
      const auto within_variance = u1 * variances[0] + (1 - u1) * variances[1];
      const auto variance = within_variance + u1 * (1 - u1) * square(means[1] - means[0]);
      const auto u2 = (means[1] - means[0]) * sqrt(u1 * (1 - u1) / variance);
      const auto log_ratio = -compute_log_ratio(weight, variance, u1, u2, u1 * variances[0] / within_variance);
      weights = {weight};
      means = {mean};
      variances = {variance};
      return log_ratio;
    };
  };
  const auto make_space = [](int count) {
    return std::tuple{RealSpace{count, half_line}, OrderedSpace{count}, RealSpace{count, half_line}};
  };
  expect_only_correct_variant_proved(make_proposal, UnionSpace{make_space(1), make_space(2)});
}

TEST(PublishedMove, BirthAndDeathNeedSelectionRatioAtBounds) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& state, auto& random) {
      const auto get_birth_probability = [](int count) { return 1 - count / 2.0; };
      const auto compute_birth_log_ratio = [&](int count, const auto& rate) {
        return rate + (is_correct ? log((1 - get_birth_probability(count + 1)) / get_birth_probability(count)) : 0);
      };
      auto& [model_index, rates] = state;
      if (random.bernoulli(get_birth_probability(model_index))) {
        rates.push_back(random.exponential());
        return compute_birth_log_ratio(model_index++, rates.back());
      }
      const auto removed = rates.back();
      rates.pop_back();
      return -compute_birth_log_ratio(--model_index, removed);
    };
  };
  const auto make_space = [](int count) { return std::tuple{IntegerSpace{count, count}, RealSpace{count, half_line}}; };
  expect_only_correct_variant_proved(make_proposal, UnionSpace{make_space(0), make_space(1), make_space(2)},
                                     IsProvedWithinTolerance());
}

TEST(PublishedMove, PoissonJumpIsSymmetricWithConstantMean) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& k, auto& random) {
      const int distance = random.poisson(is_correct ? 2 : 1 + k);
      k += random.bernoulli(0.5) ? distance : -distance;
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, IntegerSpace{0, 5}, IsProvedWithinTolerance());
}

TEST(PublishedMove, RedrawnPairMustCoverBothOrders) {
  const auto make_proposal = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const std::size_t i = random.integer(0U, is_correct ? 2U : 1U);
      std::size_t j = i;
      while (j == i) {
        j = random.integer(0U, 2U);
      }
      const auto delta = random.uniform(0, 0.25);
      x[i] -= delta;
      x[j] += delta;
      return 0;
    };
  };
  expect_only_correct_variant_proved(make_proposal, SimplexSpace{3}, IsProvedWithinTolerance());
}

TEST(PublishedMove, GibbsSweepConditionsOnUpdatedCoordinate) {
  const Target target{RealSpace{2}, [](const auto& x) { return -(x[0] * x[0] - x[0] * x[1] + x[1] * x[1]) / 2; }};
  const auto make_sweep = [](bool is_correct) {
    return [=](auto& x, auto& random) {
      const auto previous = std::exchange(x[0], random.normal(x[1] / 2, 1));
      x[1] = random.normal((is_correct ? x[0] : previous) / 2, 1);
    };
  };
  EXPECT_THAT(check_invariance(make_sweep(true), target), IsProved());
  EXPECT_THAT(check_invariance(make_sweep(false), target, small_sample_options), Fails());
}

TEST(PublishedMove, HamiltonianStepNeedsFinalHalfStep) {
  EXPECT_THAT(check_detailed_balance(make_metropolis_step(make_hamiltonian_proposal(0.25)), RealSpace{2}), IsProved());
  EXPECT_THAT(check_detailed_balance(make_metropolis_step(make_hamiltonian_proposal(0.5)), RealSpace{2}), IsRefuted());
}

TEST(PublishedMove, MetropolisWithinGibbsRecomputesLogDensity) {
  const auto make_sweep = [](bool is_correct) {
    return [=](auto& state, auto& random, const auto& log_density) {
      const auto initial_log_density = log_density(state);
      make_precision_gibbs_step(false)(state, random);
      auto proposed = state;
      std::get<0>(proposed) += random.normal();
      if (log(random.uniform()) < log_density(proposed) - (is_correct ? log_density(state) : initial_log_density)) {
        state = proposed;
      }
    };
  };
  EXPECT_THAT(check_invariance(make_sweep(true), make_normal_gamma_target()), IsProved());
  EXPECT_THAT(check_invariance(make_sweep(false), make_normal_gamma_target(), small_sample_options), Fails());
}

}  // namespace
}  // namespace hastings::test_moves
