#include <fmt/format.h>

#include <algorithm>

#include "model_sections.hpp"

namespace hastings {
namespace {

using Keys = std::vector<std::string>;

void validate_move_keys(const TomlSource& source, const toml::table& table) {
  static const Keys valid_keys{"name",   "from",    "probability", "draw",   "to",
                               "weight", "reflect", "wrap",        "factor", "log_factor"};
  source.validate_keys(table, valid_keys, get_top_level_keys());
  const auto forbid_pair = [&](std::string_view first_key, std::string_view second_key, std::string_view reason) {
    if (table.contains(first_key) && table.contains(second_key)) {
      throw InputError{source.get_location(table, second_key), fmt::format("{}: {}", second_key, reason)};
    }
  };
  if (!table.contains("to")) {
    throw InputError{source.get_location(table),
                     table.contains("draw")
                         ? R"(move: it needs an equation for each changed coordinate, as in to = "x' = x + z")"
                         : R"(move: it needs a set to draw from, as in to = "x - 1 < x' < x + 1")"};
  }
  forbid_pair("reflect", "wrap", "a move either reflects or wraps, not both");
  forbid_pair("factor", "log_factor", "a move has either a factor or a log_factor, not both");
  forbid_pair("draw", "weight", R"(a move with "draw" has the distribution of its draws, and no weight)");
  for (const std::string_view key : {"reflect", "wrap"}) {
    forbid_pair("draw", key, R"x(it applies only without "draw"; to reflect at 0, write to = "x' = abs(x + z)")x");
  }
}

StepMoveDescription read_move(const TomlSource& source, const toml::table& table, const Space& space,
                              const SymbolTable& state_symbols, const SymbolTable& shared_pair_symbols,
                              std::size_t draw_offset) {
  validate_move_keys(source, table);
  std::optional<std::vector<MoveDraw>> draws;
  std::optional<SymbolTable> own_pair_symbols;
  if (const toml::node* node = table.get("draw")) {
    SymbolTable draw_symbols = state_symbols;
    draws = read_draws(source, *node, draw_symbols, draw_offset);
    own_pair_symbols.emplace(shared_pair_symbols).definitions = std::move(draw_symbols.definitions);
  }
  const SymbolTable& pair_symbols = own_pair_symbols ? *own_pair_symbols : shared_pair_symbols;
  MoveDescription move{.from = source.read_conditions(table, "from", state_symbols),
                       .probability = source.read_expression(table, "probability", state_symbols).value_or(1),
                       .to = source.read_conditions(table, "to", pair_symbols),
                       .weight = source.read_expression(table, "weight", pair_symbols),
                       .factor = source.read_expression(table, "factor", pair_symbols),
                       .origin = source.get_origin(table)};
  if (move.weight && !may_be_rational(*move.weight, space, draw_offset)) {
    throw InputError{
        source.get_location(table, "weight"),
        R"x(weight: must be a polynomial; for another law use "draw", as in draw = { z = "normal(0, 1)" })x"
        R"( and to = "x' = x + z")"};
  }
  if (const toml::node* name = table.get("name")) {
    move.name = source.parse_formula(*name, "name", std::identity{});
  }
  if (table.contains("reflect") || table.contains("wrap")) {
    const bool is_wrapped = table.contains("wrap");
    move.fold = {is_wrapped ? Fold::Kind::wrap : Fold::Kind::reflect,
                 source.read_conditions(table, is_wrapped ? "wrap" : "reflect", pair_symbols)};
  }
  return {std::move(move), std::move(draws), source.read_expression(table, "log_factor", pair_symbols)};
}

std::vector<std::size_t> find_moves(const std::vector<StepMoveDescription>& moves, const std::string* name) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (name == nullptr || moves[i].move.name == *name) {
      indices.push_back(i);
    }
  }
  return indices;
}

}  // namespace

std::vector<StepMoveDescription> read_moves(const TomlSource& source, const toml::node& tables, const Space& space,
                                            const ModelNames& names) {
  const SymbolTable state_symbols = names.make_symbol_table(space);
  const SymbolTable pair_symbols = names.make_symbol_table(space.pairs());
  std::vector<StepMoveDescription> moves;
  for (const toml::table* table : source.get_tables(tables, "move")) {
    moves.push_back(
        read_move(source, *table, space, state_symbols, pair_symbols, 2 * space.size() + names.symbols.size()));
  }
  return moves;
}

std::vector<StepModel::Step> read_steps(const TomlSource& source, const std::vector<StepMoveDescription>& moves,
                                        Model& model) {
  const toml::node* names = source.get_root().get("sweep");
  if (names == nullptr) {
    return {{"", find_moves(moves, nullptr)}};
  }
  Keys move_names;
  for (const StepMoveDescription& description : moves) {
    move_names.push_back(description.move.name);
  }
  std::erase(move_names, "");
  run_with_location(source.get_location(*names), "sweep",
                    [&] { limits::sweep.validate_count(TomlSource::get_items(*names).size()); });
  std::vector<StepModel::Step> steps;
  for (const toml::node* item : TomlSource::get_items(*names)) {
    source.parse_formula(*item, "sweep", [&](const std::string& name) {
      if (steps.emplace_back(StepModel::Step{name, find_moves(moves, &name)}).move_indices.empty()) {
        throw InputError{"no move has the name " + quote_text(name) + format_suggestion(name, move_names)};
      }
    });
  }
  if (steps.empty()) {
    throw InputError{source.get_location(*names), "sweep: it needs the name of at least one move"};
  }
  for (const StepMoveDescription& description : moves) {
    if (std::ranges::find(steps, description.move.name, &StepModel::Step::name) == steps.end()) {
      model.warnings.push_back(description.move.origin.location.to_string() +
                               ": this move is not in the sweep, so it is never used");
    }
  }
  return steps;
}

}  // namespace hastings
