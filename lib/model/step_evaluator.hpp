// The stages of one Metropolis-Hastings step of a StepModel. The prover runs them on Symbolic, and the samplers on
// double:
//
//   if (const auto move = evaluator.select_move(step, source); move && evaluator.propose_state(*move, source, ...)) {
//     if (const auto proposed = evaluator.evaluate_target()) {
//       ... evaluator.compute_acceptance(step, *move, current, *proposed) ...
//
// An invalid value throws InputError, with the location of its formula.
#pragma once

#include <hastings/detail/exact/log_number.hpp>
#include <hastings/detail/prover/symbolic.hpp>

#include "copy_coordinates.hpp"
#include "draw_laws.hpp"
#include "step_model.hpp"

namespace hastings {

template <class Scalar>
class StepEvaluator {
 public:
  /// The type of densities and probabilities. Symbolic keeps exponentials in log space by itself.
  using Number = std::conditional_t<std::same_as<Scalar, double>, LogNumber, Scalar>;

  /// The target at a state of its support.
  struct TargetValue {
    std::size_t flat_index = 0;
    Scalar log_density = 0;
  };

  /// `model` must outlive the evaluator. All variables start at 0.
  explicit StepEvaluator(const StepModel& model);

  [[nodiscard]] const std::vector<Scalar>& get_variables() const { return variables_; }
  [[nodiscard]] std::span<Scalar> get_current() { return std::span{variables_}.first(size_); }
  [[nodiscard]] std::span<Scalar> get_proposed() { return std::span{variables_}.subspan(size_, size_); }
  [[nodiscard]] std::span<Scalar> get_symbols() {
    return std::span{variables_}.subspan(2 * size_, model_->symbols.size());
  }
  /// Those of the last move, and then unused values.
  [[nodiscard]] std::span<Scalar> get_draws() { return std::span{variables_}.subspan(draw_offset_); }
  /// The finite coordinates of `state`. Valid until the next call of a member.
  const std::vector<std::int64_t>& get_integers(std::span<const Scalar> state);

  /// At x', on the lowest-dimensional flat on which the density there is positive; empty outside the support. It moves
  /// x' onto that flat, so that rounding errors do not accumulate.
  std::optional<TargetValue> evaluate_target() {
    if (!std::ranges::all_of(get_proposed(), [](const Scalar& value) { return isfinite(value); })) {
      return std::nullopt;
    }
    if (only_piece_ == nullptr) {
      return search_flats();
    }
    if (!are_satisfied(only_piece_->conditions, variables_)) {
      return std::nullopt;
    }
    const Scalar log_density = evaluate_piece(model_->flats.front(), *only_piece_);
    return log_density > -HUGE_VAL ? std::optional{TargetValue{0, log_density}} : std::nullopt;
  }
  /// Null unless the target is one piece of full dimension, with no finite coordinates and no conditions on symbols.
  [[nodiscard]] const TargetPiece* get_only_piece() const { return only_piece_; }
  /// Sets x' from its finite coordinates, which must be set already, and the free coordinates of a flat.
  void set_proposed(std::size_t flat_index, std::span<const Scalar> free_values);

  /// The probability at x of each of the step's moves, and then that of none. Valid until the next call of a member.
  std::span<const Scalar> compute_selection_probabilities(std::size_t step_index);
  /// An index into `StepModel::moves`; empty if no move is selected.
  template <class Source>
  std::optional<std::size_t> select_move(std::size_t step_index, Source& source) {
    if (const StepCache& step = steps_[step_index]; step.is_selection_certain) {
      return step.first_move_index;
    }
    const std::size_t index = source.choice(compute_selection_probabilities(step_index));
    const std::vector<std::size_t>& indices = model_->steps[step_index].move_indices;
    return index < indices.size() ? std::optional{indices[index]} : std::nullopt;
  }

  /// Sets the draws and x'. Returns false if the move proposes nothing from x. `draw_from_set(move_index)` does the
  /// same for a SetMove, starting from x' = x.
  template <class Source, class DrawFromSet>
  bool propose_state(std::size_t move_index, Source& source, const DrawFromSet& draw_from_set) {
    const StepMove& move = model_->moves[move_index];
    copy_coordinates<Scalar>(get_current(), get_proposed());
    if (move.set_move) {
      return draw_from_set(move_index);
    }
    if (!are_satisfied(move.non_empty_conditions, variables_)) {
      return false;
    }
    std::size_t index = 0;
    for (const MoveDraw& draw : move.draws) {
      if constexpr (std::same_as<Scalar, double>) {
        const std::optional<DrawParameters<double>>& cached = constant_parameters_[move_index * draw_count_ + index];
        const DrawParameters<double> parameters = cached ? *cached : evaluate_and_cache_parameters(move_index, index);
        variables_[draw_offset_ + index] =
            clamp_to_support(draw.distribution, draw_value(draw.distribution, parameters, source));
      } else {
        variables_[draw_offset_ + index] = draw_value(draw.distribution, evaluate_parameters(draw), source);
      }
      ++index;
    }
    apply_assignments(move.assignments);
    return true;
  }
  /// Validates them.
  [[nodiscard]] DrawParameters<Scalar> evaluate_parameters(const MoveDraw& draw) const;
  void apply_assignments(const std::vector<VariableAssignment>& assignments) {
    for (const auto& [variable, value] : assignments) {
      variables_[variable] = value.evaluate(variables_);
    }
  }

