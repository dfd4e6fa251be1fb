// Evaluates a printed Hastings factor on doubles, since it may be irrational and may contain symbols.
#pragma once

#include <nlohmann/json.hpp>

#include "expression/transforms.hpp"
#include "model/step_model.hpp"
#include "support.hpp"

namespace hastings {

/// The variables are x, x' and then the symbols.
inline SymbolTable make_factor_symbol_table(const Model& model) {
  SymbolTable table = model.space.pairs().make_symbol_table();
  for (const Symbol& symbol : model.step_model ? model.step_model->symbols : std::vector<Symbol>{}) {
    table.variables.push_back({symbol.name, {}});
  }
  return table;
}

/// Parses equations such as "x = 1, x' = exp(x), s = 2", each of which gives its last variable. Any other variable is
/// NaN.
inline std::vector<double> parse_variable_values(const SymbolTable& table, const std::string& text) {
  std::vector<double> values(table.variables.size(), std::nan(""));
  for (const Condition& equation : parse_conditions(text, table)) {
    const std::size_t index = equation.difference.get_variable_bound() - 1;
    values.at(index) = CompiledExpression{isolate_variable(equation, index).value().at(0).value}.evaluate(values);
  }
  return values;
}

/// Returns the value of the lowest-dimensional piece that contains `values`, which must be the only one of its
/// dimension; empty if there is none. `pieces` is a list in the JSON output.
inline std::optional<double> evaluate_factor_pieces(const nlohmann::json& pieces, const SymbolTable& table,
                                                    const std::vector<double>& values) {
  std::multimap<int, std::string> formulas_by_dimension;
  for (const nlohmann::json& piece : pieces) {
    if (are_satisfied(compile_conditions(parse_conditions(piece.at("on").get<std::string>(), table)), values)) {
      formulas_by_dimension.emplace(piece.at("dimension"), piece.at("value"));
    }
  }
  if (formulas_by_dimension.empty()) {
    return std::nullopt;
  }
  const auto& [dimension, formula] = *formulas_by_dimension.begin();
  EXPECT_EQ(formulas_by_dimension.count(dimension), 1) << "pieces overlap";
  return CompiledExpression{parse_expression(formula, table)}.evaluate(values);
}

}  // namespace hastings
