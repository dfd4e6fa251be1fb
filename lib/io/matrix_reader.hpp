// Reads matrices and vectors from CSV, TSV and Matrix Market files, as specified in docs/matrix-files.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <hastings/exact/error.hpp>
#include <hastings/measure/builders.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "digits.hpp"

namespace hastings {

enum class MatrixShape : std::uint8_t { vector, square };

enum class LabelKind : std::uint8_t {
  /// Names, or numbers that may be only row numbers.
  names_or_indices,
  /// The row numbers 1, 2, ... that R writes for a vector, regardless of its states.
  row_numbers,
  /// Integers in a named column, which are the values of the states.
  values
};

/// A comment with one distinct field for each state. The model and the other files decide whether it is a header.
struct HeaderCandidate {
  std::vector<std::string> labels;
  /// Whether the fields are integers, or their delimiter is not a space.
  bool is_delimited = false;
  /// Whether the fields are all names or all integers, as opposed to phrases, assignments or decimals.
  bool has_simple_labels = false;
};

struct MatrixFile {
  Location location;
  /// A vector is one column.
  Matrix values;
  /// The labels of both rows and columns, in the order of `values`; empty if the file has none.
  std::vector<std::string> labels{};
  LabelKind label_kind = LabelKind::names_or_indices;
  /// The candidates in order of preference; set only if `labels` is empty.
  std::vector<HeaderCandidate> header_candidates{};
  /// The line number of each row, if the format has one row per line.
  std::vector<std::size_t> row_lines{};
  std::vector<DecimalDigits> decimals{};
  /// Whether the file lists every entry, and not only those that are non-zero.
  bool is_dense = true;
  /// False if a rounded real number is indistinguishable from an integer in this format.
  bool has_exact_integers = true;
  /// Whether the delimiter is a space, as in R console output, where the digit count varies by column.
  bool is_space_delimited = false;
  /// The minimum entry, if it is negative by at most a rounding error. `values` stores it as 0.
  Rational min_entry{};
  /// Set if the length of a vector is ambiguous. It is thrown unless the model or another file determines the state
  /// count.
  std::optional<InputError> length_ambiguity{};
  /// Whether the first entry is a bare 0 that may be the header of a pandas Series.
  bool may_have_zero_header = false;
};

MatrixFile read_matrix(const std::filesystem::path& file, MatrixShape shape);
MatrixFile parse_matrix(std::string_view text, const std::string& file_name, MatrixShape shape);

}  // namespace hastings
