#include "expression/incremental_evaluator.hpp"

#include <random>

#include "support.hpp"

namespace hastings {
namespace {

TEST(IncrementalEvaluator, EqualsGraphEvaluationInAnyOrderOfPoints) {
  const Space space = make_real_space({"a", "b", "c"});
  std::mt19937 engine{1};  // NOLINT(cert-msc*, *-random-generator-seed)
  for (const char* text : {"b", "7/2", "(1/3)^(20*(a - c)^2) + b", "min(c, a/b) - abs(max(a, c)^b)"}) {
    const Expression expression = parse_formula(space, text);
    IncrementalEvaluator evaluator{expression};
    Point point(3);
    for (int step = 0; step < 200; ++step) {
      point[engine() % 3] = static_cast<int>(engine() % 5) - 2;
      const Rational* value = evaluator.try_evaluate_at(point);
      EXPECT_EQ(value == nullptr ? Value::make_undefined() : Value{*value}, expression(point)) << text;
    }
  }
}

}  // namespace
}  // namespace hastings