  // The remaining members require that x and x' are in the support, and that the move proposed x' from x.

  /// The move's coded factor.
  [[nodiscard]] Scalar compute_coded_log_factor(std::size_t move_index) const;
  /// Two numbers whose ratio, backward / forward, is the derived factor. Throws as `StepModel::get_derived_factor`
  /// does.
  RuleInputs<Number> compute_derived_factor(std::size_t step_index, std::size_t move_index, const TargetValue& current,
                                            const TargetValue& proposed);
  /// Whether `compute_acceptance` is min(1, p(x') / p(x)). It is false until the first call of that function.
  [[nodiscard]] bool is_symmetric_metropolis(std::size_t step_index) const {
    return steps_[step_index].is_symmetric_metropolis;
  }
  /// Under the model's rule, with the coded factor if there is one.
  Number compute_acceptance(std::size_t step_index, std::size_t move_index, const TargetValue& current,
                            const TargetValue& proposed) {
    if constexpr (std::same_as<Scalar, double>) {
      if (is_symmetric_metropolis(step_index)) {
        return metropolis<Number>({Number::from_log(current.log_density), Number::from_log(proposed.log_density)});
      }
    }
    return compute_acceptance(model_->rule.kind, step_index, move_index, current, proposed);
  }
  /// `rule` must be the model's, Metropolis or Barker.
  Number compute_acceptance(Rule::Kind rule, std::size_t step_index, std::size_t move_index, const TargetValue& current,
                            const TargetValue& proposed);

 private:
  /// Throws InputError with "`key`: `requirement`". On doubles it adds `value`, and the first `shown_count` variables
  /// from `first_shown`.
  [[noreturn]] void throw_invalid_value(const Location& location, const std::string& requirement, const Scalar& value,
                                        std::size_t first_shown, std::size_t shown_count) const;
  /// A positive draw that underflows to 0 becomes the smallest normal double, so that it keeps its mass in the support.
  static double clamp_to_support(Distribution distribution, double value) {
    using enum Distribution;
    return distribution == gamma || distribution == beta || distribution == lognormal
               ? std::max(value, std::numeric_limits<double>::min())
               : value;
  }
  DrawParameters<Scalar> evaluate_and_cache_parameters(std::size_t move_index, std::size_t draw_index);
  /// Returns whether each finite coordinate of x' is in its range.
  bool round_proposed_integers();
  /// `evaluate_target` for any target, if x' is finite.
  std::optional<TargetValue> search_flats();
  /// The log density at x', which must satisfy the conditions of `piece`.
  [[nodiscard]] Scalar evaluate_piece(const TargetFlat& flat, const TargetPiece& piece) const {
    Scalar log_density = piece.log_density.evaluate(variables_);
    if constexpr (std::same_as<Scalar, double>) {
      return std::isfinite(log_density) ? log_density : recover_log_density(flat, piece, log_density);
    } else {
      return log_density < HUGE_VAL ? log_density : recover_log_density(flat, piece, log_density);
    }
  }
  /// Handles a log density that is not finite: returns its true value if it is valid, and otherwise throws.
  [[nodiscard]] Scalar recover_log_density(const TargetFlat& flat, const TargetPiece& piece,
                                           const Scalar& log_density) const;
  /// The same for a coded log factor of NaN.
  [[nodiscard]] Scalar recover_log_factor(const StepMove& move, const Scalar& log_factor) const;
  RuleInputs<Number> evaluate_factor_classes(const DerivedFactor& factor, std::size_t move_index,
                                             const TargetValue& current, const TargetValue& proposed);
  /// For any rule but Metropolis.
  Number apply_rule(Rule::Kind rule, const PairDensities<Number>& densities);
  [[nodiscard]] Number sum_terms(const std::vector<FactorClass::Term>& terms) const;

  const StepModel* model_;
  std::size_t size_;
  std::size_t draw_offset_;
  /// The maximum over the moves.
  std::size_t draw_count_ = 0;
  std::vector<Scalar> variables_;
  /// `draw_count_` entries for each move. Parameters that have no variables are set on their first use.
  std::vector<std::optional<DrawParameters<Scalar>>> constant_parameters_;
  const TargetPiece* only_piece_ = nullptr;
  struct StepCache {
    /// Whether the step has one move, which it always selects.
    bool is_selection_certain = false;
    std::size_t first_move_index = 0;

    // The remaining fields are set on their first use.
    /// Empty unless the selection probabilities are the same in all states.
    std::vector<Scalar> constant_probabilities{};
    const DerivedFactor* factor = nullptr;
    bool is_factor_one = false;
    bool is_symmetric_metropolis = false;
  };
  std::vector<StepCache> steps_;

  // Buffers.
  std::vector<Scalar> probabilities_;
  std::vector<std::int64_t> integers_;
  std::vector<Number> rule_parameters_;
};

extern template class StepEvaluator<double>;
extern template class StepEvaluator<Symbolic>;

}  // namespace hastings
