// Chen's Theorem 2.1: two reference measures give kernels that differ only on a null set of the target.
#include <hastings/hastings.hpp>
#include <iostream>

int main() {
  using namespace hastings;
  const Interval unit_interval = Interval::open(0, 1);
  const Rational quarter{1, 4};
  const Measure target = with_density(unit_interval, 1 - Space{}["x"]);
  const Kernel independent = independent_proposal(uniform(unit_interval));

  const Kernel without_atom = hastings_kernel(target, independent, lebesgue(unit_interval));
  const Kernel with_atom = hastings_kernel(target, independent, lebesgue(unit_interval) + dirac(quarter));
  std::cout << "From 1/4 they stay with probability " << row(without_atom, {quarter}).stay << " and "
            << row(with_atom, {quarter}).stay << ".\n";

  const Verdict verdict = agree_almost_everywhere(without_atom, with_atom, target);
  std::cout << "Agreement almost everywhere " << verdict << ".\n";
  return verdict.holds() && exceptional_set(without_atom, with_atom).contains(Point{quarter}) ? 0 : 1;
}
