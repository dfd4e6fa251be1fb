#include <fmt/format.h>

#include "expression/transforms.hpp"
#include "model_sections.hpp"

namespace hastings {
namespace {

class NameReader {
 public:
  NameReader(const TomlSource& source, const std::map<std::string, std::string>& overrides)
      : source_{source},
        overrides_{overrides},
        symbol_entries_{TomlSource::list_entries(source.find_table("symbols", R"(symbols = { s = "s > 0" })"))} {}

  /// Each parameter may use the symbols and the preceding parameters. The condition of a symbol may use all of them.
  ModelNames read_names() && {
    for (const auto& [name, node] : symbol_entries_) {
      declare_name("symbols", name, *node);
      run_with_location(source_.get_location(*node), "symbols",
                        [&] { limits::symbols.validate_count(declared_names_.size()); });
      if (!try_override(name)) {
        table_.definitions.emplace(name, Expression::make_variable(names_.symbols.size()));
        names_.symbols.push_back({name, {}});
      }
    }
    for (const auto& entry :
         TomlSource::list_entries(source_.find_table("parameters", R"(parameters = { h = "1/4" })"))) {
      declare_name("parameters", entry.first, *entry.second);
      if (!try_override(entry.first)) {
        source_.parse_formula(*entry.second, entry.first,
                              [&](const std::string& text) { define_name(entry.first, text); });
      }
    }
    for (const auto& [name, text] : overrides_) {
      if (std::ranges::find(declared_names_, name) == declared_names_.end()) {
        throw InputError{
            {source_.get_file_name(), 0},
            "--set: the model has no parameter " + quote_text(name) + format_suggestion(name, declared_names_)};
      }
    }
    for (const auto& entry : symbol_entries_) {
      source_.parse_formula(*entry.second, "symbols",
                            [&](const std::string& text) { read_conditions(entry.first, text); });
    }
    names_.parameters = std::move(table_.parameters);
    names_.definitions = std::move(table_.definitions);
    return std::move(names_);
  }

 private:
  void declare_name(const std::string& key, const std::string& name, const toml::node& node) {
    const bool is_repeated = table_.parameters.contains(name) || table_.definitions.contains(name);
    if (!is_identifier(name) || is_repeated) {
      throw InputError{source_.get_location(node),
                       key + ": " + quote_text(name) +
                           (is_repeated ? " is also a symbol; remove one"
                                        : " is not a valid identifier; use only letters, digits and _")};
    }
    declared_names_.push_back(name);
  }

  bool try_override(const std::string& name) {
    const auto entry = overrides_.find(name);
    if (entry != overrides_.end()) {
      run_with_location({}, "--set " + name, [&] { define_name(name, entry->second); });
    }
    return entry != overrides_.end();
  }

  void define_name(const std::string& name, const std::string& text) {
    const std::optional<Rational> literal = Rational::parse(text);
    const Expression value = literal ? *literal : parse_expression(text, table_);
    if (value.is_constant()) {
      table_.parameters.emplace(name, value.to_value().get_constant());
    } else if (value.get_variable_bound() == 0 && !std::isfinite(CompiledExpression{value}.evaluate<double>({}))) {
      throw InputError{quote_text(text) + " is not a finite real number"};
    } else {
      table_.definitions.emplace(name, value);
    }
  }

  void read_conditions(const std::string& name, const std::string& text) {
    if (!text.empty() && !has_comparison(text)) {
      throw InputError{
          fmt::format(R"(expected the range of {0}, as in {0} = "{0} > 0"; a value belongs in parameters)", name)};
    }
    for (const Condition& condition : parse_conditions(text, table_)) {
      if (condition.difference.get_variable_bound() > 0) {
        restrict_symbols(condition);
      } else if (!CompiledCondition{condition}.is_satisfied<double>({})) {
        throw InputError{fmt::format("{} must satisfy {}{}", name, quote_text(text),
                                     overrides_.contains(name) ? ", but --set gives " + overrides_.at(name) : "")};
      }
    }
  }

  /// Narrows the range of a symbol if `condition` is a rational bound on it.
  void restrict_symbols(const Condition& condition) {
    if (condition.kind == Condition::Kind::zero) {
      throw InputError{"a symbol has a range, not an equation; a value or a formula belongs in parameters"};
    }
    const std::optional<Affine> form = condition.difference.to_affine();
    const bool is_strict = condition.kind == Condition::Kind::positive;
    if (!form || form->get_terms().size() != 1 || !(is_strict || condition.kind == Condition::Kind::non_negative)) {
      names_.symbol_conditions.push_back(condition);
      return;
    }
    const auto& [variable, coefficient] = form->get_terms().front();
    Interval& range = names_.symbols[variable].range;
    const std::optional<Region> region =
        Region::make_whole_space(1)
            .intersect_with(Box{range})
            .value()
            .intersect_with(Constraint::make_inequality(form->rename_variables([](std::size_t /*index*/) { return 0; }),
                                                        is_strict));
    if (!region) {
      throw InputError{"no value of " + names_.symbols[variable].name + " satisfies the conditions"};
    }
    range = region->compute_enclosure(0);
  }

  const TomlSource& source_;
  const std::map<std::string, std::string>& overrides_;
  std::vector<std::pair<std::string, const toml::node*>> symbol_entries_;
  std::vector<std::string> declared_names_;
  SymbolTable table_;
  ModelNames names_;
};

}  // namespace

SymbolTable ModelNames::make_symbol_table(const Space& space) const {
  SymbolTable table = space.make_symbol_table(parameters);
  for (const auto& [name, value] : definitions) {
    table.definitions.emplace(name, shift_variables(value, symbols.size(), 2 * space.get_state_size()));
  }
  return table;
}

ModelNames read_names(const TomlSource& source, const std::map<std::string, std::string>& overrides) {
  return NameReader{source, overrides}.read_names();
}

void validate_distinct_names(const TomlSource& source, const Space& space) {
  for (const std::string key : {"parameters", "symbols"}) {
    const toml::table* table = source.get_root()[key].as_table();
    for (const std::string& name : space.get_names()) {
      if (table != nullptr && table->contains(name)) {
        throw InputError{source.get_location(*table),
                         key + ": " + quote_text(name) + " is also a coordinate; rename one"};
      }
    }
  }
}

}  // namespace hastings
