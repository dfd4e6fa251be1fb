// Finds the numbers in a CSV or TSV file: below any title and header, and to the right of any row labels.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>

#include "csv.hpp"
#include "matrix_formats.hpp"
#include "r_console.hpp"

namespace hastings {
namespace {

using Labels = std::vector<std::string>;

/// Whether `text` is a name, as opposed to a number, an empty cell or a missing-value marker.
bool is_name(const std::string& text) {
  static constexpr std::array<std::string_view, 21> missing_value_markers{
      "",        "na",  "n/a",  "<na>", "nan",      "-nan",      "+nan", "nan(ind)", "-nan(ind)", "null", "none",
      "missing", "inf", "-inf", "+inf", "infinity", "-infinity", "-",    "--",       ".",         "?"};
  const bool is_numeric = text.ends_with("/0") || parse_cell_number(replace_decimal_comma(text));
  return !is_numeric && !text.starts_with('#') &&
         std::ranges::find(missing_value_markers, to_lowercase(text)) == missing_value_markers.end();
}

/// Whether `text` is one token that starts like a number, as a mistyped number does, or is several numbers.
bool is_number_like(const std::string& text) {
  const std::size_t digit_index = text.find_first_not_of("+-.");
  return digit_index != std::string::npos && text[digit_index] >= '0' && text[digit_index] <= '9' &&
         (text.find(' ') == std::string::npos || text.find_first_not_of("0123456789+-./eE% ") == std::string::npos);
}

/// Rewrites labels such as 1.0 and 2.000e+00, if all of them are integers. Returns whether they are.
bool normalize_integers(Labels& labels) {
  Labels integers;
  for (const std::string& label : labels) {
    const std::optional<Rational> number = Rational::parse(label);
    const bool has_leading_zero = label.size() > 1 && label[0] == '0' && label[1] != '.';
    if (!number || !number->is_integer() || has_leading_zero) {
      return false;
    }
    integers.push_back(number->to_string());
  }
  labels = std::move(integers);
  return !labels.empty();
}

/// Whether the labels are 0, 1, ... or 1, 2, ..., in order.
bool is_index_sequence(const Labels& labels) {
  std::size_t expected_index = labels.empty() || labels.front() == "0" ? 0 : 1;
  return std::ranges::all_of(labels,
                             [&](const std::string& label) { return label == std::to_string(expected_index++); });
}

bool has_distinct_fields(const CsvComment& comment, std::size_t field_count) {
  const Labels& fields = comment.row.fields;
  return fields.size() == field_count && std::set(fields.begin(), fields.end()).size() == field_count;
}

/// Whether every field is a name. One that contains a space counts only if the comment is not punctuated like prose.
bool has_only_names(const CsvComment& comment) {
  return std::ranges::all_of(comment.row.fields, [&](const std::string& field) {
    return field.find_first_of(comment.has_padded_fields ? " =:" : "=:") == std::string::npos && is_name(field);
  });
}

/// Sorts delimited simple labels first, and otherwise by increasing distance from the first data row.
std::vector<HeaderCandidate> list_header_candidates(const std::vector<CsvComment>& comments, std::size_t state_count) {
  std::vector<HeaderCandidate> candidates;
  for (const CsvComment& comment : comments) {
    if (state_count > 1 && has_distinct_fields(comment, state_count)) {
      Labels labels = comment.row.fields;
      const bool has_integers = normalize_integers(labels);
      candidates.push_back(
          {std::move(labels), has_integers || comment.delimiter != ' ', has_integers || has_only_names(comment)});
    }
  }
  std::ranges::reverse(candidates);
  std::stable_partition(candidates.begin(), candidates.end(), [](const HeaderCandidate& candidate) {
    return candidate.is_delimited && candidate.has_simple_labels;
  });
  return candidates;
}

class DelimitedMatrixReader {
 public:
  DelimitedMatrixReader(std::string_view text, std::string file_name, MatrixShape shape)
      : file_name_{std::move(file_name)}, shape_{shape}, table_{parse_csv(text, file_name_)} {
    if (table_.delimiter == ' ') {
      normalize_r_console(table_.rows, file_name_);
    }
    drop_empty_columns();
    drop_titles();
    drop_index_metadata();
    if (!table_.rows.empty()) {
      has_quoted_corner_ = text.find(std::string{"\"\""} + table_.delimiter) != std::string_view::npos;
      split_labels();
    }
    if (table_.rows.empty()) {
      throw InputError{{file_name_, 1}, "the file has no numbers"};
    }
  }

