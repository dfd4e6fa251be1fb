#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

Cell parse_test_cell(std::string_view set, std::string_view value, const std::vector<std::string>& names) {
  const Space space = make_real_space(names);
  const Region region = Set::parse(space, set).get_regions().at(0);
  return {region, restrict_to_region(region, parse_formula(space, value))};
}

Amount compute_test_integral(std::string_view set, std::string_view value,
                             const std::vector<std::string>& names = {"x", "y"}) {
  return integrate_cells(std::array{parse_test_cell(set, value, names)});
}

void expect_approximation(const Amount& amount, double expected, double tolerance) {
  EXPECT_FALSE(amount.is_exact());
  EXPECT_NEAR(amount.to_double(), expected, tolerance);
  EXPECT_NEAR(amount.to_double(), expected, amount.get_absolute_error() + 1e-15);
}

TEST(Integrate, MatchesDirichletIntegralOnSimplex) {
  // 2! 1! 3! / (2 + 1 + 3 + 3)!
  EXPECT_EQ(compute_test_integral("x > 0, y > 0, z > 0, x + y + z < 1", "x^2*y*z^3", {"x", "y", "z"}),
            Rational(12, 362'880));
}

TEST(Integrate, UsesFirstFreeCoordinateOnNonAxisAlignedFlat) {
  EXPECT_EQ(compute_test_integral("y = 3*x, 0 < y < 3", "1"), 1);
  EXPECT_EQ(compute_test_integral("y = 3*x, 0 < y < 3", "y"), Rational(3, 2));
}

TEST(Integrate, IsExactWhereTheAntiderivativeIsRational) {
  EXPECT_EQ(compute_test_integral("x > 1, y = 0", "1/x^2"), 1);
  EXPECT_EQ(compute_test_integral("x > 0, y = 0", "2*x/(1 + x^2)^2"), 1);
  EXPECT_EQ(compute_test_integral("1 < x < 2, x/2 < y < 2*x", "1/x"), Rational(3, 2));
  EXPECT_EQ(compute_test_integral("x > 0, y > 0", "1/(1 + x + y)^3"), Rational(1, 2));
  EXPECT_EQ(compute_test_integral("0 < x < 1, 0 < y < 1", "abs(x - y)"), Rational(1, 3));
}

TEST(Integrate, DetectsDivergence) {
  for (const auto& [set, value] : {std::pair{"x > 0, 0 < y < 1", "1"},
                                   {"x > 1, y = 0", "1/x"},
                                   {"0 < x < 1, y = 0", "1/x"},
                                   {"-1 < x < 1, y = 0", "1/x^2"},
                                   {"1 < x < 2, y = 0", "x/(x^2 - 2)^2"},
                                   {"x > 0, y > 0", "1/(x + y)^2"}}) {
    EXPECT_TRUE(compute_test_integral(set, value).is_infinite()) << value << " on " << set;
  }
}

TEST(Integrate, ApproximatesIrrationalIntegralsWithinErrorBound) {
  expect_approximation(compute_test_integral("1 < x < 2, y = 0", "1/x"), std::numbers::ln2, 1e-13);
  expect_approximation(compute_test_integral("y = 0", "1/(1 + x^2)"), std::numbers::pi, 1e-11);
  expect_approximation(compute_test_integral("0 < x < 2, y = 0", "min(x^2, 2)"), 4 - 4 * std::numbers::sqrt2 / 3,
                       1e-10);
  expect_approximation(compute_test_integral("0 < x < 1, 0 < y < 1", "max(0, 1 - x^2 - y^2)"), std::numbers::pi / 8,
                       1e-6);
  expect_approximation(
      compute_test_integral("1 < x < 2, 1 < y < 2, 1 < z < 2, 1 < w < 2", "1/(x*y*z*w)", {"x", "y", "z", "w"}),
      std::pow(std::numbers::ln2, 4), 1e-4);
}

TEST(Integrate, ResolvesPeaksOfAnyWidthAndLocation) {
  constexpr double pi = std::numbers::pi;
  expect_approximation(compute_test_integral("0 < x < 1e6, y = 0", "1/(1 + x^2)^3"), 3 * pi / 16, 1e-12);
  expect_approximation(compute_test_integral("y = 0", "1/(1 + (x - 1e17)^2)^2"), pi / 2, 1e-11);
  expect_approximation(compute_test_integral("y = 0", "1e90/(1e60 + x^2)^2"), pi / 2, 1e-11);
  expect_approximation(compute_test_integral("y = 0", "1/(1 + (x - 1e9)^4) + 1e-9/(1e-18 + x^2)"),
                       pi / std::numbers::sqrt2 + pi, 1e-9);
  // At every node of a quadrature rule on the whole interval, the integrand is indistinguishable from the constant.
  expect_approximation(compute_test_integral("0 < x < 1, y = 0", "1 + 1e-45/(1e-18 + (x - 1/3)^2)^3"), 1 + 3 * pi / 8,
                       1e-9);
  expect_approximation(compute_test_integral("", "1/(1 + (x - 1e6)^2 + 1e12*y^2)^3"), pi / 2e6, 1e-12);
  expect_approximation(compute_test_integral("0 < x < 1, abs(x - y) < 1", "1e-40/(1e-10 + x)^5 + 1/(1 + x)"),
                       0.5 + 2 * std::numbers::ln2, 1e-9);
}

TEST(Integrate, FindsBothPeaksOfADoubleWell) {
  // Near each root r of x^2 - c, the integrand is proportional to the Cauchy density of width sqrt(e) / 2r.
  for (const double c : {0.25, 0.5, 0.2}) {
    for (int half_exponent = 5; half_exponent <= 30; ++half_exponent) {
      const std::string double_well = fmt::format("1e-{}/(1e-{} + (x^2 - {})^2)", half_exponent, 2 * half_exponent, c);
      EXPECT_NEAR(compute_test_integral("y = 0", double_well).to_double(), std::numbers::pi / std::sqrt(c), 1e-7)
          << double_well;
    }
  }
}

TEST(Integrate, ReturnsZeroForOddFunction) {
  expect_approximation(compute_test_integral("y = 0", "x/(1 + x^4)"), 0, 1e-12);
}

SignSearchResult search_negative_region(std::string_view set, std::string_view value) {
  return find_sign(parse_test_cell(set, value, {"x", "y"}), Sign::negative);
}

TEST(Sign, ProvesNonNegativityOfPolynomialsWithZeros) {
  for (const auto& [set, value] : {std::pair{"", "x^2 + y^2"},
                                   {"", "(x^2 - 2)^2"},
                                   {"", "x^2 - x + 1"},
                                   {"x > 0, y > 0", "x^2 - x*y + y^2"},
                                   {"0 < x < 1, 0 < y < 1", "(x - 1/3)^2 + (y - 1/2)^2"},
                                   {"0 < y < x < 1", "x - y^2"},
                                   {"0 < x < 1, 0 < y < 1", "1 - x*y"}}) {
    EXPECT_TRUE(search_negative_region(set, value).is_proved_absent()) << value << " on " << set;
  }
}

TEST(Sign, FindsSmallOrDistantNegativeRegion) {
  const Space plane = make_real_space({"x", "y"});
  for (const auto& [set, value] : {std::pair{"0 < x < 2, y = 0", "(x^2 - 2)^2 - 1e-20"},
                                   {"0 < x < 1, 0 < y < 1", "(x - 0.37)^2 + (y - 0.81)^2 - 1e-9"},
                                   {"x > 0, y > 0", "1e12 + y - x^2"},
                                   {"0 < x < 1, 0 < y < 1", "x + y - 1e-30"}}) {
    const SignSearchResult search_result = search_negative_region(set, value);
    ASSERT_TRUE(search_result.occurrence) << value;
    EXPECT_LT(parse_formula(plane, value)(search_result.occurrence->point).get_constant(), 0);
    EXPECT_TRUE(search_result.occurrence->region.contains(search_result.occurrence->point));
    EXPECT_EQ(search_result.occurrence->region.get_dimension(),
              parse_test_cell(set, value, {"x", "y"}).region.get_dimension());
  }
}

TEST(Sign, ReturnsUndecidedOnIrrationalRoot) {
  // The polynomial is non-negative, but it vanishes at an irrational point, which no subdivision isolates.
  const SignSearchResult search_result = search_negative_region("0 < x < 2, 0 < y < 2", "(x^2 - 2)^2 + (y^2 - 3)^2");
  EXPECT_FALSE(search_result.occurrence);
  EXPECT_FALSE(search_result.is_decided);
}

}  // namespace
}  // namespace hastings
