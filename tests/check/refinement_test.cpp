// The error bounds of the results for a kernel on one real coordinate contain the closed-form values.
#include <fmt/format.h>

#include <boost/math/special_functions/beta.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <random>

#include "enclosure_matchers.hpp"
#include "support.hpp"

namespace hastings {
namespace {

using Real = boost::multiprecision::cpp_bin_float_50;
using testing::AllOf;

Rational convert_real(const Real& value) { return parse_exact_number(value.str(45, std::ios::scientific)); }

/// Returns Metropolis with independent uniform proposals on (0, 1). Its spectral gap is 1 / sup(density) (Liu, 1996).
Model make_independence_sampler(const std::string& density) {
  return parse_model(fmt::format(R"(target = [{{ on = "0 < x < 1", density = "{}" }}]
                                    move = [{{ to = "0 < x' < 1" }}])",
                                 density));
}

TEST(Refinement, EnclosesTheGapForPeakedPolynomialTargets) {
  std::mt19937_64 engine{5};
  for (int trial = 0; trial < 2; ++trial) {
    const int a = std::uniform_int_distribution{2, 12}(engine);
    const int b = std::uniform_int_distribution{20, 60}(engine);
    const std::string density = fmt::format("1e{}00 * x^{} * (1 - x)^{}", trial == 0 ? -5 : 5, a, b);
    const Real mode = Real{a} / (a + b);
    const Real expected = boost::math::beta(Real{a + 1}, Real{b + 1}) / pow(mode, a) / pow(1 - mode, b);
    EXPECT_THAT(analyze(make_independence_sampler(density)).spectral_gap.value(),
                AllOf(Encloses(convert_real(expected)), HasRelativeErrorBelow(0.02)))
        << density;
  }
}

TEST(Refinement, EnclosesTheGapForANarrowPeakOfLittleMass) {
  // The peak has the height 1e4 and the mass 1e-4 pi, so a uniform mesh would yield a uniform target with the gap 1.
  const Real mass = 1 + Real{"1e-4"} * (atan(Real{"0.69e8"}) + atan(Real{"0.31e8"}));
  EXPECT_THAT(analyze(make_independence_sampler("1 + 1e-12/(1e-16 + (x - 0.31)^2)")).spectral_gap.value(),
              AllOf(Encloses(convert_real(mass / 10'001)), HasRelativeErrorBelow(0.05)));
}

TEST(Refinement, EnclosesAGapOfZeroForAHeavyTail) {
  // Bounded steps cannot be geometrically ergodic on a polynomial tail (Jarner and Tweedie, 2003).
  const Model random_walk = parse_model(R"toml(target = [{ on = "x > 0", density = "1/(1 + x)^9" }]
                                        move = [{ to = "abs(x' - x) < 1/10" }])toml");
  const Amount gap = analyze(random_walk).spectral_gap.value();
  EXPECT_THAT(gap, Encloses(Rational{0}));
  EXPECT_LT(gap.get_absolute_error(), 1e-5);
}

TEST(Refinement, EnclosesTheDiffusionLimitOfStepsNarrowerThanTheCells) {
  // cos(pi x) has the gap (pi h)^2 / 12, up to a relative O(h). The flip has the larger gap 5e-6 on every mesh.
  const Model random_walk = parse_model(R"(coordinates = ["x", "k in 0..1"]
                                    target = [{ on = "0 < x < 1", density = 1 }]
                                    move = [{ to = "abs(x' - x) < 1/1000", probability = "1/2" },
                                            { to = "k' = 1 - k", probability = "1/400000" }])");
  const Amount gap = analyze(random_walk).spectral_gap.value();
  EXPECT_THAT(gap, Encloses(parse_exact_number("8.2247e-7")));
  EXPECT_NEAR(gap.to_double(), 8.2247e-7, 2e-8);
}

TEST(Refinement, EnclosesTheGapOfAModeThatOscillatesWithinCells) {
  // The shifts leave cos(2 pi 97 x) unchanged, so only the independent draw damps it.
  const Model shift_model = parse_model(R"(target = [{ on = "0 < x < 1", density = 1 }]
                                      move = [{ to = "x' = x + 1/97", wrap = "0 < x' < 1", probability = "1/4" },
                                              { to = "x' = x - 1/97", wrap = "0 < x' < 1", probability = "1/4" },
                                              { to = "0 < x' < 1", probability = "1/10" }])");
  EXPECT_THAT(analyze(shift_model).spectral_gap.value(), AllOf(Encloses(Rational{1, 10}), HasRelativeErrorBelow(0.05)));
}

TEST(Refinement, EnclosesInfimumOfContinuousSpectrum) {
  // For large x, log x is a random walk whose step t has the density 2/3 min(e^t, e^-2t) on |t| < log 2. Symmetrised,
  // that is 2/3 e^(-3|t|/2), and the gap is the difference of their integrals.
  const Model pareto_model = parse_model(R"toml(target = [{ on = "x > 1", density = "1/x^2" }]
                                          move = [{ to = "x/2 < x' < 2*x" }])toml");
  const Real expected = Real{7} / 12 - 8 * (1 - pow(Real{2}, -1.5)) / 9;
  EXPECT_THAT(analyze(pareto_model).spectral_gap.value(),
              AllOf(Encloses(convert_real(expected)), HasRelativeErrorBelow(0.5)));
}

TEST(Refinement, EnclosesTheExactDistancesOfAReflectedWalk) {
  const Space line;
  const Interval support = Interval::open(0, 1);
  const Measure target = uniform(support);
  std::mt19937_64 engine{7};
  for (int trial = 0; trial < 3; ++trial) {
    const Rational half_width{trial == 0 ? 10 : std::uniform_int_distribution{1, 45}(engine), 100};
    const Point start{Rational{trial == 0 ? 25 : std::uniform_int_distribution{1, 99}(engine), 100}};
    const Kernel random_walk = proposal(line, {window(line, "x", half_width, Edge::reflect, support)});
    const std::vector<Amount> distances = analyze(random_walk, target, {.start = start, .steps = 2}).distances;
    Measure law = dirac(line, start);
    for (const Amount& distance : distances) {
      EXPECT_THAT(distance, Encloses(total_variation(law, target).exact())) << half_width << " from " << start[0];
      EXPECT_LT(distance.get_absolute_error(), 0.01);
      law = step(law, random_walk);
    }
  }
}

TEST(Drift, BoundsContainTheTotalVariationOfOneStep) {
  // The flow to x' is 1/(1 + x), so the drift is 1/(1 + x) - log 2. It changes sign at r = 1/log 2 - 1.
  const Verdict verdict = run_named_check("invariant", R"toml(target = [{ on = "0 < x < 1", density = 1 }]
                                                         move = [{ to = "0 < x' < 1", factor = "1/(1 + x)" }])toml");
  const Real log_two = log(Real{2});
  const Real expected = -log(log_two) - (1 - log_two);
  EXPECT_THAT(verdict, Fails());
  EXPECT_THAT(verdict.mass(), Encloses(convert_real(expected)));
  EXPECT_NEAR(verdict.mass().to_double(), expected.convert_to<double>(), 1e-7);
}

TEST(Drift, EstimatesTheTotalVariationOnAHalfLine) {
  // The expected values are from nested quadrature in SciPy.
  for (const auto& [rule, expected] : {std::pair{"metropolis", 0.016985845}, {"barker", 0.01039157}}) {
    const Verdict verdict =
        run_named_check("invariant", fmt::format(R"toml(target = [{{ on = "x > 0", density = "1/(1 + x)^3" }}]
        move = [{{ to = "x/2 < x' < 2*x", factor = 1 }}]
        accept = {{ rule = "{}" }})toml",
                                                 rule));
    EXPECT_NEAR(verdict.mass().to_double(), expected, 1e-6) << rule;
  }
}

TEST(Refinement, RejectsReachableCellsOfDimensionTwo) {
  // The initial measure is on a segment, but the chain enters a square, where its move probability depends on y.
  const Space plane = make_real_space({"x", "y"});
  const Kernel kernel = proposal(plane, {{.from = parse_pair_conditions(plane, "0 < x < 1, 0 <= y < 1"),
                                          .probability = parse_formula(plane, "(1 + 9*y)/10"),
                                          .to = parse_pair_conditions(plane, "0 < x' < 1, 0 < y' < 1")}});
  EXPECT_THAT(get_input_error([&] { analyze(kernel, make_density(plane, "0 < x < 1, y = 0")); }),
              HasSubstr("more than one real coordinate"));
}

}  // namespace
}  // namespace hastings
