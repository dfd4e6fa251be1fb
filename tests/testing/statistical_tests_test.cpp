// Tests of the statistical tests, the matchers, and the errors other than the factor that `check_map` detects.
#include <cmath>
#include <list>
#include <numeric>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

using namespace matchers;
using ::testing::Not;

double draw_standard_normal(Random& random) { return random.normal(); }

/// Returns a random-walk step for the normal law with mean `mean`.
auto make_normal_step(double mean) {
  return [mean](double& x, Random& random) {
    const double proposed = x + 2.4 * random.normal();
    x = std::log(random.uniform()) < ((x - mean) * (x - mean) - (proposed - mean) * (proposed - mean)) / 2 ? proposed
                                                                                                           : x;
  };
}

double parse_stated_change(const Verdict& verdict) {
  EXPECT_THAT(verdict.get_reason(), HasSubstr("is detected with probability at least 0.99"));
  return std::stod(verdict.get_reason().substr(verdict.get_reason().find("a change of ") + 12));
}

TEST(TwoSampleTest, DetectsAShiftedMeanAtTheDefaultSize) {
  const Verdict correct_verdict = two_sample_test(make_normal_step(0), draw_standard_normal);
  ASSERT_EQ(format_headline(correct_verdict), "no fault found");
  EXPECT_FALSE(correct_verdict.is_exact());
  EXPECT_LT(parse_stated_change(correct_verdict), 0.02);
  // The normal density at 0 is 0.4.
  EXPECT_THAT(two_sample_test(make_normal_step(0.01 / 0.4), draw_standard_normal), Fails());
}

/// Runs `test` with no change, and then with the change that its verdict states. At a power of 0.99, more than 2 of 40
/// runs miss it with a probability below 0.01.
void expect_stated_power(const std::function<Verdict(double, std::uint64_t)>& test) {
  const double change = parse_stated_change(test(0, 1));
  int miss_count = 0;
  for (std::uint64_t seed = 2; seed < 42; ++seed) {
    miss_count += test(change, seed).fails() ? 0 : 1;
  }
  EXPECT_LE(miss_count, 2);
}

int draw_bit(Random& random) { return random.uniform() < 0.5 ? 1 : 0; }

/// Adds `change` to the probability of 1. Nearly every step flips the bit, so the variance is the largest possible.
auto make_biased_flip(double change) {
  return [change](int& bit, Random& random) { bit = bit == 0 || random.uniform() < 2 * change ? 1 : 0; };
}

