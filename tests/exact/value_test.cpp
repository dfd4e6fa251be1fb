#include "exact/antiderivative.hpp"
#include "exact/formula_format.hpp"
#include "support.hpp"

namespace hastings {
namespace {

Value parse_plane_value(std::string_view text) { return parse_formula(make_real_space({"x", "y"}), text).to_value(); }

Expression draw_expression(RandomInstances& random, int depth) {
  if (depth == 0) {
    return random.sample_bernoulli(3) ? Expression{random.sample_integer(-3, 3)}
                                      : Expression::make_variable(random.sample_bernoulli(2) ? 0 : 1);
  }
  const Expression a = draw_expression(random, depth - 1);
  const Expression b = draw_expression(random, depth - 1);
  const std::array<Expression, 7> choices{a + b, a - b, a * b, a / (1 + b * b), min(a, b), max(a, b), abs(a) - b};
  return choices.at(static_cast<std::size_t>(random.sample_integer(0, 6)));
}

bool is_on_branch_boundary(const Value& value, const Point& point) {
  return value.is_branch() &&
         (value.get_test()(point).is_zero() || is_on_branch_boundary(value.get_negative_branch(), point) ||
          is_on_branch_boundary(value.get_non_negative_branch(), point));
}

TEST(Value, MatchesExpressionPointwiseAndRoundTripsThroughText) {
  RandomInstances random{2};
  const Space plane = make_real_space({"x", "y"});
  int branching_count = 0;
  for (int i = 0; i < 150; ++i) {
    const Expression expression = draw_expression(random, 2);
    const Value value = expression.to_value();
    const Expression reparsed = parse_formula(plane, format_formula(value, plane.get_names()));
    branching_count += value.is_branch() ? 1 : 0;
    for (int k = 0; k < 10; ++k) {
      // Half-integer points often lie on branch boundaries.
      const Point point{Rational{random.sample_integer(-4, 4), 2}, Rational{random.sample_integer(-4, 4), 2}};
      ASSERT_EQ(value(point).get_constant(), expression(point).get_constant())
          << format_formula(value, plane.get_names());
      ASSERT_TRUE(reparsed(point) == expression(point) ||
                  (reparsed(point).is_undefined() && is_on_branch_boundary(value, point)))
          << format_formula(value, plane.get_names());
    }
  }
  EXPECT_GT(branching_count, 40);
}

TEST(Value, HasCanonicalForm) {
  EXPECT_EQ(parse_plane_value("(x^2 - y^2)/(2*x + 2*y)"), parse_plane_value("x/2 - y/2"));
  EXPECT_EQ(parse_plane_value("min(x^2, y) + max(y, x^2)"), parse_plane_value("x^2 + y"));
  EXPECT_EQ(parse_plane_value("min(x*y, 1)"), parse_plane_value("min(1, y*x)"));
  EXPECT_NE(parse_plane_value("min(x*y, 1)"), parse_plane_value("x*y"));
  EXPECT_TRUE(parse_plane_value("x/(y - y) + 1").is_undefined());
}

TEST(Value, MixesPolynomialsInFewAndManyVariables) {
  const Value low_variable{Affine::make_variable(0)};
  const Value high_variable{Affine::make_variable(100)};
  EXPECT_EQ((low_variable + high_variable) * (low_variable - high_variable) + high_variable * high_variable,
            low_variable * low_variable);
}

TEST(Value, FormatsInFactoredForm) {
  const std::vector<std::string> names{"x", "y"};
  EXPECT_EQ(format_formula(parse_plane_value("(2*x^2 + 2*x)/(3*y^2 + 6*y + 3)"), names), "2*x*(x + 1)/(3*(y + 1)^2)");
  EXPECT_EQ(format_formula(parse_plane_value("1 - x"), names), "1 - x");
  EXPECT_EQ(format_formula(parse_plane_value("(2*x - 3)/(y - 2)"), names, Point{0, 0}), "(3 - 2*x)/(2 - y)");
}

TEST(Antiderivative, IsRationalExactlyWhenLogarithmicPartVanishes) {
  const auto integrate_in_x = [](std::string_view text) {
    return find_rational_antiderivative(parse_plane_value(text), 0);
  };
  EXPECT_EQ(integrate_in_x("3*x^2/y"), parse_plane_value("x^3/y"));
  EXPECT_EQ(integrate_in_x("1/(x + y)^3"), parse_plane_value("-1/(2*(x + y)^2)"));
  EXPECT_EQ(integrate_in_x("2*x/(1 + x^2)^2"), parse_plane_value("-1/(1 + x^2)"));
  EXPECT_EQ(integrate_in_x("(y - x^2)/(y + x^2)^2"), parse_plane_value("x/(y + x^2)"));
  EXPECT_EQ(integrate_in_x("1/x"), std::nullopt);
  EXPECT_EQ(integrate_in_x("1/(1 + x^2)^2"), std::nullopt);
}

TEST(Parser, UsesStandardOperatorPrecedence) {
  EXPECT_EQ(parse_exact_number("-2^2"), -4);
  EXPECT_EQ(parse_exact_number("2^3^2"), 512);
  EXPECT_EQ(parse_exact_number("2^-1"), Rational(1, 2));
  EXPECT_EQ(parse_exact_number("1/2^2"), Rational(1, 4));
  EXPECT_EQ(parse_exact_number("8 - 4 - 2"), 2);
  EXPECT_EQ(parse_exact_number("8/4/2"), 1);
  EXPECT_EQ(parse_exact_number("min(3, abs(-2), 5) * max(1e1, 2.5)"), 20);
  EXPECT_EQ(parse_exact_number("3 \u2212 2 \u00D7 4"), -5);
}

TEST(Parser, ReportsCauseOfParseError) {
  const Space space{{Coordinate::real("height"), Coordinate::labelled("sky", {"rain", "sun"})}};
  const auto get_set_error = [&](const std::string& text) { return get_input_error([&] { Set::parse(space, text); }); };
  EXPECT_THAT(get_set_error("0 < hieght"), HasSubstr("did you mean \"height\""));
  EXPECT_THAT(get_set_error("2height < 1"), HasSubstr("before \"height < 1\""));
  EXPECT_THAT(get_set_error("(height < 1"), HasSubstr("closing parenthesis"));
  EXPECT_THAT(get_set_error("height' < 1"), HasSubstr("proposed value"));
  EXPECT_THAT(get_set_error("tan(height) < 1"), HasSubstr("unknown function"));
  EXPECT_THAT(get_set_error("height^(1/2) < 1"), HasSubstr("must be an integer"));
  EXPECT_THAT(get_set_error("exp(height) < 1"), HasSubstr("exp has no rational form"));
  EXPECT_THAT(get_set_error("0 < height < inf"), HasSubstr("omit an infinite bound"));
  EXPECT_THAT(get_set_error("height > 0 and height < 1"), HasSubstr("expected a comma"));
  EXPECT_THAT(get_set_error("height < 0 or height > 1"), HasSubstr("as a separate piece or move"));
  EXPECT_THAT(get_set_error("height^2 < 1"), HasSubstr("linear"));
  EXPECT_THAT(get_set_error("sky < sun"), HasSubstr("only = and !="));
  EXPECT_THAT(get_set_error("sky = 1"), HasSubstr("not a label"));
  EXPECT_THAT(get_set_error("sky = rian"), HasSubstr("did you mean \"rain\""));
  EXPECT_THAT(get_set_error(std::string(100'000, '(')), HasSubstr("nesting"));
  EXPECT_THAT(get_set_error("height^100000 < 1"), HasSubstr("degree"));
  EXPECT_THAT(get_set_error("height < 9^9^9"), HasSubstr("digits"));
}

}  // namespace
}  // namespace hastings
