// The bounds of an approximate integral contain its closed form, which is evaluated to 100 digits.
#include <fmt/format.h>

#include <boost/math/constants/constants.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <random>

#include "enclosure_matchers.hpp"
#include "support.hpp"

namespace hastings {
namespace {

using Real = boost::multiprecision::cpp_bin_float_100;
using testing::AllOf;

Real get_pi() { return boost::math::constants::pi<Real>(); }

auto is_accurate_enclosure(const Real& expected, double max_relative_error) {
  return AllOf(Encloses(parse_exact_number(expected.str(90, std::ios::scientific))),
               HasRelativeErrorBelow(max_relative_error));
}

Amount integrate_formula(const std::vector<std::string>& names, std::string_view set, std::string_view value,
                         double evaluation_count = 2e5) {
  const Space space = make_real_space(names);
  const Region region = Set::parse(space, set).get_regions().at(0);
  return integrate_cells(std::array{Cell{region, restrict_to_region(region, parse_formula(space, value))}},
                         evaluation_count);
}

class Quadrature : public testing::Test {
 protected:
  /// Draws three significant digits, times a power of ten between `min_exponent` and `max_exponent`.
  std::string draw_decimal(int min_exponent, int max_exponent) {
    const int digits = std::uniform_int_distribution{100, 999}(engine_);
    return fmt::format("0.{}e{}", digits, std::uniform_int_distribution{min_exponent, max_exponent}(engine_));
  }

 private:
  std::mt19937_64 engine_{13};
};

TEST_F(Quadrature, EnclosesPeaksOfAnyWidthAndScale) {
  for (int trial = 0; trial < 30; ++trial) {
    const std::string center = draw_decimal(-3, 0);
    const std::string width = draw_decimal(-40, 2);
    const std::string scale = draw_decimal(-500, 500);
    const std::string value = fmt::format("{2}*(1 + {1}/({1}^2 + (x - {0})^2))", center, width, scale);
    const Real expected = Real{scale} * (1 + atan((1 - Real{center}) / Real{width}) + atan(Real{center} / Real{width}));
    EXPECT_THAT(integrate_formula({"x"}, "0 < x < 1", value), is_accurate_enclosure(expected, 1e-9)) << value;
  }
}

TEST_F(Quadrature, EnclosesDistantPeaksOnTheWholeLine) {
  for (int trial = 0; trial < 15; ++trial) {
    const std::string value =
        fmt::format("{1}/({1}^2 + (x - {0})^2) + {3}^3/({3}^4 + (x + {2})^4)", draw_decimal(0, 20), draw_decimal(-9, 9),
                    draw_decimal(0, 9), draw_decimal(-9, 9));
    EXPECT_THAT(integrate_formula({"x"}, "", value), is_accurate_enclosure(get_pi() * (1 + 1 / sqrt(Real{2})), 1e-8))
        << value;
  }
}

TEST_F(Quadrature, EnclosesMassConcentratedInSmallDiscs) {
  for (int trial = 0; trial < 8; ++trial) {
    const std::string value = fmt::format("1 + max(0, {2}^2 - (x - {0})^2 - (y - {1})^2) / {2}^4", draw_decimal(0, 0),
                                          draw_decimal(0, 0), draw_decimal(-12, -3));
    EXPECT_THAT(integrate_formula({"x", "y"}, "0 < x < 1, 0 < y < 1", value),
                is_accurate_enclosure(1 + get_pi() / 2, 1e-2))
        << value;
  }
}

TEST_F(Quadrature, EnclosesBallsInSeveralDimensions) {
  // The integral of max(0, 1 - |x|^2) is the ball's volume times 2 / (d + 2).
  EXPECT_THAT(integrate_formula({"x", "y", "z"}, "-1 < x < 1, -1 < y < 2, -2 < z < 1", "max(0, 1 - x^2 - y^2 - z^2)"),
              is_accurate_enclosure(8 * get_pi() / 15, 0.3));
  EXPECT_THAT(integrate_formula({"a", "b", "c", "d", "e"}, "0 < a < 1, 0 < b < 1, 0 < c < 1, 0 < d < 1, 0 < e < 1",
                                "max(0, 1 - a^2 - b^2 - c^2 - d^2 - e^2)"),
              is_accurate_enclosure(get_pi() * get_pi() / 210, 3));
}

TEST_F(Quadrature, EnclosesRidgesOfCurvedDenominators) {
  // Each section at a fixed x is a Cauchy density times pi.
  for (const char* width : {"1", "1e-1", "1e-2"}) {
    const std::string value = fmt::format("{0}/({0}^2 + (y - x^2)^2)", width);
    EXPECT_THAT(integrate_formula({"x", "y"}, "0 < x < 1", value, 4e6), is_accurate_enclosure(get_pi(), 1e-3)) << value;
  }
  EXPECT_THAT(integrate_formula({"x", "y"}, "0 < x < 1", "1e-9/(1e-18 + (y - 3*x)^2)"),
              is_accurate_enclosure(get_pi(), 1e-8));
}

TEST_F(Quadrature, EnclosesIntegrableSingularitiesAtVertices) {
  const Real log_two = log(Real{2});
  EXPECT_THAT(integrate_formula({"x", "y"}, "0 < x < 1, 0 < y < 1", "1/(x + y)"),
              is_accurate_enclosure(2 * log_two, 1e-10));
  EXPECT_THAT(integrate_formula({"x", "y"}, "0 < x < 1, 0 < y < 1", "1/(1 - x + y^2)"),
              is_accurate_enclosure(log_two + get_pi() / 2, 1e-10));
  EXPECT_THAT(integrate_formula({"x", "y"}, "-1 < x < 1, -1 < y < 1", "x^2/(x^2 + y^2)"),
              is_accurate_enclosure(2, 1e-10));
  EXPECT_THAT(integrate_formula({"x", "y", "z"}, "", "1/(1 + x^2 + y^2 + z^2)^2", 4e6),
              is_accurate_enclosure(get_pi() * get_pi(), 1e-8));
}

TEST_F(Quadrature, EnclosesPolynomialsThatCancelWhenExpanded) {
  // x = sqrt(1/2) is where the two branches meet, and the integral of (1 - x^2)^k x is elementary.
  for (const int exponent : {20, 60, 95}) {
    const std::string value = fmt::format("x * min(x^2, 1 - x^2)^{}", exponent);
    EXPECT_THAT(integrate_formula({"x"}, "0 < x < 1", value),
                is_accurate_enclosure(pow(Real{0.5}, exponent + 1) / (exponent + 1), 1e-8))
        << value;
  }
}

TEST_F(Quadrature, ReturnsNoBoundsForDivergentIntegral) {
  EXPECT_FALSE(integrate_formula({"x", "y"}, "-1 < x < 1, -1 < y < 1", "1/(x^2 + y^2)").is_finite());
  EXPECT_FALSE(integrate_formula({"x", "y"}, "", "1/(1 + x^2 + y^2)").is_finite());
}

}  // namespace
}  // namespace hastings
