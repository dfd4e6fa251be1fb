// Conversions of Python's numbers to the two scalar types on which a step runs.
#pragma once

#include <hastings/detail/prover/symbolic.hpp>
#include <hastings/detail/step/step_environment.hpp>
#include <hastings/exact/error.hpp>
#include <optional>
#include <vector>

#include "bindings.hpp"

namespace hastings::python {

/// Empty unless `value` is a real number, a Symbolic or a parameter.
std::optional<Symbolic> convert_to_symbolic(nb::handle value);

/// Throws InputError unless `value` is a real number, a Symbolic or a parameter.
template <class Scalar>
Scalar read_scalar(nb::handle value) {
  if (const std::optional<Symbolic> scalar = convert_to_symbolic(value)) {
    return static_cast<Scalar>(*scalar);
  }
  throw InputError{std::string{"expected a real number, got "} + nb::repr(value).c_str()};
}

template <class Scalar>
std::vector<Scalar> read_scalars(nb::handle values) {
  std::vector<Scalar> scalars;
  for (const nb::handle value : values) {
    scalars.push_back(read_scalar<Scalar>(value));
  }
  return scalars;
}

/// Returns `function(environment, Scalar{})` for the innermost environment of this thread. A stopped symbolic run may
/// evaluate a log density on doubles, but a run on doubles contains no symbolic one.
template <class Function>
nb::object visit_environment(const Function& function) {
  if (StepEnvironment<double>* const environment = StepEnvironment<double>::get_current()) {
    return nb::cast(function(*environment, 0.0));
  }
  if (StepEnvironment<Symbolic>* const environment = StepEnvironment<Symbolic>::get_current()) {
    return nb::cast(function(*environment, Symbolic{}));
  }
  throw InputError{"no check is running a step or a log density on this thread"};
}

/// The base of hastings.Parameter.
struct ParameterBase {
  [[nodiscard]] nb::object get_value() const;

  std::string name;
  Interval range;
};

}  // namespace hastings::python
