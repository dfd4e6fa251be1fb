#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "exact/parallel.hpp"
#include "matrix_formats.hpp"

namespace hastings {
namespace {

/// Splits a file into whitespace-separated tokens, skips comments, and tracks the line number of the last token.
class MatrixMarketTokenizer {
 public:
  explicit MatrixMarketTokenizer(std::string_view text) : remaining_text_{text} {}

  /// Returns an empty token at the end of the input.
  std::string_view read_token(bool should_skip_comments = true) {
    const auto is_space = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
    const char* const text_end = remaining_text_.data() + remaining_text_.size();
    const char* start = remaining_text_.data();
    std::size_t newline_count = 0;
    while (start != text_end && (is_space(*start) || (should_skip_comments && *start == '%'))) {
      newline_count += *start == '\n' ? 1U : 0U;
      start = *start == '%' ? std::find(start, text_end, '\n') : start + 1;
    }
    line_number_ += start == text_end ? 0 : newline_count;
    const char* end = start;
    while (end != text_end && !is_space(*end)) {
      ++end;
    }
    remaining_text_ = {end, text_end};
    return {start, end};
  }

  std::size_t read_count(std::string_view description) {
    const std::string_view token = read_token();
    std::size_t result = 0;
    if (const auto [end, status] = std::from_chars(token.data(), token.data() + token.size(), result);
        status != std::errc{} || end != token.data() + token.size()) {
      throw InputError{fmt::format("expected {}, but found {}", description,
                                   token.empty() ? "the end of the file" : quote_text(token))};
    }
    return result;
  }

  std::string read_keyword(const std::vector<std::string>& valid_keywords) {
    std::string token = to_lowercase(read_token(false));
    if (token == "skew-symmetric") {
      throw InputError{
          "a \"skew-symmetric\" matrix has negative entries, so it cannot represent weights or probabilities"};
    }
    if (std::ranges::find(valid_keywords, token) == valid_keywords.end()) {
      throw InputError{quote_text(token) + " is not supported in a Matrix Market header" +
                       format_suggestion(token, valid_keywords)};
    }
    return token;
  }

  [[nodiscard]] bool has_token() const { return !MatrixMarketTokenizer{*this}.read_token().empty(); }
  [[nodiscard]] std::string_view get_remaining_text() const { return remaining_text_; }
  [[nodiscard]] std::size_t get_line_number() const { return line_number_; }