  MatrixFile read_matrix_file() {
    const std::size_t column_count = table_.rows.front().fields.size() - first_data_column_;
    MatrixFile file{{file_name_, table_.rows.front().line_number}, Matrix(table_.rows.size(), column_count)};
    file.has_exact_integers = false;
    file.is_space_delimited = table_.delimiter == ' ';
    const std::vector<std::size_t> column_indices = match_labels(file, column_count);
    classify_labels(file);
    file.length_ambiguity = title_ambiguity_;
    if (shape_ == MatrixShape::vector && file.labels.empty()) {
      record_length_ambiguity(file);
    }
    for (std::size_t i = 0; i < table_.rows.size(); ++i) {
      const std::size_t line_number = table_.rows[i].line_number;
      const Labels& fields = table_.rows[i].fields;
      file.row_lines.push_back(line_number);
      if (fields.size() != column_count + first_data_column_) {
        throw InputError{{file_name_, line_number},
                         fmt::format("this row has {} fields, but the row on line {} has {}", fields.size(),
                                     file.location.line, column_count + first_data_column_)};
      }
      for (std::size_t j = 0; j < column_count; ++j) {
        try {
          read_cell(file, i, column_indices[j], fields[first_data_column_ + j]);
        } catch (const InputError& error) {
          throw InputError{
              {file_name_, line_number},
              fmt::format("column {}: {}", dropped_column_count_ + first_data_column_ + j + 1, error.get_cause())};
        }
      }
    }
    return file;
  }

 private:
  void drop_empty_columns() {
    std::size_t end_column = 0;
    dropped_column_count_ = std::string::npos;
    for (const CsvRow& row : table_.rows) {
      for (std::size_t j = 0; j < row.fields.size(); ++j) {
        dropped_column_count_ = row.fields[j].empty() ? dropped_column_count_ : std::min(dropped_column_count_, j);
        end_column = row.fields[j].empty() ? end_column : std::max(end_column, j + 1);
      }
    }
    if (!table_.rows.empty()) {
      last_row_size_ = table_.rows.back().fields.size();
      dropped_column_count_ = std::min(dropped_column_count_, end_column == 0 ? 0 : end_column - 1);
    }
    for (CsvRow& row : table_.rows) {
      row.fields.resize(std::max(std::min(row.fields.size(), end_column), dropped_column_count_ + 1));
      row.fields.erase(row.fields.begin(), row.fields.begin() + static_cast<std::ptrdiff_t>(dropped_column_count_));
    }
  }

  /// Whether `row` of a single-column table contains a decimal, as in "about 0.25", and is directly below a one-word
  /// header.
  [[nodiscard]] bool is_mistyped_weight(std::vector<CsvRow>::const_iterator row) const {
    if (table_.rows.back().fields.size() != 1 || row == table_.rows.begin() || row->preceding_blank_count > 0) {
      return false;
    }
    const std::string& header = row[-1].fields.front();
    const std::string& text = row->fields.front();
    const std::size_t point_index = text.find('.');
    const bool has_decimal =
        point_index != std::string::npos && text.find_first_of("0123456789", point_index) == point_index + 1;
    return !header.empty() && header.find(' ') == std::string::npos &&
           (has_decimal || text.find("\uFF0E") != std::string::npos);  // a full-width decimal point
  }

