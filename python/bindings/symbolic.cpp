// Symbolic as a Python number, and its mathematical functions.
#include <nanobind/stl/string.h>

#include <array>
#include <functional>

#include "prover/evaluator.hpp"
#include "prover/symbolic_laws.hpp"
#include "prover/symbolic_run.hpp"
#include "scalars.hpp"
#include "text.hpp"

namespace hastings::python {
namespace {

using SymbolicClass = nb::class_<Symbolic>;
using UnaryFunction = Symbolic (*)(const Symbolic&);
using BinaryFunction = Symbolic (*)(const Symbolic&, const Symbolic&);

/// Whether `value` is a numbers.Real or a numpy.bool.
bool is_real_number(nb::handle value) {
  static const nb::handle types =
      nb::make_tuple(nb::module_::import_("numbers").attr("Real"), nb::module_::import_("numpy").attr("bool"))
          .release();
  return nb::isinstance(value, types);
}

template <class Function>
void bind_operator(SymbolicClass& type, const std::string& name, Function function) {
  type.def(
      name.c_str(),
      [function](const Symbolic& self, nb::handle other) {
        const std::optional<Symbolic> operand = convert_to_symbolic(other);
        return operand ? nb::cast(function(self, *operand)) : nb::borrow(Py_NotImplemented);
      },
      nb::arg().none(),
      nb::sig(("def " + name +
               "(self, other: " + (name == "__eq__" || name == "__ne__" ? "object" : "Symbolic | float") + ", /) -> " +
               (std::same_as<std::invoke_result_t<Function, Symbolic, Symbolic>, bool> ? "bool" : "Symbolic"))
                  .c_str()));
}

/// Python rounds a quotient down, even if the divisor is infinite.
Symbolic divide_down(const Symbolic& a, const Symbolic& b) {
  if (isinf(b) && isfinite(a)) {
    return a != 0 && (a < 0) != (b < 0) ? -1 : 0;
  }
  return floor(a / b);
}

Symbolic compute_modulo(const Symbolic& a, const Symbolic& b) {
  const Symbolic quotient = divide_down(a, b);
  return quotient == 0 ? a : a - quotient * b;
}

void bind_arithmetic(SymbolicClass& type) {
  const std::initializer_list<std::pair<std::string, BinaryFunction>> operators{
      {"add", [](const Symbolic& a, const Symbolic& b) { return a + b; }},
      {"sub", [](const Symbolic& a, const Symbolic& b) { return a - b; }},
      {"mul", [](const Symbolic& a, const Symbolic& b) { return a * b; }},
      {"truediv", [](const Symbolic& a, const Symbolic& b) { return a / b; }},
      {"pow", pow<Symbolic, Symbolic>},
      {"floordiv", divide_down},
      {"mod", compute_modulo}};
  for (const auto& [name, function] : operators) {
    bind_operator(type, "__" + name + "__", function);
    bind_operator(type, "__r" + name + "__",
                  [function = function](const Symbolic& a, const Symbolic& b) { return function(b, a); });
  }
  bind_operator(type, "__eq__", std::equal_to{});
  bind_operator(type, "__ne__", std::not_equal_to{});
  bind_operator(type, "__lt__", std::less{});
  bind_operator(type, "__le__", std::less_equal{});
  bind_operator(type, "__gt__", std::greater{});
  bind_operator(type, "__ge__", std::greater_equal{});
  type.def("__neg__", [](const Symbolic& x) { return -x; })
      .def("__pos__", [](const Symbolic& x) { return x; })
      .def("__abs__", [](const Symbolic& x) { return abs(x); });
}

/// A conversion of an integer-valued Symbolic to double forks the trace, and does not stop it.
nb::int_ convert_to_integer(const Symbolic& integer) { return nb::int_{nb::float_{static_cast<double>(integer)}}; }

void bind_conversions(SymbolicClass& type) {
  type.def("__bool__", [](const Symbolic& x) { return static_cast<bool>(x); })
      .def("__float__", [](const Symbolic& x) { return static_cast<double>(x); })
      .def("__int__", [](const Symbolic& x) { return convert_to_integer(trunc(x)); })
      .def("__trunc__", [](const Symbolic& x) { return convert_to_integer(trunc(x)); })
      .def("__floor__", [](const Symbolic& x) { return convert_to_integer(floor(x)); })
      .def("__ceil__", [](const Symbolic& x) { return convert_to_integer(ceil(x)); })
      .def("__hash__", [](const Symbolic& x) { return nb::hash(nb::float_{static_cast<double>(x)}); })
      // Reading the value for a message would prevent a proof.
      .def("__repr__", [](const Symbolic& /*x*/) { return "<symbolic>"; })
      .def("__format__", [](const Symbolic& /*x*/, const nb::str& /*specification*/) { return "<symbolic>"; });
}

/// The names are those of NumPy's ufuncs, whose loops on object arrays call these methods.
void bind_functions(SymbolicClass& type) {
  const std::initializer_list<std::pair<const char*, UnaryFunction>> unary_functions{
      {"exp", exp},        {"exp2", exp2},     {"expm1", expm1},    {"log", log},       {"log2", log2},
      {"log10", log10},    {"log1p", log1p},   {"sqrt", sqrt},      {"cbrt", cbrt},     {"fabs", fabs},
      {"sin", sin},        {"cos", cos},       {"tan", tan},        {"sinh", sinh},     {"cosh", cosh},
      {"tanh", tanh},      {"arcsinh", asinh}, {"arccosh", acosh},  {"arctanh", atanh}, {"floor", floor},
      {"ceil", ceil},      {"trunc", trunc},   {"rint", rint},      {"erf", erf},       {"erfc", erfc},
      {"gammaln", lgamma}, {"gamma", tgamma},  {"ndtr", normal_cdf}};
  for (const auto& [name, function] : unary_functions) {
    type.def(name, function);
  }
  const std::initializer_list<std::pair<const char*, BinaryFunction>> binary_functions{
      {"hypot", hypot}, {"fmod", fmod}, {"copysign", copysign}, {"fmin", fmin}, {"fmax", fmax}};
  for (const auto& [name, function] : binary_functions) {
    bind_operator(type, name, function);
  }
  type.def("isnan", isnan<Symbolic>).def("isinf", isinf<Symbolic>).def("isfinite", isfinite<Symbolic>);
}

}  // namespace

std::optional<Symbolic> convert_to_symbolic(nb::handle value) {
  if (PyFloat_Check(value.ptr())) {
    return PyFloat_AS_DOUBLE(value.ptr());
  }
  if (const Symbolic* symbolic = nullptr; nb::try_cast(value, symbolic, false) && symbolic != nullptr) {
    return *symbolic;
  }
  if (nb::isinstance<ParameterBase>(value)) {
    return convert_to_symbolic(nb::cast<const ParameterBase&>(value).get_value());
  }
  if (PyLong_Check(value.ptr()) || is_real_number(value)) {
    return nb::cast<double>(nb::float_{value});
  }
  return std::nullopt;
}

void bind_symbolic(nb::module_& module) {
  // `isinstance(x, float)` consults `__class__`. A true subclass of float would let C code read a value unnoticed.
  static std::array<PyGetSetDef, 2> attributes{
      {{.name = "__class__",
        .get = [](PyObject* /*self*/, void* /*closure*/) { return Py_NewRef(&PyFloat_Type); },
        .set = nullptr,
        .doc = nullptr,
        .closure = nullptr},
       {}}};
  const std::array<PyType_Slot, 2> slots{{{Py_tp_getset, attributes.data()}, {0, nullptr}}};
  SymbolicClass type{module, "Symbolic", "A real number as a function of the state and the draws.",
                     nb::type_slots(slots.data())};
  type.def(
      "__init__", [](Symbolic* self, nb::handle value) { new (self) Symbolic{read_scalar<Symbolic>(value)}; },
      nb::arg("value").none());
  bind_arithmetic(type);
  bind_conversions(type);
  bind_functions(type);

  module.def(
      "is_scalar",
      [](nb::handle value) {
        return PyFloat_Check(value.ptr()) || nb::isinstance<Symbolic>(value) || nb::isinstance<ParameterBase>(value) ||
               is_real_number(value);
      },
      nb::arg("value").none(), "Whether `value` is a real number, a Symbolic or a parameter.");
  module.def(
      "is_constant",
      [](const Symbolic& value) {
        prover::SymbolicRun* const run = prover::SymbolicRun::get_current();
        return run == nullptr ||
               run->call_guarded([&] { return prover::is_constant(run->evaluate_symbolic(value).form); },
                                 [] { return true; });
      },
      nb::arg("value"), "Whether `value` can be converted to a float without preventing a proof.");
  module.def(
      "is_symbolic",
      [] {
        return StepEnvironment<double>::get_current() == nullptr && StepEnvironment<Symbolic>::get_current() != nullptr;
      },
      "Whether the draws and the target have symbolic values on this thread.");
  module.def(
      "is_tracing",
      [] {
        const prover::SymbolicRun* const run = prover::SymbolicRun::get_current();
        return run != nullptr && !run->is_stopped();
      },
      "Whether this thread has a symbolic run that is not stopped. A stopped run finishes on doubles.");
  module.def(
      "prevent_proof",
      [](const nb::str& reason) {
        if (prover::SymbolicRun* const run = prover::SymbolicRun::get_current()) {
          run->call_guarded([&] { throw prover::Unsupported{encode_text(reason)}; }, [] {});
        }
      },
      nb::arg("reason"), "Stops this thread's symbolic run, if it has one. The user's location precedes `reason`.");
  module.def(
      "compute_law_log_density",
      [](Distribution distribution, const nb::typed<nb::iterable, nb::object>& parameters,
         const nb::typed<nb::iterable, nb::object>& values) {
        return prover::compute_law_log_density(distribution, read_scalars<Symbolic>(parameters),
                                               read_scalars<Symbolic>(values));
      },
      nb::arg("distribution"), nb::arg("parameters"), nb::arg("values"),
      "The log density of a continuous draw. `values` has one element, unless the law is Dirichlet.");
}

}  // namespace hastings::python
