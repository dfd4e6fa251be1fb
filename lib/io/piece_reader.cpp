#include <hastings/measure/builders.hpp>

#include "model_sections.hpp"

namespace hastings {
namespace {

PieceDescription read_piece(const TomlSource& source, const toml::table& piece, const std::string& key,
                            const SymbolTable& symbol_table) {
  static const std::vector<std::string> valid_keys{"on", "mass", "density", "log_density"};
  source.validate_keys(piece, valid_keys, get_top_level_keys());
  std::vector<std::string> value_keys;
  std::copy_if(valid_keys.begin() + 1, valid_keys.end(), std::back_inserter(value_keys),
               [&](const std::string& value_key) { return piece.contains(value_key); });
  if (value_keys.size() != 1) {
    throw InputError{source.get_location(piece), key + ": a piece needs either a mass or a density" +
                                                     (value_keys.empty()             ? ""
                                                      : value_keys.front() == "mass" ? ", not both"
                                                                                     : ", given in one way")};
  }
  if (value_keys[0] == "log_density" && key != "target") {
    throw InputError{source.get_location(piece, "log_density"),
                     "log_density: only the target may have one; give a rational density"};
  }
  return {source.read_conditions(piece, "on", symbol_table), value_keys[0],
          source.read_expression(piece, value_keys[0], symbol_table).value(), source.get_origin(piece)};
}

void add_exact_piece(const PieceDescription& piece, const Space& space, MeasureBuilder& builder,
                     std::vector<std::string>& warnings) {
  const Location set_location = piece.origin.get_key_location("on");
  const Set set = run_with_location(set_location, "on", [&] { return Set{space, piece.on}; });
  const bool is_mass = piece.key == "mass";
  if (!run_with_location(set_location, "on", [&] { return has_states(set); })) {
    if (is_mass) {
      throw InputError{set_location, "on: the set is empty, so it cannot have positive mass"};
    }
    warnings.push_back(format_empty_piece_warning(piece));
  }
  run_with_location(piece.origin.get_key_location(piece.key), piece.key, [&] {
    if (is_mass && piece.value.get_variable_bound() > 0) {
      throw InputError{"must be a number; for a formula in the coordinates, use the key density"};
    }
    is_mass ? builder.add_mass(set, piece.value.to_value().get_constant()) : builder.add_density(set, piece.value);
  });
}

}  // namespace

std::string format_empty_piece_warning(const PieceDescription& piece) {
  return piece.origin.get_key_location("on").to_string() + ": the set is empty, so this piece has no effect";
}

std::vector<PieceDescription> read_pieces(const TomlSource& source, const toml::node& pieces, const std::string& key,
                                          const SymbolTable& symbol_table) {
  std::vector<PieceDescription> descriptions;
  for (const toml::table* piece : source.get_tables(pieces, key)) {
    descriptions.push_back(read_piece(source, *piece, key, symbol_table));
  }
  return descriptions;
}

Measure build_measure(const std::vector<PieceDescription>& pieces, const Space& space, Model& model) {
  MeasureBuilder builder{space};
  for (const PieceDescription& piece : pieces) {
    add_exact_piece(piece, space, builder, model.warnings);
  }
  return std::move(builder).build();
}

}  // namespace hastings
