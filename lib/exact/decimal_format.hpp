// Decimal text for numbers of any magnitude, also beyond the range of doubles.
#pragma once

#include <hastings/exact/amount.hpp>
#include <string>

namespace hastings {

/// As printf's %g, with `digit_count` significant digits.
std::string format_decimal(const Rational& value, int digit_count);
/// Rounds up for `direction` 1 and down for -1, so that the printed number is still a bound.
std::string format_bound(const Rational& bound, int digit_count, int direction);
/// Prints one digit more than the bounds of `amount` determine, so that rounding adds little to its error. `amount`
/// must be finite.
std::string format_estimate(const Amount& amount, int max_digit_count = 12);

}  // namespace hastings
