// The parts of the extension module `hastings._core`. Each defines its names in `module`.
#pragma once

#include <nanobind/nanobind.h>

namespace hastings::python {

namespace nb = nanobind;

void bind_errors(nb::module_& module);
void bind_verdict(nb::module_& module);
void bind_step_environment(nb::module_& module);
void bind_numbers(nb::module_& module);
void bind_measures(nb::module_& module);
void bind_matrices(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_models(nb::module_& module);
void bind_symbolic(nb::module_& module);
void bind_step_check(nb::module_& module);

}  // namespace hastings::python
