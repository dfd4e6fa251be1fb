#include "prover/symbolic_laws.hpp"

#include <cmath>

#include "prover/draw_laws.hpp"
#include "prover/symbolic_run.hpp"

namespace hastings::prover {
namespace {

ExtendedForm trace_law_log_density(const DrawRecord<ExtendedForm>& draw, CaseEnumerator& cases) {
  const std::string name = get_distribution_name(draw.distribution);
  if (!std::ranges::all_of(draw.values, &ExtendedForm::is_finite)) {
    throw Unsupported{"the argument of the " + name + " density may be infinite or NaN"};
  }
  const DrawLaw law = describe_law(draw);
  for (const Form& condition : law.parameter_conditions) {
    if (!cases.decide_condition(condition, positive)) {
      throw Unsupported{"a parameter of the " + name + " density may be invalid"};
    }
  }
  for (const Form& condition : law.support_conditions) {
    const int sign = cases.decide_sign(condition);
    if (sign == 0) {
      throw Unsupported{"the argument of the " + name + " density may be on the boundary of its support"};
    }
    if (sign < 0) {
      return {{}, -HUGE_VAL};
    }
  }
  return {compute_draw_log_density(draw, cases.get_region())};
}

}  // namespace

Symbolic compute_law_log_density(Distribution distribution, std::span<const Symbolic> parameters,
                                 std::span<const Symbolic> values) {
  SymbolicRun* const run = SymbolicRun::get_current();
  const auto trace_density = [&] {
    const auto evaluate_value = [&](const Symbolic& value) { return run->evaluate_symbolic(value); };
    DrawRecord<ExtendedForm> draw{distribution, {}, {}};
    std::ranges::transform(parameters, std::back_inserter(draw.parameters), evaluate_value);
    std::ranges::transform(values, std::back_inserter(draw.values), evaluate_value);
    return run->make_symbolic(trace_law_log_density(draw, run->get_cases()));
  };
  const auto get_nan = [] { return Symbolic{std::nan("")}; };
  return run != nullptr ? run->call_guarded(trace_density, get_nan) : get_nan();
}

}  // namespace hastings::prover
