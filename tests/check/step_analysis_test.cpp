#include <hastings/check/comparison.hpp>
#include <hastings/io/readers.hpp>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

Model parse_one_move_model(const std::string& target, const std::string& move, const std::string& other_keys = "") {
  return parse_model(other_keys + "\ntarget = [{" + target + "}]\nmove = [{" + move + "}]");
}

Analysis analyze_step_function(const Model& model, std::string_view function, AnalysisOptions options = {}) {
  set_analysis_function(options, model, function);
  return analyze(model, options);
}

void expect_within_error(const Amount& amount, double expected, double max_error) {
  ASSERT_TRUE(amount.is_finite());
  EXPECT_NEAR(amount.to_double(), expected, amount.get_absolute_error());
  EXPECT_LT(amount.get_absolute_error(), max_error);
}

constexpr const char* standard_normal_target = R"(log_density = "-x^2/2")";

std::string format_gaussian_walk(const std::string& deviation) {
  return R"m(draw = {z = "normal(0, )m" + deviation + R"m()"}, to = "x' = x + z", factor = 1)m";
}

TEST(StepAnalysis, GivesTheMoveRateOfAGaussianWalkOnANarrowTargetFarFromZero) {
  const Analysis analysis = analyze_step_function(
      parse_one_move_model(R"(log_density = "-5000*(x - 1000)^2")", format_gaussian_walk("0.024")), "x");
  expect_within_error(analysis.move_rate, 2 / std::numbers::pi * std::atan(2 / 2.4), 1e-3);
  expect_within_error(analysis.moments->mean, 1000, 1e-5);
  expect_within_error(analysis.moments->variance, 1e-4, 1e-7);
  EXPECT_NEAR(analysis.moments->efficiency.to_double(), 0.23, 0.005);
}

// A random walk has a gap only if the tails are at most exponential (Mengersen and Tweedie 1996).
TEST(StepAnalysis, GivesNoGapForAWalkOnAStudentTargetWithManyDegreesOfFreedom) {
  const Analysis analysis =
      analyze(parse_one_move_model(R"m(log_density = "-25.5*log(1 + x^2/50)")m", format_gaussian_walk("2.4")));
  EXPECT_FALSE(analysis.spectral_gap.value().is_finite());
}

TEST(StepAnalysis, HasTheDiffusionLimitForShortSteps) {
  // The limit is an Ornstein-Uhlenbeck process with the rate s^2 / 2. The relative correction is of the order of s.
  const Analysis analysis = analyze(parse_one_move_model(standard_normal_target, format_gaussian_walk("1e-4")));
  EXPECT_NEAR(analysis.spectral_gap->to_double(), 0.5e-8, 0.5e-11);
}

TEST(StepAnalysis, GivesTheClosedFormsOfAnAutoregressiveChain) {
  const Model model =
      parse_one_move_model(standard_normal_target, R"m(draw = {z = "normal(0.6*x, 0.8)"}, to = "x' = z")m");
  const Analysis analysis = analyze_step_function(model, "x", {.start = Point{0}, .steps = 1});
  expect_within_error(*analysis.spectral_gap, 0.4, 1e-3);
  expect_within_error(analysis.moments->asymptotic_variance, 1.6 / 0.4, 1e-2);
  // The densities of N(0, 0.8^2) and N(0, 1) cross at this distance from 0.
  const double crossing = std::sqrt(-2 * std::log(0.8) / (1 / 0.64 - 1));
  expect_within_error(analysis.distances.at(1),
                      std::erf(crossing / 0.8 / std::numbers::sqrt2) - std::erf(crossing / std::numbers::sqrt2), 1e-2);
}

TEST(StepAnalysis, AnalysesTheLawOfAChainWithAnIncorrectFactor) {
  const Analysis analysis =
      analyze_step_function(parse_one_move_model(R"(on = "x > 0", log_density = "2*log(x) - x")",
                                                 R"m(draw = {z = "normal(0, 1)"}, to = "x' = x*exp(z)", factor = 1)m"),
                            "log(x)");
  // Gamma(2, 1) has the logarithmic mean digamma(2).
  expect_within_error(analysis.moments->mean, 1 - std::numbers::egamma, 2e-3);
  EXPECT_THAT(analysis.warnings, testing::Contains(testing::HasSubstr("NOT INVARIANT")));
}

TEST(StepAnalysis, ReportsAnInfiniteVarianceAndAZeroGapAsUnknown) {
  // Student's law with 2 degrees of freedom.
  const Analysis analysis = analyze_step_function(
      parse_one_move_model(R"m(log_density = "-3/2*log(2 + x^2)")m", format_gaussian_walk("2")), "x");
  EXPECT_FALSE(analysis.spectral_gap->is_finite());
  EXPECT_FALSE(analysis.moments->variance.is_finite());
  EXPECT_FALSE(analysis.moments->efficiency.is_finite());
}

TEST(StepAnalysis, RejectsAnImproperTarget) {
  EXPECT_THROW(std::ignore = analyze(
                   parse_one_move_model(R"m(on = "x > 1", log_density = "-log(x)")m", format_gaussian_walk("1"))),
               InputError);
}

TEST(StepAnalysis, HasOnlyRoundingErrorsOnFiniteStates) {
  // The chain moves from 0 with the probability 1/e, and from 1 always.
  const Model model =
      parse_one_move_model(R"(log_density = "-k")", R"(to = "k' = 1 - k")", R"(coordinates = ["k in 0..1"])");
  const Analysis analysis = analyze_step_function(model, "exp(k)");
  expect_within_error(*analysis.spectral_gap, 1 + 1 / std::numbers::e, 1e-8);
  expect_within_error(analysis.moments->mean, 2 / (1 + 1 / std::numbers::e), 1e-10);
}

TEST(StepComparison, OrdersMetropolisAboveBarkerOnSeveralRealCoordinates) {
  const Comparison comparison = compare(
      parse_one_move_model(R"(log_density = "-x^2 - y^2")", format_gaussian_walk("1"), R"(coordinates = ["x", "y"])"));
  EXPECT_FALSE(comparison.rules.at(0).analysis);
  EXPECT_TRUE(comparison.orders.at(0).verdict.holds());
  EXPECT_TRUE(comparison.orders.at(1).verdict.fails());
}

}  // namespace
}  // namespace hastings
