#include "expression/transforms.hpp"

#include "expression/compiled_expression.hpp"
#include "support.hpp"

namespace hastings {
namespace {

/// Variables 0 and 1 are real, and variable 2 is an integer.
const Space& get_transform_space() {
  static const Space space{{Coordinate::parse("x"), Coordinate::parse("y"), Coordinate::parse("k in 0..9")}};
  return space;
}

Expression parse_transform_input(std::string_view text) { return parse_formula(get_transform_space(), text); }

Condition parse_single_condition(std::string_view text) {
  return parse_conditions(text, get_transform_space().make_symbol_table()).at(0);
}

double evaluate_on_doubles(const Expression& expression, const std::vector<double>& values) {
  return expression.evaluate([&](std::size_t index) { return values.at(index); });
}

TEST(ClassifyRationality, DependsOnFunctionsAndExponents) {
  using enum Rationality;
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, Rationality>>{{"abs(x - 1)/max(y, 2)^3", rational},
                                                        {"x^(2*k - 1)", rational},
                                                        {"2^(k/2)", fractional_exponent},
                                                        {"2^(2^k)", fractional_exponent},
                                                        {"2^x", real_exponent},
                                                        {"1 + y^(k + x)", real_exponent},
                                                        {"x^(1/2)", irrational},
                                                        {"2^x + exp(k)", irrational},
                                                        {"pi", irrational}}) {
    EXPECT_EQ(classify_rationality(parse_transform_input(text), [](std::size_t index) { return index == 2; }), expected)
        << text;
  }
}

TEST(SubstituteVariables, ReplacesAllVariablesSimultaneously) {
  const Expression result = substitute_variables(parse_transform_input("x - y^2"), [](std::size_t index) {
    return parse_transform_input(index == 0 ? "y + 1" : "x");
  });
  EXPECT_EQ(result.to_value(), parse_transform_input("y + 1 - x^2").to_value());
}

TEST(ShiftVariables, ShiftsOnlyIndicesBelowTheBound) {
  EXPECT_EQ(shift_variables(parse_transform_input("x + 3*y"), 1, 2).to_value(),
            parse_transform_input("k + 3*y").to_value());
}

TEST(ConvertToExpression, PreservesAffineFormsAndPolynomials) {
  for (const char* text : {"0", "-3/2", "x", "x - 2*y + 1/3"}) {
    const Affine form = parse_transform_input(text).to_affine().value();
    EXPECT_EQ(convert_to_expression(form).to_affine(), form) << text;
  }
  const Value polynomial = parse_transform_input("(x - 2*y + 1)^3").to_value();
  EXPECT_EQ(convert_to_expression(polynomial.get_numerator()).to_value(), polynomial);
}

TEST(TakeLogarithm, CancelsExponentialsThatOverflowOrUnderflow) {
  const std::vector<double> values{1000, 3, 0};
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, double>>{{"exp(-x^2)", -1e6},
                                                   {"y*exp(x)/2", 1000 + std::log(1.5)},
                                                   {"y/exp(x)", std::log(3.0) - 1000},
                                                   {"(-y*exp(x))/(-exp(2*x))", std::log(3.0) - 1000},
                                                   {"1 + exp(y)", std::log1p(std::exp(3.0))}}) {
    EXPECT_DOUBLE_EQ(evaluate_on_doubles(take_logarithm(parse_transform_input(text)), values), expected) << text;
  }
  EXPECT_TRUE(std::isnan(evaluate_on_doubles(take_logarithm(parse_transform_input("-exp(y)")), values)));
}

TEST(EstimateMagnitude, AddsTheAbsoluteValuesOfCancellingTerms) {
  EXPECT_EQ(evaluate_on_doubles(estimate_magnitude(parse_transform_input("abs(x - y)*(k - 1)/(-2)")), {5, 5, 1}), 10);
}

