#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

std::vector<Rational> draw_probabilities(RandomInstances& random, std::size_t count) {
  std::vector<Rational> weights(count);
  std::ranges::generate(weights, [&] { return random.sample_integer(1, 20); });
  const Rational total = compute_pairwise_sum(weights);
  std::ranges::for_each(weights, [&](Rational& weight) { weight /= total; });
  return weights;
}

/// Each state has `neighbour_count` transitions: one to the next state on a ring, and the others to random states.
FiniteChain draw_finite_chain(RandomInstances& random, Node state_count, std::size_t neighbour_count, int max_offset) {
  std::vector<Atom> transitions;
  for (Node from = 0; from < state_count; ++from) {
    for (const Rational& weight : draw_probabilities(random, neighbour_count)) {
      const bool is_first = transitions.empty() || transitions.back().from != from;
      transitions.push_back(
          {from, (from + static_cast<Node>(is_first ? 1 : random.sample_integer(0, max_offset))) % state_count,
           weight});
    }
  }
  return {state_count, transitions};
}

Moments compute_coordinate_moments(const Kernel& kernel, const Measure& target) {
  return analyze(kernel, target, {.function = Function{target.space(), Expression::make_variable(0)}}).moments.value();
}

TEST(StationaryLaw, IsExactlyInvariant) {
  RandomInstances random{13};
  for (const Node state_count : {1U, 2U, 3U, 5U, 8U, 40U, 150U}) {
    for (const int max_offset : {3, 1000}) {
      const FiniteChain chain = draw_finite_chain(random, state_count, 4, max_offset);
      const StationaryLaw law = stationary_law(chain);
      ASSERT_EQ(law.error, 0);
      ASSERT_GT(law.weights.front(), 0);
      ASSERT_EQ(chain.apply_step(law.weights), law.weights);
    }
  }
}

TEST(StationaryLaw, SupportsMultiwordEntries) {
  // On a directed cycle, each state's weight is its mean holding time.
  const std::vector<Rational> rates{parse_exact_number("1/3^200"), parse_exact_number("2^90/(2^90 + 1)"),
                                    parse_exact_number("1e-40"), Rational{1, 2}};
  const StationaryLaw law =
      stationary_law({4, {{0, 1, rates[0]}, {1, 2, rates[1]}, {2, 3, rates[2]}, {3, 0, rates[3]}}});
  for (std::size_t i = 1; i < 4; ++i) {
    EXPECT_EQ(law.weights[i] * rates[i], law.weights[0] * rates[0]);
  }
}

TEST(StationaryLaw, InFloatingPointIsWithinItsErrorBound) {
  RandomInstances random{14};
  const FiniteChain chain = draw_finite_chain(random, 120, 4, 6);
  const std::vector<Rational> f = draw_probabilities(random, 120);
  const StationaryLaw exact_law = stationary_law(chain);
  const StationaryLaw floating_law = stationary_law(chain, Precision::floating);
  const auto expect_close = [](const Amount& estimate, const Amount& expected) {
    EXPECT_FALSE(estimate.is_exact());
    EXPECT_NEAR(estimate.to_double(), expected.exact().to_double(), estimate.get_absolute_error());
    EXPECT_LT(estimate.get_absolute_error(), 1e-9 * estimate.to_double());
  };
  expect_close(floating_law.compute_expectation(f), exact_law.compute_expectation(f));
  expect_close(asymptotic_variance(chain, floating_law, f, Precision::floating),
               asymptotic_variance(chain, exact_law, f));
}

TEST(StationaryLaw, FallsBackToFloatingPointForLargeDenominators) {
  RandomInstances random{15};
  // Each state moves up to two steps in either direction on a ring. The law's denominator has about 7 bits per state.
  constexpr Node state_count = 30'000;
  std::vector<Atom> transitions;
  for (Node from = 0; from < state_count; ++from) {
    const std::vector<Rational> weights = draw_probabilities(random, 4);
    for (Node k = 0; k < 4; ++k) {
      transitions.push_back({from, (from + (k < 2 ? k + 1 : state_count + 1 - k)) % state_count, weights[k]});
    }
  }
  EXPECT_GT(stationary_law({state_count, transitions}).error, 0);
}

