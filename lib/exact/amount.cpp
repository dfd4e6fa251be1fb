#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/exact/amount.hpp>
#include <hastings/exact/error.hpp>
#include <limits>
#include <ostream>

#include "arb.hpp"
#include "decimal_format.hpp"

namespace hastings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The precision of the bounds in bits. It limits their length, independently of the number of operations.
constexpr slong bound_precision = 128;
constexpr int max_text_digits = 10;

Rational get_radius(const Amount& amount, const Rational& center) {
  return std::max(amount.get_upper_bound() - center, center - amount.get_lower_bound());
}

/// Whether the relative error is too large for three digits of the estimate to be printed without the bounds.
bool is_wide(const Amount& amount) { return amount.get_relative_error() > 0.01; }

}  // namespace

Amount Amount::make_approximate(double value, double error) {
  if (!std::isfinite(value) || !std::isfinite(error)) {
    return make_unknown();
  }
  const Rational estimate = Rational::from_double(value);
  const Rational radius =
      Rational::from_double(error) + abs(estimate) * Rational::from_double(std::numeric_limits<double>::epsilon());
  return from_bounds(estimate - radius, estimate, estimate + radius);
}

Amount Amount::from_bounds(const Rational& lower, const Rational& estimate, const Rational& upper) {
  if (lower > upper) {
    throw InputError{fmt::format("Amount::from_bounds: lower must be at most upper, got lower = {} and upper = {}",
                                 format_decimal(lower, 17), format_decimal(upper, 17))};
  }
  Amount result;
  result.kind_ = Kind::approximate;
  result.lower_ = round_to_binary(lower, bound_precision, ARF_RND_FLOOR);
  result.estimate_ = round_to_binary(std::clamp(estimate, lower, upper), bound_precision, ARF_RND_NEAR);
  result.upper_ = round_to_binary(upper, bound_precision, ARF_RND_CEIL);
  return result;
}

Amount Amount::make_infinite() {
  Amount result;
  result.kind_ = Kind::infinite;
  return result;
}

Amount Amount::make_unknown() {
  Amount result;
  result.kind_ = Kind::unknown;
  return result;
}

const Rational& Amount::exact() const {
  if (!is_exact()) {
    throw Undecidable{"an exact number is required, but the integral is " + to_string()};
  }
  return estimate_;
}

const Rational& Amount::get_estimate() const {
  if (!is_finite()) {
    throw Undecidable{"a finite number is required, but the integral is " + to_string()};
  }
  return estimate_;
}

const Rational& Amount::get_lower_bound() const { return kind_ == Kind::approximate ? lower_ : get_estimate(); }
const Rational& Amount::get_upper_bound() const { return kind_ == Kind::approximate ? upper_ : get_estimate(); }

double Amount::to_double() const {
  return is_finite() ? estimate_.to_double() : is_infinite() ? infinity : std::numeric_limits<double>::quiet_NaN();
}

double Amount::get_absolute_error() const {
  if (is_exact() || is_infinite()) {
    return 0;
  }
  if (!std::isfinite(to_double())) {
    return infinity;
  }
  const Rational radius = get_radius(*this, Rational::from_double(to_double()));
  return radius.is_zero() ? 0 : std::nextafter(radius.to_double(), infinity);
}

double Amount::get_relative_error() const {
  if (kind_ != Kind::approximate || lower_ == upper_) {
    return kind_ == Kind::unknown ? infinity : 0;
  }
  return estimate_.is_zero() ? infinity
                             : std::nextafter((get_radius(*this, estimate_) / abs(estimate_)).to_double(), infinity);
}

std::string Amount::to_string() const {
  if (kind_ != Kind::approximate) {
    return is_exact() ? estimate_.to_string() : is_infinite() ? "infinite" : "unknown";
  }
  const std::string estimate = "about " + format_estimate(*this, max_text_digits);
  return is_wide(*this)
             ? fmt::format("{} (between {} and {})", estimate, format_bound(lower_, 3, -1), format_bound(upper_, 3, 1))
             : estimate;
}

std::string Amount::to_decimal_string() const {
  constexpr std::size_t max_fraction_bits = 24;
  if (is_exact()) {
    return estimate_.get_bit_length() > max_fraction_bits ? format_decimal(estimate_, 6)
           : estimate_.is_integer()                       ? to_string()
                                    : fmt::format("{} ({})", format_decimal(estimate_, 6), to_string());
  }
  if (!is_finite() || is_wide(*this)) {
    return to_string();
  }
  const std::string estimate_text = format_estimate(*this, max_text_digits);
  const Rational radius = get_radius(*this, Rational::parse(estimate_text).value_or(estimate_));
  return radius.is_zero() ? estimate_text : fmt::format("about {} (+- {})", estimate_text, format_bound(radius, 2, 1));
}

Amount operator+(const Amount& a, const Amount& b) {
  if (a.is_exact() && b.is_exact()) {
    return a.estimate_ + b.estimate_;
  }
  if (!a.is_finite() || !b.is_finite()) {
    return a.is_infinite() || b.is_infinite() ? Amount::make_infinite() : Amount::make_unknown();
  }
  return Amount::from_bounds(a.get_lower_bound() + b.get_lower_bound(), a.estimate_ + b.estimate_,
                             a.get_upper_bound() + b.get_upper_bound());
}

Amount operator-(const Amount& a, const Amount& b) {
  if (a.is_exact() && b.is_exact()) {
    return a.estimate_ - b.estimate_;
  }
  if (!a.is_finite() || !b.is_finite()) {
    return Amount::make_unknown();
  }
  return Amount::from_bounds(a.get_lower_bound() - b.get_upper_bound(), a.estimate_ - b.estimate_,
                             a.get_upper_bound() - b.get_lower_bound());
}

Amount operator*(const Amount& a, const Amount& b) {
  if (a.is_exact() && b.is_exact()) {
    return a.estimate_ * b.estimate_;
  }
  if (!a.is_finite() || !b.is_finite()) {
    return Amount::make_unknown();
  }
  const auto [lower, upper] =
      std::minmax({a.get_lower_bound() * b.get_lower_bound(), a.get_lower_bound() * b.get_upper_bound(),
                   a.get_upper_bound() * b.get_lower_bound(), a.get_upper_bound() * b.get_upper_bound()});
  return Amount::from_bounds(lower, a.estimate_ * b.estimate_, upper);
}

Amount operator/(const Amount& a, const Amount& b) {
  if (!a.is_finite() || !b.is_finite() || b.get_lower_bound().get_sign() * b.get_upper_bound().get_sign() <= 0) {
    return Amount::make_unknown();
  }
  if (a == 0 || b.is_exact()) {
    return a == 0 ? a : a * Amount{1 / b.estimate_};
  }
  return a * Amount::from_bounds(1 / b.upper_, 1 / b.estimate_, 1 / b.lower_);
}

Amount clamp_below(const Amount& amount, const Rational& bound) {
  if (amount.is_exact() || !amount.is_finite() || amount.get_lower_bound() >= bound) {
    return amount;
  }
  return Amount::from_bounds(bound, amount.get_estimate(), std::max(amount.get_upper_bound(), bound));
}

Amount clamp_above(const Amount& amount, const Rational& bound) {
  return amount.is_finite() ? 0 - clamp_below(0 - amount, -bound) : amount;
}

std::ostream& operator<<(std::ostream& out, const Amount& amount) { return out << amount.to_string(); }

}  // namespace hastings
