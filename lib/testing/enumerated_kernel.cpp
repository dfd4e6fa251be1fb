#include "enumerated_kernel.hpp"

#include <algorithm>
#include <cmath>

#include "imprecise_transitions.hpp"

namespace hastings {
namespace {

/// Covers the rounding errors of the enumerator's products and sums.
constexpr double min_tolerance = 0x1p-46;
/// Replaces max_cancellation_tolerance for the errors of single precision and of large log densities, which affect
/// every entry.
constexpr double max_precision_tolerance = Rounding::default_max_tolerance / 2;
/// Errors are rounded up to this many bits, so that most of them fit in machine words.
constexpr int error_bit_count = 6;
/// Above this staying probability, rounding cannot make the sum of a row's transitions exceed 1.
constexpr double min_implicit_staying_probability = 0x1p-10;

/// A rational near exp(-x) takes x / 5.5 bytes, so a chain with many entries gets a narrower range.
double get_min_log_value(std::size_t entry_count) {
  constexpr double total_log_range = 1e9;
  constexpr double min_log_range = 6'000;
  return std::max(min_log_probability,
                  -std::max(min_log_range, std::round(total_log_range / static_cast<double>(entry_count))));
}

Kernel make_kernel(const Space& space, AtomTable table, double relative_error = 0) {
  return {space, {Move::from_pieces(space.pairs(), {std::move(table), {}})}, relative_error};
}

class ModelBuilder {
 public:
  ModelBuilder(Space space, const TransitionEnumeration& enumeration, double tolerance)
      : enumeration_{enumeration},
        tolerance_{std::max(tolerance, min_tolerance)},
        points_{make_state_table(space, enumeration.rows.size())},
        result_{.model = {.space = std::move(space)},
                .min_log_value = get_min_log_value(enumeration.rows.size() + enumeration.transitions.size())},
        min_value_{ExtendedFloat::from_log(result_.min_log_value)} {}

  void set_kernel(std::vector<Atom> branches, double relative_error = 0) {
    result_.model.kernel = make_kernel(result_.model.space, {points_, true, std::move(branches)}, relative_error);
  }

  void set_rounded_kernel() {
    std::vector<Atom> moves;
    std::vector<Atom> errors;
    moves.reserve(enumeration_.transitions.size());
    errors.reserve(enumeration_.transitions.size());
    double max_unexplored = 0;
    double max_relative_error = tolerance_;
    for (PointId from = 0; from < enumeration_.rows.size(); ++from) {
      const ExtendedFloat explored_mass = sum_explored_mass(from);
      max_unexplored = std::max(max_unexplored, enumeration_.rows[from].unexplored_mass.to_double());
      for (const TransitionEnumeration::Transition& transition : enumeration_.get_transitions(from)) {
        const ExtendedFloat probability = clamp_value(from, transition.probability / explored_mass);
        moves.push_back({from, transition.to, probability.to_rational()});
        const ExtendedFloat error = bound_error(from, transition, probability);
        errors.push_back({from, transition.to, error.to_rational(error_bit_count)});
        max_relative_error = std::max(max_relative_error, std::min(error / probability, {1.0}).to_double());
        add_reverse_error(from, transition.to);
      }
      normalize_row(from, explored_mass, std::span{moves}.last(enumeration_.get_transitions(from).size()));
    }
    set_kernel(std::move(moves), max_relative_error);
    const AtomTable error_table{points_, true, std::move(errors)};
    result_.model.rounding.kernel = make_kernel(result_.model.space, error_table);
    result_.model.rounding.relative_error += tolerance_ + max_unexplored;
    if (!absolute_kernel_errors_.empty()) {
      worst_case_kernel_errors_ = make_kernel(
          result_.model.space, add_scaled_table(error_table, 1, {points_, true, std::move(absolute_kernel_errors_)}));
    }
  }

  void set_target(const Weights& weights) {
    Model& model = result_.model;
    std::vector<Rational> values = weights.exact_values;
    std::vector<Rational> precision_errors(enumeration_.rows.size());
    std::vector<Rational> absolute_errors(enumeration_.rows.size());
    for (PointId state = 0; state < weights.rounded_values.size(); ++state) {
      const ExtendedFloat& weight = weights.rounded_values[state];
      values.push_back(clamp_value(state, weight).to_rational());
      if (weights.can_underflow && weight < weights.float_errors.min_normal) {
        absolute_errors[state] = Rational::from_double(weights.float_errors.underflow);
      } else if (!weight.is_zero() && weight < min_value_) {
        absolute_errors[state] = values.back();
      } else if (const double error = weights.relative_errors.at(state); error > tolerance_ / 2) {
        const double allowed_error = std::min(error, max_precision_tolerance);
        result_.weight_tolerance = std::max(result_.weight_tolerance, allowed_error);
        precision_errors[state] = (weight * allowed_error).to_rational(error_bit_count);
        absolute_errors[state] = (weight * (error - allowed_error)).to_rational(error_bit_count);
      }
    }
    if (std::ranges::all_of(values, &Rational::is_zero)) {
      throw InputError{"enumerate: target must have a positive total mass, got 0"};
    }
    values.resize(enumeration_.rows.size());
    model.target = discrete(model.space, values);
    if (!weights.rounded_values.empty()) {
      // Scaling by a power of two gives the errors no more significant bits than the weights.
      model.rounding.target = pow(Rational{2}, std::ilogb(tolerance_)) * *model.target;
      if (result_.weight_tolerance > 0) {
        model.rounding.target = *model.rounding.target + discrete(model.space, precision_errors);
      }
      model.rounding.relative_error += tolerance_ + result_.weight_tolerance;
      model.target = model.target->with_relative_error(tolerance_ + result_.weight_tolerance);
    }
    if (!std::ranges::all_of(absolute_errors, &Rational::is_zero)) {
      worst_case_target_errors_ = model.rounding.target.value() + discrete(model.space, absolute_errors);
    }
  }

