#include "bindings.hpp"

NB_MODULE(_core, module) {
  using namespace hastings::python;
  nb::set_leak_warnings(false);  // Objects that are alive at exit, such as those in a traceback, would be reported.
  bind_errors(module);
  bind_verdict(module);
  bind_step_environment(module);
  bind_symbolic(module);
  bind_step_check(module);
  bind_numbers(module);
  bind_measures(module);
  bind_matrices(module);
  bind_kernels(module);
  bind_models(module);
}
