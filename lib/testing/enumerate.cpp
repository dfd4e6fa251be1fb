#include <fmt/format.h>

#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/check/comparison.hpp>
#include <hastings/check/mixing.hpp>
#include <hastings/testing/enumerate.hpp>
#include <unordered_set>

#include "enumerated_kernel.hpp"
#include "hidden_transitions.hpp"
#include "imprecise_transitions.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_solved_state_count = 2'000;

/// A duplicate in `names` gets its state's index as a suffix.
Space make_label_space(std::vector<std::string> names) {
  std::unordered_set<std::string> used_names;
  for (std::size_t id = 0; id < names.size(); ++id) {
    while (!used_names.insert(names[id]).second) {
      names[id] += " #" + std::to_string(id);
    }
  }
  return Space{{Coordinate::labelled("state", std::move(names))}};
}

PointId to_point_id(const Rational& value) { return static_cast<PointId>(value.to_integer().value()); }

/// Formats `value` with ten significant digits, as exp(...) if it is outside the normal range of double.
std::string format_rounded(const Rational& value) {
  return std::isnormal(value.to_double()) || value.is_zero() ? fmt::format("{:.10g}", value.to_double())
                                                             : fmt::format("exp({:.10g})", compute_log_abs(value));
}

Rational get_value_or_zero(const Rational* entry) { return entry == nullptr ? 0 : *entry; }

/// The absolute error of a logarithm grows with its magnitude, and is a relative error of the weight.
double bound_weight_error(double log_weight, const FloatErrors& errors) {
  constexpr double max_log_error = 700;
  return std::expm1(std::min(errors.cancellation * (1 + std::abs(log_weight)), max_log_error));
}

/// The reason why the enumeration cannot prove that a verdict holds; empty if it can.
std::string describe_incomplete_row(const TransitionEnumeration& enumeration, const std::vector<std::string>& names,
                                    double max_unexplored) {
  for (std::size_t state = 0; state < enumeration.rows.size(); ++state) {
    const TransitionEnumeration::Row& row = enumeration.rows[state];
    if (row.has_skipped_outcome) {
      return fmt::format(
          "a branch from state {} has a log probability below {}, which is too improbable to judge; use -infinity for "
          "an impossible move",
          names[state], min_log_probability);
    }
    if (row.unexplored_mass > max_unexplored) {
      return fmt::format(
          "{:.2g} of the probability of state {} is unexplored, which is more than {:.2g}; if a loop redraws among "
          "many "
          "outcomes, make it one choice(...) with weights of 0",
          std::max(row.unexplored_mass.to_double(), std::numeric_limits<double>::min()), names[state], max_unexplored);
    }
    if (row.loop_exit_state) {
      return fmt::format(
          "a loop from state {} ends in state {} after more than {} draws, and the enumerated branches do not account "
          "for that transition; if the loop has an iteration limit, leave the state unchanged at that limit",
          names[state], names[*row.loop_exit_state], row.depth);
    }
    if (!row.has_converged) {
      return fmt::format(
          "too much of a rare transition from state {} is unexplored after {} draws; if a loop redraws among many "
          "outcomes, make it one choice(...) with weights of 0",
          names[state], row.depth);
    }
  }
  return "";
}

/// Empty if `transition` is nullopt.
std::string describe_imprecise_transition(const std::optional<std::pair<PointId, PointId>>& transition,
                                          const std::vector<std::string>& names) {
  return transition ? fmt::format(
                          "the flows balance, but the transition from state {} to state {} is too improbable to judge: "
                          "rounding can "
                          "change its probability by more than {:g}%; draw it with its own uniform(), and compare "
                          "log(uniform()) with "
                          "the logarithm of the smaller probability",
                          names[transition->first], names[transition->second], 100 * max_cancellation_tolerance)
                    : "";
}

}  // namespace

Weights Weights::from_values(std::vector<Rational> weights) {
  if (const auto negative_weight = std::ranges::find(weights, -1, &Rational::get_sign);
      negative_weight != weights.end()) {
    throw InputError{fmt::format("enumerate: the weight of target.states[{}] must be non-negative, got {}",
                                 negative_weight - weights.begin(), negative_weight->to_string())};
  }
  return {.exact_values = std::move(weights)};
}