  /// A title is a row with text in the first column and too few other fields to be a header.
  void drop_titles() {
    std::vector<CsvRow>& rows = table_.rows;
    const std::size_t column_count = rows.empty() ? 0 : rows.back().fields.size();
    const auto count_non_empty_fields = [](const CsvRow& row) {
      return row.fields.size() - static_cast<std::size_t>(std::ranges::count(row.fields, ""));
    };
    const auto is_title = [&](const CsvRow& row) {
      if (!is_name(row.fields.front()) || (column_count == 1 && is_number_like(row.fields.front()))) {
        return false;
      }
      return count_non_empty_fields(row) == 1 ||
             (count_non_empty_fields(row) + 1 < column_count && is_name(row.fields[count_non_empty_fields(row) - 1]));
    };
    // An empty cell above a title is not a weight: it is how a spreadsheet writes a blank row of a single-column table.
    auto first_row = std::ranges::find_if_not(
        rows, [&](const CsvRow& row) { return is_title(row) || count_non_empty_fields(row) == 0; });
    while (first_row != rows.begin() &&
           (count_non_empty_fields(first_row[-1]) == 0 || is_mistyped_weight(first_row - 1))) {
      --first_row;
    }
    if (first_row == rows.begin()) {
      return;
    }
    // A row (name, empty cell) directly above a row (name, number) is a state whose weight is missing.
    const CsvRow& title = first_row[-1];
    const bool is_above_weight = shape_ == MatrixShape::vector && column_count == 2 && first_row != rows.end() &&
                                 first_row->preceding_blank_count == 0 && is_name(first_row->fields.front()) &&
                                 !is_name(first_row->fields.back());
    const bool is_missing_weight = is_above_weight && title.fields.size() == 2;
    if (is_above_weight && table_.delimiter == ' ' && title.has_trailing_space) {
      title_ambiguity_.emplace(Location{file_name_, title.line_number},
                               fmt::format("column 2: {} is ambiguous: it may be a title, or a state whose cell is "
                                           "empty; write its weight, or remove the trailing space",
                                           quote_text(title.fields.front())));
    }
    has_title_ = true;
    has_one_word_title_ = title.fields.front().find(' ') == std::string::npos;
    rows.erase(rows.begin(), first_row - (is_missing_weight ? 1 : 0));
  }

  [[nodiscard]] bool matches_first_column(const Labels& header) const {
    Labels first_column_fields;
    std::ranges::transform(std::span{table_.rows}.subspan(1), std::back_inserter(first_column_fields),
                           [](const CsvRow& row) { return row.fields.front(); });
    return std::ranges::is_permutation(header, first_column_fields);
  }

  /// Drops the row numbers that R writes before the labels of a table of counts, and the separate row on which pandas
  /// writes the name of an index.
  void drop_index_metadata() {
    std::vector<CsvRow>& rows = table_.rows;
    if (shape_ == MatrixShape::square && rows.size() > 2 && rows[1].fields.size() > 1 &&
        is_name(rows[1].fields.front()) && rows.size() == rows.back().fields.size() + 1 &&
        std::ranges::all_of(std::span{rows[1].fields}.subspan(1), &std::string::empty)) {
      rows.erase(rows.begin() + 1);
    }
    const auto has_three_fields = [](const CsvRow& row) { return row.fields.size() == 3; };
    if (shape_ == MatrixShape::vector && rows.size() > 2 && std::ranges::all_of(rows, has_three_fields) &&
        rows.front().fields.front().empty()) {
      std::ranges::for_each(rows, [](CsvRow& row) { row.fields.erase(row.fields.begin()); });
      ++dropped_column_count_;
    }
  }

  /// Whether the first row labels the columns. A numeric row does only if the first column has the same values, or if
  /// it is 0, 1, ... or 1, 2, ... and the shape admits no other interpretation.
  [[nodiscard]] bool has_header() const {
    const std::vector<CsvRow>& rows = table_.rows;
    const Labels& first_row_fields = rows.front().fields;
    const Labels fields_after_corner{first_row_fields.begin() + 1, first_row_fields.end()};
    const std::size_t column_count = rows.back().fields.size();
    if (!fields_after_corner.empty() && std::ranges::all_of(fields_after_corner, is_name)) {
      return true;
    }
    if (rows.size() == 1 || column_count == 1) {
      return false;
    }
    if (first_row_fields.size() + 1 == column_count) {
      return is_index_sequence(first_row_fields);
    }
    if (first_row_fields.front().empty()) {
      return shape_ == MatrixShape::vector || is_index_sequence(fields_after_corner) ||
             matches_first_column(fields_after_corner);
    }
    if (is_name(first_row_fields.front())) {
      return matches_first_column(fields_after_corner) ||
             (is_index_sequence(fields_after_corner) && !is_name(rows[1].fields.front()));
    }
    return is_index_sequence(first_row_fields) &&
           (shape_ == MatrixShape::square ? rows.size() == column_count + 1 : rows.size() == 2 && column_count > 2);
  }

  /// NumPy writes column names as a comment. Returns the last leading comment with `field_count` distinct names, or
  /// null.
  [[nodiscard]] const CsvComment* find_comment_header(std::size_t field_count) const {
    const auto is_header = [&](const CsvComment& comment) {
      return has_distinct_fields(comment, field_count) &&
             (has_only_names(comment) || (field_count > 1 && is_index_sequence(comment.row.fields)));
    };
    const auto header = std::find_if(table_.leading_comments.rbegin(), table_.leading_comments.rend(), is_header);
    return header == table_.leading_comments.rend() ? nullptr : &*header;
  }

