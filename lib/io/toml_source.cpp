#include "toml_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text_file.hpp"

namespace hastings {

namespace {

/// The length of the string or the comment with which `text` starts.
std::size_t get_literal_length(std::string_view text) {
  const std::size_t quote_count = text.starts_with(R"(""")") || text.starts_with("'''") ? 3 : 1;
  const std::string_view terminator = text[0] == '#' ? "\n" : text.substr(0, quote_count);
  std::size_t end = quote_count;
  while (end < text.size() && !text.substr(end).starts_with(terminator)) {
    end += text[0] == '"' && text[end] == '\\' ? 2U : 1U;
  }
  // A multi-line string may have extra quotes before its terminator.
  return std::min(text[0] == '#'     ? end
                  : quote_count == 1 ? end + 1
                                     : text.find_first_not_of(text[0], end),
                  text.size());
}

/// toml++ limits the nesting of brackets but not of dots, on which it would overflow the stack.
void validate_key_depth(std::string_view text, const std::string& file_name) {
  std::size_t part_count = 1;
  for (std::size_t i = 0; i < text.size();) {
    const char character = text[i];
    part_count = character == '.'                                            ? part_count + 1
                 : character == '=' || character == ',' || character == '\n' ? 1
                                                                             : part_count;
    if (part_count > limits::key_components.max_count) {
      run_with_location({file_name, 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, i), '\n'))}, "key",
                        [] { limits::key_components.throw_input_error(); });
    }
    i += character == '"' || character == '\'' || character == '#' ? get_literal_length(text.substr(i)) : 1;
  }
}

}  // namespace

TomlSource::TomlSource(std::string_view text, std::string file_name)
    : text_{decode_text(text, file_name)}, file_name_{std::move(file_name)}, line_starts_{0, 0} {
  for (std::size_t end = text_.find('\n'); end != std::string_view::npos; end = text_.find('\n', end + 1)) {
    line_starts_.push_back(end + 1);
  }
  validate_key_depth(text_, file_name_);
  try {
    root_ = toml::parse(text_);
  } catch (const toml::parse_error& error) {
    const std::size_t line_number = std::clamp<std::size_t>(error.source().begin.line, 1, line_starts_.size() - 1);
    const std::string_view remaining_text = text_.substr(line_starts_[line_number]);
    const std::string_view line_text = remaining_text.substr(0, remaining_text.find_first_of("\r\n"));
    const bool is_unquoted =
        line_text.find('=') != std::string_view::npos && line_text.find('"') == std::string_view::npos;
    throw InputError{
        {file_name_, line_number},
        fmt::format("not valid TOML in {}: {}{}", quote_text(line_text), error.description(),
                    is_unquoted ? R"(; fractions, formulas and very long numbers need quotes, as in "1/3")" : "")};
  }
}

SourceOrigin TomlSource::get_origin(const toml::table& table) const {
  SourceOrigin result{get_location(table), {}};
  for (const auto& [key, node] : table) {
    result.key_lines.emplace(key.str(), node.source().begin.line);
  }
  return result;
}

std::string_view TomlSource::get_source_token(const toml::source_region& region) const {
  if (cursor_.line != region.begin.line || cursor_.column > region.begin.column) {
    cursor_ = {region.begin.line, 1};
    cursor_offset_ = line_starts_[region.begin.line];
  }
  for (; cursor_.column < region.begin.column; ++cursor_.column) {  // toml++ counts columns in code points
    do {
      ++cursor_offset_;
    } while ((static_cast<unsigned char>(text_[cursor_offset_]) & 0xC0U) == 0x80U);
  }
  const std::string_view remaining_text = text_.substr(cursor_offset_);
  return remaining_text.substr(0, remaining_text.find_first_of(" \t\r\n,]}#"));
}

std::string TomlSource::get_formula(const toml::node& node) const {
  if (const auto* string = node.as_string()) {
    return string->get();
  }
  if (const auto* integer = node.as_integer()) {
    return std::to_string(integer->get());
  }
  if (!node.is_floating_point()) {
    throw InputError{"expected a number or a quoted string"};
  }
  std::string digits{get_source_token(node.source())};
  std::erase(digits, '_');
  if (digits.ends_with("inf") || digits.ends_with("nan")) {
    throw InputError{"a number must be finite, got " + digits};
  }
  return digits;
}

const toml::table* TomlSource::find_table(std::string_view key, std::string_view example) const {
  const toml::node* node = get_root().get(key);
  if (node != nullptr && !node->is_table()) {
    throw InputError{get_location(*node), fmt::format("{}: expected names, as in {}", key, example)};
  }
  return node == nullptr ? nullptr : node->as_table();
}

Conditions TomlSource::read_conditions(const toml::table& table, std::string_view key,
                                       const SymbolTable& symbol_table) const {
  const toml::node* node = table.get(key);
  return node == nullptr
             ? Conditions{}
             : parse_formula(*node, key, [&](const std::string& text) { return parse_conditions(text, symbol_table); });
}

std::optional<Expression> TomlSource::read_expression(const toml::table& table, std::string_view key,
                                                      const SymbolTable& symbol_table) const {
  const toml::node* node = table.get(key);
  if (node == nullptr) {
    return std::nullopt;
  }
  return parse_formula(*node, key, [&](const std::string& text) { return parse_expression(text, symbol_table); });
}

Location TomlSource::get_location(const toml::table& table, std::string_view key) const {
  return get_location(table.contains(key) ? *table.get(key) : table);
}

std::vector<const toml::table*> TomlSource::get_tables(const toml::node& node, std::string_view key) const {
  std::vector<const toml::table*> result;
  for (const toml::node* item : get_items(node)) {
    if (result.emplace_back(item->as_table()) == nullptr) {
      throw InputError{get_location(*item), fmt::format("{0}: expected a table, as in [[{0}]]", key)};
    }
  }
  return result;
}

std::vector<const toml::node*> TomlSource::get_items(const toml::node& node) {
  if (!node.is_array()) {
    return {&node};
  }
  std::vector<const toml::node*> result;
  for (const toml::node& item : *node.as_array()) {
    result.push_back(&item);
  }
  return result;
}

std::vector<std::pair<std::string, const toml::node*>> TomlSource::list_entries(const toml::table* table) {
  std::vector<std::pair<std::string, const toml::node*>> result;
  if (table != nullptr) {
    for (const auto& [key, node] : *table) {
      result.emplace_back(key.str(), &node);
    }
  }
  std::ranges::stable_sort(
      result, [](const auto& a, const auto& b) { return a.second->source().begin < b.second->source().begin; });
  return result;
}

void TomlSource::validate_keys(const toml::table& table, std::span<const std::string> valid_keys,
                               std::span<const std::string> top_level_keys) const {
  for (const auto& [key, node] : table) {
    if (std::ranges::find(valid_keys, key.str()) == valid_keys.end()) {
      const bool is_misplaced = std::ranges::find(top_level_keys, key.str()) != top_level_keys.end();
      throw InputError{{file_name_, key.source().begin.line},
                       is_misplaced
                           ? fmt::format("{}: this key belongs above the first [[table]] of the file", key.str())
                           : "unknown key " + quote_text(key.str()) + format_suggestion(key.str(), valid_keys)};
    }
  }
}

}  // namespace hastings