Weights Weights::from_values(const std::vector<double>& weights, const FloatErrors& errors) {
  Weights result{.can_underflow = true, .float_errors = errors};
  for (const double weight : weights) {
    if (std::isinf(weight) || weight < 0) {
      throw InputError{fmt::format("enumerate: the weight of target.states[{}] must be finite and non-negative, got {}",
                                   result.rounded_values.size(), weight)};
    }
    result.rounded_values.emplace_back(std::isnan(weight) ? 0 : weight);
    result.relative_errors.push_back(weight > 0 ? bound_weight_error(std::log(weight), errors) : 0);
  }
  return result;
}

Weights Weights::from_logs(const std::vector<double>& log_weights, const FloatErrors& errors) {
  double max_log_weight = -std::numeric_limits<double>::max();
  for (const double log_weight : log_weights) {
    max_log_weight = std::fmax(max_log_weight, log_weight);
  }
  if (std::isinf(max_log_weight)) {
    throw InputError{
        fmt::format("enumerate: the log density of target.states[{}] must be below +infinity, got +infinity",
                    std::ranges::find(log_weights, max_log_weight) - log_weights.begin())};
  }
  Weights weights{.float_errors = errors};
  for (const double log_weight : log_weights) {
    // Any value below min_log_probability is clamped again, and reported, when the model is built.
    weights.rounded_values.push_back(
        std::isfinite(log_weight)
            ? ExtendedFloat::from_log(std::max(log_weight - max_log_weight, 2 * min_log_probability))
            : 0.0);
    weights.relative_errors.push_back(std::isfinite(log_weight) ? bound_weight_error(log_weight, errors) : 0);
  }
  return weights;
}

EnumeratedChain::EnumeratedChain(TransitionEnumeration enumeration, std::shared_ptr<IndexedStep> step,
                                 std::vector<std::string> names, const Weights& weights,
                                 const EnumerationOptions& options)
    : step_{std::move(step)},
      options_{options},
      has_floating_point_values_{!enumeration.is_exact || !weights.rounded_values.empty()},
      has_single_precision_{enumeration.has_single_precision},
      undecided_reason_{describe_incomplete_row(enumeration, names, options.unexplored)} {
  if (names.empty()) {
    throw InputError{"enumerate: target must have a positive total mass, got 0"};
  }
  for (const TransitionEnumeration::Row& row : enumeration.rows) {
    depths_.push_back(row.depth);
    if (!row.unexplored_mass.is_zero()) {
      max_unexplored_probability_ =
          std::max({max_unexplored_probability_, row.unexplored_mass.to_double(), std::numeric_limits<double>::min()});
    }
    has_missing_branches_ = has_missing_branches_ || !row.unexplored_mass.is_zero() || row.has_skipped_outcome;
  }
  const ImpreciseTransitions imprecise_transitions = find_imprecise_transitions(enumeration, weights);
  imprecise_pair_reason_ = describe_imprecise_transition(imprecise_transitions.first_transition, names);
  rounding_reason_ = describe_imprecise_transition(imprecise_transitions.bottleneck_transition, names);
  if (const std::optional<PointId> state = find_hidden_transition_source(enumeration, weights, *step_)) {
    rounding_reason_ = fmt::format(
        "the flows balance, but the chain is reducible, and a probability or a weight of 0 at state {} may be a "
        "rounded value that joins its classes and is too improbable to judge; compare log(uniform()) with the "
        "logarithm of the smaller probability and use log_weighted, or give an exact 0 or 1 as an integer",
        names[*state]);
  }
  EnumeratedModel enumerated_model =
      build_model(make_label_space(std::move(names)), std::move(enumeration), weights, options.tolerance);
  model_ = std::move(enumerated_model.model);
  worst_case_rounding_ = std::move(enumerated_model.worst_case_rounding);
  cancellation_tolerance_ = enumerated_model.cancellation_tolerance;
  weight_tolerance_ = enumerated_model.weight_tolerance;
  if (enumerated_model.clamped_state && undecided_reason_.empty()) {
    undecided_reason_ = fmt::format(
        "state {} has a relative weight or a transition probability below exp({}), which is too improbable to judge",
        model_.space.get_coordinate(0).labels[*enumerated_model.clamped_state], enumerated_model.min_log_value);
  }
}

