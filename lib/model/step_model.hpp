// A model that has no exact kernel, as formulas that run on doubles and on symbolic scalars. StepEvaluator runs it.
//
// With n coordinates and m symbols, the variables of every formula are x, x', the symbols, and from index 2n + m on the
// draws of its move. Labels are their indices.
#pragma once

#include <hastings/detail/step/step_environment.hpp>
#include <hastings/kernel/moves.hpp>
#include <hastings/kernel/rules.hpp>
#include <map>
#include <mutex>

#include "derivation.hpp"
#include "expression/compiled_expression.hpp"

namespace hastings {

/// A parameter without a value. A verdict covers each value in `range` that satisfies `StepModel::symbol_conditions`.
struct Symbol {
  std::string name;
  Interval range;
};

/// A summand of the target. Its formulas are in x'.
struct TargetPiece {
  CompiledConditions conditions;
  /// With respect to the Lebesgue measure of the free coordinates.
  CompiledExpression log_density;
  /// The key that gives the density, and its location.
  std::string key;
  Location location;
  /// Whether the density varies with a real coordinate. Where it is 0, the piece then still excludes the flats of
  /// higher dimension.
  bool is_varying = false;
};

/// The pieces of the target on one affine subspace of the real coordinates, for any values of the other coordinates.
struct TargetFlat {
  std::vector<std::size_t> free_coordinates;
  /// For each free coordinate, an interval that contains the support.
  std::vector<Interval> ranges;
  /// The other real coordinates, as functions of the free ones. Both the variables and the formulas are in x'.
  std::vector<VariableAssignment> dependent_coordinates;
  /// The equations of `dependent_coordinates`.
  CompiledConditions equations;
  std::vector<TargetPiece> pieces;
};

struct MoveDraw {
  /// Empty for the draw of a coordinate between two bounds.
  std::string name;
  /// Distribution::choice stands for bernoulli(p).
  Distribution distribution;
  /// They may use the earlier draws.
  std::vector<CompiledExpression> parameters;
  /// As the user wrote it.
  std::string text;
  Location location;
};

/// One formula of a set move's density, on a set of pairs whose finite coordinates are fixed.
struct MoveCell {
  /// The variables of x' that are drawn. `assignments` sets the others.
  std::vector<std::size_t> free_variables;
  std::vector<VariableAssignment> assignments;
  CompiledConditions conditions;
  /// Given x and the selection of the move.
  CompiledExpression log_density;
};

/// A move that draws from a set, and is not a product of uniform draws: it has a weight, a fold, a coupled or closed
/// set, or a set of integers.
struct SetMove {
  /// Given the selection of the move. It has one move, with the probability 1.
  Kernel kernel;
  /// The same transitions, keyed by the finite coordinates of x.
  std::map<std::vector<std::int64_t>, std::vector<MoveCell>> cells;
};

struct StepMove {
  [[nodiscard]] std::string format_label() const { return format_move_label(name, origin.location); }

  std::string name{};
  SourceOrigin origin{};
  CompiledConditions from{};
  CompiledExpression probability{};
  /// Where one of these fails, the set of `to` is empty, so the selected move proposes nothing.
  CompiledConditions non_empty_conditions{};
  std::vector<MoveDraw> draws{};
  /// In order of evaluation. The other coordinates keep their values.
  std::vector<VariableAssignment> assignments{};
  /// If set, it replaces the three fields above.
  std::optional<SetMove> set_move{};
  /// As the user coded it.
  std::optional<CompiledExpression> log_factor{};
  /// "factor" or "log_factor".
  std::string factor_key{};
};

/// Immutable once it is built, and safe to share between threads.
class StepModel {
 public:
  /// One Metropolis-Hastings kernel, whose proposal is a mixture of moves. Several of them are a sweep.
  struct Step {
    std::string name;
    std::vector<std::size_t> move_indices;
  };

  [[nodiscard]] std::size_t get_symbol_offset() const { return 2 * space.size(); }
  [[nodiscard]] std::size_t get_draw_offset() const { return get_symbol_offset() + symbols.size(); }
  [[nodiscard]] bool has_coded_factors() const { return moves.front().log_factor.has_value(); }
  /// Whether the step has one move, which it always selects, without a draw.
  [[nodiscard]] bool is_selection_certain(std::size_t step_index) const;
  /// Throws InputError, naming `command` and the option --set, if a symbol has no value.
  void require_symbol_values(std::string_view command) const;
  /// Throws InputError unless `has_target`.
  void require_target() const;
  /// Sets `rule` and `rule_parameters`.
  void set_rule(const Rule& new_rule);
  /// "x = 0.5, sky = rain", for the first variables: a state, or a pair.
  [[nodiscard]] std::string format_values(std::span<const double> values) const;

  // Each is derived on its first use. They throw Undecidable, with the reason, if the prover cannot derive it.

  [[nodiscard]] const DerivedFactor& get_derived_factor(std::size_t step_index) const;
  [[nodiscard]] const std::vector<ProposalBranch>& get_proposal_branches(std::size_t step_index) const;

  Space space{};
  /// The indices of the integer and label coordinates.
  std::vector<std::size_t> finite_coordinates{};
  std::vector<Symbol> symbols{};
  CompiledConditions symbol_conditions{};
  /// Whether a coordinate, a parameter or a symbol is named "pi".
  bool is_pi_shadowed = false;
  /// In increasing order of dimension. Without a target, the density is 1 everywhere.
  std::vector<TargetFlat> flats{};
  bool has_target = true;
  Location target_location{};
  /// What `validate_formulas` proved. Each is false if a step could not be traced.
  struct {
    /// No formula is invalid on a set of positive mass.
    bool is_valid = false;
    /// The support is the whole box of one flat, for all values of the finite coordinates.
    bool has_product_support = false;
    /// No coded factor is 0 on a set of positive mass.
    bool has_positive_factors = false;
  } facts{};
  /// The same moves as an exact model, with density 1 on the target's support. It is set if they are too large to trace
  /// and have an exact form, and it then shows that every formula is valid.
  std::shared_ptr<const Model> support_model{};
  std::vector<StepMove> moves{};
  /// One, unless `is_sweep`.
  std::vector<Step> steps{};
  bool is_sweep = false;
  Rule rule{};
  /// The values of the rule's parameters, in the order of `acceptance_probability`.
  std::vector<CompiledExpression> rule_parameters{};

 private:
  /// A result, or the reason why there is none. It is keyed by the moves, which several steps may share.
  template <class Result>
  using Cache = std::map<std::vector<std::size_t>, std::variant<Result, std::string>>;

  template <class Result>
  const Result& get_cached(Cache<Result>& cache, std::size_t step_index,
                           Result (*derive)(const StepModel&, std::size_t)) const;

  mutable std::mutex mutex_;
  mutable Cache<DerivedFactor> derived_factors_;
  mutable Cache<std::vector<ProposalBranch>> proposal_branches_;
};

}  // namespace hastings
