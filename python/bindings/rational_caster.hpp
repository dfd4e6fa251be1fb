// Conversions between Rational and Python's numbers. A Rational is returned as a fractions.Fraction.
//
// Integers, fractions, decimals and strings such as "1/3" are read exactly. A float is read as a number that rounds to
// it: the decimal that it prints as, if that has at most 12 significant digits (3 for float32), and otherwise the
// simplest fraction, as by `to_rational`. So 0.1 is 1/10, and 1 / 3 is 1/3. Arrays of floats are not read this way,
// because they carry a rounding error.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <hastings/exact/rational.hpp>
#include <string_view>

namespace hastings::python {

/// Throws InputError, which names `parameter` and `value`, unless `value` is a finite number.
Rational read_rational(nanobind::handle value, std::string_view parameter);
nanobind::object make_fraction(const Rational& value);

}  // namespace hastings::python

/// A caster cannot throw, so an invalid argument raises TypeError. Call `read_rational` on users' arguments instead.
template <>
struct nanobind::detail::type_caster<hastings::Rational> {
  NB_TYPE_CASTER(hastings::Rational,
                 io_name("fractions.Fraction | decimal.Decimal | float | str", "fractions.Fraction"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      value = hastings::python::read_rational(source, "value");
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  static handle from_cpp(const hastings::Rational& source, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    try {
      return hastings::python::make_fraction(source).release();
    } catch (python_error& error) {
      error.restore();
    } catch (const std::exception&) {
      PyErr_NoMemory();
    }
    return {};
  }
};
