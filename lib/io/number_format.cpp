#include "number_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>

#include "measure/rounded_matrix.hpp"

namespace hastings {
namespace {

constexpr std::int32_t max_exact_digits = 3;
constexpr std::int32_t spreadsheet_exponent_digits = 6;
constexpr std::int32_t max_spreadsheet_digits = 11;
/// Every decimal of up to 6 digits is the rounding of some float, and 9 digits identify a float.
constexpr std::int32_t float_digits = std::numeric_limits<float>::digits10;
constexpr std::int32_t max_float_digits = std::numeric_limits<float>::max_digits10;
constexpr std::int32_t min_long_digits = 8;
constexpr std::int32_t double_digits = std::numeric_limits<double>::digits10;

}  // namespace

NumberFormat::NumberFormat(const MatrixFile& file) {
  count_digits(file);
  if (is_rounded_) {
    detect_console_columns(file);
    detect_single_precision(file);
    detect_fixed_point(file);
  }
}

void NumberFormat::count_digits(const MatrixFile& file) {
  std::int32_t max_positional_digits = 0;
  std::int32_t max_scientific_digits = 0;
  bool has_uppercase_exponent = false;
  for (const DecimalDigits& digits : file.decimals) {
    const bool is_positional = digits.exponent_mark == 0;
    std::int32_t& max_digit_count = is_positional ? max_positional_digits : max_scientific_digits;
    max_digit_count = std::max(max_digit_count, digits.significant_count);
    has_uppercase_exponent = has_uppercase_exponent || digits.exponent_mark == 'E';
    has_equal_decimal_places_ =
        has_equal_decimal_places_ && is_positional && digits.decimal_places == file.decimals.front().decimal_places;
    const bool is_integer =
        is_positional && digits.decimal_places == 1 && file.values.entries[digits.entry_index].value.is_integer();
    is_rounded_ = is_rounded_ || (digits.significant_count > max_exact_digits && !is_integer);
  }
  max_digits_ = std::max(max_positional_digits, max_scientific_digits);
  is_spreadsheet_ = has_uppercase_exponent && max_scientific_digits <= spreadsheet_exponent_digits &&
                    max_positional_digits > spreadsheet_exponent_digits &&
                    max_positional_digits <= max_spreadsheet_digits;
  for (const DecimalDigits& digits : file.decimals) {
    max_decimal_places_ = is_spreadsheet_ && digits.exponent_mark != 0
                              ? max_decimal_places_
                              : std::max(max_decimal_places_, digits.decimal_places);
  }
}

/// R prints each column with enough decimal places to show every number to a fixed digit count, so larger numbers have
/// more digits.
void NumberFormat::detect_console_columns(const MatrixFile& file) {
  if (!file.is_space_delimited || has_equal_decimal_places_) {
    return;
  }
  std::map<PointId, DecimalDigits> shortest_by_column;
  std::vector<std::size_t> decimal_counts(file.values.column_count);
  for (const DecimalDigits& digits : file.decimals) {
    ++decimal_counts[file.values.entries[digits.entry_index].to];
    DecimalDigits& shortest =
        shortest_by_column.try_emplace(file.values.entries[digits.entry_index].to, digits).first->second;
    if (shortest.exponent_mark != digits.exponent_mark ||
        (digits.exponent_mark == 0 ? shortest.decimal_places != digits.decimal_places
                                   : shortest.significant_count != digits.significant_count)) {
      return;
    }
    if (shortest.significant_count == 0 ||
        (digits.significant_count > 0 && digits.significant_count < shortest.significant_count)) {
      shortest = digits;
    }
  }
  const auto has_unpadded_number = [&](const std::pair<const PointId, DecimalDigits>& column) {
    return column.second.exponent_mark == 0 && column.second.decimal_places > 1 &&
           decimal_counts[column.first] < file.values.row_count;
  };
  if (std::ranges::any_of(shortest_by_column, has_unpadded_number)) {
    return;
  }
  has_console_columns_ = true;
  max_digits_ = max_exact_digits + 1;
  for (const auto& [column, shortest] : shortest_by_column) {
    max_digits_ = std::max(max_digits_, shortest.significant_count);
  }
}

void NumberFormat::detect_single_precision(const MatrixFile& file) {
  const auto is_rounded_float = [&](const DecimalDigits& digits) {
    const Rational& value = file.values.entries[digits.entry_index].value;
    const std::optional<Rational> nearest_float = round_to_float(value);
    return nearest_float && abs(*nearest_float - value) <= get_half_unit(digits.decimal_places);
  };
  const auto is_long_float = [&](const DecimalDigits& digits) {
    return digits.significant_count > max_float_digits &&
           has_full_float_significand(file.values.entries[digits.entry_index].value);
  };
  is_single_precision_ = max_digits_ > float_digits && std::ranges::all_of(file.decimals, is_rounded_float) &&
                         (max_digits_ <= max_float_digits || std::ranges::any_of(file.decimals, is_long_float));
}

/// In fixed-point format, a number with `max_digits_` digits but fewer than `max_decimal_places_` decimal places has
/// dropped trailing zeros. Each such zero has probability 1/10.
void NumberFormat::detect_fixed_point(const MatrixFile& file) {
  const std::int32_t max_dropped_zeros = is_single_precision_ && max_digits_ >= min_long_digits ? 0 : 2;
  std::int32_t dropped_zero_count = 0;
  std::set<Rational> counted_values;
  bool has_truncated_number = false;
  bool has_positional_number = false;
  for (const DecimalDigits& digits : file.decimals) {
    has_positional_number = has_positional_number || digits.exponent_mark == 0;
    has_truncated_number = has_truncated_number ||
                           (digits.significant_count < max_digits_ && digits.decimal_places == max_decimal_places_);
    if (digits.significant_count == max_digits_ && digits.decimal_places < max_decimal_places_ &&
        dropped_zero_count <= max_dropped_zeros &&
        counted_values.insert(file.values.entries[digits.entry_index].value).second) {
      dropped_zero_count += max_decimal_places_ - digits.decimal_places;
    }
  }
  may_be_fixed_point_ = has_equal_decimal_places_ || (has_positional_number && max_digits_ < double_digits &&
                                                      dropped_zero_count <= max_dropped_zeros);
  is_fixed_point_ = may_be_fixed_point_ && dropped_zero_count == 0 && has_truncated_number && !has_console_columns_;
}

bool NumberFormat::has_long_decimals() const {
  return max_digits_ >= min_long_digits || (may_be_fixed_point_ && max_decimal_places_ > min_long_digits);
}

std::string NumberFormat::describe_precision() const {
  if (is_single_precision_ && max_digits_ >= min_long_digits && !is_fixed_point_) {
    return single_precision_description;
  }
  if (may_be_fixed_point_ && (is_fixed_point_ || max_digits_ < double_digits)) {
    return fmt::format("{} decimal place{}", max_decimal_places_, max_decimal_places_ == 1 ? "" : "s");
  }
  return max_digits_ >= double_digits ? "double precision" : fmt::format("{} significant digits", max_digits_);
}

const Rational& NumberFormat::get_half_unit(std::int32_t decimal_places) const {
  const auto [half_unit, is_new] = half_unit_cache_.try_emplace(decimal_places);
  if (is_new) {
    half_unit->second = pow(Rational{10}, -decimal_places) / 2;
  }
  return half_unit->second;
}

Rational NumberFormat::get_print_error(const DecimalDigits& digits) const {
  if (digits.significant_count == 0) {  // R's console pads a zero only if it is exact
    return has_console_columns_ ? 0 : get_half_unit(digits.decimal_places);
  }
  const bool is_short_exponent_form = is_spreadsheet_ && digits.exponent_mark != 0;
  const std::int32_t digit_count = is_short_exponent_form ? spreadsheet_exponent_digits : max_digits_;
  const std::int32_t decimal_places = digits.decimal_places + std::max(0, digit_count - digits.significant_count);
  return get_half_unit(may_be_fixed_point_ && !is_short_exponent_form ? std::min(decimal_places, max_decimal_places_)
                                                                      : decimal_places);
}

Rational NumberFormat::get_zero_error() const {
  const bool is_shortest_form = max_digits_ >= (is_single_precision_ ? min_long_digits : double_digits);
  return may_be_fixed_point_ && !has_console_columns_ && !is_shortest_form ? get_half_unit(max_decimal_places_) : 0;
}

Rational NumberFormat::get_arithmetic_error() const {
  // With few digits, single precision cannot be recognised; 2 machine epsilons then add little to the print error.
  return is_single_precision_          ? get_float_error()
         : max_digits_ <= float_digits ? get_float_error() / 4
                                       : get_double_error();
}

}  // namespace hastings
