#include "expression/compiled_expression.hpp"

#include "support.hpp"

namespace hastings {
namespace {

TEST(CompiledExpression, AgreesWithTheGraphOnSharedSubexpressions) {
  using enum detail::Operation;
  Random random{1};
  const std::vector<double> variables{0.7, -1.3};
  for (int trial = 0; trial < 2'000; ++trial) {
    std::vector<Expression> nodes{Expression::make_variable(0), Expression::make_variable(1), -1, 2, 3};
    for (int i = 0; i < 1 + trial % 12; ++i) {
      const auto operation = std::array{add, subtract, multiply, divide, min, max, abs}[random.draw_index(7)];
      const Expression left = random.bernoulli(0.5) ? nodes.back() : nodes[random.draw_index(nodes.size())];
      const Expression right = nodes[random.draw_index(nodes.size())];
      if (operation == abs) {
        nodes.push_back(random.bernoulli(0.5) ? Expression::make_unary(abs, left) : pow(left, 2));
      } else if (!left.is_constant() || !right.is_constant()) {
        nodes.push_back(Expression::make_binary(operation, left, right));
      }
    }
    const double expected = nodes.back().evaluate([&](std::size_t index) { return variables[index]; });
    EXPECT_THAT(CompiledExpression{nodes.back()}.evaluate(variables),
                testing::NanSensitiveDoubleNear(expected, std::isfinite(expected) ? 1e-13 * std::abs(expected) : 0));
  }
}

TEST(CompiledExpression, ComputesIntegerPowersOfVariablesAndTemporaries) {
  const Expression x = Expression::make_variable(0);
  for (int exponent = -2; exponent <= 10; ++exponent) {
    EXPECT_DOUBLE_EQ(CompiledExpression{pow(x, exponent) - pow(x - 1, exponent)}.evaluate(std::vector{-2.0}),
                     std::pow(-2.0, exponent) - std::pow(-3.0, exponent));
  }
}

TEST(CompiledExpression, StoresAnyNumberOfTemporaries) {
  const Expression x = Expression::make_variable(0);
  Expression sum = 0;
  for (int i = 1; i <= 1'000; ++i) {
    sum = sum + (x + i) * (x - i);
  }
  EXPECT_EQ(CompiledExpression{sum}.evaluate(std::vector{2.0}), 4'000 - 1'000.0 * 1'001 * 2'001 / 6);
}

}  // namespace
}  // namespace hastings
