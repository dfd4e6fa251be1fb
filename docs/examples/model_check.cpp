#include <hastings/hastings.hpp>
#include <iostream>

int main() {
  using namespace hastings;
  const Space line;
  const Expression x = line["x"];
  const Expression proposed = line["x'"];
  const Measure any_target = lebesgue(Interval::above(0));

  const Kernel without_factor = proposal(line, {scale(line, "x", 2).with_factor(1)});
  const Kernel with_factor = proposal(line, {scale(line, "x", 2).with_factor(x / proposed)});
  std::cout << has_right_factors(without_factor, any_target) << '\n';  // fails, with a witness and the cause
  return has_right_factors(with_factor, any_target).holds() ? 0 : 1;
}