  /// The row labels in the order of a comment that lists them, optionally after a corner cell; otherwise empty.
  [[nodiscard]] Labels find_commented_row_labels() const {
    for (const CsvComment& comment : table_.leading_comments) {
      const Labels& fields = comment.row.fields;
      Labels labels{fields.begin() + (fields.size() > row_labels_.size() ? 1 : 0), fields.end()};
      if (std::ranges::is_permutation(labels, row_labels_)) {
        return labels;
      }
    }
    return {};
  }

  /// Whether a table without a header row has one extra column, and that column contains distinct integers.
  [[nodiscard]] bool has_label_column() const {
    const std::vector<CsvRow>& rows = table_.rows;
    const std::size_t column_count = rows.back().fields.size();
    Labels first_column_fields;
    std::ranges::transform(rows, std::back_inserter(first_column_fields),
                           [](const CsvRow& row) { return row.fields.front(); });
    return shape_ == MatrixShape::vector && column_count == 2 && rows.size() > 1 &&
           normalize_integers(first_column_fields) &&
           std::set(first_column_fields.begin(), first_column_fields.end()).size() == first_column_fields.size();
  }

  /// Sets `file.label_kind`, or `file.header_candidates` if the file has no labels.
  void classify_labels(MatrixFile& file) const {
    if (file.labels.empty()) {
      file.header_candidates =
          list_header_candidates(table_.leading_comments, std::max(file.values.row_count, file.values.column_count));
    } else if (normalize_integers(file.labels)) {
      file.label_kind = has_named_label_column_ ? LabelKind::values
                        : has_row_numbers_ && shape_ == MatrixShape::vector && find_range_start(file.labels) == 1
                            ? LabelKind::row_numbers
                            : LabelKind::names_or_indices;
    }
  }

  /// The first row below a blank row that may be a missing value of a single-column table; null if the rows are evenly
  /// spaced.
  [[nodiscard]] const CsvRow* find_row_after_gap() const {
    const auto rows = std::span{table_.rows}.subspan(has_one_word_title_ ? 0 : 1);
    if (rows.empty() || table_.rows.front().fields.size() != 1) {
      return nullptr;
    }
    std::size_t min_blank_count = rows.size() == 1 ? table_.trailing_blank_count : rows.front().preceding_blank_count;
    for (const CsvRow& row : rows) {
      min_blank_count = std::min(min_blank_count, row.preceding_blank_count);
    }
    const auto row = std::ranges::find_if(
        rows, [&](const CsvRow& candidate_row) { return candidate_row.preceding_blank_count > min_blank_count; });
    return row == rows.end() ? nullptr : &*row;
  }

  void record_length_ambiguity(MatrixFile& file) const {
    const CsvRow& first_row = table_.rows.front();
    const std::size_t end_column = dropped_column_count_ + first_row.fields.size();
    if (table_.rows.size() == 1 && first_data_column_ == 0 &&
        (dropped_column_count_ > 0 || last_row_size_ > end_column)) {
      file.length_ambiguity.emplace(
          file.location,
          fmt::format("column {}: the cell is empty; write 0 if the value is zero, or remove the delimiter",
                      dropped_column_count_ > 0 ? 1 : end_column + 1));
    } else if (table_.rows.size() > 1 && first_row.fields == Labels{"0"} && !has_title_ &&
               find_comment_header(1) == nullptr) {
      file.may_have_zero_header = true;
      file.length_ambiguity.emplace(
          file.location,
          "column 1: the first \"0\" is ambiguous: it may be a weight, or the header that pandas gives a Series; "
          "remove the header, write the weight as 0.0, or declare the coordinates");
    } else if (const CsvRow* row = find_row_after_gap()) {
      file.length_ambiguity.emplace(Location{file_name_, row->line_number - 1},
                                    "column 1: the blank row is ambiguous: it may be a missing weight; write the "
                                    "weight, remove the row, or declare the coordinates");
    }
  }

