#include <array>
#include <cmath>
#include <thread>

#include "support.hpp"

namespace hastings {
namespace {

/// value + derivative * epsilon, with epsilon^2 = 0.
struct Dual {
  explicit Dual(double real_part, double dual_part = 0) : value{real_part}, derivative{dual_part} {}

  friend Dual operator+(Dual a, Dual b) { return Dual{a.value + b.value, a.derivative + b.derivative}; }
  friend Dual operator-(Dual a, Dual b) { return Dual{a.value - b.value, a.derivative - b.derivative}; }
  friend Dual operator*(Dual a, Dual b) {
    return Dual{a.value * b.value, a.derivative * b.value + a.value * b.derivative};
  }
  friend Dual operator/(Dual a, Dual b) {
    return Dual{a.value / b.value, (a.derivative * b.value - a.value * b.derivative) / (b.value * b.value)};
  }
  friend Dual pow(Dual a, Dual b) {
    const double power = std::pow(a.value, b.value);
    return Dual{power, power * (b.derivative * std::log(a.value) + b.value * a.derivative / a.value)};
  }
  friend bool operator<(Dual a, Dual b) { return a.value < b.value; }
  friend Dual abs(Dual a) { return a.value < 0 ? Dual{0} - a : a; }

  double value;
  double derivative;
};

/// Arithmetic on doubles that counts its binary operations.
struct CountingArithmetic : detail::NativeArithmetic<double> {
  void apply_binary(detail::Operation operation, double& left, double right) const {
    ++*operation_count;
    NativeArithmetic::apply_binary(operation, left, right);
  }