TEST(StatedPower, HoldsForTheTwoSampleTest) {
  expect_stated_power([](double change, std::uint64_t seed) {
    return two_sample_test(make_biased_flip(change), draw_bit, {.draws = 2'000, .steps = 1, .seed = seed});
  });
}

TEST(StatedPower, HoldsForTheRankTest) {
  // Half of the ties get each rank.
  expect_stated_power([](double change, std::uint64_t seed) {
    return rank_test(make_biased_flip(2 * change), draw_bit, {.draws = 2'000, .steps = 1, .seed = seed});
  });
}

TEST(StatedPower, HoldsForARecordedRun) {
  expect_stated_power([](double change, std::uint64_t seed) {
    Random random{seed, 2};
    std::vector<int> trace(4'000);
    std::ranges::generate(trace, [&] { return random.uniform() < 0.5 + change ? 1 : 0; });
    return matches_target(trace, draw_bit, {.draws = 4'000, .seed = seed});
  });
}

TEST(StatedPower, HoldsForMatchesKernel) {
  const Rational half{1, 2};
  const Kernel kernel = matrix_kernel({{half, half}, {half, half}});
  expect_stated_power([&](double change, std::uint64_t seed) {
    const StepFunction apply_step = [=](const ModelState& /*from*/, std::span<double> x, Random& random) {
      x[0] = random.uniform() < 0.5 + change ? x[0] : 1 - x[0];
    };
    return matches_kernel(apply_step, kernel, discrete({1, 1}), {.seed = seed, .steps = 5'000});
  });
}

Reals draw_normals(std::size_t count, Random& random) {
  Reals x(count);
  std::ranges::generate(x, [&] { return random.normal(); });
  return x;
}

/// Expects the verdict of all three tests on a step that redraws the state and then applies `modify`.
template <class Draw, class Modify>
void expect_outcome(Verdict::Outcome expected, const Draw& draw, const Modify& modify) {
  const auto apply_step = [&](auto& state, Random& random) {
    state = draw(random);
    modify(state, random);
  };
  const TestOptions options{.draws = 3'000, .steps = 2};
  Random random{5};
  std::vector trace(options.draws, draw(random));
  for (auto& state : trace) {
    apply_step(state, random);
  }
  for (const Verdict& verdict : {two_sample_test(apply_step, draw, options), rank_test(apply_step, draw, options),
                                 matches_target(trace, draw, options)}) {
    EXPECT_EQ(verdict.outcome(), expected) << verdict;
  }
}

template <class Draw, class Modify>
void expect_detection(const Draw& draw, const Modify& modify) {
  expect_outcome(Verdict::Outcome::holds, draw, [](auto& /*state*/, Random& /*random*/) {});
  expect_outcome(Verdict::Outcome::fails, draw, modify);
}

TEST(DefaultStatistics, CoverEveryCoordinate) {
  expect_detection([](Random& random) { return draw_normals(30, random); },
                   [](Reals& x, Random& /*random*/) { x.back() = 1'000; });
}

TEST(DefaultStatistics, CoverTheCorrelationOfDistantCoordinates) {
  const auto draw_state = [](Random& random) {
    Reals x = draw_normals(20, random);
    x[17] = 0.8 * x[3] + 0.6 * x[17];
    return x;
  };
  expect_detection(draw_state, [](Reals& x, Random& random) { x[17] = random.normal(); });
  expect_outcome(Verdict::Outcome::fails, draw_state, [](Reals& x, Random& /*random*/) { std::swap(x[3], x[9]); });
}

TEST(DefaultStatistics, CoverDependenceWithoutCorrelation) {
  const auto draw_state = [](Random& random) { return draw_normals(5, random); };
  expect_detection(draw_state, [](Reals& x, Random& /*random*/) { x[4] = std::copysign(x[1], x[4]); });
}

TEST(DefaultStatistics, CoverNestedRangesOfVariableLength) {
  using State = std::pair<int, std::list<float>>;
  const auto draw_state = [](Random& random) {
    const Reals values = draw_normals(random.draw_index(16), random);
    return State{draw_bit(random), {values.begin(), values.end()}};
  };
  expect_detection(draw_state, [](State& state, Random& /*random*/) {
    if (state.second.size() > 13) {
      state.second.back() = 1'000;
    }
  });
}

TEST(DefaultStatistics, DoNotPassARareNan) {
  const auto apply_step = [call_count = 0](double& x, Random& random) mutable {
    x = ++call_count == 100 ? std::nan("") : random.normal();
  };
  EXPECT_THAT(two_sample_test(apply_step, draw_standard_normal, {.draws = 3'000, .steps = 1}), IsUndecided());
}

TEST(DefaultStatistics, DetectCycleWhosePeriodEqualsStepCount) {
  const auto draw_state = [](Random& random) {
    Reals x = draw_normals(5, random);
    x[0] += 3;
    return x;
  };
  const auto rotate_state = [](Reals& x, Random& /*random*/) { std::rotate(x.begin(), x.begin() + 1, x.end()); };
  EXPECT_THAT(two_sample_test(rotate_state, draw_state, {.draws = 3'000, .steps = 5}), Fails());
}

TEST(DefaultStatistics, ReportUnchangedCoordinate) {
  const auto apply_step = [](Reals& x, Random& random) { x[0] = random.normal(); };
  EXPECT_THAT(explain_verdict(two_sample_test(apply_step, [](Random& random) { return draw_normals(2, random); },
                                              {.draws = 3'000})),
              HasSubstr("cross the median of x[1] with a probability below"));
}

TEST(TwoSampleTest, AllowsAStepThatIsNotReversibleButTheRankTestDoesNot) {
  const auto rotate_state = [](int& state, std::mt19937& /*engine*/) { state = (state + 1) % 7; };
  const auto draw_state = [](std::mt19937& engine) { return std::uniform_int_distribution{0, 6}(engine); };
  EXPECT_THAT(two_sample_test<std::mt19937>(rotate_state, draw_state, {.draws = 5'000}), Holds());
  EXPECT_THAT(rank_test<std::mt19937>(rotate_state, draw_state, {.draws = 5'000}), Fails());
}

TEST(TwoSampleTest, DetectsRemovedDependenceAndRemovedAtom) {
  using Pair = std::array<double, 2>;
  const auto draw_state = [](Random& random) {
    const double a = random.normal();
    return Pair{a, (a + random.normal()) / std::sqrt(2)};
  };
  EXPECT_THAT(explain_verdict(two_sample_test([](Pair& x, Random& random) { x[1] = random.normal(); }, draw_state,
                                              {.draws = 5'000})),
              HasSubstr("x[0] * x[1]"));
  const auto draw_spike_and_slab = [](Random& random) { return random.uniform() < 0.3 ? 0 : random.normal(); };
  EXPECT_THAT(
      two_sample_test([](double& x, Random& /*random*/) { x += 1e-300; }, draw_spike_and_slab, {.draws = 5'000}),
      Fails());
}

TEST(TwoSampleTest, RequiresNonConstantStatistics) {
  struct Tree {
    int leaf_count;
  };
  const auto draw_state = [](Random& random) { return Tree{static_cast<int>(random.draw_index(4))}; };
  const auto redraw_state = [&](Tree& tree, Random& random) { tree = draw_state(random); };
  EXPECT_THAT(get_input_error([&] { two_sample_test(redraw_state, draw_state); }),
              HasSubstr("statistics must be non-empty"));
  EXPECT_THAT(two_sample_test(redraw_state, draw_state, {.draws = 5'000},
                              {{"leaves", [](const Tree& tree) { return tree.leaf_count; }}}),
              Holds());
  const auto apply_identity = [](double& /*x*/, Random& /*random*/) {};
  EXPECT_THAT(two_sample_test(apply_identity, draw_standard_normal, {.draws = 5'000}), IsUndecided());
  EXPECT_THAT(rank_test(apply_identity, draw_standard_normal, {.draws = 5'000}), IsUndecided());
}

TEST(MatchesTarget, TestsRecordedTrace) {
  const auto simulate_trace = [](const auto& apply_step, std::size_t length) {
    Random random{7};
    std::vector<double> trace(length);
    for (std::size_t i = 1; i < length; ++i) {
      apply_step(trace[i] = trace[i - 1], random);
    }
    return trace;
  };
  const auto step_until_accepted = [](double& x, Random& random) {
    for (const double previous = x; x == previous;) {
      make_normal_step(0)(x, random);
    }
  };
  const auto apply_slow_autoregression = [](double& x, Random& random) {
    x = 0.9999 * x + std::sqrt(1 - 0.9999 * 0.9999) * random.normal();
  };
  EXPECT_THAT(simulate_trace(make_normal_step(0), 50'000), MatchesTarget(&draw_standard_normal));
  EXPECT_THAT(matches_target(simulate_trace(make_normal_step(0.2), 50'000), draw_standard_normal), Fails());
  EXPECT_THAT(matches_target(simulate_trace(step_until_accepted, 500'000), draw_standard_normal), Fails());
  EXPECT_THAT(matches_target(simulate_trace(apply_slow_autoregression, 20'000), draw_standard_normal), IsUndecided());
}

TEST(MapCheck, DetectsInvalidMapDrawAndDensity) {
  const auto compute_uniform_log_density = [](const Extended& point) {
    return std::abs(point.auxiliary[0]) < 1 ? 0 : -std::numeric_limits<double>::infinity();
  };
  const AuxiliaryMove shift{.draw = [](const Reals& /*x*/, Random& random) { return Reals{random.uniform(-1, 1)}; },
                            .log_density = compute_uniform_log_density,
                            .map =
                                [](const Extended& point) {
                                  return Extended{{point.state[0] + point.auxiliary[0]}, {-point.auxiliary[0]}};
                                },
                            .log_factor = [](const Extended& /*at*/) { return 0; }};
  const DrawState draw_state = [](Random& random) { return Reals{random.normal()}; };
  const auto explain_mutated_move = [&](const std::function<void(AuxiliaryMove&)>& mutate) {
    AuxiliaryMove move = shift;
    mutate(move);
    return explain_verdict(check_map(move, draw_state, {.points = 200}));
  };
  EXPECT_THAT(explain_mutated_move([](AuxiliaryMove& /*move*/) {}), HasSubstr("no fault found"));
  EXPECT_THAT(explain_mutated_move([](AuxiliaryMove& move) {
                move.map = [](const Extended& point) {
                  return Extended{{point.state[0] + point.auxiliary[0]}, point.auxiliary};
                };
              }),
              HasSubstr("is not the inverse"));
  EXPECT_THAT(explain_mutated_move(
                  [](AuxiliaryMove& move) { move.map = [](const Extended& point) { return Extended{point.state}; }; }),
              HasSubstr("dimensions do not match"));
  EXPECT_THAT(explain_mutated_move([](AuxiliaryMove& move) {
                move.draw = [](const Reals& /*x*/, Random& random) { return Reals{random.uniform(-0.9, 1)}; };
              }),
              HasSubstr("does not follow its log density"));
  EXPECT_THAT(explain_mutated_move(
                  [](AuxiliaryMove& move) { move.log_factor = [](const Extended& /*at*/) { return std::nan(""); }; }),
              HasSubstr("factor is nan"));

  // The density and the factor of this birth move both omit the draw's normalizing constant 1/2.
  AuxiliaryMove birth = shift;
  birth.map = [](const Extended& point) { return Extended{{point.state[0], point.auxiliary[0]}}; };
  const AuxiliaryMove death{.map = [](const Extended& point) { return Extended{{point.state[0]}, {point.state[1]}}; }};
  EXPECT_THAT(explain_verdict(check_map(birth, death, draw_state, {.points = 200})),
              HasSubstr("integrates to about 2"));
}

TEST(MapCheck, HoldsNearZeroAndDetectsNegatedDrift) {
  const auto make_drift_move = [](double actual_drift, double declared_drift) {
    const auto compute_log_density = [=](const Extended& point) {
      return -std::pow(point.auxiliary[0] - declared_drift * point.state[0], 2) / 2;
    };
    const auto apply_shift = [](const Extended& point) {
      return Extended{{point.state[0] + point.auxiliary[0]}, {-point.auxiliary[0]}};
    };
    return AuxiliaryMove{
        [=](const Reals& x, Random& random) { return Reals{actual_drift * x[0] + random.normal()}; },
        compute_log_density, apply_shift,
        [=](const Extended& point) { return compute_log_density(apply_shift(point)) - compute_log_density(point); }};
  };
  EXPECT_THAT(make_drift_move(0, 0),
              PassesMapCheck([](Random& random) { return Reals{1e-3 * std::pow(random.normal(), 3)}; }));
  EXPECT_THAT(explain_verdict(check_map(make_drift_move(-0.1, 0.1),
                                        [](Random& random) { return Reals{random.normal()}; }, {.points = 200})),
              HasSubstr("states, u[0] is drawn"));
}

TEST(MapCheck, DetectsUncorrelatedDependenceBetweenDraws) {
  const auto check_shift = [](bool is_dependent) {
    const AuxiliaryMove shift{
        .draw =
            [=](const Reals& /*x*/, Random& random) {
              Reals u = draw_normals(3, random);
              u[2] = is_dependent ? std::copysign(u[0], u[2]) : u[2];
              return u;
            },
        .log_density =
            [](const Extended& point) {
              return -std::inner_product(point.auxiliary.begin(), point.auxiliary.end(), point.auxiliary.begin(), 0.0) /
                     2;
            },
        .map =
            [](const Extended& point) {
              return Extended{point.auxiliary, point.state};
            },
        .log_factor =
            [](const Extended& point) {
              return (std::inner_product(point.auxiliary.begin(), point.auxiliary.end(), point.auxiliary.begin(), 0.0) -
                      std::inner_product(point.state.begin(), point.state.end(), point.state.begin(), 0.0)) /
                     2;
            }};
    return check_map(shift, [](Random& random) { return draw_normals(3, random); }, {.points = 200});
  };
  EXPECT_THAT(check_shift(false), Holds());
  EXPECT_THAT(check_shift(true).get_reason(), HasSubstr("does not follow its log density"));
}

template <class Value, class Matcher>
std::string explain_mismatch(const Value& value, const Matcher& matcher) {
  ::testing::StringMatchResultListener listener;
  EXPECT_FALSE(::testing::ExplainMatchResult(matcher, value, &listener));
  return listener.str();
}

TEST(Matchers, MatchEachLawAndExplainItsFailure) {
  const Measure target = discrete({1, 1, 1});
  const Kernel cycle = matrix_kernel({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  const Kernel swap = matrix_kernel({{0, 1, 0}, {1, 0, 0}, {0, 0, 1}});
  EXPECT_THAT(cycle,
              ::testing::AllOf(IsInvariant(target), IsIrreducible(target), AgreesAlmostEverywhere(cycle, target)));
  EXPECT_THAT(swap, IsReversible(target));
  EXPECT_THAT(explain_mismatch(cycle, IsReversible(target)), HasSubstr("the reverse flow is 0"));
  EXPECT_THAT(explain_mismatch(cycle, IsInvariant(discrete({1, 1, 2}))), HasSubstr("witness"));
  EXPECT_THAT(explain_mismatch(swap, IsIrreducible(target)), HasSubstr("witness"));
  EXPECT_THAT(explain_mismatch(swap, AgreesAlmostEverywhere(cycle, target)), HasSubstr("witness"));

  EXPECT_THAT(make_joint_density("0 < x < 1, 0 < x' < 1"), IsCandidate());
  EXPECT_THAT(explain_mismatch(make_joint_density("0 < x < 1, x' = x + 1"), IsCandidate()), HasSubstr("witness"));
  EXPECT_THAT(dirac(0), IsAbsolutelyContinuous(target));
  EXPECT_THAT(explain_mismatch(dirac(5), IsAbsolutelyContinuous(dirac(0))), HasSubstr("x = 5"));
}

TEST(Matchers, RunStatisticalTestsOnUserFunctions) {
  EXPECT_THAT(make_normal_step(0),
              ::testing::AllOf(PassesTwoSampleTest(&draw_standard_normal), PassesRankTest(&draw_standard_normal)));
  const Model model =
      parse_model("target = [{ on = \"0 < x < 1\", density = 1 }]\nmove = [{ to = \"0 < x' < 1\", factor = 1 }]");
  EXPECT_THAT(*model.proposal, HasRightFactors(*model.target));
  const auto redraw_state = [](const ModelState& /*from*/, std::span<double> x, Random& random) {
    x[0] = random.uniform();
  };
  EXPECT_THAT(redraw_state, MatchesKernel(build_transition_kernel(model), *model.target));
  const auto propose_truncated = [](std::span<const double> /*x*/, Random& random) {
    return Proposal{{0.99 * random.uniform()}, 0};
  };
  EXPECT_THAT(explain_mismatch(propose_truncated, PassesAudit(model)), HasSubstr("do not follow the model's law"));
  EXPECT_THAT(two_sample_test([](std::vector<double>& x, Random& /*random*/) { x[0] = 1 - x[0]; },
                              exact_draws(*model.target), {.draws = 5'000}),
              Holds());
}

TEST(Matchers, DoNotMatchUndecidedVerdict) {
  const Verdict undecided_verdict = Verdict::make_undecided("unknown");
  EXPECT_THAT(undecided_verdict, ::testing::AllOf(Not(Holds()), Not(Fails())));
  const Model model = parse_model(R"(sweep = ["a", "b"]
    target = [{ on = "1 < x < 2", density = "x" }]
    move = [{ name = "a", to = "x/2 < x' < 2*x" }, { name = "b", to = "1 < x' < 2" }])");
  EXPECT_THAT(explain_mismatch(build_transition_sweep(model), IsReversible(*model.target)), HasSubstr("undecided"));
}

}  // namespace
}  // namespace hastings
