// Readers of the tables of a model file. Those that take a Model require its space, and append to its warnings.
#pragma once

#include <hastings/io/readers.hpp>
#include <string>
#include <vector>

#include "model/move_compiler.hpp"
#include "model/target_builder.hpp"
#include "toml_source.hpp"

namespace hastings {

/// The keys that belong above the first table.
const std::vector<std::string>& get_top_level_keys();

/// The keys "parameters" and "symbols".
struct ModelNames {
  /// The names that a formula on `space`, which has states or pairs, may use.
  [[nodiscard]] SymbolTable make_symbol_table(const Space& space) const;

  /// Those with a rational value.
  Parameters parameters{};
  /// The others, in terms of `symbols`. They and `symbol_conditions` number the symbols from 0.
  std::map<std::string, Expression, std::less<>> definitions{};
  /// Those without a value.
  std::vector<Symbol> symbols{};
  Conditions symbol_conditions{};
};
/// `overrides` is ReadOptions::parameters.
ModelNames read_names(const TomlSource& source, const std::map<std::string, std::string>& overrides);
/// Throws InputError if a parameter or a symbol has the name of a coordinate.
void validate_distinct_names(const TomlSource& source, const Space& space);

/// The pieces under `key`.
std::vector<PieceDescription> read_pieces(const TomlSource& source, const toml::node& pieces, const std::string& key,
                                          const SymbolTable& symbol_table);
/// Their sum, on the model's states or on its pairs.
Measure build_measure(const std::vector<PieceDescription>& pieces, const Space& space, Model& model);
std::string format_empty_piece_warning(const PieceDescription& piece);

std::vector<StepMoveDescription> read_moves(const TomlSource& source, const toml::node& tables, const Space& space,
                                            const ModelNames& names);
/// The table under "draw". Adds each draw to `symbol_table`, from the variable `first_variable` on.
std::vector<MoveDraw> read_draws(const TomlSource& source, const toml::node& node, SymbolTable& symbol_table,
                                 std::size_t first_variable);
/// One step for each name of the sweep, or else one with all moves.
std::vector<StepModel::Step> read_steps(const TomlSource& source, const std::vector<StepMoveDescription>& moves,
                                        Model& model);

/// `rule_override` is the name of a rule that overrides the rule of the file; empty for none.
Rule read_rule(const TomlSource& source, const std::string& rule_override, const Space& space, const ModelNames& names);

/// Builds proposals that are defined on the target's support.
class ProposalBuilder {
 public:
  /// `state` is as in ReadOptions.
  ProposalBuilder(const Model& model, const std::string& state);

  void add_support(const Region& region);
  [[nodiscard]] Kernel build_proposal(std::vector<MoveDescription> moves) const;

 private:
  Space space_;
  std::optional<Box> box_;
};

/// Sets `model.proposal` or `model.sweep`. The target must be set first.
void build_exact_moves(const TomlSource& source, const std::vector<StepMoveDescription>& moves,
                       const std::string& state, Model& model);

/// The parts of a model file that may lack an exact form.
struct ModelFormulas {
  enum class Form : std::uint8_t {
    exact,
    /// Exact, unless the exact builders reject it.
    uncertain,
    step,
  };
  [[nodiscard]] Form classify_form(const Model& model) const;

  ModelNames names{};
  std::vector<PieceDescription> target{};
  std::vector<StepMoveDescription> moves{};
};

/// Sets `model.step_model`, from `formulas`, the model's rule, and its target and proposal if those are matrices.
void build_step_model(const TomlSource& source, const ModelFormulas& formulas, const std::string& state, Model& model);

}  // namespace hastings
