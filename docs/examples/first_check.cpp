#include <hastings/hastings.hpp>
#include <iostream>

int main() {
  using namespace hastings;
  const auto propose = [](auto& x, auto& random) {
    const auto z = random.normal(0, 0.5);
    x *= exp(z);
    return z;  // the log Hastings ratio
  };
  const auto propose_without_ratio = [](auto& x, auto& random) {
    x *= exp(random.normal(0, 0.5));
    return 0;
  };
  const Verdict correct = check_hastings_ratio(propose, Interval::above(0));
  const Verdict faulty = check_hastings_ratio(propose_without_ratio, Interval::above(0));
  std::cout << correct << '\n' << faulty << '\n';
  return correct.holds() && correct.is_exact() && faulty.fails() && faulty.is_exact() ? 0 : 1;
}
