// The parsers of each matrix format, and their shared helpers.
#pragma once

#include <optional>
#include <string_view>

#include "matrix_reader.hpp"

namespace hastings {

MatrixFile parse_matrix_market(std::string_view text, const std::string& file_name);
MatrixFile parse_delimited_matrix(std::string_view text, const std::string& file_name, MatrixShape shape);

/// Returns the minimum if `labels` are consecutive integers in any order, each with an optional prefix V or X as R
/// generates; otherwise nullopt.
std::optional<std::int64_t> find_range_start(const std::vector<std::string>& labels);
/// Parses an integer with an optional prefix V or X.
std::optional<std::int64_t> parse_integer_label(std::string_view label);

std::string to_lowercase(std::string_view text);

/// Parses a decimal, a fraction or a percentage; returns nullopt for any other text.
std::optional<Rational> parse_cell_number(std::string_view text);
/// Stores `value`, and records the digit counts of `text`. Throws InputError if `value` is negative by more than a
/// rounding error.
void add_entry(MatrixFile& file, std::size_t row, std::size_t column, Rational value, std::string_view text);

}  // namespace hastings
