// Results are invariant under translation and scaling, even where doubles cannot distinguish the transformed states.
#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

Model parse_offset_model(const std::string& offset, const std::string& text) {
  return parse_model("parameters = { c = \"" + offset + "\" }\n" + text);
}

TEST(LargeOffset, InvariantCycleIsNotRefuted) {
  // Each move accepts with probability 1 / (1 + u + u'), for the offsets u and u' in the intervals, so each state's
  // inflow equals its outflow.
  const Model cycle = parse_offset_model("1e16", R"toml(
    target = [{ on = "0 < x < 1", density = 1 }, { on = "2 < x < 3", density = 1 }, { on = "0 < x - c < 1", density = 1 }]
    move = [{ from = "0 < x < 1", to = "2 < x' < 3", factor = "1/(x + x' - 1)" },
            { from = "2 < x < 3", to = "0 < x' - c < 1", factor = "1/(x + x' - c - 1)" },
            { from = "0 < x - c < 1", to = "0 < x' < 1", factor = "1/(x + x' - c + 1)" }])toml");
  EXPECT_THAT(check(cycle).find("invariant")->verdict, testing::Not(Fails()));
  EXPECT_NEAR(row(build_transition_sweep(cycle), {Rational{5, 2}}).stay.to_double(), 1 - std::log(5.0 / 3), 1e-12);
}

TEST(LargeOffset, CycleOnHalfLinesIsNotRefutedAtAnyOffsetOrScale) {
  // In the normalized coordinate u of each half-line, each move has the same symmetric flow.
  const std::string cycle = R"toml(
    coordinates = ["k in 0..2", "x"]
    target = [{ on = "k != 1, x > 0", density = "1/(1 + x)^2" }, { on = "k = 1, x > c", density = "s/(s + x - c)^2" }]
    joint = [{ on = "k = 0, k' = 1, x > 0, x' > c", density = "1/(1 + x)^2 * s/(s + x' - c)^2" },
             { on = "k = 1, k' = 2, x > c, x' > 0", density = "s/(s + x - c)^2 / (1 + x')^2" },
             { on = "k = 2, k' = 0, x > 0, x' > 0", density = "1/(1 + x)^2 / (1 + x')^2" }]
    [accept]
    rule = "custom"
    probability = "1/(1 + (x - c*k*(2 - k))/s^(k*(2 - k)) + (x' - c*k'*(2 - k'))/s^(k'*(2 - k')))")toml";
  for (const char* parameters : {"c = 0, s = 1", "c = 0, s = '1e-8'", "c = '1e17', s = 1", "c = -5, s = '1e30'"}) {
    const CheckReport report = check(parse_model(std::string{"parameters = { "} + parameters + " }\n" + cycle));
    EXPECT_THAT(report.find("invariant")->verdict, IsUndecided()) << parameters;
    // The integral of 1 / ((1 + u)^2 (1 + u')^2 (1 + u + u')) over the quadrant is the sum of 1 / (n (n + 1))^2.
    EXPECT_NEAR(report.find("reversible")->verdict.mass().to_double(), std::numbers::pi * std::numbers::pi / 3 - 3,
                1e-8);
  }
}

TEST(LargeOffset, MomentsWithLogarithmsDoNotCancel) {
  const Model model = parse_offset_model("1e9", R"toml(target = [{ on = "0 < x - c < 1", density = "1/(1 + x - c)" }]
                                            move = [{ to = "0 < x' - c < 1" }])toml");
  const Moments moments = analyze(model, {.function = parse_function(model.space, "x")}).moments.value();
  // 1 + x - c has the mean 1 / log 2 and the second moment 3 / (2 log 2).
  const double mean = 1 / std::numbers::ln2;
  EXPECT_NEAR(moments.variance.to_double(), 1.5 * mean - mean * mean, 1e-10);
  EXPECT_GT(moments.asymptotic_variance.to_double(), moments.variance.to_double());
  EXPECT_LT(moments.asymptotic_variance.get_absolute_error(), 1e-3);
}

TEST(LargeOffset, VarianceOfPeakedFunctionIsAccurate) {
  const Model model = parse_model(R"(target = [{ on = "0 < x < 1", density = 1 }]
                                     move = [{ to = "0 < x' < 1" }])");
  const Amount actual =
      analyze(model, {.function = parse_function(model.space, "1/(1e-8 + (x - 1/2)^2)")}).moments->asymptotic_variance;
  const double mean = 2e4 * std::atan(5e3);
  EXPECT_NEAR(actual.to_double(), (mean / 2 + 0.5 / (0.25 + 1e-8)) * 1e8 - mean * mean, 2);
}

TEST(LargeOffset, TwoAtomsHaveExactMcse) {
  // The chain leaves the first atom with probability 1 and the second with 1/3, so the asymptotic variance is 3/16 *
  // 1/2.
  const Model model =
      parse_offset_model("10^17", R"(target = [{ on = "x = c", mass = 1 }, { on = "x = c + 1", mass = 3 }]
                                           move = [{ to = "x' = 2*c + 1 - x" }])");
  EXPECT_NEAR(sample(model, {.run = {.steps = 96, .chains = 1}}).coordinates[0].exact_mcse, 1.0 / 32, 1e-9);
}

TEST(LargeOffset, SamplerRejectsAtomOutsideDoubleRange) {
  const Model model = parse_offset_model("1e400", R"(target = [{ on = "x = 0", mass = 1 }, { on = "x = c", mass = 1 }]
                                           move = [{ to = "x' = c - x" }])");
  EXPECT_THAT(get_input_error([&] { sample(model, {}); }), HasSubstr("beyond 1e308"));
}

TEST(LargeOffset, AsymptoticVarianceIsTranslationInvariant) {
  const auto compute_variance_at_offset = [](const std::string& offset) {
    const Model model = parse_offset_model(offset, R"(target = [{ on = "0 < x - c < 1", density = 1 }]
                                           move = [{ to = "abs(x' - x) < 1/2" }])");
    return analyze(model, {.function = parse_function(model.space, "x")}).moments->asymptotic_variance.to_double();
  };
  EXPECT_NEAR(compute_variance_at_offset("1e17"), compute_variance_at_offset("0"), 1e-5);
}

TEST(LargeOffset, SamplerRejectsIntegersBeyondDoublePrecision) {
  const Model model = parse_offset_model("10^17", R"(coordinates = ["k in c..c + 3"]
                                           target = [{ density = 1 }]
                                           move = [{ to = "k' != k" }])");
  EXPECT_THAT(get_input_error([&] { sample(model, {}); }), HasSubstr("within 2^53"));
}

}  // namespace
}  // namespace hastings
