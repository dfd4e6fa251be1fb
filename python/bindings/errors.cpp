// Translates the library's exceptions to Python's.
#include <hastings/exact/error.hpp>

#include "bindings.hpp"
#include "option_names.hpp"
#include "text.hpp"

namespace hastings::python {
namespace {

/// Unlike nb::exception, this accepts a message that is not UTF-8, such as one with a file name in another encoding.
template <class Error>
void bind_exception(nb::module_& module, const std::string& name, nb::handle base, const char* docstring) {
  const auto type =
      nb::steal(PyErr_NewExceptionWithDoc(("hastings._core." + name).c_str(), docstring, base.ptr(), nullptr));
  module.attr(name.c_str()) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& exception, void* python_type) {
        try {
          std::rethrow_exception(exception);
        } catch (const Error& error) {
          PyErr_SetObject(static_cast<PyObject*>(python_type), decode_text(translate_option_names(error.what())).ptr());
        }
      },
      type.inc_ref().ptr());
}

}  // namespace

void bind_errors(nb::module_& module) {
  bind_exception<InputError>(module, "InputError", PyExc_ValueError,
                             "Invalid input, or input that exceeds a documented limit.");
  bind_exception<Undecidable>(module, "UndecidableError", PyExc_ArithmeticError,
                              "The input is valid, but the result has no exact form or no proof.");
}

}  // namespace hastings::python