  void split_labels() {
    std::vector<CsvRow>& rows = table_.rows;
    const std::size_t column_count = rows.back().fields.size();
    if (has_header()) {
      column_labels_ = std::move(rows.front().fields);
      rows.erase(rows.begin());
    } else if (const CsvComment* comment = find_comment_header(column_count);
               comment != nullptr && (comment->delimiter != ' ' || table_.delimiter == ' ') && has_label_column()) {
      column_labels_ = comment->row.fields;
    }
    if (rows.empty() || column_count == 1) {
      return;
    }
    Labels first_column_fields;
    std::ranges::transform(rows, std::back_inserter(first_column_fields),
                           [](const CsvRow& row) { return row.fields.front(); });
    const bool has_corner =
        !column_labels_.empty() && (column_labels_.size() + 1 == column_count || column_labels_.front().empty());
    const bool has_extra_column =
        shape_ == MatrixShape::square ? column_count == rows.size() + 1 : column_count == 2 && rows.size() > 1;
    // R's write.table gives a vector a header of one field, which is parsed as a title.
    const bool is_numbered_vector = shape_ == MatrixShape::vector && has_extra_column && has_title_ &&
                                    table_.delimiter != ',' && is_index_sequence(first_column_fields);
    if (has_corner || is_numbered_vector || std::ranges::all_of(first_column_fields, is_name) ||
        (has_extra_column && (!column_labels_.empty() || std::ranges::any_of(first_column_fields, is_name)))) {
      first_data_column_ = 1;
      row_labels_ = std::move(first_column_fields);
      has_row_numbers_ =
          column_labels_.size() != column_count || (column_labels_.front().empty() && has_quoted_corner_);
      if (column_labels_.size() == column_count) {
        has_named_label_column_ = !column_labels_.front().empty();
        column_labels_.erase(column_labels_.begin());
      }
      if (column_labels_.empty() && shape_ == MatrixShape::square) {
        column_labels_ = find_commented_row_labels();
      }
    } else if (has_extra_column && (shape_ == MatrixShape::vector || is_index_sequence(first_column_fields))) {
      throw InputError{{file_name_, rows.front().line_number},
                       fmt::format("column 1: {} could be a label or a number; add a header{}",
                                   quote_text(first_column_fields.front()),
                                   shape_ == MatrixShape::vector ? ", or write decimal points for decimal commas"
                                                                 : " with an empty corner cell")};
    }
  }

  /// Sets `file.labels`, and returns the index of each column in that list.
  std::vector<std::size_t> match_labels(MatrixFile& file, std::size_t column_count) const {
    std::vector<std::size_t> column_indices(column_count);
    std::iota(column_indices.begin(), column_indices.end(), 0);
    if (!column_labels_.empty() && column_labels_.size() != column_count) {
      throw InputError{file.location, fmt::format("the header names {} columns, but this row has {} numbers",
                                                  column_labels_.size(), column_count)};
    }
    const bool has_row_names = !row_labels_.empty() && !find_range_start(row_labels_);
    const bool has_column_names = !column_labels_.empty() && !find_range_start(column_labels_);
    if (shape_ == MatrixShape::vector) {
      file.labels = column_count == 1 ? row_labels_ : column_labels_;
    } else {
      file.labels = has_row_names || column_labels_.empty() ? row_labels_ : column_labels_;
    }
    if (shape_ == MatrixShape::vector || column_count != table_.rows.size() || row_labels_.empty() ||
        column_labels_.empty()) {
      return column_indices;
    }
    std::map<std::string_view, std::size_t> row_index_by_label;
    for (std::size_t i = 0; i < column_count; ++i) {
      row_index_by_label.emplace(row_labels_[i], i);
    }
    const auto has_row = [&](const std::string& label) { return row_index_by_label.contains(label); };
    if (std::ranges::all_of(column_labels_, has_row) && std::ranges::is_permutation(column_labels_, row_labels_)) {
      std::ranges::transform(column_labels_, column_indices.begin(),
                             [&](const std::string& label) { return row_index_by_label.at(label); });
      file.labels = row_labels_;
    } else if (const auto column_range_start = find_range_start(column_labels_);
               column_range_start && find_range_start(row_labels_)) {
      // Row and column labels are both indices, in different formats and possibly in different orders.
      file.labels.assign(column_count, "");
      std::vector<std::size_t> row_index_by_number(column_count);
      const std::int64_t row_range_start = find_range_start(row_labels_).value();
      for (std::size_t i = 0; i < column_count; ++i) {
        row_index_by_number[static_cast<std::size_t>(parse_integer_label(row_labels_[i]).value() - row_range_start)] =
            i;
      }
      for (std::size_t j = 0; j < column_count; ++j) {
        column_indices[j] = row_index_by_number[static_cast<std::size_t>(
            parse_integer_label(column_labels_[j]).value() - *column_range_start)];
        file.labels[column_indices[j]] = has_named_label_column_ ? row_labels_[column_indices[j]] : column_labels_[j];
      }
    } else if (has_row_names && has_column_names) {
      throw InputError{file.location, format_label_mismatch()};
    }
    return column_indices;
  }

