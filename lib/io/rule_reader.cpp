#include <fmt/format.h>

#include "model_sections.hpp"

namespace hastings {

Rule read_rule(const TomlSource& source, const std::string& rule_override, const Space& space,
               const ModelNames& names) {
  static const std::vector<std::string> valid_keys{"rule", "s", "factors", "k", "M", "m", "probability"};
  static const toml::table empty_table;
  const toml::table* accept_table = source.find_table("accept", R"([accept] rule = "barker")");
  const toml::table& table = accept_table == nullptr ? empty_table : *accept_table;
  source.validate_keys(table, valid_keys, get_top_level_keys());
  const Rule::Kind file_rule_kind = table.contains("rule")
                                        ? source.parse_formula(*table.get("rule"), "rule", Rule::parse_kind)
                                        : Rule::Kind::metropolis;
  Rule rule;
  rule.kind = rule_override.empty() ? file_rule_kind
                                    : run_with_location({}, "--rule", [&] { return Rule::parse_kind(rule_override); });
  const std::string_view key = Rule::get_parameter_key(rule.kind);
  for (const auto& [table_key, node] : table) {
    if (table_key != "rule" && table_key != key && table_key != Rule::get_parameter_key(file_rule_kind)) {
      throw InputError{source.get_location(node),
                       fmt::format("{}: the rule {} does not use this key", table_key.str(), rule.name())};
    }
  }
  rule.location = accept_table == nullptr ? Location{source.get_file_name(), 0}
                                          : source.get_location(table, table.contains(key) ? key : "rule");
  if (const toml::node* node = table.get(key)) {
    const bool is_delayed = rule.kind == Rule::Kind::delayed;
    for (const toml::node* item : is_delayed ? TomlSource::get_items(*node) : std::vector{node}) {
      rule.parameters.push_back(source.parse_formula(*item, key, [&](const std::string& text) {
        return parse_expression(text, names.make_symbol_table(is_delayed ? space : space.pairs()));
      }));
    }
  } else if (rule.kind == Rule::Kind::two_stage) {
    rule.parameters = Rule::two_stage().parameters;
  } else if (!key.empty()) {
    throw InputError{rule.location, fmt::format("rule: {} needs the key {} under [accept]", rule.name(), key)};
  }
  return rule;
}

}  // namespace hastings
