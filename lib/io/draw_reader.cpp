#include <fmt/format.h>

#include "expression/transforms.hpp"
#include "model/draw_laws.hpp"
#include "model_sections.hpp"

namespace hastings {
namespace {

std::string format_signature(const ModelDrawLaw& law) {
  return fmt::format("{}({}{}{})", law.name, law.parameters[0].name, law.get_parameter_count() > 1 ? ", " : "",
                     law.parameters[1].name);
}

const ModelDrawLaw& find_draw_law(const FunctionCall& call, const std::string& name, const std::string& text) {
  if (call.name.empty()) {
    throw InputError{
        fmt::format(R"x(expected one distribution, as in {} = "normal(0, 1)", got {}; arithmetic belongs in "to")x",
                    name, quote_text(text))};
  }
  const auto* law = std::ranges::find(model_draw_laws, call.name, &ModelDrawLaw::name);
  if (law == model_draw_laws.end()) {
    std::vector<std::string> names;
    names.reserve(model_draw_laws.size());
    for (const ModelDrawLaw& candidate : model_draw_laws) {
      names.emplace_back(candidate.name);
    }
    throw InputError{"unknown distribution " + quote_text(call.name) + format_suggestion(call.name, names)};
  }
  if (call.arguments.size() != law->get_parameter_count()) {
    throw InputError{fmt::format("expected {}, got {}", format_signature(*law), quote_text(text))};
  }
  return *law;
}

/// The indices of `draws`, each after those that it uses. Draw i is the variable `first_variable` + i.
std::vector<std::size_t> sort_draws(const std::vector<MoveDraw>& draws, std::size_t first_variable) {
  std::vector<std::size_t> pending(draws.size());
  std::iota(pending.begin(), pending.end(), 0);
  const auto is_ready = [&](std::size_t index) {
    return std::ranges::none_of(draws[index].parameters, [&](const CompiledExpression& parameter) {
      return std::ranges::any_of(
          pending, [&](std::size_t other) { return parameter.get_expression().has_variable(first_variable + other); });
    });
  };
  std::vector<std::size_t> order;
  while (!pending.empty()) {
    const auto ready = std::ranges::find_if(pending, is_ready);
    if (ready == pending.end()) {
      const MoveDraw& draw = draws[pending.front()];
      throw InputError{draw.location,
                       fmt::format("draw: {} = {} depends on a draw that depends on itself", draw.name, draw.text)};
    }
    order.push_back(*ready);
    pending.erase(ready);
  }
  return order;
}

}  // namespace

std::vector<MoveDraw> read_draws(const TomlSource& source, const toml::node& node, SymbolTable& symbol_table,
                                 std::size_t first_variable) {
  const auto entries = TomlSource::list_entries(node.as_table());
  run_with_location(source.get_location(node), "draw", [&] {
    if (!node.is_table()) {
      throw InputError{R"x(expected names, as in draw = { z = "normal(0, 1)" })x"};
    }
    limits::draws.validate_count(entries.size());
  });
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string& name = entries[i].first;
    if (!is_identifier(name) || symbol_table.parameters.contains(name) ||
        std::ranges::count(symbol_table.variables, name, &SymbolTable::Variable::name) > 0 ||
        !symbol_table.definitions.emplace(name, Expression::make_variable(first_variable + i)).second) {
      throw InputError{source.get_location(*entries[i].second),
                       "draw: " + quote_text(name) +
                           (is_identifier(name)
                                ? " is also a coordinate, a parameter or a symbol; rename the draw"
                                : R"( is not a valid identifier; name the draw, and use it in "to", as in "x' = z")")};
    }
  }
  std::vector<MoveDraw> draws;
  draws.reserve(entries.size());
  for (const auto& entry : entries) {
    draws.push_back(source.parse_formula(*entry.second, "draw", [&](const std::string& text) {
      const FunctionCall call = parse_function_call(text, symbol_table);
      return MoveDraw{entry.first, find_draw_law(call, entry.first, text).distribution,
                      std::vector<CompiledExpression>(call.arguments.begin(), call.arguments.end()), text,
                      source.get_location(*entry.second)};
    }));
  }
  std::vector<MoveDraw> sorted_draws;
  for (const std::size_t index : sort_draws(draws, first_variable)) {
    symbol_table.definitions.at(draws[index].name) = Expression::make_variable(first_variable + sorted_draws.size());
    sorted_draws.push_back(draws[index]);
  }
  for (MoveDraw& draw : sorted_draws) {
    for (CompiledExpression& parameter : draw.parameters) {
      parameter = CompiledExpression{substitute_variables(parameter.get_expression(), [&](std::size_t variable) {
        return variable < first_variable ? Expression::make_variable(variable)
                                         : symbol_table.definitions.at(draws[variable - first_variable].name);
      })};
    }
  }
  return sorted_draws;
}

}  // namespace hastings
