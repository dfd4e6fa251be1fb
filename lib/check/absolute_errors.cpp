#include "absolute_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <limits>

#include "geometry/notation.hpp"
#include "measure/rounded_matrix.hpp"

namespace hastings {
namespace {

struct InputPrecision {
  /// 0 if the input is exact.
  double relative_error = 0;
  bool is_single_precision = false;
};

/// `key` is "kernel" or "target". An input from Eigen stores its relative error, whereas that of a file is in
/// `rounding`.
InputPrecision get_input_precision(const Kernel& kernel, const Measure& target, const Rounding& rounding,
                                   std::string_view key) {
  if (kernel.get_relative_error() + target.get_relative_error() > 0) {
    const double error = key == "kernel" ? kernel.get_relative_error() : target.get_relative_error();
    return {error, error >= get_float_error().to_double()};
  }
  const auto input = std::ranges::find(rounding.inputs, key, &RoundedInput::key);
  return input == rounding.inputs.end()
             ? InputPrecision{}
             : InputPrecision{input->relative_error, input->description.ends_with(single_precision_description)};
}

/// Whether no value would underflow to 0 in single precision.
bool is_in_float_range(const AtomTable& table) {
  return std::ranges::all_of(table.get_atoms(), [](const Atom& atom) { return atom.value.to_double() > 0x1p-150; });
}

/// Uses compensated summation, whose error of a few machine epsilons is negligible beside a non-zero `tolerance`.
bool is_total_near_one(const AtomTable& table, double tolerance) {
  double total = 0;
  double compensation = 0;
  for (const Atom& atom : table.get_atoms()) {
    const double term = atom.value.to_double() - compensation;
    const double previous_total = std::exchange(total, total + term);
    compensation = (total - previous_total) - term;
  }
  return std::abs(total - 1) <= tolerance;
}

/// The absolute errors of the entries of one input.
class AbsoluteErrorModel {
 public:
  /// `may_be_single_precision` is set for formats that have too few digits to determine the precision.
  AbsoluteErrorModel(InputPrecision precision, bool may_be_single_precision)
      : precision_{precision},
        // One subnormal unit for the arithmetic, and one for printing its result.
        underflow_error_{2 * (precision.is_single_precision || may_be_single_precision
                                  ? double{std::numeric_limits<float>::denorm_min()}
                                  : std::numeric_limits<double>::denorm_min())} {}

  [[nodiscard]] double get_underflow_error() const { return underflow_error_; }

  /// Returns 0 if the relative error of `value` covers the absolute error. Only a probability can be a complement, 1 -
  /// p.
  [[nodiscard]] double get_error(double value, bool is_probability) const {
    // The digits of a complement are exact, so the error of the arithmetic does not apply to them.
    const double print_error = precision_.is_single_precision
                                   ? 2 * double{std::numeric_limits<float>::epsilon()}
                                   : std::max(precision_.relative_error - double_error_, 0x1p-51);
    const double error = is_probability && can_be_complement(value, print_error, precision_.is_single_precision)
                             ? get_cancellation_error(precision_.is_single_precision)
                             : underflow_error_;
    return precision_.relative_error > 0 && error > value * precision_.relative_error ? error : 0;
  }

 private:
  InputPrecision precision_;
  double underflow_error_;
  double double_error_ = get_double_error().to_double();
};

class AbsoluteErrorCollector {
 public:
  AbsoluteErrorCollector(const Kernel& kernel, const Measure& target)
      : state_space_{kernel.get_state_space()},
        transitions_{compute_atoms(kernel)},
        weights_{get_values_at(target.get_pieces().atoms, *transitions_.get_points())} {}

  [[nodiscard]] const AtomTable& get_transitions() const { return transitions_; }

  void add_weight_errors(const AbsoluteErrorModel& model, bool is_normalized) {
    std::vector<bool> has_underflowed(weights_.size());
    for (const Atom& atom : transitions_.get_atoms()) {
      if (weights_[atom.to]->is_zero() && is_flow_below(atom, std::log(model.get_underflow_error()))) {
        has_underflowed[atom.to] = true;
      }
    }
    for (PointId state = 0; state < weights_.size(); ++state) {
      const double weight = weights_[state]->to_double();
      const double error = has_underflowed[state]       ? model.get_underflow_error()
                           : weights_[state]->is_zero() ? 0
                                                        : model.get_error(weight, is_normalized);
      if (error > 0) {
        weight_errors_.push_back({state, 0, Rational::from_double(error)});
        if (update_max_relative_error(error, weight)) {
          input_.description = fmt::format("the weight {:.3g} of {} has a floating-point error of up to {:.1g}", weight,
                                           format_state(state), error);
        }
      }
    }
  }

  /// A transition that is no larger than its error may be 0, so `check_tolerance` treats it as a rounded zero.
  void add_transition_errors(const AbsoluteErrorModel& model, std::span<const Atom> selected_transitions) {
    for (const Atom& atom : selected_transitions) {
      if (atom.from == atom.to) {
        continue;
      }
      const double probability = atom.value.to_double();
      if (const double error = model.get_error(probability, true); error > 0) {
        transition_errors_.push_back({atom.from, atom.to, Rational::from_double(error)});
        const bool is_rounded_zero = atom.value <= transition_errors_.back().value && !weights_[atom.to]->is_zero();
        if (!is_rounded_zero && !weights_[atom.from]->is_zero() && update_max_relative_error(error, probability)) {
          input_.description =
              fmt::format("the probability {:.3g} from {} to {} has a floating-point error of up to {:.1g}",
                          probability, format_state(atom.from), format_state(atom.to), error);
        }
      }
      if (transitions_.find_value(atom.to, atom.from) == nullptr && !weights_[atom.to]->is_zero() &&
          is_flow_below(atom, compute_log_abs(*weights_[atom.to]) + std::log(model.get_underflow_error()))) {
        transition_errors_.push_back({atom.to, atom.from, Rational::from_double(model.get_underflow_error())});
      }
    }
  }

