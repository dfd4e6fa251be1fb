// Parses delimited text into rows of fields.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

struct CsvRow {
  std::size_t line_number = 0;
  /// Quotes and surrounding spaces are removed.
  std::vector<std::string> fields;
  /// The number of blank rows between the previous row and this one.
  std::size_t preceding_blank_count = 0;
  /// If the delimiter is a space, a trailing space may precede an empty cell.
  bool has_trailing_space = false;
};

/// A comment without its #, split at the delimiter detected in that comment.
struct CsvComment {
  char delimiter = ',';
  CsvRow row;
  /// Whether a space follows a delimiter, as in prose.
  bool has_padded_fields = false;
};

struct CsvTable {
  char delimiter = ',';
  /// Excludes blank rows and comments, which start with #.
  std::vector<CsvRow> rows;
  /// The comments above the first row. NumPy writes its header as a comment, so the caller decides whether any is a
  /// header.
  std::vector<CsvComment> leading_comments{};
  /// The number of blank rows after the last row.
  std::size_t trailing_blank_count = 0;
};

/// Replaces each comma in `text` by a point.
std::string replace_decimal_comma(std::string text);

/// The delimiter is the first of tab, semicolon, comma and space that separates two fields of the last row. A comment
/// is skipped regardless of its contents. It occupies an entire line, or follows a number and a space.
CsvTable parse_csv(std::string_view text, const std::string& file_name);

}  // namespace hastings
