#include "prover/instance.hpp"

#include <cmath>
#include <hastings/random/random.hpp>

namespace hastings::prover {
namespace {

/// FNV-1a, so that an instance is the same with every standard library.
std::uint64_t compute_name_hash(const std::string& name) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char character : name) {
    hash = (hash ^ static_cast<unsigned char>(character)) * 0x100000001b3U;
  }
  return hash;
}

/// An odd multiple of 1/8 in (0, 1).
double draw_eighth(Random& random) { return (2 * random.integer(0, 3) + 1) / 8.0; }
double draw_signed_eighth(Random& random) { return (2 * random.integer(0, 7) - 7) / 8.0; }

}  // namespace

double InstanceFunction::evaluate(std::span<const double> arguments) const {
  const double sum = evaluate_polynomial(arguments, [](double value) { return value; });
  return is_sine ? std::sin(sum) : sum;
}

InstanceFunction Instance::make_function(const FunctionId& id, std::size_t argument_count) const {
  Random random{seed_, compute_name_hash(id.name) + (id.component << 32U) + (id.element << 2U) +
                           static_cast<std::uint64_t>(id.kind)};
  InstanceFunction function{.linear = std::vector<double>(argument_count),
                            .quadratic = std::vector<double>(argument_count)};
  if (id.kind == FunctionId::Kind::log_density && kind_ == Kind::flat) {
    return function;
  }
  function.constant = draw_signed_eighth(random);
  if (id.kind == FunctionId::Kind::gradient) {
    function.linear[id.element] = -draw_eighth(random);
    return function;
  }
  for (std::size_t i = 0; i < argument_count; ++i) {
    function.linear[i] = draw_signed_eighth(random);
    function.quadratic[i] = id.kind == FunctionId::Kind::log_density ? -draw_eighth(random) : 0;
  }
  function.is_sine = id.kind == FunctionId::Kind::named && kind_ == Kind::bounded;
  return function;
}

Rational Instance::select_parameter(const std::string& name, const Interval& range) const {
  if (const auto value = parameters_.find(name); value != parameters_.end()) {
    return Rational::from_double(value->second);
  }
  Random random{seed_, compute_name_hash(name)};
  const Rational fraction = Rational::from_double(draw_eighth(random));
  const auto& [lower, upper] = range;
  const Rational value = range.is_bounded()   ? lower.value + fraction * (upper.value - lower.value)
                         : lower.is_bounded() ? lower.value + 2 * fraction
                         : upper.is_bounded() ? upper.value - 2 * fraction
                                              : 4 * fraction - 2;
  const Rational rounded = Rational::from_double(value.to_double());
  return range.contains(rounded) ? rounded : value;
}

}  // namespace hastings::prover