TEST(AsymptoticVariance, IsTheSumOfAutocovariances) {
  RandomInstances random{16};
  const FiniteChain chain = draw_finite_chain(random, 6, 4, 5);
  const StationaryLaw law = stationary_law(chain);
  const std::vector<Rational> f = draw_probabilities(random, 6);
  const Rational mean = law.compute_expectation(f).exact();
  std::vector<Rational> signed_law;
  signed_law.reserve(6);
  for (Node i = 0; i < 6; ++i) {
    signed_law.push_back(law.weights[i] / law.total * (f[i] - mean));
  }
  double sum = 0;
  for (int lag = 0; lag < 300; ++lag, signed_law = chain.apply_step(signed_law)) {
    sum += (lag == 0 ? 1 : 2) * std::inner_product(f.begin(), f.end(), signed_law.begin(), Rational{}).to_double();
  }
  EXPECT_NEAR(asymptotic_variance(chain, law, f).exact().to_double(), sum, 1e-13);
}

TEST(Spectrum, MatchesLiuFormulaForIndependenceSampler) {
  // With states in decreasing order of w = p/q, eigenvalue k is the sum over i >= k of q_i - p_i / w_k (Liu 1996).
  RandomInstances random{17};
  for (const std::size_t state_count : {3U, 7U, 20U, 230U}) {
    const std::vector<Rational> p = draw_probabilities(random, state_count);
    const std::vector<Rational> q = draw_probabilities(random, state_count);
    std::vector<std::size_t> order(state_count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return p[i] / q[i]; });
    const FiniteChain chain =
        lump_exactly(hastings_kernel(discrete(p), independent_proposal(discrete(q))), discrete(p)).value().chain;
    const std::vector<double> actual_eigenvalues = eigenvalues(chain);
    for (std::size_t k = 0; k + 1 < state_count; ++k) {
      Rational expected;
      for (const std::size_t i : std::span{order}.subspan(k)) {
        expected += q[i] - p[i] * q[order[k]] / p[order[k]];
      }
      ASSERT_NEAR(actual_eigenvalues[k + 1], expected.to_double(), 1e-12);
    }
    EXPECT_NEAR(spectral_gap(chain).to_double(), (q[order[0]] / p[order[0]]).to_double(), 1e-12);
  }
}

TEST(Spectrum, MatchesCosineFormulaForLargeCycle) {
  constexpr Node state_count = 5'000;
  std::vector<Atom> transitions;
  for (Node i = 0; i < state_count; ++i) {
    transitions.insert(transitions.end(),
                       {{i, (i + 1) % state_count, Rational{1, 2}}, {(i + 1) % state_count, i, Rational{1, 2}}});
  }
  const Amount gap = spectral_gap({state_count, transitions});
  EXPECT_NEAR(gap.to_double(), 2 * std::pow(std::sin(std::numbers::pi / state_count), 2), gap.get_absolute_error());
  EXPECT_LT(gap.get_absolute_error(), 1e-10);
}

TEST(Peskun, BoundsBarkerVarianceByMetropolisVariance) {
  RandomInstances random{18};
  for (int trial = 0; trial < 40; ++trial) {
    const auto state_count = static_cast<std::size_t>(random.sample_integer(2, 7));
    const Measure target = discrete(draw_probabilities(random, state_count));
    Matrix entries(state_count, state_count);
    for (std::size_t i = 0; i < state_count; ++i) {
      const std::vector<Rational> weights = draw_probabilities(random, state_count);
      for (std::size_t j = 0; j < state_count; ++j) {
        entries.add_entry(i, j, weights[j]);
      }
    }
    const Kernel proposal_kernel = matrix_kernel(entries);
    const Moments metropolis_moments = compute_coordinate_moments(hastings_kernel(target, proposal_kernel), target);
    const Rational barker_variance =
        compute_coordinate_moments(hastings_kernel(target, proposal_kernel, Rule::barker()), target)
            .asymptotic_variance.exact();
    ASSERT_LT(metropolis_moments.asymptotic_variance.exact(), barker_variance);
    ASSERT_LE(barker_variance,
              2 * metropolis_moments.asymptotic_variance.exact() + metropolis_moments.variance.exact());
  }
}