 private:
  std::string_view remaining_text_;
  std::size_t line_number_ = 1;
};

void validate_unique_entries(const Matrix& matrix) {
  // Groups the column indices by row, with a counting sort.
  std::vector<std::size_t> row_ends(matrix.row_count + 1);
  for (const Atom& entry : matrix.entries) {
    ++row_ends[entry.from + 1];
  }
  std::partial_sum(row_ends.begin(), row_ends.end(), row_ends.begin());
  std::vector<PointId> columns(matrix.entries.size());
  for (const Atom& entry : matrix.entries) {
    columns[row_ends[entry.from]++] = entry.to;
  }
  std::vector<PointId> last_row_by_column(matrix.column_count, no_point);
  for (PointId row = 0, i = 0; row < matrix.row_count; ++row) {
    for (; i < row_ends[row]; ++i) {
      if (std::exchange(last_row_by_column[columns[i]], row) == row) {
        throw InputError{
            fmt::format("the entry ({}, {}) is given twice; keep one, with their sum if they should be added", row + 1,
                        columns[i] + 1)};
      }
    }
  }
}

struct EntryFormat {
  bool is_pattern;
  bool is_symmetric;
};

void read_entry_value(MatrixMarketTokenizer& tokenizer, EntryFormat format, std::size_t row, std::size_t column,
                      MatrixFile& file) {
  if (row >= file.values.row_count || column >= file.values.column_count) {
    throw InputError{fmt::format("the entry ({}, {}) is outside a {} x {} matrix; indices start at 1", row + 1,
                                 column + 1, file.values.row_count, file.values.column_count)};
  }
  const std::string_view token = format.is_pattern ? "1" : tokenizer.read_token();
  std::optional<Rational> value = Rational::parse(token);
  if (!value) {
    throw InputError{"expected a number, but found " + (token.empty() ? "the end of the file" : quote_text(token))};
  }
  if (format.is_symmetric && row != column) {
    add_entry(file, column, row, *value, token);  // NOLINT(readability-suspicious-call-argument): the mirror image
  }
  add_entry(file, row, column, std::move(*value), token);
}

void read_coordinate_entry(MatrixMarketTokenizer& tokenizer, EntryFormat format, MatrixFile& file) {
  const std::size_t row = tokenizer.read_count("a row index");
  read_entry_value(tokenizer, format, row - 1, tokenizer.read_count("a column index") - 1, file);
}

/// Reads the `entry_count` entries of `text` in blocks of lines. Returns false, without changing `file`, if a block is
/// invalid or ends within an entry, or if the count differs.
bool try_read_entry_blocks(std::string_view text, EntryFormat format, std::size_t entry_count, MatrixFile& file) {
  const BlockPartition blocks{text.size()};
  std::vector<MatrixFile> parts(blocks.size(), file);
  std::atomic<std::size_t> total_count = 0;
  try {
    for_each_block(blocks, [&](const IndexBlock& block) {
      const std::size_t begin = block.index == 0 ? 0 : std::min(text.find('\n', block.begin), text.size());
      MatrixMarketTokenizer tokenizer{text.substr(begin, std::min(text.find('\n', block.end), text.size()) - begin)};
      MatrixFile part = file;
      part.values.entries.reserve(static_cast<std::size_t>(std::ranges::count(tokenizer.get_remaining_text(), '\n')));
      std::size_t count = 0;
      for (; tokenizer.has_token(); ++count) {
        read_coordinate_entry(tokenizer, format, part);
      }
      total_count += count;
      parts[block.index] = std::move(part);
    });
  } catch (const InputError&) {
    return false;
  }
  if (total_count != entry_count) {
    return false;
  }
  std::vector<Atom>& entries = file.values.entries;
  entries = reserve_atoms(entry_count * (format.is_symmetric ? 2 : 1));
  for (MatrixFile& part : parts) {
    for (DecimalDigits digits : std::exchange(part.decimals, {})) {
      digits.entry_index += entries.size();
      file.decimals.push_back(digits);
    }
    std::ranges::move(std::exchange(part.values.entries, {}), std::back_inserter(entries));
    file.min_entry = std::min(file.min_entry, part.min_entry);
  }
  return true;
}

MatrixFile read_matrix_market(MatrixMarketTokenizer& tokenizer, const std::string& file_name) {
  tokenizer.read_keyword({"%%matrixmarket", "%matrixmarket"});
  tokenizer.read_keyword({"matrix"});
  const bool is_array = tokenizer.read_keyword({"coordinate", "array"}) == "array";
  std::vector<std::string> field_types{"real", "double", "integer", "unsigned-integer"};
  if (!is_array) {
    field_types.emplace_back("pattern");
  }
  const std::string field_type{tokenizer.read_keyword(field_types)};
  const bool is_pattern = field_type == "pattern";
  const bool is_symmetric = tokenizer.read_keyword({"general", "symmetric"}) == "symmetric";
  const std::size_t row_count = tokenizer.read_count("the number of rows");
  const std::size_t column_count = tokenizer.read_count("the number of columns");
  if (is_symmetric && row_count != column_count) {
    throw InputError{fmt::format(
        "a symmetric matrix must be square, but this one is {} x {}; correct the size, or write \"general\"", row_count,
        column_count)};
  }
  MatrixFile file{{file_name, tokenizer.get_line_number()}, Matrix(row_count, column_count)};
  file.is_dense = is_array;
  file.has_exact_integers = field_type.ends_with("integer");
  const EntryFormat format{is_pattern, is_symmetric};
  for (std::size_t column = 0; is_array && column < column_count; ++column) {
    for (std::size_t row = is_symmetric ? column : 0; row < row_count; ++row) {
      read_entry_value(tokenizer, format, row, column, file);
    }
  }
  const std::size_t entry_count = is_array ? 0 : tokenizer.read_count("the number of entries");
  if (!is_array && try_read_entry_blocks(tokenizer.get_remaining_text(), format, entry_count, file)) {
    return file;
  }
  for (std::size_t remaining_count = entry_count; remaining_count > 0; --remaining_count) {
    read_coordinate_entry(tokenizer, format, file);
  }
  if (const std::string_view extra_token = tokenizer.read_token(); !extra_token.empty()) {
    throw InputError{"there are more entries than the header declares, starting at " + quote_text(extra_token)};
  }
  return file;
}

}  // namespace

MatrixFile parse_matrix_market(std::string_view text, const std::string& file_name) {
  MatrixMarketTokenizer tokenizer{text};
  std::optional<MatrixFile> file;
  try {
    file = read_matrix_market(tokenizer, file_name);
  } catch (const InputError& error) {
    throw InputError{{file_name, tokenizer.get_line_number()}, error.get_cause()};
  }
  run_with_location(file->location, "entries", [&] { validate_unique_entries(file->values); });
  return std::move(*file);
}

}  // namespace hastings
