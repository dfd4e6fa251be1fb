// What a step depends on besides its state: draws, the target, parameters and unknown functions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <hastings/detail/step/step_source.hpp>

#include "rational_caster.hpp"
#include "state_conversion.hpp"

namespace hastings::python {
namespace {

using Scalars = nb::typed<nb::iterable, nb::object>;

/// Makes the draws of a script if it has one, and otherwise those of the current environment.
struct DrawSource {
  template <class Function>
  nb::object visit_source(const Function& function) {
    return script ? nb::cast(function(*script, 0.0)) : visit_environment(function);
  }

  std::optional<detail::DrawScript> script;
};

bool is_running_step() {
  return StepEnvironment<double>::get_current() != nullptr || StepEnvironment<Symbolic>::get_current() != nullptr;
}

Interval make_open_interval(const std::optional<Rational>& lower, const std::optional<Rational>& upper) {
  return {lower ? End::open(*lower) : End{}, upper ? End::open(*upper) : End{}};
}

void bind_draw_source(nb::module_& module) {
  nb::enum_<Distribution>(module, "Distribution", "The continuous draws, with the parameters of the C++ sources.")
      .value("uniform", Distribution::uniform)
      .value("normal", Distribution::normal)
      .value("truncated_normal", Distribution::truncated_normal)
      .value("lognormal", Distribution::lognormal)
      .value("exponential", Distribution::exponential)
      .value("gamma", Distribution::gamma)
      .value("beta", Distribution::beta)
      .value("student_t", Distribution::student_t)
      .value("cauchy", Distribution::cauchy)
      .value("dirichlet", Distribution::dirichlet);

  nb::class_<DrawSource>(module, "DrawSource", "Returns `script` in order, or else the draws of the running check.")
      .def(
          "__init__",
          [](DrawSource* self, const std::optional<std::vector<double>>& script) {
            new (self) DrawSource{script ? std::optional{detail::DrawScript{*script}} : std::nullopt};
          },
          nb::arg("script") = nb::none())
      .def("has_script", [](const DrawSource& self) { return self.script.has_value(); })
      .def("is_available", [](const DrawSource& self) { return self.script || is_running_step(); })
      .def(
          "draw_real",
          [](DrawSource& self, Distribution distribution, const Scalars& parameters) {
            return self.visit_source([&]<class Scalar>(auto& source, Scalar /*tag*/) {
              return source.draw_real(distribution, read_scalars<Scalar>(parameters));
            });
          },
          nb::sig("def draw_real(self, distribution: Distribution, parameters: collections.abc.Iterable[object], /) "
                  "-> Symbolic | float"))
      .def(
          "draw_dirichlet",
          [](DrawSource& self, const Scalars& concentrations) {
            return self.visit_source([&]<class Scalar>(auto& source, Scalar /*tag*/) {
              return source.draw_dirichlet(read_scalars<Scalar>(concentrations));
            });
          },
          nb::sig("def draw_dirichlet(self, concentrations: collections.abc.Iterable[object], /) "
                  "-> list[Symbolic | float]"))
      .def(
          "draw_integer",
          [](DrawSource& self, std::int64_t first, std::int64_t last) {
            return self.visit_source([&](auto& source, auto /*tag*/) { return source.draw_integer(first, last); });
          },
          nb::sig("def draw_integer(self, first: int, last: int, /) -> int"))
      .def(
          "draw_choice",
          [](DrawSource& self, const Scalars& weights) {
            return self.visit_source([&]<class Scalar>(auto& source, Scalar /*tag*/) {
              return source.draw_choice(read_scalars<Scalar>(weights));
            });
          },
          nb::sig("def draw_choice(self, weights: collections.abc.Iterable[object], /) -> int"))
      .def(
          "draw_poisson",
          [](DrawSource& self, nb::handle mean) {
            return self.visit_source([&]<class Scalar>(auto& source, Scalar /*tag*/) {
              return source.draw_poisson(read_scalar<Scalar>(mean));
            });
          },
          nb::sig("def draw_poisson(self, mean: object, /) -> int"));
}

void bind_state_space(nb::module_& module) {
  nb::enum_<StateBlock::Kind>(module, "BlockKind")
      .value("reals", StateBlock::Kind::real)
      .value("integers", StateBlock::Kind::integer)
      .value("simplex", StateBlock::Kind::simplex)
      .value("ordered", StateBlock::Kind::ordered);

  nb::class_<StateBlock>(module, "StateBlock", "Consecutive coordinates. The bounds are open, except for integers.")
      .def(
          "__init__",
          [](StateBlock* self, StateBlock::Kind kind, std::size_t size, const std::optional<Rational>& lower,
             const std::optional<Rational>& upper) {
            new (self) StateBlock{kind, size,
                                  kind == StateBlock::Kind::integer ? Interval::closed(lower.value(), upper.value())
                                                                    : make_open_interval(lower, upper)};
          },
          nb::arg("kind"), nb::arg("size"), nb::arg("lower").none(), nb::arg("upper").none());

  nb::class_<StateSpace>(module, "StateSpace", "The disjoint union of products of blocks.")
      .def(nb::init<std::vector<StateComponent>>(), nb::arg("components"))
      .def(
          "contains",
          [](const StateSpace& self, const StateArgument& state) { return self.contains(read_state<double>(state)); },
          nb::arg("state"));
}

}  // namespace

nb::object ParameterBase::get_value() const {
  if (!is_running_step()) {
    throw InputError{"Parameter: " + quote_text(name) +
                     " has a value only while a check runs a step or a log density, so compute with it there"};
  }
  return visit_environment([&](auto& environment, auto /*tag*/) { return environment.get_parameter(name, range); });
}

void bind_step_environment(nb::module_& module) {
  bind_draw_source(module);
  bind_state_space(module);

  nb::class_<ParameterBase>(module, "ParameterBase")
      .def(
          "__init__",
          [](ParameterBase* self, const std::string& name, const std::optional<Rational>& lower,
             const std::optional<Rational>& upper) {
            new (self) ParameterBase{name, make_open_interval(lower, upper)};
          },
          nb::arg("name"), nb::arg("lower").none(), nb::arg("upper").none())
      .def_ro("name", &ParameterBase::name)
      .def("get_value", &ParameterBase::get_value, nb::sig("def get_value(self) -> Symbolic | float"));

  module.def("is_running_step", is_running_step, "Whether a check is running a step or a log density on this thread.");
  module.def(
      "compute_log_density",
      [](const StateArgument& state) {
        return visit_environment([&]<class Scalar>(auto& environment, Scalar /*tag*/) {
          return environment.compute_log_density(read_state<Scalar>(state));
        });
      },
      nb::sig("def compute_log_density(state: tuple[int | None, list[int], list[Symbolic | float]], /) "
              "-> Symbolic | float"));
  module.def(
      "compute_gradient",
      [](const StateArgument& state) {
        return visit_environment([&]<class Scalar>(auto& environment, Scalar /*tag*/) {
          return environment.compute_gradient(read_state<Scalar>(state));
        });
      },
      nb::sig("def compute_gradient(state: tuple[int | None, list[int], list[Symbolic | float]], /) "
              "-> list[Symbolic | float]"));
  module.def(
      "call_function",
      [](const std::string& name, const Scalars& arguments) {
        return visit_environment([&]<class Scalar>(auto& environment, Scalar /*tag*/) {
          return environment.call_function(name, read_scalars<Scalar>(arguments));
        });
      },
      nb::sig("def call_function(name: str, arguments: collections.abc.Iterable[object], /) -> Symbolic | float"));
}

}  // namespace hastings::python
