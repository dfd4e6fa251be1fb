// Conversions of the library's text for display in Python.
#pragma once

#include <nanobind/nanobind.h>

#include <sstream>
#include <string>
#include <string_view>

namespace hastings::python {

/// Escapes the bytes that are not valid UTF-8.
inline nanobind::str decode_text(std::string_view text) {
  PyObject* result = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (result == nullptr) {
    throw nanobind::python_error{};
  }
  return nanobind::steal<nanobind::str>(result);
}

/// Escapes the surrogates, such as those of a file name in another encoding.
inline std::string encode_text(const nanobind::str& text) {
  const auto bytes = nanobind::cast<nanobind::bytes>(text.attr("encode")("utf-8", "backslashreplace"));
  return {bytes.c_str(), bytes.size()};
}

/// The output of operator<<.
template <class Printable>
nanobind::str format_streamed(const Printable& value) {
  std::ostringstream out;
  out << value;
  return decode_text(out.str());
}

}  // namespace hastings::python
