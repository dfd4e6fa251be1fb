#include "r_console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <hastings/exact/error.hpp>
#include <hastings/exact/rational.hpp>
#include <span>

namespace hastings {
namespace {

/// The digits of a label that consists of `prefix`, digits and `suffix`; otherwise empty.
std::string extract_index(std::string_view label, std::string_view prefix, std::string_view suffix) {
  if (label.size() <= prefix.size() + suffix.size() || !label.starts_with(prefix) || !label.ends_with(suffix)) {
    return "";
  }
  label = label.substr(prefix.size(), label.size() - prefix.size() - suffix.size());
  return label.find_first_not_of("0123456789") == std::string_view::npos ? std::string{label} : "";
}

void normalize_index_label(std::string& label, std::string_view prefix, std::string_view suffix) {
  if (const std::string index = extract_index(label, prefix, suffix); !index.empty()) {
    label = "V" + index;
  }
}

/// Each line of a vector starts with the index of its first element, as in [1].
void join_vector(std::vector<CsvRow>& rows, const std::string& file_name) {
  CsvRow joined_row{rows.front().line_number, {}};
  for (const CsvRow& row : rows) {
    if (const std::string expected_index = fmt::format("[{}]", joined_row.fields.size() + 1);
        row.fields.front() != expected_index) {
      throw InputError{
          {file_name, row.line_number},
          fmt::format("expected the index {}, but found {}", expected_index, quote_text(row.fields.front()))};
    }
    joined_row.fields.insert(joined_row.fields.end(), row.fields.begin() + 1, row.fields.end());
  }
  rows = {std::move(joined_row)};
}

/// A named vector is printed as pairs of lines: names, then values.
void join_named_vector(std::vector<CsvRow>& rows) {
  const auto is_number = [](const std::string& field) { return Rational::parse(field).has_value(); };
  const auto is_not_name = [&](const std::string& field) {
    return is_number(field) || field == "NA" || field == "NaN";
  };
  for (std::size_t index = 0; index < rows.size(); index += 2) {
    if (index + 1 == rows.size() || rows[index].fields.size() != rows[index + 1].fields.size() ||
        rows.front().fields.size() < 2 || std::ranges::any_of(rows[index].fields, is_not_name) ||
        !is_number(rows[index + 1].fields.front())) {
      return;
    }
  }
  for (std::size_t index = 2; index < rows.size(); ++index) {
    std::ranges::copy(rows[index].fields, std::back_inserter(rows[index % 2].fields));
  }
  rows.resize(2);
}

/// A wide matrix is printed in blocks of columns. Each block has a header, and repeats the row labels.
void join_column_blocks(std::vector<CsvRow>& rows) {
  if (rows.size() < 4 || rows[0].fields.size() + 1 != rows[1].fields.size()) {
    return;
  }
  const auto get_label = [](const CsvRow& row) -> const std::string& { return row.fields.front(); };
  const auto repeated_row = std::ranges::find(rows.begin() + 2, rows.end(), get_label(rows[1]), get_label);
  const auto block_size = static_cast<std::size_t>(repeated_row - rows.begin()) - 1;
  if (repeated_row == rows.end() || rows.size() % block_size != 0) {
    return;
  }
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const std::size_t offset = index % block_size;
    if (offset > 0 && (get_label(rows[index]) != get_label(rows[offset]) ||
                       rows[index].fields.size() != rows[index - offset].fields.size() + 1)) {
      return;
    }
  }
  for (std::size_t index = block_size; index < rows.size(); ++index) {
    const std::size_t offset = index % block_size;
    std::ranges::copy(std::span{rows[index].fields}.subspan(offset == 0 ? 0 : 1),
                      std::back_inserter(rows[offset].fields));
  }
  rows.resize(block_size);
}

}  // namespace

void normalize_r_console(std::vector<CsvRow>& rows, const std::string& file_name) {
  const auto is_prompt = [](const CsvRow& row) { return row.fields.front() == ">"; };
  rows.erase(rows.begin(), std::ranges::find_if_not(rows, is_prompt));
  if (rows.empty()) {
    return;
  }
  if (rows.front().fields.front() == "[1]") {
    join_vector(rows, file_name);
    return;
  }
  join_named_vector(rows);
  join_column_blocks(rows);
  for (CsvRow& row : rows) {
    normalize_index_label(row.fields.front(), "[", ",]");
    for (std::string& field : row.fields) {
      normalize_index_label(field, "[,", "]");
    }
  }
}

}  // namespace hastings