TEST(Ising, IsReversibleUnderSingleFlips) {
  constexpr std::size_t side_length = 4;
  std::vector<Coordinate> spins;
  spins.reserve(side_length * side_length);
  for (std::size_t i = 0; i < side_length * side_length; ++i) {
    spins.push_back(Coordinate::integer("s" + std::to_string(i), 0, 1));
  }
  const Space space{spins};
  Expression disagreement_count = 0;
  std::vector<MoveDescription> flips;
  for (std::size_t i = 0; i < side_length * side_length; ++i) {
    const Expression spin = Expression::make_variable(i);
    disagreement_count = disagreement_count +
                         abs(spin - Expression::make_variable(i / side_length * side_length + (i + 1) % side_length)) +
                         abs(spin - Expression::make_variable((i + side_length) % (side_length * side_length)));
    flips.push_back(affine_map(space, {{spins[i].name, 1 - spin}}).chosen_with(Rational{1, side_length * side_length}));
  }
  const Measure target = with_density(Set{space}, pow(Expression{Rational{1, 2}}, disagreement_count));
  const Kernel proposal_kernel = proposal(space, flips);
  EXPECT_THAT(is_reversible(hastings_kernel(target, proposal_kernel), target), Holds());
  EXPECT_THAT(is_reversible(proposal_kernel, target), Fails());
  // From the ground state, each flip breaks four bonds.
  EXPECT_EQ(row(hastings_kernel(target, proposal_kernel), Point(side_length * side_length)).stay, Rational(15, 16));
}

TEST(Analysis, ReturnsOneLawPerClosedClass) {
  const Rational half{1, 2};
  const Kernel kernel = matrix_kernel({{0, 1, 0, 0}, {1, 0, 0, 0}, {half, 0, 0, half}, {0, 0, 0, 1}});
  const Analysis analysis =
      analyze(kernel, {.function = Function{kernel.get_state_space(), Expression::make_variable(0)}});
  EXPECT_EQ(analysis.closed_classes, 2);
  EXPECT_EQ(analysis.period, 2);
  EXPECT_EQ(normalised(analysis.class_laws.at(0).measure), discrete({half, half, 0, 0}));
  EXPECT_EQ(normalised(analysis.class_laws.at(1).measure), discrete({0, 0, 0, 1}));
  EXPECT_TRUE(analysis.moments.value().asymptotic_variance.is_infinite());
}

TEST(Analysis, WeightsClosedClassesByAbsorptionProbability) {
  const Kernel ruin_kernel = matrix_kernel({{1, 0, 0}, {Rational{9, 20}, Rational{1, 2}, Rational{1, 20}}, {0, 0, 1}});
  EXPECT_EQ(normalised(analyze(ruin_kernel, discrete({0, 1, 0})).stationary.measure), normalised(discrete({9, 0, 1})));
  EXPECT_EQ(analyze(ruin_kernel, {.start = Point{1}, .steps = 3}).distances.back(), Rational(1, 8));
}

TEST(Analysis, AcceptsStartOutsideTargetSupport) {
  const Measure target = discrete({1, 1, 0});
  const Kernel kernel = hastings_kernel(target, independent_proposal(normalised(discrete({1, 1, 1}))));
  EXPECT_EQ(analyze(kernel, target, {.start = Point{2}, .steps = 2}).distances.back(), Rational(1, 9));
}

