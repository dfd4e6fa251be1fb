#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "matrix_formats.hpp"
#include "measure/rounded_matrix.hpp"
#include "text_file.hpp"

namespace hastings {
namespace {

/// Returns nullopt for a fraction, or for an integer without a decimal point or an exponent.
std::optional<DecimalDigits> count_digits(std::string_view text) {
  if (std::ranges::find(text, '/') != text.end()) {
    return std::nullopt;
  }
  const DecimalDigits digits = scan_digits(text);
  return digits.decimal_places != 0 || digits.exponent_mark != 0 ? std::optional{digits} : std::nullopt;
}

bool has_matrix_market_banner(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.starts_with("%%") || to_lowercase(text.substr(0, 13)) == "%matrixmarket";
}

}  // namespace

std::optional<Rational> parse_cell_number(std::string_view text) {
  if (!text.ends_with('%')) {
    return Rational::parse(text);
  }
  const std::optional<Rational> percentage = Rational::parse(text.substr(0, text.find_last_not_of("% ") + 1));
  return percentage ? std::optional{*percentage / 100} : std::nullopt;
}

void add_entry(MatrixFile& file, std::size_t row, std::size_t column, Rational value, std::string_view text) {
  if (value.get_sign() < 0) {
    // An entry computed as 1 minus the sum of the other entries of its row can be slightly negative.
    constexpr double max_print_error = 5e-3;
    const bool is_diagonal = row == column && file.values.row_count == file.values.column_count;
    if (!(is_diagonal && -value <= get_float_error()) &&
        !is_negative_residue(value.to_double(), max_print_error, false) &&
        !is_negative_residue(value.to_double(), max_print_error, true)) {
      throw InputError{fmt::format("{} is negative; give weights or probabilities, not their logarithms or rates",
                                   quote_text(text))};
    }
    file.min_entry = std::min(file.min_entry, value);
    return;
  }
  std::optional<DecimalDigits> digits = count_digits(text);
  if (value.is_zero() && (!digits || digits->exponent_mark != 0 || digits->decimal_places < 2)) {
    return;
  }
  if (digits) {
    digits->entry_index = file.values.entries.size();
    file.decimals.push_back(*digits);
  }
  file.values.entries.push_back({static_cast<PointId>(row), static_cast<PointId>(column), std::move(value)});
}

std::string to_lowercase(std::string_view text) {
  std::string result{text};
  std::ranges::transform(result, result.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return result;
}

std::optional<std::int64_t> parse_integer_label(std::string_view label) {
  label.remove_prefix(label.starts_with('V') || label.starts_with('X') ? 1 : 0);
  std::int64_t number = 0;
  std::from_chars(label.data(), label.data() + label.size(), number);
  return label == std::to_string(number) && std::abs(number / 2) < std::int64_t{1} << 60 ? std::optional{number}
                                                                                         : std::nullopt;
}

std::optional<std::int64_t> find_range_start(const std::vector<std::string>& labels) {
  std::vector<std::int64_t> numbers;
  for (const std::string& label : labels) {
    const std::optional<std::int64_t> number = parse_integer_label(label);
    if (!number) {
      return std::nullopt;
    }
    numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  const bool has_gap =
      std::ranges::adjacent_find(numbers, [](std::int64_t a, std::int64_t b) { return a + 1 != b; }) != numbers.end();
  return numbers.empty() || has_gap ? std::nullopt : std::optional{numbers.front()};
}

MatrixFile parse_matrix(std::string_view text, const std::string& file_name, MatrixShape shape) {
  text = decode_text(text, file_name);
  MatrixFile file = has_matrix_market_banner(text) ? parse_matrix_market(text, file_name)
                                                   : parse_delimited_matrix(text, file_name, shape);
  Matrix& values = file.values;
  if (shape == MatrixShape::vector && values.row_count == 1) {
    std::swap(values.row_count, values.column_count);
    file.row_lines.clear();
    for (Atom& entry : values.entries) {
      std::swap(entry.from, entry.to);
    }
  }
  if (values.row_count == 0 || values.column_count != (shape == MatrixShape::vector ? 1 : values.row_count)) {
    throw InputError{file.location,
                     fmt::format("expected {}, but the numbers form {} rows and {} columns",
                                 shape == MatrixShape::vector ? "one row or one column" : "a square matrix",
                                 values.row_count, values.column_count)};
  }
  return file;
}

MatrixFile read_matrix(const std::filesystem::path& file, MatrixShape shape) {
  return parse_matrix(read_file(file), file.string(), shape);
}

}  // namespace hastings
