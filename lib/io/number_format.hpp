// Infers how a file's writer rounded, from the digits of its numbers.
//
// A writer rounds to a number of significant digits (%g, %e, the shortest form of a float) or of decimal places (%f,
// round), and may drop trailing zeros. Where both could have produced the file, each number gets the larger error.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "matrix_reader.hpp"

namespace hastings {

class NumberFormat {
 public:
  explicit NumberFormat(const MatrixFile& file);

  /// Whether some number, other than an integer written as 1234 or 1234.0, has more than 3 significant digits.
  [[nodiscard]] bool is_rounded() const { return is_rounded_; }
  /// Whether there are enough digits to recover fractions.
  [[nodiscard]] bool has_long_decimals() const;
  /// Whether the numbers were probably rounded to decimal places, so that any 0 may be a small positive number.
  [[nodiscard]] bool is_fixed_point() const { return is_fixed_point_; }
  /// Returns text such as "4 decimal places".
  [[nodiscard]] std::string describe_precision() const;

  /// Half a unit in the last place of the rounded number.
  [[nodiscard]] Rational get_print_error(const DecimalDigits& digits) const;
  /// The print error of a zero that is written as 0 or 0.0, or omitted.
  [[nodiscard]] Rational get_zero_error() const;
  /// The relative error of the arithmetic that produced the numbers.
  [[nodiscard]] Rational get_arithmetic_error() const;

 private:
  void count_digits(const MatrixFile& file);
  void detect_console_columns(const MatrixFile& file);
  void detect_single_precision(const MatrixFile& file);
  void detect_fixed_point(const MatrixFile& file);
  [[nodiscard]] const Rational& get_half_unit(std::int32_t decimal_places) const;

  std::int32_t max_digits_ = 0;
  std::int32_t max_decimal_places_ = 0;
  bool is_rounded_ = false;
  /// Whether all decimals have the same number of decimal places, and none has an exponent.
  bool has_equal_decimal_places_ = true;
  /// A spreadsheet's General format shows about 10 digits, but only 6 before an exponent.
  bool is_spreadsheet_ = false;
  bool has_console_columns_ = false;
  bool is_single_precision_ = false;
  bool may_be_fixed_point_ = false;
  bool is_fixed_point_ = false;
  mutable std::map<std::int32_t, Rational> half_unit_cache_;
};

}  // namespace hastings
