// Amounts, and the readers of users' numbers.
#include "library.hpp"
#include "measure/rounded_matrix.hpp"

namespace hastings::python {

void bind_numbers(nb::module_& module) {
  nb::class_<Amount>(module, "Amount", "A number that is exact, within bounds, infinite or unknown.")
      .def_prop_ro("is_exact", &Amount::is_exact)
      .def_prop_ro("is_finite", &Amount::is_finite)
      .def_prop_ro("lower", &Amount::get_lower_bound)
      .def_prop_ro("upper", &Amount::get_upper_bound)
      .def("__float__", &Amount::to_double);
  module.def("read_rational", read_rational, "value"_a.none(), "parameter"_a,
             nb::sig("def read_rational(value: object, parameter: str) -> fractions.Fraction"),
             "Read a number, or raise an InputError that names `parameter`.");
  module.def(
      "format_rational", [](const Rational& value) { return value.to_string(); }, "value"_a,
      "Like str, without Python's limit on digits.");
  module.def(
      "find_simple_fraction",
      [](const Rational& value) { return find_simple_fraction(value, get_double_error() * abs(value)); }, "value"_a,
      "The simple fraction within a relative 1e-12 of `value`, if there is one.");
}

}  // namespace hastings::python