  int* operation_count = nullptr;
};

double evaluate_on_double(const Expression& expression, double value) {
  return expression.evaluate([&](std::size_t /*index*/) { return value; });
}

class ExpressionGraph : public testing::Test {
 protected:
  const Expression x = Expression::make_variable(0);
  const Expression y = Expression::make_variable(1);
};

TEST_F(ExpressionGraph, EvaluatesEveryOperationOnDoublesAndRationals) {
  const Expression expression = min(x, y) - max(x, y) * pow(x, 3) / abs(y) + -x * Rational{1, 4};
  const std::array point{2.0, -4.0};
  EXPECT_EQ(expression.evaluate([&](std::size_t index) { return point.at(index); }), -8.5);
  EXPECT_EQ(expression(Point{2, -4}), Value{Rational(-17, 2)});
  EXPECT_EQ(expression.to_value()(Point{2, -4}), Value{Rational(-17, 2)});
}

TEST_F(ExpressionGraph, DifferentiatesOnDualNumbers) {
  // At x = 2 the derivatives of the terms are 20/9, 1, 4, -1 and 4 log 2.
  const Expression expression =
      pow(x, 3) / (1 + x) / 4 * 5 / 7 * 4 + abs(1 - x) + min(x * x, 5) - max(x, 0) + pow(2, x);
  const Dual result = expression.evaluate([](std::size_t /*index*/) { return Dual{2, 1}; });
  EXPECT_NEAR(result.value, 40.0 / 21 + 1 + 4 - 2 + 4, 1e-14);
  EXPECT_NEAR(result.derivative, 20.0 / 9 + 1 + 4 - 1 + 4 * std::log(2.0), 1e-14);
}

TEST_F(ExpressionGraph, EvaluatesASharedNodeOnce) {
  Expression sum = x;
  Expression product = x;
  for (int i = 0; i < 60; ++i) {
    sum = sum + sum;
    product = product * product;
  }
  int operation_count = 0;
  EXPECT_EQ(sum.evaluate([](std::size_t /*index*/) { return 1.0; }, CountingArithmetic{{}, &operation_count}), 0x1p60);
  EXPECT_EQ(operation_count, 60);
  EXPECT_EQ(sum.to_affine(), pow(Rational{2}, 60) * Affine::make_variable(0));
  EXPECT_EQ(product(Point{-1}), Value{1});
  EXPECT_FALSE((product + Expression::make_variable(2)).has_variable(1));
  EXPECT_THAT(get_input_error([&] { static_cast<void>(product.to_value()); }), HasSubstr("degree"));
  EXPECT_THAT(get_input_error([&] { static_cast<void>(product(Point{2})); }), HasSubstr("digits"));
}

TEST_F(ExpressionGraph, AgreesWithDirectArithmeticOnRandomSharedGraphs) {
  RandomInstances random{1};
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::pair<Expression, Rational>> nodes{{x, 2}, {y, -3}, {5, 5}};
    const auto choose_node = [&] {
      return nodes[static_cast<std::size_t>(random.sample_integer(0, static_cast<int>(nodes.size()) - 1))];
    };
    for (int i = 0; i < 20; ++i) {
      const auto [a, a_value] = choose_node();
      const auto [b, b_value] = choose_node();
      nodes.push_back(random.sample_bernoulli(2) ? std::pair{a - b, a_value - b_value}
                                                 : std::pair{abs(a) * (1 - b), abs(a_value) * (1 - b_value)});
    }
    const auto [root, expected] = nodes.back();
    EXPECT_EQ(root(Point{2, -3}), Value{expected});
    nodes.clear();  // only the references within the graph remain
    EXPECT_EQ(root(Point{2, -3}), Value{expected});
  }
}

TEST_F(ExpressionGraph, EvaluatesAndDestroysAChainOfAMillionNodes) {
  constexpr int node_count = 1'000'000;
  Expression left_deep = x;
  Expression right_deep = x;
  Expression doubly_linked = x;
  for (int i = 0; i < node_count; ++i) {
    left_deep = left_deep + x;
    right_deep = x + right_deep;
    doubly_linked = max(doubly_linked, doubly_linked);
  }
  EXPECT_EQ(left_deep(Point{1}), Value{node_count + 1});
  EXPECT_EQ(evaluate_on_double(right_deep, 1), node_count + 1);
  EXPECT_EQ(evaluate_on_double(doubly_linked, 3), 3);
}

TEST_F(ExpressionGraph, HasAnAffineFormOnlyIfEverySubexpressionIsAffine) {
  EXPECT_EQ((2 * (x - y / 4) * 3 + 1).to_affine(),
            Rational{6} * Affine::make_variable(0) - Rational(3, 2) * Affine::make_variable(1) + Affine{1});
  for (const Expression& expression : {x * y, 1 / x, x / (y - y), abs(x) + 1, 1 + min(x, y), pow(x, 2)}) {
    EXPECT_FALSE(expression.to_affine().has_value());
  }
}

TEST_F(ExpressionGraph, FoldsConstantsAndRejectsInvalidOperands) {
  EXPECT_TRUE(abs(pow(Expression{-2}, 3) / 4).is_constant());
  EXPECT_EQ(abs(pow(Expression{-2}, 3) / 4).to_value(), Value{2});
  EXPECT_EQ(get_input_error([] { Expression{1} / 0; }), "division by zero");
  EXPECT_THAT(get_input_error([&] { static_cast<void>(pow(2, x).to_value()); }), HasSubstr("depends on a coordinate"));
  EXPECT_TRUE((1 / x)(Point{0}).is_undefined());
}

TEST(Threads, ShareAndReleaseOneExpression) {
  std::vector<std::jthread> threads;
  Expression shared = Expression::make_variable(0);
  for (int i = 0; i < 10; ++i) {
    shared = shared + shared;
  }
  threads.reserve(4);
  for (int thread_index = 0; thread_index < 4; ++thread_index) {
    threads.emplace_back([shared] {
      for (int i = 0; i < 200; ++i) {
        EXPECT_EQ(evaluate_on_double(shared * i + shared, 1), 1024 * (i + 1));
      }
    });
  }
}

}  // namespace
}  // namespace hastings