TEST(IsolateVariable, ReturnsEquivalentBounds) {
  using Bounds = std::vector<std::pair<int, double>>;
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, Bounds>>{{"x = y + 1", {{0, 3}}},
                                                   {"y > x", {{-1, 2}}},
                                                   {"1 - 2*x < y", {{1, -0.5}}},
                                                   {"x/(-4) >= y", {{-1, -8}}},
                                                   {"x/y = 3", {{0, 6}}},
                                                   {"log(x) = y", {{0, std::exp(2.0)}}},
                                                   {"exp(x) = y", {{0, std::log(2.0)}}},
                                                   {"abs(y - x) < 1/2", {{1, 1.5}, {-1, 2.5}}}}) {
    const std::vector<VariableBound> bounds = isolate_variable(parse_single_condition(text), 0).value();
    Bounds actual;
    for (const auto& [direction, value] : bounds) {
      actual.emplace_back(direction, evaluate_on_doubles(value, {0, 2, 0}));
    }
    EXPECT_THAT(actual, testing::UnorderedElementsAreArray(expected)) << text;
  }
}

TEST(IsolateVariable, ReturnsNothingIfTheInverseOrItsDirectionIsUnknown) {
  for (const char* text : {"y = 1", "x + x = y", "x != y", "x^2 = y", "x*y < 1", "x*y = 0", "abs(x) > 1", "abs(x) = 1",
                           "min(x, 1) = y", "1/x < 2"}) {
    EXPECT_FALSE(isolate_variable(parse_single_condition(text), 0)) << text;
  }
}

TEST(CompiledExpression, EvaluatesEachFunction) {
  for (const auto& [text, expected] :
       std::vector<std::pair<std::string, double>>{{"y", 4},
                                                   {"2*pi", 6.283185307179586},
                                                   {"exp(x)", 1.6487212707001282},
                                                   {"log(y)", 1.3862943611198906},
                                                   {"sqrt(y) - y^x + (-y)^k", -64},
                                                   {"exp(lgamma(x))^2", 3.141592653589793},
                                                   {"normal_cdf(x)", 0.6914624612740131},
                                                   {"normal_cdf(-5*y)", 2.7536241186062337e-89},
                                                   {"min(x, y)/max(x, y) + abs(x - y)", 3.625}}) {
    EXPECT_NEAR(CompiledExpression{parse_transform_input(text)}.evaluate<double>({0.5, 4, 3}), expected,
                1e-12 * std::abs(expected))
        << text;
  }
}

TEST(CompiledExpression, EvaluatesSharedSubexpressionsOnce) {
  // As a tree, this has 2^500 leaves.
  Expression expression = Expression::make_variable(0);
  for (int i = 0; i < 500; ++i) {
    expression = expression + expression;
  }
  EXPECT_EQ(CompiledExpression{expression}.evaluate<double>({3}), std::ldexp(3, 500));
}

TEST(CompiledCondition, TreatsOnlyRoundingErrorAsTie) {
  const auto is_satisfied = [](std::string_view text, const std::vector<double>& values) {
    return CompiledCondition{parse_single_condition(text)}.is_satisfied(values);
  };
  EXPECT_TRUE(is_satisfied("x + y = 0.3", {0.1, 0.2, 0}));
  EXPECT_TRUE(is_satisfied("x + y <= 0.3", {0.1, 0.2, 0}));
  EXPECT_FALSE(is_satisfied("x + y > 0.3", {0.1, 0.2, 0}));
  EXPECT_TRUE(is_satisfied("x + y > 0.3", {0.1, 0.2 + 1e-12, 0}));
  EXPECT_TRUE(is_satisfied("x > 0", {1e-300, 0, 0}));
  for (const char* text : {"log(x) > 0", "log(x) <= 0", "log(x) = 0", "log(x) != 0"}) {
    EXPECT_FALSE(is_satisfied(text, {-1, 0, 0})) << text;
  }
}

}  // namespace
}  // namespace hastings
