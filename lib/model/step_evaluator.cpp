#include "step_evaluator.hpp"

#include <fmt/format.h>

#include "prover/ball.hpp"

namespace hastings {
namespace {

/// On doubles, a probability or an integer may be off by this much.
constexpr double step_rounding_tolerance = 1e-12;
/// Below this, the terms of a derived log weight cancel with an absolute error of about 1e-10 at most.
constexpr double max_double_magnitude = 1e6;
constexpr double max_integer_parameter = 0x1p53;

LogNumber convert_from_log(double log_value) { return LogNumber::from_log(log_value); }
Symbolic convert_from_log(const Symbolic& log_value) { return exp(log_value); }
LogNumber convert_to_number(double value) { return LogNumber::from_log(std::log(value)); }
Symbolic convert_to_number(const Symbolic& value) { return value; }

[[gnu::noinline]] double add_log_values(double a, double b) {
  return (convert_from_log(a) + convert_from_log(b)).log();
}
Symbolic add_log_values(const Symbolic& a, const Symbolic& b) { return log(exp(a) + exp(b)); }

/// With several flats, a pair that is in no class has the factor 0, and rounding can reach one.
[[gnu::noinline]] bool is_factor_one(const StepModel& model, const DerivedFactor& factor) {
  return factor.is_symmetric ||
         (model.flats.size() == 1 && !factor.is_truncated && std::ranges::all_of(factor.classes, [](const auto& entry) {
            return std::ranges::all_of(
                entry.second, [](const FactorClass& factor_class) { return factor_class.forward_terms.empty(); });
          }));
}

/// In ball arithmetic, whose exponents do not overflow. NaN if the expression is undefined.
double evaluate_precisely(const CompiledExpression& expression, const std::vector<double>& variables) {
  return expression.get_expression()
      .evaluate([&](std::size_t index) { return prover::Ball{variables[index]}; })
      .to_double();
}

/// `value` is the infinite result of `expression`. On doubles it may come from an overflow or an underflow on the way,
/// as in log(1 + exp(x)).
template <class Scalar>
[[gnu::noinline]] Scalar confirm_infinity([[maybe_unused]] const CompiledExpression& expression,
                                          [[maybe_unused]] const std::vector<Scalar>& variables, const Scalar& value) {
  if constexpr (std::same_as<Scalar, double>) {
    const double precise = evaluate_precisely(expression, variables);
    return std::isnan(precise) ? value : precise;
  } else {
    return value;
  }
}

template <class Scalar>
constexpr double rounding_margin = std::same_as<Scalar, double> ? step_rounding_tolerance : 0;

/// Replaces `value` by the integer that it is, up to rounding. Returns false if there is none.
template <class Scalar>
bool round_to_integer(Scalar& value) {
  const double nearest = std::round(static_cast<double>(value));
  if (!(std::abs(nearest) <= max_integer_parameter &&
        abs(value - nearest) <= rounding_margin<Scalar> * std::max(1.0, std::abs(nearest)))) {
    return false;
  }
  value = nearest;
  return true;
}

/// The requirement that `value` violates; null if there is none.
template <class Scalar>
const char* find_domain_error(ModelDrawLaw::Domain domain, Scalar& value) {
  using enum ModelDrawLaw::Domain;
  if (!isfinite(value)) {
    return "finite";
  }
  switch (domain) {
    case positive:
      return value > 0 ? nullptr : "positive";
    case non_negative:
      return value >= 0 ? nullptr : "non-negative";
    case probability:
      return value >= 0 && value <= 1 ? nullptr : "in [0, 1]";
    case integer:
      return round_to_integer(value) ? nullptr : "an integer";
    case real:
      break;
  }
  return nullptr;
}

}  // namespace

/// Completes the arithmetic that the acceptance rules need. Only argument-dependent lookup finds it.
// NOLINTNEXTLINE(misc-use-anonymous-namespace): that lookup ignores an anonymous namespace
static Symbolic select_if_zero(const Symbolic& condition, const Symbolic& then, const Symbolic& otherwise) {
  return condition == 0 ? then : otherwise;
}

template <class Scalar>
StepEvaluator<Scalar>::StepEvaluator(const StepModel& model)
    : model_{&model}, size_{model.space.size()}, draw_offset_{model.get_draw_offset()} {
  for (const StepMove& move : model.moves) {
    draw_count_ = std::max(draw_count_, move.draws.size());
  }
  variables_.resize(draw_offset_ + draw_count_);
  constant_parameters_.resize(std::same_as<Scalar, double> ? model.moves.size() * draw_count_ : 0);
  for (std::size_t i = 0; i < model.steps.size(); ++i) {
    const bool is_certain = model.is_selection_certain(i);
    steps_.push_back({is_certain, is_certain ? model.steps[i].move_indices.front() : 0});
  }
  if (model.finite_coordinates.empty() && model.symbol_conditions.empty() && model.flats.size() == 1 &&
      model.flats.front().dependent_coordinates.empty() && model.flats.front().equations.empty() &&
      model.flats.front().pieces.size() == 1) {
    only_piece_ = model.flats.front().pieces.data();
  }
}

template <class Scalar>
const std::vector<std::int64_t>& StepEvaluator<Scalar>::get_integers(std::span<const Scalar> state) {
  integers_.clear();
  for (const std::size_t index : model_->finite_coordinates) {
    integers_.push_back(static_cast<std::int64_t>(static_cast<double>(state[index])));
  }
  return integers_;
}

template <class Scalar>
[[gnu::noinline]] bool StepEvaluator<Scalar>::round_proposed_integers() {
  const std::span<Scalar> proposed = get_proposed();
  return std::ranges::all_of(model_->finite_coordinates, [&](std::size_t index) {
    const Coordinate& coordinate = model_->space.get_coordinate(index);
    return round_to_integer(proposed[index]) && proposed[index] >= static_cast<double>(coordinate.first) &&
           proposed[index] <= static_cast<double>(coordinate.last);
  });
}

template <class Scalar>
[[gnu::noinline]] Scalar StepEvaluator<Scalar>::recover_log_density([[maybe_unused]] const TargetFlat& flat,
                                                                    const TargetPiece& piece,
                                                                    const Scalar& log_density) const {
  if constexpr (std::same_as<Scalar, double>) {
    if (log_density == -HUGE_VAL) {
      return confirm_infinity(piece.log_density, variables_, log_density);
    }
    if (const double precise = evaluate_precisely(piece.log_density, variables_); precise < HUGE_VAL) {
      return precise;
    }
    // Rounding can reach a singularity at a closed bound, or a pole at 0. Both are null sets.
    for (const std::size_t index : flat.free_coordinates) {
      const double value = variables_[size_ + index];
      const auto is_tight_bound = [&](const CompiledCondition& condition) {
        const Expression difference = condition.get_condition().difference;
        return difference.has_variable(size_ + index) && CompiledCondition{difference == 0}.is_satisfied(variables_);
      };
      if ((value == 0 && log_density == HUGE_VAL) || std::ranges::any_of(piece.conditions, is_tight_bound)) {
        return -HUGE_VAL;
      }
    }
  }
  throw_invalid_value(
      piece.location,
      piece.key + (piece.key == "log_density"
                       ? R"(: must be defined and finite on the set "on")"
                       : R"(: must be non-negative and finite on the set "on", but its logarithm is not defined)"),
      log_density, size_, size_);
}

template <class Scalar>
auto StepEvaluator<Scalar>::search_flats() -> std::optional<TargetValue> {
  if (!(model_->finite_coordinates.empty() || round_proposed_integers()) ||
      !are_satisfied(model_->symbol_conditions, variables_)) {
    return std::nullopt;
  }
  for (const TargetFlat& flat : model_->flats) {
    if (!are_satisfied(flat.equations, variables_)) {
      continue;
    }
    apply_assignments(flat.dependent_coordinates);
    std::optional<Scalar> log_sum;
    bool is_excluded = false;
    for (const TargetPiece& piece : flat.pieces) {
      if (!are_satisfied(piece.conditions, variables_)) {
        continue;
      }
      is_excluded = is_excluded || piece.is_varying;
      if (const Scalar log_density = evaluate_piece(flat, piece); log_density > -HUGE_VAL) {
        log_sum = log_sum ? add_log_values(*log_sum, log_density) : log_density;
      }
    }
    if (log_sum) {
      return TargetValue{static_cast<std::size_t>(&flat - model_->flats.data()), *log_sum};
    }
    if (is_excluded) {
      break;
    }
  }
  return std::nullopt;
}

template <class Scalar>
void StepEvaluator<Scalar>::set_proposed(std::size_t flat_index, std::span<const Scalar> free_values) {
  const TargetFlat& flat = model_->flats[flat_index];
  for (std::size_t i = 0; i < free_values.size(); ++i) {
    get_proposed()[flat.free_coordinates[i]] = free_values[i];
  }
  apply_assignments(flat.dependent_coordinates);
}

template <class Scalar>
std::span<const Scalar> StepEvaluator<Scalar>::compute_selection_probabilities(std::size_t step_index) {
  std::vector<Scalar>& constant_probabilities = steps_[step_index].constant_probabilities;
  if (!constant_probabilities.empty()) {
    return constant_probabilities;
  }
  probabilities_.clear();
  bool is_constant = true;
  Scalar sum = 0;
  const StepMove* last_move = nullptr;
  for (const std::size_t index : model_->steps[step_index].move_indices) {
    const StepMove& move = model_->moves[index];
    is_constant = is_constant && move.from.empty() && move.probability.is_constant();
    if (!are_satisfied(move.from, variables_)) {
      probabilities_.emplace_back(0);
      continue;
    }
    const Scalar& probability = probabilities_.emplace_back(move.probability.evaluate(variables_));
    if (!(probability >= 0)) {
      throw_invalid_value(move.origin.get_key_location("probability"), "probability: must be non-negative", probability,
                          0, size_);
    }
    sum += probability;
    last_move = &move;
  }
  if (last_move != nullptr && sum > 1 + rounding_margin<Scalar>) {
    throw_invalid_value(last_move->origin.get_key_location("probability"),
                        "probability: the sum over the moves, whose default is 1 each, must be at most 1", sum, 0,
                        size_);
  }
  probabilities_.push_back(1 - sum);
  if constexpr (std::same_as<Scalar, double>) {
    probabilities_.back() = std::max(probabilities_.back(), 0.0);
    if (is_constant) {
      constant_probabilities = probabilities_;
    }
  }
  return probabilities_;
}

template <class Scalar>
DrawParameters<Scalar> StepEvaluator<Scalar>::evaluate_parameters(const MoveDraw& draw) const {
  const ModelDrawLaw& law = get_model_draw_law(draw.distribution);
  DrawParameters<Scalar> values{};
  const auto throw_invalid_parameter = [&](std::size_t index, std::string_view requirement) {
    throw_invalid_value(draw.location,
                        draw.name.empty()
                            ? std::string{requirement == "finite" ? "to: each bound must be finite"
                                                                  : "to: a closed interval must be more than one "
                                                                    "point; write that case as a move with an equation"}
                            : fmt::format("draw: in {} = {}, {} must be {}", draw.name, draw.text,
                                          law.parameters[index].name, requirement),
                        values[index], 0, size_);
  };
  for (std::size_t i = 0; i < draw.parameters.size(); ++i) {
    values[i] = draw.parameters[i].evaluate(variables_);
    if (const char* requirement = find_domain_error(law.parameters[i].domain, values[i])) {
      throw_invalid_parameter(i, requirement);
    }
  }
  if (draw.distribution == Distribution::uniform && !(values[0] < values[1])) {
    throw_invalid_parameter(1, "greater than a");
  }
  if (draw.distribution == Distribution::integer && values[1] < values[0]) {
    throw_invalid_parameter(1, "at least first");
  }
  return values;
}

template <class Scalar>
DrawParameters<Scalar> StepEvaluator<Scalar>::evaluate_and_cache_parameters(std::size_t move_index,
                                                                            std::size_t draw_index) {
  const MoveDraw& draw = model_->moves[move_index].draws[draw_index];
  DrawParameters<Scalar> values = evaluate_parameters(draw);
  if (std::ranges::all_of(draw.parameters, &CompiledExpression::is_constant)) {
    constant_parameters_[move_index * draw_count_ + draw_index] = values;
  }
  return values;
}

template <class Scalar>
[[gnu::noinline]] Scalar StepEvaluator<Scalar>::recover_log_factor(const StepMove& move,
                                                                   const Scalar& log_factor) const {
  if constexpr (std::same_as<Scalar, double>) {
    if (const double precise = evaluate_precisely(*move.log_factor, variables_); !std::isnan(precise)) {
      return precise;
    }
  }
  throw_invalid_value(
      move.origin.get_key_location(move.factor_key),
      move.factor_key == "factor"
          ? "factor: must be non-negative between two states of the support, but its logarithm is not defined"
          : "log_factor: must be defined between two states of the support",
      log_factor, 0, 2 * size_);
}

template <class Scalar>
Scalar StepEvaluator<Scalar>::compute_coded_log_factor(std::size_t move_index) const {
  const StepMove& move = model_->moves[move_index];
  const Scalar log_factor = move.log_factor->evaluate(variables_);
  if (std::same_as<Scalar, double> && isinf(log_factor)) {
    return confirm_infinity(*move.log_factor, variables_, log_factor);
  }
  return isnan(log_factor) ? recover_log_factor(move, log_factor) : log_factor;
}

template <class Scalar>
auto StepEvaluator<Scalar>::sum_terms(const std::vector<FactorClass::Term>& terms) const -> Number {
  std::optional<Number> sum;
  for (const auto& [conditions, log_weight, magnitude] : terms) {
    if (!are_satisfied(conditions, variables_)) {
      continue;
    }
    Scalar value = log_weight.evaluate(variables_);
    if constexpr (std::same_as<Scalar, double>) {
      if (!(magnitude.evaluate(variables_) < max_double_magnitude * (1 + std::abs(value)))) {
        value = evaluate_precisely(log_weight, variables_);
      }
      // A formula is singular only on a null set, which rounding can reach.
      value = value < HUGE_VAL ? value : -HUGE_VAL;
    }
    sum = sum ? *sum + convert_from_log(value) : convert_from_log(value);
  }
  return sum.value_or(Number{});
}

template <class Scalar>
auto StepEvaluator<Scalar>::compute_derived_factor(std::size_t step_index, std::size_t move_index,
                                                   const TargetValue& current, const TargetValue& proposed)
    -> RuleInputs<Number> {
  StepCache& step = steps_[step_index];
  if (step.factor == nullptr) [[unlikely]] {
    step.factor = &model_->get_derived_factor(step_index);
    step.is_factor_one = is_factor_one(*model_, *step.factor);
    step.is_symmetric_metropolis =
        step.is_factor_one && model_->rule.kind == Rule::Kind::metropolis && !model_->has_coded_factors();
  }
  const Number one = convert_from_log(Scalar{0});
  return step.is_factor_one ? RuleInputs<Number>{one, one}
                            : evaluate_factor_classes(*step.factor, move_index, current, proposed);
}

template <class Scalar>
[[gnu::noinline]] auto StepEvaluator<Scalar>::evaluate_factor_classes(const DerivedFactor& factor,
                                                                      std::size_t move_index,
                                                                      const TargetValue& current,
                                                                      const TargetValue& proposed)
    -> RuleInputs<Number> {
  integers_.clear();
  integers_.push_back(static_cast<std::int64_t>(current.flat_index));
  integers_.push_back(static_cast<std::int64_t>(proposed.flat_index));
  for (const std::size_t offset : {std::size_t{0}, size_}) {
    for (const std::size_t index : model_->finite_coordinates) {
      integers_.push_back(static_cast<std::int64_t>(static_cast<double>(variables_[offset + index])));
    }
  }
  const Number one = convert_from_log(Scalar{0});
  if (const auto entry = factor.classes.find(integers_); entry != factor.classes.end()) {
    for (const FactorClass& candidate : entry->second) {
      if (std::ranges::find(candidate.move_indices, move_index) == candidate.move_indices.end() ||
          !are_satisfied(candidate.equations, variables_)) {
        continue;
      }
      if (candidate.forward_terms.empty()) {
        return {one, one};
      }
      if (const Number forward = sum_terms(candidate.forward_terms); forward != Number{}) {
        const Number scale =
            model_->rule.needs_densities() ? convert_from_log(candidate.log_scale.evaluate(variables_)) : one;
        return {scale * forward, scale * sum_terms(candidate.backward_terms)};
      }
    }
  }
  // The pair is in a null set: x' = x, or a boundary that rounding has reached.
  return {one, Number{}};
}

template <class Scalar>
auto StepEvaluator<Scalar>::compute_acceptance(Rule::Kind rule, std::size_t step_index, std::size_t move_index,
                                               const TargetValue& current, const TargetValue& proposed) -> Number {
  const Number one = convert_from_log(Scalar{0});
  const auto [forward, backward] = rule == Rule::Kind::custom ? RuleInputs<Number>{one, one}
                                   : model_->has_coded_factors()
                                       ? RuleInputs<Number>{one, convert_from_log(compute_coded_log_factor(move_index))}
                                       : compute_derived_factor(step_index, move_index, current, proposed);
  const PairDensities<Number> densities{convert_from_log(current.log_density), convert_from_log(proposed.log_density),
                                        forward, backward};
  return rule == Rule::Kind::metropolis ? metropolis(densities.get_ratio_terms()) : apply_rule(rule, densities);
}

template <class Scalar>
[[gnu::noinline]] auto StepEvaluator<Scalar>::apply_rule(Rule::Kind rule, const PairDensities<Number>& densities)
    -> Number {
  const Location& location = model_->rule.location;
  rule_parameters_.clear();
  for (std::size_t i = 0; rule != Rule::Kind::barker && i < model_->rule_parameters.size(); ++i) {
    const Scalar value = model_->rule_parameters[i].evaluate(variables_);
    if (!(value >= 0)) {
      throw_invalid_value(location, fmt::format("{}: must be non-negative", Rule::get_parameter_key(rule)), value, 0,
                          2 * size_);
    }
    rule_parameters_.push_back(convert_to_number(value));
  }
  auto probability = acceptance_probability<Number>(rule, densities, rule_parameters_);
  if ((rule == Rule::Kind::hastings || rule == Rule::Kind::custom) &&
      !(probability <= convert_from_log(Scalar{rounding_margin<Scalar>}))) {
    Scalar value = 0;
    if constexpr (std::same_as<Scalar, double>) {
      value = probability.to_double();
    }
    throw_invalid_value(location,
                        fmt::format("{}: the acceptance probability must be at most 1", Rule::get_parameter_key(rule)),
                        value, 0, 2 * size_);
  }
  return probability;
}

template <class Scalar>
void StepEvaluator<Scalar>::throw_invalid_value(const Location& location, const std::string& requirement,
                                                const Scalar& value, std::size_t first_shown,
                                                std::size_t shown_count) const {
  std::string details;
  if constexpr (std::same_as<Scalar, double>) {
    details += fmt::format(": got {} at {}", std::isnan(value) ? "NaN" : fmt::to_string(value + 0.0),
                           model_->format_values(std::span{variables_}.subspan(first_shown, shown_count)));
    for (std::size_t i = 0; i < model_->symbols.size(); ++i) {
      details += fmt::format(", {} = {}", model_->symbols[i].name, variables_[2 * size_ + i]);
    }
  }
  throw InputError{location, requirement + details};
}

template class StepEvaluator<double>;
template class StepEvaluator<Symbolic>;

}  // namespace hastings
