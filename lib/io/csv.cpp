#include "csv.hpp"

#include <csv.h>

#include <algorithm>
#include <hastings/exact/error.hpp>
#include <utility>

#include "exact/whitespace.hpp"

namespace hastings {
namespace {

/// Whether `text` starts with a field such as #N/A, #DIV/0! or #NAME?, which is data and not a comment.
bool starts_with_spreadsheet_error(std::string_view text) {
  const std::string_view field = trim_whitespace(text.substr(0, text.find_first_of(",;\t")));
  return field == "#N/A" || field == "#NV" ||
         (field.size() > 2 && (field.ends_with('!') || field.ends_with('?')) &&
          field.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ/0", 1) == field.size() - 1);
}

bool is_comment(std::string_view text) { return text.starts_with('#') && !starts_with_spreadsheet_error(text); }

/// The prefix of `line` before its comment, if it has one.
std::string_view strip_comment(std::string_view line) {
  if (is_comment(trim_whitespace(line))) {
    return {};
  }
  const std::size_t start = line.find(" #");
  const std::string_view data = trim_whitespace(line.substr(0, start));
  const bool has_comment = start != std::string_view::npos && is_comment(line.substr(start + 1)) && !data.empty() &&
                           data.back() >= '0' && data.back() <= '9' && std::ranges::count(data, '"') % 2 == 0 &&
                           line.substr(start + 2).starts_with(' ');
  return has_comment ? line.substr(0, start) : line;
}

char detect_delimiter(std::string_view line) {
  const std::size_t end = line.find_last_not_of(" \t,;") + 1;
  std::string masked_line;
  bool is_quoted = false;
  for (const char character : trim_whitespace(line.substr(0, end))) {
    is_quoted = is_quoted != (character == '"');
    if (character == ']' && masked_line.ends_with(',')) {  // R's row label [1,]
      masked_line.pop_back();
    }
    masked_line += is_quoted ? '"' : character;
  }
  for (const char candidate : {'\t', ';', ',', ' '}) {
    if (masked_line.find(candidate) != std::string::npos) {
      return candidate;
    }
  }
  // The row has one value, possibly followed by empty cells.
  const std::size_t trailing_delimiter_index = line.find_first_of("\t;,", end);
  return trailing_delimiter_index == std::string_view::npos ? ',' : line[trailing_delimiter_index];
}

/// The index of the first CR or LF, or the size of `text`. Avoids `find_first_of`, which calls memchr per character.
std::size_t find_line_end(std::string_view text) {
  const auto is_line_terminator = [](char character) { return character == '\n' || character == '\r'; };
  return static_cast<std::size_t>(std::ranges::find_if(text, is_line_terminator) - text.begin());
}

std::string_view find_last_data_line(std::string_view text) {
  while (!text.empty()) {
    const std::size_t start = text.find_last_of("\r\n") + 1;
    const std::string_view line = strip_comment(text.substr(start));
    if (line.find_first_not_of(" \t,;") != std::string_view::npos && !line.starts_with("\"# ")) {
      return line;
    }
    text = text.substr(0, start == 0 ? 0 : start - 1);
  }
  return {};
}

/// Passes one line at a time to libcsv, so that each row has a line number and comments bypass the parser.
class RowParser {
 public:
  explicit RowParser(char delimiter) : table_{delimiter, {}} {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// `line` has no line terminator.
  void parse_line(std::string_view line, std::size_t line_number) {
    if (!is_in_quoted_field_) {
      if (is_comment(trim_whitespace(line))) {
        add_comment(trim_whitespace(line), line_number);
        return;
      }
      line = strip_comment(line);
      row_.line_number = line_number;
      row_.has_trailing_space = line.ends_with(' ');
    }
    is_empty_string_ = trim_whitespace(line) == "\"\"";
    is_in_quoted_field_ = true;  // until the line terminator ends the row
    for (const std::string_view bytes : {line, std::string_view{"\n"}}) {
      csv_parse(&parser_, bytes.data(), bytes.size(), add_field, handle_row_end, this);
    }
  }

  CsvTable finish_table(const std::string& file_name) {
    if (is_in_quoted_field_) {
      throw InputError{{file_name, row_.line_number},
                       "unterminated quoted field; close it, and double each quote within a field"};
    }
    table_.trailing_blank_count = row_.preceding_blank_count;
    return std::move(table_);
  }

 private:
  static void add_field(void* bytes, std::size_t size, void* self) {
    static_cast<RowParser*>(self)->row_.fields.emplace_back(trim_whitespace({static_cast<const char*>(bytes), size}));
  }
  static void handle_row_end(int /*terminator*/, void* self) { static_cast<RowParser*>(self)->add_row(); }

  void add_row() {
    is_in_quoted_field_ = false;
    std::vector<std::string>& fields = row_.fields;
    // pandas writes a missing value in a single-column table as "", to distinguish it from a blank row.
    if (table_.delimiter == ' ' && !is_empty_string_) {
      std::erase(fields, "");
    }
    const auto value_count = std::ssize(fields) - std::ranges::count(fields, "");
    if (value_count == 0 && !is_empty_string_) {
      ++row_.preceding_blank_count;
    } else if (value_count != 1 || !is_comment(fields.front())) {  // a spreadsheet may have quoted a comment
      table_.rows.push_back(row_);
      row_.preceding_blank_count = 0;
    }
    fields.clear();
  }

  void add_comment(std::string_view comment, std::size_t line_number) {
    const std::string_view text =
        trim_whitespace(comment.substr(std::min(comment.find_first_not_of('#'), comment.size())));
    if (!table_.rows.empty() || text.starts_with('#')) {
      return;
    }
    RowParser parser{detect_delimiter(text)};
    parser.parse_line(text, line_number);
    if (!parser.table_.rows.empty()) {
      const char delimiter = parser.table_.delimiter;
      const bool has_padded_fields = text.find(std::string{delimiter, ' '}) != std::string_view::npos;
      table_.leading_comments.push_back({delimiter, std::move(parser.table_.rows.front()), has_padded_fields});
    }
  }

  csv_parser parser_{};
  CsvTable table_;
  CsvRow row_;
  bool is_in_quoted_field_ = false;
  bool is_empty_string_ = false;
};

}  // namespace

std::string replace_decimal_comma(std::string text) {
  std::ranges::replace(text, ',', '.');
  return text;
}

CsvTable parse_csv(std::string_view text, const std::string& file_name) {
  RowParser parser{detect_delimiter(find_last_data_line(text))};
  for (std::size_t line_number = 1; !text.empty(); ++line_number) {
    const std::size_t end = find_line_end(text);
    parser.parse_line(text.substr(0, end), line_number);
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return parser.finish_table(file_name);
}

}  // namespace hastings
