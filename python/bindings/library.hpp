// Shared by the bindings of measures, kernels and models. The package wraps their classes, and validates the types of
// users' arguments.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <hastings/detail/io/stream_operators.hpp>

#include "bindings.hpp"
#include "rational_caster.hpp"
#include "text.hpp"

namespace hastings::python {

using namespace nb::literals;

/// For functions whose arguments and result are C++ values.
using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

/// Throws if a signal handler raised an exception, such as KeyboardInterrupt. The caller need not hold the GIL.
inline void poll_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error{};
  }
}

}  // namespace hastings::python