const Model& EnumeratedChain::model() const {
  if (!undecided_reason_.empty()) {
    throw Undecidable{undecided_reason_};
  }
  if (worst_case_rounding_ || !rounding_reason_.empty()) {
    if (const Verdict verdict = judge_balance(&BalanceChecker::check_invariance); verdict.is_undecided()) {
      throw Undecidable{verdict.get_reason()};
    }
  }
  return model_;
}

std::string EnumeratedChain::format_replay(PointId from, PointId to) const {
  return format_most_probable_branch(*step_, from, to, depths_.at(from));
}

Verdict EnumeratedChain::judge_balance(Verdict (BalanceChecker::*check)() const) const {
  const auto judge_with_rounding = [&](const Rounding& rounding) {
    return (BalanceChecker{*model_.kernel, *model_.target, rounding}.*check)();
  };
  Verdict verdict = judge_with_rounding(model_.rounding);
  if (!verdict.fails()) {
    const std::string& reason = undecided_reason_.empty() ? rounding_reason_ : undecided_reason_;
    return reason.empty() ? verdict : Verdict::make_undecided(reason);
  }
  // Unexplored branches can also connect states that no enumerated transition connects.
  const bool is_within_unexplored = max_unexplored_probability_ > 0 && verdict.mass().is_finite() &&
                                    verdict.mass().to_double() <= 2 * max_unexplored_probability_;
  Verdict worst_case_verdict =
      worst_case_rounding_ && !is_within_unexplored ? judge_with_rounding(*worst_case_rounding_) : verdict;
  if (worst_case_verdict.fails() && !is_within_unexplored) {
    return worst_case_verdict;
  }
  if (!undecided_reason_.empty()) {
    return verdict.set_undecided(undecided_reason_);
  }
  return verdict.set_undecided(
      max_unexplored_probability_ > 0
          ? "the explored branches do not balance, but the unexplored ones could cancel the imbalance; "
            "lower EnumerationOptions::unexplored"
          : "the flows do not balance, but the states or branches involved are too improbable to "
            "judge: a probability or a weight underflows, cancels as in 1 - p, or loses digits to single "
            "precision or a large log density; compare log(uniform()) with the logarithm of the smaller "
            "probability, and use log_weighted with doubles and without large constants");
}

Verdict EnumeratedChain::add_tolerance(Verdict verdict) const {
  if (!has_floating_point_values_) {
    return verdict;
  }
  std::string note = fmt::format("a relative {:.2g}", options_.tolerance);
  if (cancellation_tolerance_ > options_.tolerance) {
    note += fmt::format(", or {:.2g} in a probability that lost digits to {}", cancellation_tolerance_,
                        has_single_precision_ ? "single precision" : "cancellation or underflow");
  }
  if (weight_tolerance_ > options_.tolerance) {
    note += fmt::format(", or {:.2g} in a weight that lost digits to single precision or a large log density",
                        weight_tolerance_);
  }
  if (max_unexplored_probability_ > 0) {
    note += fmt::format(
        "; up to {:.2g} of a state's probability is unexplored, and is assumed to repeat the explored "
        "iterations of its loop",
        max_unexplored_probability_);
  }
  return verdict.set_tolerance(std::max({options_.tolerance, cancellation_tolerance_, weight_tolerance_}))
      .add_note(Verdict::Note::Topic::tolerance, std::move(note));
}

Verdict EnumeratedChain::adjust_mixing_verdict(Verdict verdict) const {
  if (verdict.fails() && has_missing_branches_) {
    return Verdict::make_undecided("in the enumerated branches, " + verdict.get_reason() + "; but some are unexplored");
  }
  return has_missing_branches_ && !undecided_reason_.empty() ? Verdict::make_undecided(undecided_reason_)
                                                             : add_tolerance(std::move(verdict));
}