  /// Names the first column label that has no row or is a duplicate.
  [[nodiscard]] std::string format_label_mismatch() const {
    const std::set<std::string_view> row_label_set(row_labels_.begin(), row_labels_.end());
    std::set<std::string_view> visited_labels;
    for (const std::string& label : column_labels_) {
      if (!row_label_set.contains(label)) {
        return fmt::format("the column {} has no row{}", quote_text(label), format_suggestion(label, row_labels_));
      }
      if (!visited_labels.insert(label).second) {
        return fmt::format("the column label {} is given twice; rename or remove one", quote_text(label));
      }
    }
    return "the column labels differ from the row labels";
  }

  void read_cell(MatrixFile& file, std::size_t row, std::size_t column, const std::string& field) const {
    const std::size_t comma_index = field.find(',');
    const std::string text = comma_index == std::string::npos ? field : replace_decimal_comma(field);
    std::optional<Rational> value = parse_cell_number(text);
    if (!value) {
      throw InputError{field.empty() ? "the cell is empty; write 0 if the value is zero"
                                     : quote_text(field) + " is not a number"};
    }
    // Depending on the locale, "1,000" and "1.000" denote either 1000 or 1.
    const std::size_t point_index = text.find('.');
    const bool may_have_thousands_separator = point_index != std::string::npos && point_index > 0 && point_index <= 3 &&
                                              text[0] != '0' && text.size() == point_index + 4 &&
                                              text.find_first_not_of("0123456789.") == std::string::npos;
    if (may_have_thousands_separator && (comma_index != std::string::npos) != (table_.delimiter == ';')) {
      throw InputError{
          quote_text(field) +
          " could have a decimal mark or a thousands separator; remove the separator, or add a 0 to the decimals"};
    }
    add_entry(file, row, column, std::move(*value), text);
  }

  std::string file_name_;
  MatrixShape shape_;
  CsvTable table_;
  std::size_t dropped_column_count_ = 0;
  std::size_t first_data_column_ = 0;
  /// The field count of the last row before empty columns are dropped.
  std::size_t last_row_size_ = 0;
  bool has_title_ = false;
  /// A one-word title may be the header of a single-column table.
  bool has_one_word_title_ = false;
  /// Set if the last title may be a state without a weight.
  std::optional<InputError> title_ambiguity_;
  /// R's write.csv starts its header with "", whereas pandas writes an unquoted empty field.
  bool has_quoted_corner_ = false;
  /// Whether the row labels have no header cell, or have R's quoted empty one.
  bool has_row_numbers_ = false;
  bool has_named_label_column_ = false;
  Labels row_labels_;
  Labels column_labels_;
};

/// Throws InputError on a spreadsheet's total below a vector, which would otherwise become a state with half of the
/// mass.
void validate_no_total_row(const MatrixFile& file) {
  constexpr std::array<std::string_view, 7> total_labels{"Total", "total", "TOTAL", "Grand Total", "Sum", "sum", "All"};
  const Labels& labels = file.header_candidates.empty() ? file.labels : file.header_candidates.front().labels;
  if (labels.size() < 3 || std::ranges::count(total_labels, labels.back()) == 0) {
    return;
  }
  Rational last_weight;
  Rational other_weight_sum;
  for (const Atom& entry : file.values.entries) {
    (std::max(entry.from, entry.to) + 1 == labels.size() ? last_weight : other_weight_sum) += entry.value;
  }
  if (100 * abs(last_weight - other_weight_sum) < last_weight) {
    throw InputError{{file.location.file, file.row_lines.empty() ? file.location.line : file.row_lines.back()},
                     quote_text(labels.back()) +
                         " is ambiguous: it may be a state, or the sum of the other weights; remove or rename it"};
  }
}

}  // namespace

MatrixFile parse_delimited_matrix(std::string_view text, const std::string& file_name, MatrixShape shape) {
  MatrixFile file = DelimitedMatrixReader{text, file_name, shape}.read_matrix_file();
  if (shape == MatrixShape::vector) {
    validate_no_total_row(file);
  }
  return file;
}

}  // namespace hastings
