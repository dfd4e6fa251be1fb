// An argument error names the function, the parameter and its value.
#include <functional>

#include "support.hpp"

namespace hastings {
namespace {

TEST(KernelArgumentErrors, NameTheFunctionTheParameterAndTheValue) {
  const Space line = make_real_space({"x"});
  const Measure uniform_target = make_density(line, "0 < x < 1");
  const Kernel kernel = independent_proposal(uniform_target);
  const HastingsFactor factor{uniform_target, kernel};
  const std::vector<std::pair<std::function<void()>, std::string>> error_cases{
      {[] { (void)mixture({}); }, "mixture: components must contain at least one kernel, got 0"},
      {[&] {
         (void)mixture({{Rational{1, 2}, kernel}, {Rational{-1, 3}, kernel}});
       },
       "mixture: the probability of components[1] must be non-negative, got -1/3"},
      {[&] {
         (void)mixture({{Rational{2, 3}, kernel}, {Rational{2, 3}, kernel}});
       },
       "mixture: the probabilities of components[0..1] must sum to at most 1, got 4/3"},
      {[&] {
         (void)scale(line, "x", Rational{1, 2});
       },
       "scale: ratio must be greater than 1, got 1/2"},
      {[&] { (void)independent_proposal(make_density(line, "0 < x < 2")); },
       "independent_proposal: law must have total mass at most 1, got 2"},
      {[&] { (void)factor(Point(3)); }, "HastingsFactor: pair.size() must be 2, got 3"},
      {[&] {
         (void)factor(Point{Rational{1, 2}, Rational{5}});
       },
       "HastingsFactor: pair must be a transition of the proposal from the target's support, got x = 1/2"},
      {[] { (void)Amount::from_bounds(2, 1, 1); },
       "Amount::from_bounds: lower must be at most upper, got lower = 2 and upper = 1"}};
  for (const auto& [action, expected_message] : error_cases) {
    EXPECT_THAT(get_input_error(action), HasSubstr(expected_message));
  }
}

}  // namespace
}  // namespace hastings