TEST(Analysis, ReturnsNoEstimateWithoutConvergence) {
  const Space line;
  const Interval unit_interval = Interval::open(0, 1);
  const Measure uniform_target = uniform(unit_interval);
  // The importance weight 1/(2x) is not square-integrable, so the asymptotic variance is infinite.
  EXPECT_FALSE(
      compute_coordinate_moments(
          hastings_kernel(uniform_target, independent_proposal(make_density(line, "0 < x < 1", "2*x"))), uniform_target)
          .asymptotic_variance.is_finite());
  EXPECT_THAT(get_input_error([&] {
                analyze(proposal(line, {{.to = parse_pair_conditions(line, "0 < x' < x")}}), uniform_target);
              }),
              HasSubstr("may have none"));
  const Kernel rotation =
      proposal(line, {{.from = parse_pair_conditions(line, "0 <= x < 1"),
                       .to = parse_pair_conditions(line, "x' = x + 1/3"),
                       .fold = Fold{Fold::Kind::wrap, parse_pair_conditions(line, "0 <= x' < 1")}}});
  EXPECT_THAT(get_input_error([&] { analyze(rotation, uniform_target); }), HasSubstr("no unique stationary law"));
}

TEST(Analysis, FindsStationaryLawOutsideTargetSupport) {
  const Kernel kernel = matrix_kernel({{0, 1, 0}, {0, 0, 1}, {0, 0, 1}});
  EXPECT_EQ(normalised(analyze(kernel, discrete({1, 0, 0})).stationary.measure), discrete({0, 0, 1}));
}

TEST(Analysis, DistinguishesStayingFromMovingWithinCell) {
  // Independent draws, made with probability 1/3: the lag-k autocorrelation and the distance after k steps are both
  // (2/3)^k.
  const Measure target = uniform(Interval::open(0, 1));
  const Analysis analysis = analyze(
      independent_proposal(Rational{1, 3} * target), target,
      {.function = Function{Space{}, Expression::make_variable(0)}, .start = Point{Rational{1, 2}}, .steps = 3});
  EXPECT_EQ(analysis.moments.value().asymptotic_variance, Rational(5, 12));
  EXPECT_EQ(analysis.move_rate, Rational(1, 3));
  EXPECT_NEAR(analysis.spectral_gap.value().to_double(), 1.0 / 3, 1e-15);
  EXPECT_EQ(analysis.distances.back(), Rational(8, 27));
}

TEST(Analysis, RefinesToTheCosineSeriesOfAReflectingWindow) {
  // cos(k pi x) has the eigenvalue sin(k pi h) / (k pi h), and x has variance 8 / (k pi)^4 along it for odd k.
  const Space line;
  const double h = 0.2;
  double expected = 0;
  for (int k = 1; k < 2'000; k += 2) {
    const double angle = k * std::numbers::pi;
    const double eigenvalue = std::sin(angle * h) / (angle * h);
    expected += 8 / std::pow(angle, 4) * (1 + eigenvalue) / (1 - eigenvalue);
  }
  const Interval unit_interval = Interval::open(0, 1);
  const Amount actual =
      compute_coordinate_moments(proposal(line, {window(line, "x", Rational{1, 5}, Edge::reflect, unit_interval)}),
                                 uniform(unit_interval))
          .asymptotic_variance;
  EXPECT_FALSE(actual.is_exact());
  EXPECT_NEAR(actual.to_double(), expected, actual.get_absolute_error());
  EXPECT_LT(actual.get_absolute_error(), 1e-3 * expected);
}

TEST(Analysis, RejectsTwoContinuousCoordinates) {
  const Space plane = make_real_space({"a", "b"});
  const Measure square = make_density(plane, "0 < a < 1, 0 < b < 1");
  EXPECT_THAT(get_input_error([&] {
                analyze(hastings_kernel(square, proposal(plane, {window(plane, "a", Rational{1, 2})})), square);
              }),
              HasSubstr("hastings sample"));
}

}  // namespace
}  // namespace hastings