  EnumeratedModel build_model() && {
    if (worst_case_kernel_errors_ || worst_case_target_errors_) {
      const Rounding& rounding = result_.model.rounding;
      result_.worst_case_rounding =
          Rounding{.target = worst_case_target_errors_ ? worst_case_target_errors_ : rounding.target,
                   .kernel = worst_case_kernel_errors_ ? worst_case_kernel_errors_ : rounding.kernel};
    }
    return std::move(result_);
  }

 private:
  /// The complement is more accurate than a sum of many branches, unless it cancels.
  [[nodiscard]] ExtendedFloat sum_explored_mass(PointId from) const {
    const TransitionEnumeration::Row& row = enumeration_.rows[from];
    if (row.unexplored_mass < 1e-3) {
      return 1 - row.unexplored_mass.to_double();
    }
    ExtendedFloat sum = row.staying_probability;
    for (const TransitionEnumeration::Transition& transition : enumeration_.get_transitions(from)) {
      sum += transition.probability;
    }
    return sum;
  }

  ExtendedFloat clamp_value(PointId state, const ExtendedFloat& value) {
    if (value.is_zero() || value >= min_value_) {
      return value;
    }
    result_.clamped_state = result_.clamped_state.value_or(state);
    return min_value_;
  }

  void add_absolute_error(PointId from, PointId to, const ExtendedFloat& error) {
    if (!error.is_zero()) {
      absolute_kernel_errors_.push_back(
          {from, to, std::clamp(error, min_value_, ExtendedFloat{1.0}).to_rational(error_bit_count)});
    }
  }

  /// Returns the error that the model allows, and records any further error of the worst case.
  ExtendedFloat bound_error(PointId from, const TransitionEnumeration::Transition& transition,
                            const ExtendedFloat& probability) {
    const ExtendedFloat& unexplored = enumeration_.rows[from].unexplored_mass;
    const double max_tolerance =
        enumeration_.has_single_precision ? max_precision_tolerance : max_cancellation_tolerance;
    const ExtendedFloat rounding_error = std::min(transition.rounding_error, probability * max_tolerance);
    result_.cancellation_tolerance =
        std::max(result_.cancellation_tolerance, (rounding_error / probability).to_double());
    add_absolute_error(from, transition.to,
                       (transition.rounding_error - rounding_error) + unexplored +
                           (probability == min_value_ ? min_value_ : ExtendedFloat{}));
    return probability * (tolerance_ + 2 * unexplored.to_double()) + rounding_error + transition.unexplored_mass * 2.0;
  }

  /// A missing reverse transition may have been rounded to 0, or may be unexplored.
  void add_reverse_error(PointId from, PointId to) {
    const TransitionEnumeration::Row& row = enumeration_.rows[to];
    if (!std::ranges::binary_search(enumeration_.get_transitions(to), from, {},
                                    &TransitionEnumeration::Transition::to)) {
      const FloatErrors& errors = enumeration_.has_single_precision ? single_errors : double_errors;
      add_absolute_error(to, from, row.unexplored_mass + (row.has_zero_outcome ? errors.cancellation : 0));
    }
  }

  /// The staying probability is implicit: 1 minus the sum of `moves`. If it is small or 0, the largest move absorbs the
  /// rounding errors of the others.
  void normalize_row(PointId from, const ExtendedFloat& explored_mass, std::span<Atom> moves) {
    const TransitionEnumeration::Row& row = enumeration_.rows[from];
    if (moves.empty() || row.staying_probability > explored_mass * min_implicit_staying_probability) {
      return;
    }
    Rational remainder = 1 - clamp_value(from, row.staying_probability / explored_mass).to_rational();
    for (const Atom& move : moves) {
      remainder -= move.value;
    }
    std::ranges::max_element(moves, {}, &Atom::value)->value += remainder;
  }

  const TransitionEnumeration& enumeration_;
  double tolerance_;
  std::shared_ptr<const PointTable> points_;
  EnumeratedModel result_;
  ExtendedFloat min_value_;
  std::vector<Atom> absolute_kernel_errors_;
  std::optional<Kernel> worst_case_kernel_errors_;
  std::optional<Measure> worst_case_target_errors_;
};

}  // namespace

EnumeratedModel build_model(Space space, TransitionEnumeration enumeration, const Weights& weights, double tolerance) {
  ModelBuilder builder{std::move(space), enumeration, tolerance};
  builder.set_target(weights);
  if (enumeration.is_exact) {
    builder.set_kernel(std::move(enumeration.exact_branches));
  } else {
    builder.set_rounded_kernel();
  }
  return std::move(builder).build_model();
}

}  // namespace hastings
