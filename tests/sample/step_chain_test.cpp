// Samples models with draws. Each expected value is a moment of a named law.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

struct LawCase {
  std::string name;
  std::string model;
  /// Of the last coordinate.
  double mean;
  double sd;
};

void PrintTo(const LawCase& law_case, std::ostream* out) { *out << law_case.name; }
std::string get_law_case_name(const testing::TestParamInfo<LawCase>& info) { return info.param.name; }

SampleReport sample_unchecked(const std::string& model, const RunOptions& run = {}) {
  return sample(parse_model(model), {.run = run, .is_checked = false});
}

/// `target` with a Gaussian random walk on x.
std::string make_walk_model(const std::string& target) {
  return fmt::format(R"toml(target = [{}]
                            move = [{{ draw = {{ z = "normal(0, 1)" }}, to = "x' = x + z", factor = 1 }}])toml",
                     target);
}

/// Gamma(3, 1) with a log-normal multiplier.
std::string make_multiplier_model(const std::string& factor, const std::string& rest = "") {
  return fmt::format(R"toml(target = [{{ on = "x > 0", log_density = "2*log(x) - x" }}]
                            move = [{{ draw = {{ z = "normal(0, 1)" }}, to = "x' = x*exp(z)"{} }}]
                            {})toml",
                     factor, rest);
}

const std::string normal_slab_model = R"toml(
  target = [{ on = "x = 0", mass = "1/4" }, { log_density = "log(3/4) - (x - 2)^2/2 - log(2*pi)/2" }]
  move = [{ name = "birth", from = "x = 0", draw = { z = "normal(1, 2)" }, to = "x' = z" },
          { name = "death", from = "x != 0", to = "x' = 0", probability = "1/2" },
          { name = "walk", from = "x != 0", to = "x - 1 < x' < x + 1", probability = "1/2" }])toml";

const std::string poisson_walk_model = R"toml(
  coordinates = ["k in 0..40"]
  target = [{ log_density = "k*log(4) - lgamma(k + 1)" }]
  move = [{ draw = { j = "integer(-2, 2)" }, to = "k' = k + j" }])toml";

class StationaryLaw : public testing::TestWithParam<LawCase> {};

INSTANTIATE_TEST_SUITE_P(
    StepChain, StationaryLaw,
    testing::Values(
        LawCase{"CodedFactor", make_multiplier_model(R"(, log_factor = "z")"), 3, std::sqrt(3)},
        LawCase{"DerivedFactor", make_multiplier_model(""), 3, std::sqrt(3)},
        LawCase{"BarkerRule", make_multiplier_model("", R"(accept = { rule = "barker" })"), 3, std::sqrt(3)},
        LawCase{"OmittedJacobianLowersTheShape", make_multiplier_model(", factor = 1"), 2, std::numbers::sqrt2},
        LawCase{"BetaProposal", R"toml(target = [{ on = "0 < x < 1", density = "x*(1 - x)^2" }]
                                 move = [{ draw = { y = "beta(4*x, 4*(1 - x))" }, to = "x' = y" }])toml",
                0.4, 0.2},
        LawCase{"SpikeAndSlab", normal_slab_model, 1.5, std::sqrt(1.5)}, LawCase{"Poisson", poisson_walk_model, 4, 2},
        LawCase{"GibbsSweep", R"toml(coordinates = ["x", "y"]
                  sweep = ["first", "second"]
                  target = [{ log_density = "-(x - 1)^2/2 - (y - x)^2/2" }]
                  move = [{ name = "first", draw = { z = "normal((1 + y)/2, sqrt(1/2))" }, to = "x' = z" },
                          { name = "second", draw = { z = "normal(x, 1)" }, to = "y' = z" }])toml",
                1, std::numbers::sqrt2},
        LawCase{"SetMovesAndADraw", R"toml(target = [{ on = "0 < x < 1", log_density = "2*log(x)" }]
                  move = [{ to = "0 < x' < 1", weight = "2 - x'", probability = "1/3" },
                          { to = "abs(x' - x) < 1/2", reflect = "0 < x' < 1", probability = "1/3" },
                          { draw = { z = "normal(0, 1/4)" }, to = "x' = x + z", probability = "1/3" }])toml",
                0.75, std::sqrt(3.0 / 80)},
        LawCase{"Simplex", R"toml(coordinates = ["a", "b", "c"]
                  target = [{ on = "a > 0, b > 0, c > 0, a + b + c = 1", log_density = "log(c)" }]
                  move = [{ draw = { z = "normal(0, 1/3)" }, to = "a' = a + z, c' = c - z", probability = "1/2" },
                          { draw = { z = "normal(0, 1/3)" }, to = "b' = b + z, c' = c - z", probability = "1/2" }])toml",
                0.5, std::sqrt(0.05)},
        LawCase{"DistantMode", make_walk_model(R"({ log_density = "-(x - 1000)^2/2" })"), 1000, 1},
        // Both powers overflow at the proposals with |z| > 355, and their difference is then NaN.
        LawCase{"OverflowingDensity", R"toml(target = [{ on = "x > 0", log_density = "x^2 - 2*x^2" }]
                  move = [{ draw = { z = "cauchy(0, 2)" }, to = "x' = x*exp(z)", log_factor = "z" }])toml",
                std::numbers::inv_sqrtpi, std::sqrt(0.5 - std::numbers::inv_pi)},
        // About half of the draws s underflow.
        LawCase{"UnderflowingScale", R"toml(target = [{ log_density = "-x^2/2" }]
                  [[move]]
                  draw = { s = "gamma(1/1000, 1)", z = "normal(0, s)", w = "normal(0, 2)" }
                  to = "x' = x + z + w"
                  factor = 1)toml",
                0, 1}),
    get_law_case_name);