  std::optional<Rounding> add_to_rounding(Rounding rounding) && {
    if (weight_errors_.empty() && transition_errors_.empty()) {
      return std::nullopt;
    }
    const Measure weight_errors{state_space_, {{transitions_.get_points(), false, std::move(weight_errors_)}, {}}};
    rounding.target = rounding.target ? *rounding.target + weight_errors : weight_errors;
    AtomTable errors = transitions_.with_atoms(std::move(transition_errors_));
    rounding.kernel = Kernel::from_pieces(
        state_space_.pairs(),
        {rounding.kernel ? add_scaled_table(compute_atoms(*rounding.kernel), 1, errors) : std::move(errors), {}});
    rounding.inputs.push_back(std::move(input_));
    return rounding;
  }

 private:
  /// Whether the flow of `transition` is positive and at most about exp(log_bound).
  [[nodiscard]] bool is_flow_below(const Atom& transition, double log_bound) const {
    const Rational& weight = *weights_[transition.from];
    return !weight.is_zero() && compute_log_abs(weight) + compute_log_abs(transition.value) <= log_bound + 1;
  }

  /// Records `error` / `value`, and returns whether it is the new maximum relative error.
  bool update_max_relative_error(double error, double value) {
    const double relative_error = value > 0 ? error / value : std::numeric_limits<double>::infinity();
    return std::exchange(input_.relative_error, std::max(input_.relative_error, relative_error)) < relative_error;
  }

  [[nodiscard]] std::string format_state(PointId state) const {
    return format_point(state_space_, transitions_.get_points()->get_point(state));
  }

  Space state_space_;
  AtomTable transitions_;
  std::vector<const Rational*> weights_;
  std::vector<Atom> weight_errors_;
  std::vector<Atom> transition_errors_;
  RoundedInput input_{absolute_error_key, "the entries have absolute floating-point errors"};
};

}  // namespace

std::optional<Rounding> add_absolute_errors(const Kernel& kernel, const Measure& target, const Rounding& rounding,
                                            const std::vector<Atom>* selected_transitions) {
  const InputPrecision kernel_precision = get_input_precision(kernel, target, rounding, "kernel");
  const InputPrecision target_precision = get_input_precision(kernel, target, rounding, "target");
  const double max_error = std::max(kernel_precision.relative_error, target_precision.relative_error);
  if (max_error == 0 || rounding.inputs.empty() || rounding.inputs.back().key == absolute_error_key ||
      !is_finite(kernel) || !target.get_pieces().cells.empty()) {
    return std::nullopt;
  }
  AbsoluteErrorCollector collector{kernel, target};
  const bool may_be_single_precision = max_error >= std::numeric_limits<float>::epsilon() &&
                                       is_in_float_range(collector.get_transitions()) &&
                                       is_in_float_range(target.get_pieces().atoms);
  const bool is_normalized = is_total_near_one(target.get_pieces().atoms, 2 * target_precision.relative_error);
  collector.add_weight_errors({target_precision, may_be_single_precision}, is_normalized);
  collector.add_transition_errors(
      {kernel_precision, may_be_single_precision},
      selected_transitions != nullptr ? std::span{*selected_transitions} : collector.get_transitions().get_atoms());
  return std::move(collector).add_to_rounding(rounding);
}

bool can_underflow_between_modes(const Kernel& kernel, const Measure& target, const Rounding& rounding) {
  // A target such as 1, 0, 1 does not determine its precision, so the kernel's precision is also considered.
  const InputPrecision target_precision = get_input_precision(kernel, target, rounding, "target");
  if (target_precision.relative_error == 0 || !is_finite(kernel) ||
      !(target_precision.is_single_precision ||
        get_input_precision(kernel, target, rounding, "kernel").is_single_precision)) {
    return false;
  }
  const AtomTable transitions = compute_atoms(kernel);
  const std::vector<const Rational*> weights = get_values_at(target.get_pieces().atoms, *transitions.get_points());
  if (std::ranges::none_of(weights, &Rational::is_zero)) {
    return false;
  }
  const auto count_support_components = [&](bool includes_zero_weights) {
    boost::disjoint_sets_with_storage<> components{weights.size()};
    for (const Atom& atom : transitions.get_atoms()) {
      if (includes_zero_weights || (!weights[atom.from]->is_zero() && !weights[atom.to]->is_zero())) {
        components.union_set(atom.from, atom.to);
      }
    }
    std::vector<bool> has_support(weights.size());
    for (std::size_t state = 0; state < weights.size(); ++state) {
      if (!weights[state]->is_zero()) {
        has_support[components.find_set(state)] = true;
      }
    }
    return std::count(has_support.begin(), has_support.end(), true);
  };
  return count_support_components(true) < count_support_components(false);
}

}  // namespace hastings
