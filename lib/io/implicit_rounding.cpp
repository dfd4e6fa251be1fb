#include "implicit_rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "measure/rounded_matrix.hpp"
#include "number_format.hpp"

namespace hastings {
namespace {

std::optional<MatrixFile> infer_rounded_integers(const MatrixFile& file) {
  if (file.has_exact_integers || file.values.column_count != 1 || NumberFormat{file}.is_rounded()) {
    return std::nullopt;
  }
  std::vector<DecimalDigits> decimals;
  bool has_six_digits = false;
  auto digits = file.decimals.begin();
  for (std::size_t index = 0; index < file.values.entries.size(); ++index) {
    const Rational& value = file.values.entries[index].value;
    const bool is_decimal = digits != file.decimals.end() && digits->entry_index == index;
    // %g writes no fraction, no trailing zero and no integer of 7 digits.
    if (is_decimal ? digits->exponent_mark == 0 && value.is_integer() : !value.is_integer() || value >= 1'000'000) {
      return std::nullopt;
    }
    has_six_digits = has_six_digits || (!is_decimal && value > 100'000 && !(value / 1'000).is_integer());
    // The exponent mark selects significant digits over decimal places.
    decimals.push_back(is_decimal ? *digits++
                                  : DecimalDigits{index, static_cast<std::int32_t>(value.to_string().size()), 0, 'e'});
  }
  if (!has_six_digits) {
    return std::nullopt;
  }
  MatrixFile result = file;
  result.decimals = std::move(decimals);
  return result;
}

/// `value` in units of 10^-decimal_places.
std::int64_t round_to_units(const Rational& value, std::int32_t decimal_places) {
  return std::llround(value.to_double() * std::pow(10, decimal_places));
}

/// The minimum number of decimal places that represents every decimal to within the error of a double; nullopt above 10
/// decimal places or 10 digits.
std::optional<std::int32_t> find_decimal_places(const MatrixFile& file) {
  constexpr std::int32_t max_decimal_places = 10;
  std::int32_t decimal_places = 0;
  double max_value = 0;
  for (const DecimalDigits& digits : file.decimals) {
    const Atom& entry = file.values.entries[digits.entry_index];
    const double value = entry.value.to_double();
    const bool is_diagonal = file.values.column_count > 1 && entry.from == entry.to;
    const double error = get_cancellation_error(false) * (is_diagonal ? 1 : value);
    const auto has_more_decimal_places = [&] {
      const double scale = std::pow(10, decimal_places);
      return std::abs(value * scale - std::round(value * scale)) > error * scale;
    };
    while (decimal_places <= max_decimal_places && has_more_decimal_places()) {
      ++decimal_places;
    }
    max_value = std::max(max_value, value);
    if (decimal_places > max_decimal_places || max_value * std::pow(10, decimal_places) > 1e10) {
      return std::nullopt;
    }
  }
  return decimal_places;
}

/// Whether `digits` appear rounded, unlike those of a short decimal with a small perturbation, such as 0.250001.
bool has_irregular_digits(const std::string& digits) {
  const std::size_t last_index = digits.find_last_not_of('0');
  return last_index != std::string::npos && last_index >= 3 && digits.find("00") == std::string::npos &&
         digits.find("99") == std::string::npos;
}

std::optional<MatrixFile> infer_rounded_doubles(const MatrixFile& file) {
  const auto is_long = [](const DecimalDigits& digits) {
    return digits.significant_count >= std::numeric_limits<double>::digits10;
  };
  const std::int32_t decimal_places =
      std::ranges::any_of(file.decimals, is_long) ? find_decimal_places(file).value_or(0) : 0;
  const auto is_irregular = [&](const DecimalDigits& digits) {
    const Atom& entry = file.values.entries[digits.entry_index];
    return (file.values.column_count == 1 || entry.from != entry.to) &&
           has_irregular_digits(std::to_string(round_to_units(entry.value, decimal_places)));
  };
  if (decimal_places == 0 || std::ranges::none_of(file.decimals, is_irregular)) {
    return std::nullopt;
  }
  MatrixFile result = file;
  const Rational unit = pow(Rational{10}, -decimal_places);
  for (DecimalDigits& digits : result.decimals) {
    Rational& value = result.values.entries[digits.entry_index].value;
    const std::int64_t unit_count = round_to_units(value, decimal_places);
    value = unit * unit_count;
    digits = {digits.entry_index, unit_count == 0 ? 0 : static_cast<std::int32_t>(std::to_string(unit_count).size()),
              decimal_places};
  }
  return result;
}

}  // namespace

std::optional<MatrixFile> infer_implicit_rounding(const MatrixFile& file) {
  std::optional<MatrixFile> result = infer_rounded_integers(file);
  return result ? std::move(result) : infer_rounded_doubles(file);
}

}  // namespace hastings
