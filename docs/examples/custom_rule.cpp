// Compares a custom acceptance rule with the Metropolis rule on a finite chain.
#include <hastings/hastings.hpp>
#include <iostream>

int main() {
  using namespace hastings;
  const Rational third{1, 3};
  const Measure target = discrete({1, 2, 3});
  const Kernel uniform_proposal = matrix_kernel({{third, third, third}, {third, third, third}, {third, third, third}});

  // (r + r^2) / (1 + r + r^2), for r = backward / forward
  const Rule smooth_rule = Rule::custom([](const RuleInputs<Value>& inputs, std::span<const Value> /*parameters*/) {
    const Value r = inputs.backward / inputs.forward;
    return (r + r * r) / (1 + r + r * r);
  });
  const Kernel custom_kernel = hastings_kernel(target, uniform_proposal, smooth_rule);
  const Kernel metropolis_kernel = hastings_kernel(target, uniform_proposal, Rule::metropolis());

  const AnalysisOptions options{.function = Function{target.space(), target.space()["x"]}};
  write_text(std::cout, analyze(custom_kernel, target, options));
  return is_reversible(custom_kernel, target).holds() && dominates(metropolis_kernel, custom_kernel, target).holds()
             ? 0
             : 1;
}
