#include "decimal_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "flint.hpp"

namespace hastings {
namespace {

/// The value of the last of `digit_count` significant decimal digits.
Rational get_decimal_unit(const Rational& value, int digit_count) {
  const auto exponent = static_cast<slong>(std::floor(compute_log_abs(value) / std::numbers::ln10));
  Rational unit = 10;
  fmpq_pow_si(get_raw(unit), get_raw(unit), exponent + 1 - digit_count);  // pow would apply the limit on digits
  return unit;
}

}  // namespace

std::string format_decimal(const Rational& value, int digit_count) {
  if (value.is_zero() || std::isnormal(value.to_double())) {
    return fmt::format("{:.{}g}", value.to_double(), digit_count);
  }
  const Rational unit = get_decimal_unit(value, 1);
  return fmt::format("{:.{}g}e{:+.0f}", (value / unit).to_double(), digit_count,
                     compute_log_abs(unit) / std::numbers::ln10);
}

std::string format_bound(const Rational& bound, int digit_count, int direction) {
  if (bound.is_zero()) {
    return "0";
  }
  const Rational unit = -direction * get_decimal_unit(bound, digit_count);
  return format_decimal(floor(bound / unit) * unit, digit_count);
}

std::string format_estimate(const Amount& amount, int max_digit_count) {
  const double digit_count = std::clamp<double>(2 - std::log10(amount.get_relative_error()), 3, max_digit_count);
  return format_decimal(amount.get_estimate(), static_cast<int>(digit_count));
}

}  // namespace hastings
