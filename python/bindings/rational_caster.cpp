#include "rational_caster.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <cmath>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/exact/scalar_conversion.hpp>
#include <hastings/exact/error.hpp>
#include <limits>

#include "bindings.hpp"

namespace hastings::python {
namespace {

constexpr std::size_t bytes_per_limb = sizeof(detail::Limb);

bool has_python_type(nb::handle value, const char* module_name, const char* type_name) {
  return nb::isinstance(value, nb::module_::import_(module_name).attr(type_name));
}

/// Large integers are transferred as bytes, because Python limits the length of their decimal strings.
Rational read_integer(nb::handle value) {
  const nb::int_ integer{value};
  if (std::int64_t word = 0; nb::try_cast(integer, word)) {
    return word;
  }
  const auto bit_count = nb::cast<std::size_t>(integer.attr("bit_length")());
  limits::digits.validate_count(limits::estimate_digit_count(bit_count));
  std::vector<detail::Limb> limbs(bit_count / detail::limb_bit_count + 1);
  const nb::bytes bytes{integer.attr("__abs__")().attr("to_bytes")(limbs.size() * bytes_per_limb, "little")};
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    limbs[i / bytes_per_limb] |= detail::Limb{static_cast<unsigned char>(bytes.c_str()[i])} << (i % bytes_per_limb * 8);
  }
  return detail::import_limbs(limbs) * (integer < nb::int_{0} ? -1 : 1);
}

nb::object make_integer(const Rational& integer) {
  if (const std::optional<std::int64_t> word = integer.to_integer()) {
    return nb::int_{*word};
  }
  std::string bytes;
  for (const detail::Limb limb : detail::export_limbs(integer)) {
    for (std::size_t i = 0; i < bytes_per_limb; ++i) {
      bytes.push_back(static_cast<char>(limb >> (i * 8)));
    }
  }
  return nb::handle{reinterpret_cast<PyObject*>(&PyLong_Type)}.attr("from_bytes")(nb::bytes{bytes.data(), bytes.size()},
                                                                                  "little") *
         nb::int_{integer.get_sign()};
}

template <std::floating_point Real>
std::optional<Rational> read_float(Real value) {
  if (!std::isfinite(value)) {
    return std::nullopt;
  }
  constexpr int max_digit_count = std::numeric_limits<Real>::digits10 - 3;
  const std::optional<Rational> decimal = Rational::parse(fmt::format("{}", value));
  return decimal == Rational::parse(fmt::format("{:.{}g}", value, max_digit_count)) ? decimal : to_rational(value);
}

std::optional<Rational> read_number(nb::handle value) {
  if (PyLong_Check(value.ptr()) != 0) {
    return read_integer(value);
  }
  if (PyFloat_Check(value.ptr()) != 0) {
    return read_float(nb::cast<double>(value));
  }
  if (has_python_type(value, "numbers", "Rational")) {
    return read_integer(value.attr("numerator")) / read_integer(value.attr("denominator"));
  }
  if (nb::isinstance<nb::str>(value) || has_python_type(value, "decimal", "Decimal")) {
    std::string text;
    return nb::try_cast(nb::str{value}.attr("strip")(), text) ? Rational::parse(text) : std::nullopt;
  }
  if (has_python_type(value, "numpy", "float32")) {
    return read_float(nb::cast<float>(value));
  }
  return has_python_type(value, "numbers", "Real") ? read_float(nb::cast<double>(value)) : std::nullopt;
}

}  // namespace

Rational read_rational(nb::handle value, std::string_view parameter) {
  std::optional<Rational> number = run_with_location({}, parameter, [&] { return read_number(value); });
  if (!number) {
    throw InputError{fmt::format("{} must be a finite number, got {}", parameter,
                                 nb::cast<std::string>(nb::module_::import_("reprlib").attr("repr")(value)))};
  }
  return std::move(*number);
}

nb::object make_fraction(const Rational& value) {
  return nb::module_::import_("fractions")
      .attr("Fraction")(make_integer(value.get_numerator()), make_integer(value.get_denominator()));
}

}  // namespace hastings::python