void EnumeratedChain::explain_pair(Verdict& verdict, PointId from, PointId to) const {
  const std::vector<std::string>& names = model_.space.get_coordinate(0).labels;
  const AtomTable& target = model_.target->get_pieces().atoms;
  const Rational mass = target.compute_total();
  const auto describe_flow = [&](Verdict::Note::Topic topic, PointId start, PointId end) {
    const Measure moves = row(*model_.kernel, {start}).moves;
    const Rational probability = get_value_or_zero(moves.get_pieces().atoms.find_value(Point{end}));
    const std::string draws = format_replay(start, end);
    const auto format_value = [&](const Rational& value) {
      return has_floating_point_values_ ? format_rounded(value) : Amount{value}.to_decimal_string();
    };
    verdict.add_note(topic, fmt::format("{} has {} of the target, and {}", names[start],
                                        format_value(get_value_or_zero(target.find_value(Point{start})) / mass),
                                        draws.empty() ? "never goes to " + names[end]
                                                      : fmt::format("goes to {} with probability {}", names[end],
                                                                    format_value(probability))));
    if (!draws.empty()) {
      verdict.add_note(Verdict::Note::Topic::replay, fmt::format("from {}, {}", names[start], draws));
    }
  };
  describe_flow(Verdict::Note::Topic::forward_flow, from, to);
  describe_flow(Verdict::Note::Topic::reverse_flow, to, from);
}

void EnumeratedChain::explain_net_flow(Verdict& verdict) const {
  const AtomTable flows = flow(*model_.target, *model_.kernel).get_pieces().atoms;
  const AtomTable net_flows = add_scaled_table(flows, -1, flows.transpose_table());
  const Rational tolerance = Rational::from_double(2 * (model_.rounding.relative_error + cancellation_tolerance_));
  const auto rank_pair = [&](const Atom& atom) {
    return std::pair{abs(atom.value) > tolerance * get_value_or_zero(flows.find_value(net_flows.get_point(atom))),
                     abs(atom.value)};
  };
  const Atom& max_net_flow = *std::ranges::max_element(
      net_flows.get_row(net_flows.get_points()->find_point(verdict.witness().point)), {}, rank_pair);
  const Point pair = net_flows.get_point(max_net_flow);
  const bool is_outflow = max_net_flow.value.get_sign() > 0;
  explain_pair(verdict, to_point_id(pair[is_outflow ? 0 : 1]), to_point_id(pair[is_outflow ? 1 : 0]));
}

bool EnumeratedChain::can_compute_effect() const {
  return size() <= max_solved_state_count && undecided_reason_.empty();
}

void EnumeratedChain::add_effect(Verdict& verdict) const {
  const Precision precision = has_floating_point_values_ ? Precision::floating : Precision::exact_if_feasible;
  const Measure& target = *model_.target;
  verdict.set_effect(compute_effect(analyze(*model_.kernel, target, {.precision = precision}).stationary, target));
}

Verdict is_reversible(const EnumeratedChain& chain) {
  Verdict verdict = chain.judge_balance(&BalanceChecker::check_reversibility);
  if (verdict.holds() && !chain.imprecise_pair_reason_.empty()) {
    verdict = Verdict::make_undecided(chain.imprecise_pair_reason_);
  }
  if (verdict.fails()) {
    chain.explain_pair(verdict, to_point_id(verdict.witness().point[0]), to_point_id(verdict.witness().point[1]));
    if (chain.can_compute_effect() && chain.judge_balance(&BalanceChecker::check_invariance).fails()) {
      chain.add_effect(verdict);
    }
  }
  return chain.add_tolerance(std::move(verdict));
}

Verdict is_invariant(const EnumeratedChain& chain) {
  Verdict verdict = chain.judge_balance(&BalanceChecker::check_invariance);
  if (verdict.fails()) {
    chain.explain_net_flow(verdict);
    if (chain.can_compute_effect()) {
      chain.add_effect(verdict);
    }
  }
  return chain.add_tolerance(std::move(verdict));
}

Verdict is_irreducible(const EnumeratedChain& chain) {
  return chain.adjust_mixing_verdict(is_irreducible(*chain.model_.kernel, *chain.model_.target));
}

Verdict is_aperiodic(const EnumeratedChain& chain) {
  return chain.adjust_mixing_verdict(is_aperiodic(*chain.model_.kernel, *chain.model_.target));
}

}  // namespace hastings