TEST_P(StationaryLaw, HasTheExpectedMoments) {
  const Summary summary = sample_unchecked(GetParam().model, {.steps = 20'000, .chains = 2}).coordinates.back().summary;
  EXPECT_NEAR(summary.mean, GetParam().mean, 0.06 * GetParam().sd);
  EXPECT_NEAR(summary.sd, GetParam().sd, 0.05 * GetParam().sd);
}

class StartLaw : public testing::TestWithParam<LawCase> {};

INSTANTIATE_TEST_SUITE_P(
    StepChain, StartLaw,
    testing::Values(
        LawCase{"NarrowNormal", make_walk_model(R"({ log_density = "-(1000*(x - 10^6))^2/2" })"), 1e6, 1e-3},
        LawCase{"NarrowNonLinearSet", make_walk_model(R"({ on = "(x - 1000)^2 < 3e-8", log_density = "0" })"), 1000,
                1e-4},
        LawCase{"SeparatedModes", make_walk_model(R"toml({ density = "exp(-x^2) + 3*exp(-(x - 400)^2)" })toml"), 300,
                100 * std::sqrt(3)},
        LawCase{"SpikeAndSlab", normal_slab_model, 1.5, std::sqrt(1.5)}, LawCase{"Poisson", poisson_walk_model, 4, 2}),
    get_law_case_name);

TEST_P(StartLaw, ApproximatesTheTarget) {
  const Sampler sampler{parse_model(GetParam().model)};
  Traces starts(1);
  for (std::uint64_t stream = 0; stream < 400; ++stream) {
    starts[0].push_back(Chain{sampler, Random{1, stream}}.values().back());
  }
  const Summary summary = summarize_mean(starts);
  EXPECT_NEAR(summary.mean, GetParam().mean, 0.2 * GetParam().sd);
  EXPECT_NEAR(summary.sd, GetParam().sd, 0.15 * GetParam().sd);
}

TEST(StepChain, RequiresAStartIfTheMassIsInfinite) {
  for (const char* target : {R"({ on = "x > 0", density = 1 })", R"toml({ log_density = "-log(1 + abs(x))" })toml",
                             R"toml({ on = "0 < x < 1", log_density = "-log(1 - x)" })toml"}) {
    EXPECT_THAT(get_input_error([&] { sample_unchecked(make_walk_model(target)); }), HasSubstr("--start")) << target;
  }
  const Model model = parse_model(make_walk_model(R"({ on = "x > 0", density = 1 })"));
  EXPECT_THAT(sample(model, {.run = {.steps = 10}, .start = Point{1}}).warnings,
              testing::Contains(HasSubstr("appears to be infinite")));
}

TEST(StepChain, WarnsOfAnInfiniteVarianceAndOfUnresolvedMass) {
  const auto get_warnings = [](const std::string& target) {
    return fmt::to_string(fmt::join(sample_unchecked(make_walk_model(target), {.steps = 10}).warnings, "\n"));
  };
  EXPECT_THAT(get_warnings(R"toml({ log_density = "-3/2*log(2 + x^2)" })toml"), HasSubstr("no finite variance"));
  EXPECT_THAT(get_warnings(R"toml({ log_density = "-2*log(3 + x^2)" })toml"),
              testing::Not(HasSubstr("no finite variance")));
  EXPECT_THAT(get_warnings(R"toml({ on = "0 < x < 1", log_density = "-0.9*log(1 - x)" })toml"),
              HasSubstr("than doubles resolve"));
}

TEST(StepChain, ReportsFractionsByDimensionAndTalliesByName) {
  const SampleReport report = sample_unchecked(normal_slab_model);
  ASSERT_EQ(report.shares.size(), 2U);
  EXPECT_EQ(report.shares[0].name, "dimension 0");
  EXPECT_NEAR(report.shares[0].share.estimate, 0.25, 0.015);
  ASSERT_EQ(report.moves.size(), 3U);
  EXPECT_EQ(report.moves[1].name, "death");
  EXPECT_NEAR(static_cast<double>(report.moves[1].tally.proposed) / 40'000, 0.375, 0.015);
}

TEST(StepChain, CountsNoProposalOfTheCurrentStateOrOutsideARange) {
  const Sampler sampler{parse_model(R"toml(coordinates = ["k in 0..1"]
      target = [{ log_density = "0" }]
      move = [{ draw = { j = "integer(-2, 2)" }, to = "k' = k + j", factor = 1 }])toml")};
  Chain chain{sampler, Random{1}};
  for (int i = 0; i < 10'000; ++i) {
    chain.step();
  }
  EXPECT_NEAR(static_cast<double>(chain.tallies()[0].proposed), 2'000, 160);
  EXPECT_EQ(chain.tallies()[0].accepted, chain.tallies()[0].proposed);
}

TEST(StepChain, RejectsAndCountsAnUndefinedProposal) {
  const SampleReport report = sample_unchecked(R"toml(target = [{ on = "x > 0", log_density = "log(x) - x^2/2" }]
      move = [{ draw = { z = "normal(0, 3)" }, to = "x' = sqrt(x^2 + z)", log_factor = "log(x/x')" }])toml");
  EXPECT_GT(report.moves[0].tally.not_a_number, 0U);
  // The Rayleigh law.
  EXPECT_NEAR(report.coordinates[0].summary.mean, std::sqrt(std::numbers::pi / 2), 0.03);
}

TEST(StepChain, DrawsDoNotDependOnTheThreadCount) {
  const auto compute_mean = [](std::size_t thread_count) {
    return sample_unchecked(normal_slab_model, {.steps = 500, .threads = thread_count}).coordinates[0].summary.mean;
  };
  EXPECT_EQ(compute_mean(1), compute_mean(4));
}

TEST(StepChain, UsesTheGivenStartAndLogDensity) {
  const Sampler sampler{parse_model(normal_slab_model)};
  // The spike has the mass 1, and the slab has the mass sqrt(2 pi).
  Chain chain{sampler, Random{1}, {.start = ModelState::from_point({0}), .log_density = [](const StateView& x) {
                                     return x.is_free(0) ? -x[0] * x[0] / 2 : 0;
                                   }}};
  EXPECT_EQ(chain.state().flat, Flat{Point{0}});
  double spike_count = 0;
  for (int i = 0; i < 40'000; ++i) {
    chain.step();
    spike_count += chain.get_dimension() == 0 ? 1 : 0;
  }
  EXPECT_NEAR(spike_count / 40'000, 1 / (1 + std::sqrt(2 * std::numbers::pi)), 0.015);
  chain.set_state(ModelState::from_point({3}));
  EXPECT_EQ(chain.state().flat, Flat{1});
  EXPECT_EQ(chain.log_density(), -4.5);
}

TEST(StepChain, NamesWhatDoesNotApply) {
  const Model model = parse_model(make_multiplier_model(", factor = 1"));
  EXPECT_THROW(std::ignore = Sampler{model}.get_target_draws(), Undecidable);
  EXPECT_THAT(get_input_error([&] { Sampler{model, "lebesgue"}; }), HasSubstr("--reference"));
  EXPECT_THAT(get_input_error([&] { sample(model, {.start = Point{-1}}); }), HasSubstr("outside the target's support"));
  EXPECT_THAT(get_input_error([] { sample_unchecked(make_multiplier_model("", R"(symbols = { s = "s > 0" })")); }),
              HasSubstr("--set s="));
}

TEST(StepChain, AsksForALogFactorBeforeItCreatesFiles) {
  const TemporaryDirectory directory;
  directory.write_file("model.toml", R"toml(target = [{ log_density = "-x^2/2" }]
      move = [{ draw = { z = "gamma(2, 1)" }, to = "x' = x + lgamma(z) - z*x" }])toml");
  const ProgramResult result = run_program({"sample", "model.toml", "--output", "draws"}, directory.get_path());
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.out + result.err, HasSubstr("log_factor"));
  EXPECT_FALSE(std::filesystem::exists(directory.get_path() / "draws"));
}

TEST(StepChain, KeepsTheDrawsBeforeAnInvalidProbability) {
  const TemporaryDirectory directory;
  directory.write_file("model.toml", make_walk_model(R"({ log_density = "-x^2/2" })") + R"toml(
      accept = { rule = "hastings", s = "1 + max(0, x + x' - 5)" })toml");
  const ProgramResult result =
      run_program({"sample", "model.toml", "--no-check", "--chains", "1", "--start", "x = -1", "--output", "draws"},
                  directory.get_path());
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_THAT(result.err, HasSubstr("model.toml:3: s: the acceptance probability must be at most 1"));
  const std::string rows = read_file_text(directory.get_path() / "draws" / "chain-1.csv");
  EXPECT_GT(std::ranges::count(rows, '\n'), 2);
  EXPECT_TRUE(rows.ends_with('\n'));
}

// The product is subnormal at x = 1/4, and 0 in doubles at x = 1/2.
TEST(StepChain, RecoversALogDensityThatUnderflows) {
  const Sampler sampler{parse_model(R"toml(target = [{ on = "0 < x < 1", log_density = "log(x^330*(1 - x)^990)" }]
    move = [{ to = "0 < x' < 1" }])toml")};
  for (const double x : {0.25, 0.5}) {
    const Chain chain{sampler, Random{1}, {.start = ModelState::from_point({Rational::from_double(x)})}};
    EXPECT_NEAR(chain.log_density(), 330 * std::log(x) + 990 * std::log1p(-x), 1e-9);
  }
}

}  // namespace
}  // namespace hastings
