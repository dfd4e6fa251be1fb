// A parsed TOML file, with the source locations and the exact digits that the model reader needs.
#pragma once

#include <toml++/toml.h>

#include <hastings/exact/error.hpp>
#include <hastings/kernel/moves.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

class TomlSource {
 public:
  /// `text` must outlive this object.
  TomlSource(std::string_view text, std::string file_name);

  [[nodiscard]] const toml::table& get_root() const { return root_; }
  [[nodiscard]] Location get_location(const toml::node& node) const { return {file_name_, node.source().begin.line}; }
  /// The location of `key`, or of `table` if `key` is absent.
  [[nodiscard]] Location get_location(const toml::table& table, std::string_view key) const;
  [[nodiscard]] const std::string& get_file_name() const { return file_name_; }
  [[nodiscard]] SourceOrigin get_origin(const toml::table& table) const;

  /// The value of a string, or the source text of a number, so that 0.1 is parsed as exactly 1/10.
  [[nodiscard]] std::string get_formula(const toml::node& node) const;
  /// Calls `parser` on the formula of `node`, and adds the line number and `key` to any InputError.
  template <class Read>
  auto parse_formula(const toml::node& node, std::string_view key, const Read& parser) const {
    return run_with_location(get_location(node), key, [&] { return parser(get_formula(node)); });
  }

  /// Returns no conditions if `key` is absent.
  [[nodiscard]] Conditions read_conditions(const toml::table& table, std::string_view key,
                                           const SymbolTable& symbol_table) const;
  [[nodiscard]] std::optional<Expression> read_expression(const toml::table& table, std::string_view key,
                                                          const SymbolTable& symbol_table) const;

  /// The table under a top-level key; null if there is none.
  [[nodiscard]] const toml::table* find_table(std::string_view key, std::string_view example) const;
  /// The tables of [[key]], or the one of [key].
  [[nodiscard]] std::vector<const toml::table*> get_tables(const toml::node& node, std::string_view key) const;
  /// The items of `node` if it is an array; otherwise `node` itself.
  static std::vector<const toml::node*> get_items(const toml::node& node);
  /// The entries of `table` in source order; none if it is null.
  static std::vector<std::pair<std::string, const toml::node*>> list_entries(const toml::table* table);
  /// Throws InputError on a key that is not in `valid_keys`. `top_level_keys` lists the keys that belong above the
  /// first table.
  void validate_keys(const toml::table& table, std::span<const std::string> valid_keys,
                     std::span<const std::string> top_level_keys = {}) const;

 private:
  [[nodiscard]] std::string_view get_source_token(const toml::source_region& region) const;

  std::string_view text_;
  std::string file_name_;
  toml::table root_;
  std::vector<std::size_t> line_starts_;
  /// The last source position converted to an offset. Numbers are read in order, so a long line is scanned once.
  mutable toml::source_position cursor_{0, 0};
  mutable std::size_t cursor_offset_ = 0;
};

}  // namespace hastings
