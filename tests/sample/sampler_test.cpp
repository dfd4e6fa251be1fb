#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

const std::string spike_and_slab_model = R"(
  target = [{ on = "x = 0", mass = "1/2" }, { on = "-1 < x < 2", mass = "1/2" }]
  move = [{ from = "x = 0", to = "-1 < x' < 2" }, { from = "x != 0", to = "x' = 0", probability = "1/2" },
          { from = "x != 0", to = "abs(x' - x) < 1", probability = "1/2" }]
)";

Verdict test_sampler_against_model(const std::string& sampled_model, const std::string& reference_model) {
  const Model model = parse_model(reference_model);
  return matches_kernel(Sampler{parse_model(sampled_model)}, build_transition_sweep(model), *model.target,
                        {.steps = 200'000});
}

struct ModelCase {
  std::string name;
  std::string model;
  /// Mean of the last coordinate under the target.
  double expected_mean;
};

class EachModel : public ::testing::TestWithParam<ModelCase> {};

std::string make_linear_density_model(const std::string& rule) {
  return R"(target = [{ on = "1 < x < 2", density = "x" }]
            move = [{ to = "1 < x' < 2", weight = "3 - x'" }]
            accept = )" +
         rule;
}

INSTANTIATE_TEST_SUITE_P(
    Sampler, EachModel,
    ::testing::Values(
        ModelCase{"scale", R"(target = [{ on = "x > 1", density = "1/x^6" }]
                            move = [{ from = "x > 0", to = "x/2 < x' < 2*x" }])",
                  5.0 / 4},
        ModelCase{"reflected", R"(target = [{ on = "0 < x < 1", density = "x" }]
                                move = [{ to = "x - 1/2 < x' < x + 3/2", reflect = "0 < x' < 1" }])",
                  2.0 / 3},
        ModelCase{"redrawn", R"(target = [{ on = "0 < x < 1", density = "(1 + x)^-1" }]
                              move = [{ to = "abs(x' - x) < 1/3, 0 < x' < 1" }])",
                  1 / std::numbers::ln2 - 1},
        ModelCase{"split_and_merge", R"(coordinates = ["k in 1..2", "b", "a"]
            target = [{ on = "k = 1, b = 0, 0 < a < 1", mass = 1 }, { on = "k = 2, 0 < a < 2, 0 < b < 2", mass = 1 }]
            move = [{ from = "k = 1", to = "k' = 2, a' + b' = 4*a, 0 < a' < 2, 0 < b' < 2", probability = "1/2" },
                    { from = "k = 1", to = "0 < a' < 1", probability = "1/2" },
                    { from = "k = 2", to = "k' = 1, a' = (a + b)/4, b' = 0" }])",
                  3.0 / 4},
        ModelCase{"sweep", R"(coordinates = ["a", "b"]
            sweep = ["one", "two"]
            target = [{ on = "0 < a < b < 1", density = "a" }]
            move = [{ name = "one", to = "abs(a' - a) < 1/2" }, { name = "two", from = "a < 1", to = "a < b' < 1" }])",
                  3.0 / 4},
        ModelCase{"joint", R"(target = [{ on = "0 < x < 1", density = "x^2" }]
                            joint = [{ on = "0 < x < 1, 0 < x' < 1", density = "x + x'" }])",
                  3.0 / 4},
        ModelCase{"half_line_joint", R"(target = [{ on = "x < -1", density = "1/x^6" }]
                                      joint = [{ on = "x < -1, x' < -1", density = "1/(x*x')^2" }])",
                  -5.0 / 4},
        ModelCase{"finished_kernel", R"(target = [1, 1, 2]
                                      kernel = [[0, 1, 0], [0, 0, 1], ["1/2", 0, "1/2"]])",
                  5.0 / 4},
        ModelCase{"cancelling_polynomial", R"(target = [{ on = "0 < x < 1", density = "x^60 * (1 - x)^20" }]
                                            move = [{ to = "abs(x' - x) < 1/8" }])",
                  61.0 / 82},
        ModelCase{"beyond_doubles", R"(coordinates = ["k in 0..2000"]
                                     target = [{ density = "3^k" }]
                                     move = [{ to = "abs(k' - k) = 1" }])",
                  2000 - 0.5},
        ModelCase{"curved_support", R"toml(coordinates = ["a", "b"]
            target = [{ on = "-1 < a < 1, 0 < b < 1", density = "max(0, 1 - a^2 - b^2)" }]
            move = [{ to = "abs(a' - a) < 1", probability = "1/2" }, { to = "0 < b' < 1", probability = "1/2" }])toml",
                  16 / (15 * std::numbers::pi)},
        ModelCase{"far_peak", R"(target = [{ density = "1/(1 + (x - 10000)^2)^3" }]
                               move = [{ to = "abs(x' - x) < 1" }])",
                  10'000},
        ModelCase{"coarse_doubles", R"(target = [{ on = "1e11 < x < 1e11 + 1", density = "x - 1e11" }]
                                     move = [{ to = "abs(x' - x) < 1/2" }])",
                  1e11 + 2.0 / 3},
        ModelCase{"mixed_scales", R"(coordinates = ["n", "p"]
            target = [{ on = "1e9 < n < 2e9, 0 < p < 1e-6", mass = 1 }]
            move = [{ to = "abs(n' - n) < 5e8", probability = "1/2" }, { to = "abs(n' - n) < 5e8, abs(p' - p) < 5e-7", probability = "1/2" }])",
                  5e-7},
        ModelCase{"tiny_squares", R"(target = [{ on = "0 < x < 1e-170", density = "x" }]
                                   move = [{ to = "0 < x' < 1e-170" }])",
                  2e-170 / 3},
        ModelCase{"barker", make_linear_density_model(R"({ rule = "barker" })"), 14.0 / 9},
        ModelCase{"hastings", make_linear_density_model(R"({ rule = "hastings", s = "(x + x')/4" })"), 14.0 / 9},
        ModelCase{"delayed", make_linear_density_model(R"({ rule = "delayed", factors = ["1/x", "x^2"] })"), 14.0 / 9},
        ModelCase{"two_stage", make_linear_density_model(R"({ rule = "two-stage", k = "3/2" })"), 14.0 / 9},
        ModelCase{"accept_reject", make_linear_density_model(R"({ rule = "accept-reject", M = 3 })"), 14.0 / 9},
        ModelCase{"minorizing", make_linear_density_model(R"({ rule = "minorizing", m = "3/4" })"), 14.0 / 9},
        ModelCase{"custom", make_linear_density_model(R"({ rule = "custom", probability = "x' * (3 - x) / 4" })"),
                  14.0 / 9}),
    [](const ::testing::TestParamInfo<ModelCase>& param_info) { return param_info.param.name; });

TEST_P(EachModel, MatchesExactKernelAndMean) {
  const SampleReport report = sample(parse_model(GetParam().model), {.run = {.steps = 20'000}});
  EXPECT_EQ(format_headline(report.checks.back().verdict), "no fault found") << report.checks.back().verdict;
  const SampleReport::Quantity& last_coordinate = report.coordinates.back();
  EXPECT_NEAR(last_coordinate.summary.mean, GetParam().expected_mean, 5 * last_coordinate.summary.mcse);
  EXPECT_LT(last_coordinate.summary.mcse, last_coordinate.summary.sd / 20);
  if (report.move_rate.exact.is_finite()) {
    EXPECT_NEAR(report.move_rate.estimate, report.move_rate.exact.to_double(), 0.015);
  }
  if (last_coordinate.exact_mean.is_finite()) {
    EXPECT_NEAR(last_coordinate.exact_mean.to_double(), GetParam().expected_mean, 1e-4);
  }
}

TEST(Sampler, AcceptsCustomRuleFunction) {
  Model model = parse_model(make_linear_density_model("{}"));
  model.rule = Rule::custom(
      [](const RuleInputs<Value>& ratio, std::span<const Value> s) { return s[0] * barker(ratio); }, {Rational{1, 2}});
  const Kernel exact_kernel = hastings_kernel(*model.target, *model.proposal, Rule::hastings(Rational{1, 2}));
  EXPECT_THAT(matches_kernel(Sampler{model}, {{{"", exact_kernel}}}, *model.target, {.steps = 50'000}), Holds());
}

TEST(Sampler, ReportsExactRatesOfTwoStateChain) {
  // P = (1/2, 1/2; 1/4, 3/4) has the second eigenvalue 1/4, so the asymptotic variance is 2/9 * 5/3.
  const SampleReport report = sample(parse_model("target = [1, 2]\nproposal = [[0.5, 0.5], [0.5, 0.5]]"));
  EXPECT_EQ(report.coordinates[0].exact_variance, Amount(Rational(2, 9)));
  EXPECT_NEAR(report.coordinates[0].exact_mcse, std::sqrt(10.0 / 27 / 40'000), 1e-12);
  EXPECT_EQ(report.move_rate.exact, Amount(Rational(1, 3)));
  EXPECT_NEAR(report.move_rate.estimate, 1.0 / 3, 0.015);
  EXPECT_EQ(report.moves[0].exact_acceptance, Amount(Rational(2, 3)));
  EXPECT_NEAR(report.moves[0].tally.get_acceptance_rate(), 2.0 / 3, 0.02);
}

TEST(Sampler, ReportsBiasOfIncorrectFactor) {
  // Without its Hastings factor, a scale move on a uniform target has a stationary density proportional to x.
  std::string alert_text;
  const SampleReport report =
      sample(parse_model(R"(target = [{ on = "1 < x < 2", density = 1 }]
                                                   move = [{ to = "x/2 < x' < 2*x", factor = 1 }])"),
             {.run = {.steps = 50'000}, .on_warning = [&](const std::string& text) { alert_text = text; }});
  EXPECT_THAT(alert_text, HasSubstr("check fails"));
  EXPECT_EQ(report.outcome(), Verdict::Outcome::fails);
  EXPECT_EQ(report.coordinates[0].exact_mean, Amount(Rational(3, 2)));
  EXPECT_NEAR(report.coordinates[0].summary.mean, 14.0 / 9, 0.005);
}

TEST(Sampler, PreservesLinearConstraint) {
  Chain chain{Sampler{parse_model(R"(coordinates = ["a", "b"]
                                     target = [{ on = "3*a + b = 1, 0 < a < 1/3", density = "a" }]
                                     move = [{ to = "3*a' + b' = 3*a + b, abs(a' - a) < 1/10" }])")},
              Random{1}};
  for (int i = 0; i < 200'000; ++i) {
    chain.step();
    ASSERT_NEAR(3 * chain.values()[0] + chain.values()[1], 1, 3e-16);
  }
}

TEST(Sampler, DistinguishesDensityPointFromAtomAtSameValue) {
  const Sampler sampler{parse_model(spike_and_slab_model)};
  const Chain atom_chain{sampler, Random{1}, {.start = ModelState::from_point({0})}};
  const Chain slab_chain{sampler, Random{1}, {.start = ModelState{Flat{1}, {0.0}}}};
  EXPECT_EQ(atom_chain.get_dimension(), 0);
  EXPECT_DOUBLE_EQ(atom_chain.log_density(), std::log(1.0 / 2));
  EXPECT_EQ(slab_chain.get_dimension(), 1);
  EXPECT_DOUBLE_EQ(slab_chain.log_density(), std::log(1.0 / 6));
}

TEST(Sampler, ProposesFromDensityPointRoundedOntoBoundary) {
  Chain chain{Sampler{parse_model(spike_and_slab_model)}, Random{1}, {.start = ModelState{Flat{1}, {0.0}}}};
  chain.step();
  EXPECT_EQ(chain.tallies()[1].proposed + chain.tallies()[2].proposed, 1);
}

TEST(Sampler, OmitsExactAcceptanceAfterNonInvariantMove) {
  const SampleReport report = sample(parse_model(R"toml(coordinates = ["k in 0..1"]
    target = [1, 9]
    sweep = ["a", "b"]
    move = [{ name = "a", to = "k' = 1 - k", factor = 100 },
            { name = "b", to = "0 <= k' <= 1", weight = "1 + 8*k'", factor = "(1 + 8*k)/(1 + 8*k')" }])toml"));
  EXPECT_FALSE(report.moves[1].exact_acceptance.is_finite());
  EXPECT_EQ(report.coordinates[0].exact_mean, Amount(Rational(9, 10)));
}

TEST(Sampler, ReturnsToAnAtomThroughNullStates) {
  // From the atom, the chain stays on multiples of 1/10, which doubles cannot sum exactly. The atom has weight 3, and
  // each of the other 18 states has weight 1.
  Chain chain{Sampler{parse_model(R"(target = [{ on = "x = 0", mass = 3 }, { on = "-1 < x < 1", density = 1 }]
                                     move = [{ to = "abs(x' - x) = 1/10", factor = 1 }])")},
              Random{1},
              {.start = ModelState::from_point({0})}};
  constexpr int step_count = 500'000;
  double atom_visit_count = 0;
  for (int i = 0; i < step_count; ++i) {
    chain.step();
    atom_visit_count += chain.get_dimension() == 0 ? 1 : 0;
  }
  EXPECT_NEAR(atom_visit_count / step_count, 3.0 / 21, 0.01);
}

TEST(Sampler, UsesCustomLogDensityOnSupport) {
  // The target has mass 1 at the atom and density exp(-x) on (-1, 2).
  const LogDensity compute_log_density = [](const StateView& x) { return x.is_free(0) ? -x[0] : 0; };
  Chain chain{Sampler{parse_model(spike_and_slab_model)},
              Random{1},
              {.start = ModelState::from_point({Rational{1, 2}}), .log_density = compute_log_density}};
  EXPECT_EQ(chain.log_density(), -0.5);
  constexpr int step_count = 200'000;
  double atom_visit_count = 0;
  for (int i = 0; i < step_count; ++i) {
    chain.step();
    atom_visit_count += chain.get_dimension() == 0 ? 1 : 0;
  }
  EXPECT_NEAR(atom_visit_count / step_count, 1 / (1 + std::exp(1) - std::exp(-2)), 0.006);
}

TEST(Sampler, UpdatesAcceptanceAfterSingleSweepStep) {
  // The flip is accepted with probability 1 from k = 0, and 1/4 from k = 1.
  const Sampler sampler{parse_model(R"(coordinates = ["k in 0..1"]
    target = [1, 4]
    sweep = ["a", "b"]
    move = [{ name = "a", to = "k' = 1 - k" }, { name = "b", to = "k' = 1 - k" }])")};
  Chain chain{sampler, Random{1}};
  while (chain.values()[0] != 0) {
    chain.step();
  }
  const ModelState initial_state = chain.state();

  Chain stepped_chain{sampler, Random{2}, {.start = initial_state}};
  EXPECT_TRUE(stepped_chain.step(0));
  EXPECT_NEAR(stepped_chain.acceptance().to_double(), (1 + 0) / 2.0, 1e-12);
  stepped_chain.step(1);
  EXPECT_NEAR(stepped_chain.acceptance().to_double(), (1 + 0.25) / 2, 1e-12);

  Chain swept_chain{sampler, Random{2}, {.start = initial_state}};
  swept_chain.step();
  EXPECT_EQ(swept_chain.acceptance().to_double(), stepped_chain.acceptance().to_double());
}

TEST(Sampler, RejectsInvalidStartAndImproperTarget) {
  EXPECT_THAT(get_input_error([] { sample(parse_model(spike_and_slab_model), {.start = Point{3}}); }),
              HasSubstr("x = 3 is outside the target's support"));
  const Model improper_model = parse_model("target = [{ density = 1 }]\nmove = [{ to = \"abs(x' - x) < 1\" }]");
  EXPECT_THAT(get_input_error([&] { sample(improper_model); }), HasSubstr("mass is infinite"));
  EXPECT_THAT(sample(improper_model, {.start = Point{0}}).warnings, ::testing::Contains(HasSubstr("mass is infinite")));
}

TEST(MatchesKernel, FailsForMutatedSampler) {
  const auto test_mutated_model = [](const std::string& original, const std::string& replacement) {
    std::string text = spike_and_slab_model;
    return test_sampler_against_model(text.replace(text.find(original), original.size(), replacement),
                                      spike_and_slab_model);
  };
  EXPECT_THAT(test_sampler_against_model(spike_and_slab_model, spike_and_slab_model), Holds());
  EXPECT_THAT(test_mutated_model(R"(mass = "1/2")", R"(mass = "0.55")"), FailsWithin("x = 0"));
  EXPECT_THAT(test_mutated_model("abs(x' - x) < 1", "abs(x' - x) < 1.01"), FailsWithin("abs(x' - x) > 1"));
  EXPECT_THAT(test_mutated_model(R"(abs(x' - x) < 1")", R"(abs(x' - x) < 1", weight = "(x' - x)^2 + 1")"), Fails());
  EXPECT_THAT(
      test_sampler_against_model(spike_and_slab_model + R"(accept = { rule = "barker" })", spike_and_slab_model),
      Fails());
}

TEST(MatchesKernel, TestsUserDefinedStep) {
  const Model model = parse_model(R"(target = [{ on = "1 < x < 2", density = 1 }]
                                     move = [{ to = "x/2 < x' < 2*x" }])");
  const auto test_scale_step = [&](double exponent) {
    const StepFunction apply_step = [exponent](const ModelState& /*from*/, std::span<double> x, Random& random) {
      const double proposed = random.uniform(x[0] / 2, 2 * x[0]);
      x[0] = 1 < proposed && proposed < 2 && random.uniform() < std::pow(x[0] / proposed, exponent) ? proposed : x[0];
    };
    return matches_kernel(apply_step, build_transition_kernel(model), *model.target, {.steps = 200'000});
  };
  EXPECT_THAT(explain_verdict(test_scale_step(1)), ::testing::StartsWith("no fault found"));
  EXPECT_FALSE(test_scale_step(1).is_exact());
  EXPECT_THAT(test_scale_step(0), Fails());
  EXPECT_THAT(test_scale_step(std::nan("")), Fails());
}

TEST(MatchesKernel, DetectsTruncatedAndDiscretizedDraws) {
  const auto test_transition = [](const std::string& text,
                                  const std::function<double(double, Random&)>& draw_next_state) {
    const Model model = parse_model(text);
    return matches_kernel(
        [&](const ModelState& /*from*/, std::span<double> x, Random& random) { x[0] = draw_next_state(x[0], random); },
        build_transition_kernel(model), *model.target, {.steps = 100'000});
  };
  EXPECT_THAT(
      test_transition(R"(target = [{ on = "0 < x < 1", density = "x^60" }]
                         move = [{ to = "0 < x' < 1", weight = "x'^60" }])",
                      [](double /*x*/, Random& random) { return std::min(std::pow(random.uniform(), 1.0 / 61), 0.9); }),
      Fails());
  EXPECT_THAT(test_transition(
                  "target = [{ on = \"0 < x < 1\", mass = 1 }]\nmove = [{ to = \"0 < x' < 1\" }]",
                  [](double /*x*/, Random& random) { return (static_cast<double>(random.draw_index(8)) + 0.5) / 8; }),
              Fails());
}

TEST(MatchesKernel, TestsPieceWithNegligibleMass) {
  const auto make_model_text = [](const std::string& probability) {
    return fmt::format(R"(target = [{{ on = "x = 5", mass = 1e-12 }}, {{ on = "0 < x < 1", mass = 1 }}]
                          move = [{{ from = "x = 5", to = "0 < x' < 1", probability = "{}", factor = 1 }}])",
                       probability);
  };
  EXPECT_THAT(test_sampler_against_model(make_model_text("1/3"), make_model_text("2/3")), FailsWithin("x = 5"));
}

TEST(TargetDraws, MatchProbabilitiesOfMeasure) {
  const Space plane = make_real_space({"a", "b"});
  const Space line;
  const auto estimate_probability = [](const Measure& measure, const std::string& text) {
    const TargetDraws draws{measure};
    EXPECT_TRUE(draws.is_exact());
    const Set set = Set::parse(measure.space(), text);
    Random random{1};
    constexpr int draw_count = 20'000;
    double hit_count = 0;
    for (int i = 0; i < draw_count; ++i) {
      hit_count += set.contains(draws(random).to_exact_point()) ? 1 : 0;
    }
    return hit_count / draw_count;
  };
  constexpr double tolerance = 0.016;
  EXPECT_NEAR(estimate_probability(make_density(plane, "0 < a < b < 1", "a*b"), "b < 2*a"), 3.0 / 4, tolerance);
  EXPECT_NEAR(estimate_probability(make_density(line, "", "1/(1 + x^2)"), "x > 1"), 1.0 / 4, tolerance);
  EXPECT_NEAR(estimate_probability(make_density(line, "", "(1 + x)^2/(1 + x^2)^2"), "x > 0"),
              0.5 + 1 / std::numbers::pi, tolerance);
  EXPECT_NEAR(estimate_probability(make_density(line, "x < 0", "1/(1 - x)^2") + dirac(2), "x < -3"), 1.0 / 8,
              tolerance);
  EXPECT_NEAR(estimate_probability(make_density(line, "", "1/(1 + (x - 1e6)^2)"), "x > 1e6 + 1"), 1.0 / 4, tolerance);
  EXPECT_NEAR(estimate_probability(make_density(line, "-1 < x < 1", "1/(1e-12 + x^2)"), "x > 1e-6"), 1.0 / 4,
              tolerance);
  EXPECT_FALSE(TargetDraws{make_density(line, "x > 1", "1/x")}.is_exact());
}

}  // namespace
}  // namespace hastings
