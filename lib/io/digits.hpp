// Counts the digits of a number's text, from which the readers of matrices and of logs infer its rounding.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace hastings {

struct DecimalDigits {
  /// For a number in a matrix, its index among the entries. A padded zero has an entry too.
  std::size_t entry_index = 0;
  /// Trailing zeros count.
  std::int32_t significant_count = 0;
  /// The unit of the last digit is 10^-decimal_places.
  std::int32_t decimal_places = 0;
  /// 'e', 'E', or 0 if there is no exponent.
  char exponent_mark = 0;
};

/// `text` must be a valid number, and may end in an exponent or a percent sign.
inline DecimalDigits scan_digits(std::string_view text) {
  constexpr std::int32_t max_exponent = 1'000'000;
  DecimalDigits digits;
  bool is_after_point = false;
  std::size_t index = 0;
  for (; index < text.size() && text[index] != 'e' && text[index] != 'E'; ++index) {
    const bool is_digit = text[index] >= '0' && text[index] <= '9';
    digits.significant_count += is_digit && (digits.significant_count > 0 || text[index] != '0') ? 1 : 0;
    digits.decimal_places += is_digit && is_after_point ? 1 : 0;
    is_after_point = is_after_point || text[index] == '.';
  }
  digits.decimal_places += text.ends_with('%') ? 2 : 0;
  if (index < text.size()) {
    digits.exponent_mark = text[index];
    text.remove_prefix(index + (text.substr(index + 1).starts_with('+') ? 2 : 1));
    std::int32_t exponent = 0;
    std::from_chars(text.data(), text.data() + text.size(), exponent);
    digits.decimal_places -= std::clamp(exponent, -max_exponent, max_exponent);
  }
  return digits;
}

}  // namespace hastings
