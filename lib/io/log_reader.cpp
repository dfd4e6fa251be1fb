#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <hastings/io/readers.hpp>
#include <set>

#include "column_precision.hpp"
#include "csv.hpp"
#include "text_file.hpp"

namespace hastings {
namespace {

/// R converts the prime to a dot, and a spreadsheet converts it to a typographic quote. A spreadsheet also keeps
/// NumPy's "# " in a cell.
bool matches_column_name(std::string_view field, std::string_view name) {
  field.remove_prefix(field.starts_with("# ") ? 2 : 0);
  if (!name.ends_with('\'') || !field.starts_with(name.substr(0, name.size() - 1))) {
    return field == name;
  }
  field.remove_prefix(name.size() - 1);
  return field == "'" || field == "." || field == "\u2019" || field == "\u2032";
}

std::optional<double> parse_decimal(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

/// The lines of `text` that start with #, split into fields.
std::vector<CsvRow> parse_comments(std::string_view text, const std::string& file_name) {
  std::vector<CsvRow> comments;
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    if (text.starts_with('#')) {
      for (CsvComment& comment : parse_csv(text.substr(0, text.find_first_of("\r\n")), file_name).leading_comments) {
        comments.push_back({line_number, std::move(comment.row.fields)});
      }
    }
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return comments;
}

class LogReader {
 public:
  LogReader(std::string_view text, const std::string& file_name, const Space& space)
      : space_{space.pairs()}, table_{parse_csv(text, file_name)}, log_{.entries = {}, .file = file_name} {
    std::ranges::for_each(table_.rows, [&](const CsvRow& row) { validate_closed_quotes(row); });
    insert_commented_headers(text);
  }

  ProposalLog read_proposal_log() && {
    const auto is_header = [&](const CsvRow& row) { return has_coordinate_columns(row); };
    const std::vector<CsvRow>& rows = table_.rows;
    auto header = std::ranges::find_if(rows, is_header);
    if (header == rows.end()) {
      throw_missing_header_error();
    }
    for (const CsvRow& preceding_row : std::span{rows.begin(), header}) {
      if (is_data_row(preceding_row, *header)) {
        throw InputError{{log_.file, preceding_row.line_number},
                         fmt::format("this row of data precedes the header on line {}; move the header above it, or "
                                     "start the row with #",
                                     header->line_number)};
      }
    }
    // Concatenated logs repeat their header, and each segment may have a different column order and precision.
    while (header != rows.end()) {
      const auto next_header = std::find_if(header + 1, rows.end(), is_header);
      read_segment(*header, {header + 1, next_header});
      header = next_header;
    }
    return std::move(log_);
  }

 private:
  struct ColumnLayout {
    std::vector<std::size_t> coordinate_columns{};
    std::optional<std::size_t> log_factor_column{};
    std::optional<std::size_t> move_column{};
  };

  [[nodiscard]] std::size_t count_coordinate_columns(const CsvRow& row) const {
    return static_cast<std::size_t>(std::ranges::count_if(space_.get_names(), [&](const std::string& name) {
      return std::ranges::any_of(row.fields,
                                 [&](const std::string& field) { return matches_column_name(field, name); });
    }));
  }

  [[nodiscard]] bool has_coordinate_columns(const CsvRow& row) const {
    const auto is_first_name = [&](const std::string& field) {
      return matches_column_name(field, space_.get_names().front());
    };
    return std::ranges::any_of(row.fields, is_first_name) && count_coordinate_columns(row) == space_.size();
  }

  /// Whether `row` has a number or a label for at least each coordinate, and no more other cells than `header` allows.
  [[nodiscard]] bool is_data_row(const CsvRow& row, const CsvRow& header) const {
    const auto is_value = [&](const std::string& field) {
      for (std::size_t i = 0; i < space_.get_state_size(); ++i) {
        if (std::ranges::count(space_.get_coordinate(i).labels, field) > 0) {
          return true;
        }
      }
      return parse_decimal(replace_decimal_comma(field)) || Rational::parse(field);
    };
    const auto value_count = static_cast<std::size_t>(std::ranges::count_if(row.fields, is_value));
    return value_count >= space_.size() && row.fields.size() - value_count + space_.size() <= header.fields.size() + 1;
  }

  /// Two unmatched quotes would merge the rows between them into one field.
  void validate_closed_quotes(const CsvRow& row) const {
    for (const std::string& field : row.fields) {
      if (const std::size_t line_end = field.find('\n');
          line_end != std::string::npos &&
          static_cast<std::size_t>(std::ranges::count(field.substr(line_end), table_.delimiter)) + 1 >= space_.size()) {
        throw InputError{
            {log_.file, row.line_number},
            fmt::format("a quoted field starts here and contains the next {} lines; remove the stray quote",
                        std::ranges::count(field, '\n'))};
      }
    }
  }

  /// NumPy writes its header as a comment. A comment is a header if it names the coordinates and has as many fields as
  /// the next row, which is data. Below the first header, it must also have that header's columns.
  void insert_commented_headers(std::string_view text) {
    std::vector<CsvRow>& rows = table_.rows;
    std::vector<CsvRow> comments = parse_comments(text, log_.file);
    for (const CsvComment& comment : table_.leading_comments) {
      comments.push_back(comment.row);
    }
    std::ranges::stable_sort(comments, {}, &CsvRow::line_number);
    const auto is_header = [&](const CsvRow& row) { return has_coordinate_columns(row); };
    for (const CsvRow& comment : comments) {
      const auto next_row = std::ranges::lower_bound(rows, comment.line_number, {}, &CsvRow::line_number);
      if (!is_header(comment) || next_row == rows.end() || next_row->line_number == comment.line_number ||
          next_row->fields.size() != comment.fields.size()) {
        continue;
      }
      const auto first_header = std::ranges::find_if(rows, is_header);
      if (first_header == rows.end() ||
          (first_header < next_row ? std::ranges::is_permutation(first_header->fields, comment.fields)
                                   : is_data_row(*next_row, comment))) {
        rows.insert(next_row, comment);
      }
    }
  }

  [[noreturn]] void throw_missing_header_error() const {
    if (table_.rows.empty()) {
      throw InputError{{log_.file, 1}, "the log is empty; it needs a header, and one row for each proposal"};
    }
    std::vector<const CsvRow*> candidates;
    std::ranges::transform(table_.rows, std::back_inserter(candidates), [](const CsvRow& row) { return &row; });
    for (const CsvComment& comment : table_.leading_comments) {
      candidates.push_back(&comment.row);
    }
    const CsvRow& closest_header =
        *std::ranges::max(candidates, {}, [&](const CsvRow* row) { return count_coordinate_columns(*row); });
    for (const std::string& name : space_.get_names()) {
      if (!find_column(closest_header, name)) {
        throw InputError{{log_.file, closest_header.line_number},
                         fmt::format("the header has no column {}; it needs {} and log_factor, and may have move",
                                     quote_text(name), fmt::join(space_.get_names(), ", "))};
      }
    }
    throw_field_count_error(table_.rows.front(), closest_header);
  }

  [[noreturn]] void throw_field_count_error(const CsvRow& row, const CsvRow& header) const {
    throw InputError{{log_.file, row.line_number},
                     fmt::format("this row has {} fields, but the header on line {} has {}", row.fields.size(),
                                 header.line_number, header.fields.size())};
  }

  [[nodiscard]] std::optional<std::size_t> find_column(const CsvRow& header, const std::string& name) const {
    const auto has_name = [&](const std::string& field) { return matches_column_name(field, name); };
    if (std::ranges::count_if(header.fields, has_name) > 1) {
      throw InputError{{log_.file, header.line_number},
                       "the header has the column " + quote_text(name) + " twice; rename or remove one"};
    }
    const auto column = std::ranges::find_if(header.fields, has_name);
    return column == header.fields.end() ? std::nullopt
                                         : std::optional{static_cast<std::size_t>(column - header.fields.begin())};
  }

  ColumnLayout read_header(const CsvRow& header) {
    ColumnLayout layout;
    for (const std::string& name : space_.get_names()) {
      layout.coordinate_columns.push_back(find_column(header, name).value());
    }
    layout.log_factor_column = find_column(header, "log_factor");
    layout.move_column =
        std::ranges::count(space_.get_names(), "move") > 0 ? std::nullopt : find_column(header, "move");
    for (std::size_t i = 0; i < header.fields.size(); ++i) {
      const std::string warning = "the column " + quote_text(header.fields[i]) + " is not used";
      if (!header.fields[i].empty() && i != layout.log_factor_column && i != layout.move_column &&
          std::ranges::count(layout.coordinate_columns, i) == 0 && std::ranges::count(log_.warnings, warning) == 0) {
        log_.warnings.push_back(warning);
      }
    }
    return layout;
  }

  /// R's write.table writes no header cell for row names. They are distinct, and integers if they are numeric.
  static bool has_row_names(const CsvRow& header, std::span<const CsvRow> rows) {
    const std::size_t field_count = header.fields.size();
    std::set<std::string_view> names;
    const auto has_name = [&](const CsvRow& row) {
      const std::string& name = row.fields.front();
      return row.fields.size() > field_count && names.insert(name).second &&
             (name.find_first_of(".,") == std::string::npos || !parse_decimal(replace_decimal_comma(name)));
    };
    // The field count of a later row is checked when it is read.
    const auto end = std::ranges::find_if(rows, [&](const CsvRow& row) { return row.fields.size() <= field_count; });
    return 2 * (end - rows.begin()) > std::ssize(rows) && std::all_of(rows.begin(), end, has_name) &&
           std::any_of(rows.begin(), end, [&](const CsvRow& row) { return !row.fields[field_count].empty(); });
  }

  void read_segment(const CsvRow& header, std::span<const CsvRow> rows) {
    const ColumnLayout layout = read_header(header);
    const std::size_t offset = has_row_names(header, rows) ? 1 : 0;
    const std::size_t field_count = header.fields.size() + offset;
    ProposalLog::Segment segment{.first_entry_index = log_.entries.size()};
    // The last element is the precision of the log factor.
    std::vector<ColumnPrecision> precisions(space_.size() + 1);
    for (const CsvRow& row : rows) {
      const std::span<const std::string> fields{row.fields};
      if (fields.size() < field_count || !std::ranges::all_of(fields.subspan(field_count), &std::string::empty)) {
        throw_field_count_error(row, header);
      }
      read_entry(fields.subspan(offset), row.line_number, layout, precisions);
    }
    const std::size_t state_size = space_.get_state_size();
    for (std::size_t i = 0; i < space_.size(); ++i) {
      // A few repeated starting states are assumed to have the precision of the proposed states.
      const bool is_fixed_start = i < state_size && precisions[i].has_repeated_constants() &&
                                  precisions[state_size + i].get_max_digits() > precisions[i].get_max_digits() + 2;
      segment.coordinates.push_back(space_.get_coordinate(i).is_finite()
                                        ? ProposalLog::Precision{}
                                        : precisions[is_fixed_start ? state_size + i : i].infer_precision());
    }
    segment.log_factor = precisions.back().infer_precision();
    log_.segments.push_back(std::move(segment));
  }

  void read_entry(std::span<const std::string> fields, std::size_t line_number, const ColumnLayout& layout,
                  std::vector<ColumnPrecision>& precisions) {
    const Location location{log_.file, line_number};
    ProposalLog::Entry& entry = log_.entries.emplace_back(ProposalLog::Entry{{}, {}, line_number});
    for (std::size_t i = 0; i < space_.size(); ++i) {
      const Coordinate& coordinate = space_.get_coordinate(i);
      const std::string& field = fields[layout.coordinate_columns[i]];
      (i < space_.get_state_size() ? entry.from : entry.proposal.to)
          .push_back(run_with_location(location, space_.get_names()[i], [&] {
            return coordinate.labels.empty() ? read_number(field, precisions[i]) : read_label(field, coordinate.labels);
          }));
    }
    if (layout.log_factor_column && !fields[*layout.log_factor_column].empty() &&
        fields[*layout.log_factor_column] != "NA") {
      entry.proposal.log_factor = run_with_location(
          location, "log_factor", [&] { return read_number(fields[*layout.log_factor_column], precisions.back()); });
    }
    entry.proposal.move = layout.move_column ? fields[*layout.move_column] : "";
  }

  /// Returns the index of `field` in `labels`. NumPy writes the label 2 as 2.0 or 2.000e+00.
  static double read_label(const std::string& field, const std::vector<std::string>& labels) {
    auto label = std::ranges::find(labels, field);
    const auto has_same_value = [&](const std::string& text) { return parse_decimal(text) == parse_decimal(field); };
    if (label == labels.end() && parse_decimal(field) && std::ranges::count_if(labels, has_same_value) == 1) {
      label = std::ranges::find_if(labels, has_same_value);
    }
    if (label == labels.end()) {
      throw InputError{quote_text(field) + " is not one of its labels" + format_suggestion(field, labels)};
    }
    return static_cast<double>(label - labels.begin());
  }

  double read_number(const std::string& field, ColumnPrecision& precision) const {
    const std::string text = table_.delimiter == ',' ? field : replace_decimal_comma(field);
    if (const std::optional<double> value = parse_decimal(text)) {
      precision.add_number(text, *value);
      return *value;
    }
    if (const std::optional<Rational> fraction = Rational::parse(text)) {
      return fraction->to_double();
    }
    throw InputError{field.empty() ? "the cell is empty, expected a number" : quote_text(field) + " is not a number"};
  }

  Space space_;
  CsvTable table_;
  ProposalLog log_;
};

}  // namespace

ProposalLog parse_log(std::string_view text, const std::string& file_name, const Space& space) {
  return LogReader{decode_text(text, file_name), file_name, space}.read_proposal_log();
}

ProposalLog read_log(const std::filesystem::path& file, const Space& space) {
  return parse_log(read_file(file), file.string(), space);
}

}  // namespace hastings
