// Infers the precision of a log column from the format of its numbers.
//
// A column may have a fixed number of decimal places or of significant digits, with or without trailing zeros. Its
// longest numbers bound the error under each format, and the larger of the two bounds holds under both.
#pragma once

#include <cstddef>
#include <hastings/testing/audit.hpp>
#include <limits>
#include <set>
#include <string_view>

namespace hastings {

class ColumnPrecision {
 public:
  /// `text` is a decimal number whose decimal mark, if any, is a point. `value` is its parsed value.
  void add_number(std::string_view text, double value);

  [[nodiscard]] ProposalLog::Precision infer_precision() const;
  /// Whether the column repeats a few short values, as fixed starting states do.
  [[nodiscard]] bool has_repeated_constants() const;
  [[nodiscard]] int get_max_digits() const { return max_digits_; }

 private:
  std::size_t value_count_ = 0;
  int max_digits_ = 0;
  int max_decimal_places_ = std::numeric_limits<int>::min();
  /// The minimum over the numbers that have `max_digits_` digits.
  int min_decimal_places_at_max_digits_ = 0;
  /// The minimum over the non-zero numbers.
  double min_magnitude_ = std::numeric_limits<double>::infinity();
  bool has_only_integers_ = true;
  /// Whether each number is a single-precision value, to its last digit.
  bool is_single_precision_ = true;
  /// Stops growing once its size exceeds `max_constant_count`.
  std::set<double> distinct_values_;
};

}  // namespace hastings
