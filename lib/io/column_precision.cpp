#include "column_precision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "digits.hpp"

namespace hastings {
namespace {

constexpr int max_constant_digits = 3;
constexpr std::size_t max_constant_count = 20;
/// With at least this many digits, the rounding error is negligible relative to the default tolerance.
constexpr int min_full_digits = 12;
/// Fixed-point output counts as rounded if the relative error of its smallest number exceeds this, regardless of the
/// maximum digit count.
constexpr double min_coarse_error = 1e-6;
constexpr int max_reliable_digits = 16;

double get_half_unit(int decimal_places) { return std::pow(10.0, -decimal_places) / 2; }

}  // namespace

void ColumnPrecision::add_number(std::string_view text, double value) {
  if (!std::isfinite(value)) {
    return;
  }
  const DecimalDigits scanned = scan_digits(text);
  const int digit_count = scanned.significant_count;
  const int decimal_places = scanned.decimal_places;
  ++value_count_;
  if (digit_count >= max_digits_) {
    min_decimal_places_at_max_digits_ =
        digit_count > max_digits_ ? decimal_places : std::min(min_decimal_places_at_max_digits_, decimal_places);
    max_digits_ = digit_count;
  }
  max_decimal_places_ = std::max(max_decimal_places_, decimal_places);
  min_magnitude_ = value == 0 ? min_magnitude_ : std::min(min_magnitude_, std::abs(value));
  has_only_integers_ = has_only_integers_ && value == std::floor(value);
  is_single_precision_ =
      is_single_precision_ && std::abs(value) <= static_cast<double>(std::numeric_limits<float>::max()) &&
      std::abs(static_cast<double>(static_cast<float>(value)) - value) <= 1.001 * get_half_unit(decimal_places);
  if (distinct_values_.size() <= max_constant_count) {
    distinct_values_.insert(value);
  }
}

bool ColumnPrecision::has_repeated_constants() const {
  return max_digits_ <= max_constant_digits &&
         distinct_values_.size() <= std::min(max_constant_count / 2, value_count_ / 4);
}

ProposalLog::Precision ColumnPrecision::infer_precision() const {
  // A few small integers, such as the log factor 0 or 0.0 of a symmetric move, are not the result of rounding.
  if (value_count_ == 0 || (has_only_integers_ && max_decimal_places_ >= 0 && max_decimal_places_ <= 1 &&
                            max_digits_ <= max_constant_digits && distinct_values_.size() <= max_constant_count)) {
    return {};
  }
  ProposalLog::Precision precision{
      .significand_error = max_digits_ == 0 ? 0 : get_half_unit(std::min(max_digits_, max_reliable_digits) - 1),
      .absolute_error = get_half_unit(max_decimal_places_),
      .is_single_precision = is_single_precision_ && (max_digits_ < min_full_digits || !has_only_integers_)};
  if (precision.is_single_precision && max_digits_ > std::numeric_limits<float>::digits10 + 1 &&
      (min_decimal_places_at_max_digits_ < max_decimal_places_ || max_digits_ >= min_full_digits)) {
    precision.description = "single precision";
  } else if (max_digits_ < min_full_digits && (max_digits_ > 0 || max_decimal_places_ < min_full_digits)) {
    precision.description =
        (min_decimal_places_at_max_digits_ == max_decimal_places_ && max_decimal_places_ >= 0) || max_digits_ == 0
            ? fmt::format("{} decimal places", max_decimal_places_)
            : fmt::format("{} significant digits", max_digits_);
  } else if (min_decimal_places_at_max_digits_ + 1 >= max_decimal_places_ &&
             precision.absolute_error > min_coarse_error * min_magnitude_) {
    precision.description = fmt::format("{} decimal places", max_decimal_places_);
  }
  return precision;
}

}  // namespace hastings
