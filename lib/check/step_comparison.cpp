#include "step_comparison.hpp"

#include <fmt/format.h>

#include <hastings/random/random.hpp>

#include "refinement.hpp"
#include "step_analysis.hpp"
#include "step_checker.hpp"
#include "tail_conductance.hpp"

namespace hastings {
namespace {

/// `invariance` is the verdict of `prove_step_invariance`. If it is undecided, the stationary law may refute it.
Analysis analyze_step_rule(const StepModel& model, Rule::Kind rule, Verdict& invariance,
                           const AnalysisOptions& options) {
  constexpr double min_distance_to_error_ratio = 20;
  try {
    // Except under a custom rule, the proof of invariance is one of detailed balance.
    auto [analysis, distance] =
        analyze_step_model(model, rule, invariance.holds() && rule != Rule::Kind::custom, options);
    if (invariance.is_undecided() && distance.is_finite() &&
        distance.to_double() > min_distance_to_error_ratio * distance.get_absolute_error()) {
      invariance =
          Verdict::make_refuted(
              fmt::format("the total variation between the chain's stationary law and the target is about {:.2g}",
                          distance.to_double()))
              .weaken_evidence(Evidence::tolerance);
    }
    validate_gap_in_tails(model, rule, analysis);
    return std::move(analysis);
  } catch (const Undecidable& error) {
    throw UnsupportedAnalysisError{error.what()};
  }
}

/// Whether the acceptance probability of `better` is at least that of `worse` for every pair of states and every
/// factor.
bool has_pointwise_order(Rule::Kind better, Rule::Kind worse) {
  // A product of terms min(1, r_i) is at most min(1, r), if r is the product of the r_i.
  return better == Rule::Kind::metropolis &&
         (worse == Rule::Kind::barker || worse == Rule::Kind::delayed || worse == Rule::Kind::two_stage);
}

/// Sets x' to a random state, whose real coordinates have a random order of magnitude.
void draw_trial_state(const StepModel& model, StepEvaluator<double>& evaluator, Random& random) {
  for (const std::size_t index : model.finite_coordinates) {
    const Coordinate& coordinate = model.space.get_coordinate(index);
    evaluator.get_proposed()[index] = static_cast<double>(random.integer(coordinate.first, coordinate.last));
  }
  const auto flat_index = static_cast<std::size_t>(random.integer(std::int64_t{0}, std::ssize(model.flats) - 1));
  std::vector<double> values;
  for (const auto& [lower, upper] : model.flats[flat_index].ranges) {
    const double distance = random.lognormal(0, 2);
    values.push_back(lower.is_bounded() && upper.is_bounded()
                         ? random.uniform(lower.value.to_double(), upper.value.to_double())
                     : lower.is_bounded() ? lower.value.to_double() + distance
                     : upper.is_bounded() ? upper.value.to_double() - distance
                                          : random.normal(0, distance));
  }
  evaluator.set_proposed(flat_index, values);
}

/// Searches for a proposal that `worse` accepts with a greater probability than `better`. It is drawn from a law that
/// is absolutely continuous with respect to the flow of proposals, so such pairs have positive mass almost surely.
std::optional<Witness> find_order_violation(const StepModel& model, Rule::Kind better, Rule::Kind worse) {
  constexpr int trial_count = 20'000;
  constexpr double min_log_ratio = 1e-6;
  StepEvaluator<double> evaluator{model};
  Random random{0};
  for (int trial = 0; trial < trial_count; ++trial) {
    try {
      draw_trial_state(model, evaluator, random);
      const auto current = evaluator.evaluate_target();
      std::ranges::copy(evaluator.get_proposed(), evaluator.get_current().begin());
      const auto move = current ? evaluator.select_move(0, random) : std::nullopt;
      if (!move || !evaluator.propose_state(*move, random, [](std::size_t) { return false; })) {
        continue;
      }
      const auto proposed = evaluator.evaluate_target();
      if (!proposed || std::ranges::equal(evaluator.get_current(), evaluator.get_proposed())) {
        continue;
      }
      const double log_probability = evaluator.compute_acceptance(worse, 0, *move, *current, *proposed).log();
      if (log_probability > -30 &&
          log_probability > evaluator.compute_acceptance(better, 0, *move, *current, *proposed).log() + min_log_ratio) {
        Witness witness{.space = model.space.pairs()};
        for (const double value : std::span{evaluator.get_variables()}.first(model.get_symbol_offset())) {
          witness.point.push_back(Rational::parse(fmt::format("{:.15g}", value)).value());
        }
        return witness;
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a formula may overflow at a trial state
    } catch (const Undecidable&) {
      break;
    }
  }
  return std::nullopt;
}

Verdict decide_step_order(const StepModel& model, Rule::Kind better, Rule::Kind worse) {
  if (model.steps.size() > 1) {
    return Verdict::make_undecided("the order of the steps of a sweep does not determine that of their product");
  }
  if (has_pointwise_order(better, worse)) {
    return Verdict::make_proved();
  }
  // The flow of a pair sums over the moves and the draws that propose it. One of them decides the order if they have
  // the same factor, or if no other can compensate for it.
  const bool has_one_factor = !model.has_coded_factors();
  if (const auto witness =
          has_one_factor || has_pointwise_order(worse, better)  // NOLINT(readability-suspicious-call-argument)
              ? find_order_violation(model, better, worse)
              : std::nullopt) {
    return Verdict::make_refuted("the other kernel has a larger flow on these transitions", *witness)
        .weaken_evidence(Evidence::tolerance);
  }
  return Verdict::make_undecided("neither a pointwise order nor a counterexample was found");
}

void validate_step_model(const StepModel& model, std::string_view command) {
  model.require_symbol_values(command);
  model.require_target();
}

}  // namespace

Analysis analyze_step_chain(const Model& model, const AnalysisOptions& options) {
  const StepModel& step_model = *model.step_model;
  validate_step_model(step_model, "analyze");
  // An unsupported space is reported before the proof, which may be slow.
  std::ignore = ComponentTarget{step_model};
  Verdict invariance = prove_step_invariance(step_model, step_model.rule.kind);
  Analysis result = analyze_step_rule(step_model, step_model.rule.kind, invariance, options);
  if (invariance.fails()) {
    result.warnings.emplace_back(non_invariance_warning);
  } else if (invariance.is_undecided()) {
    result.warnings.emplace_back(
        "the target is not proved to be invariant, so these values are for the chain's own stationary law; `hastings "
        "check` tests whether that is the target");
  }
  result.warnings.insert(result.warnings.begin(), model.warnings.begin(), model.warnings.end());
  return result;
}

Analysis repeat_step_analysis(const StepModel& model, Rule::Kind rule, const AnalysisOptions& options) {
  validate_step_model(model, "analyze");
  Verdict invariance = prove_step_invariance(model, rule);
  return analyze_step_rule(model, rule, invariance, options);
}

Comparison compare_step_rules(const Model& model, const std::vector<Rule>& rules, const AnalysisOptions& options) {
  const StepModel& step_model = *model.step_model;
  validate_step_model(step_model, "compare");
  Comparison result{{}, {}, model.warnings};
  for (const Rule& rule : rules) {
    Comparison::Entry& entry =
        result.rules.emplace_back(Comparison::Entry{rule.name(), prove_step_invariance(step_model, rule.kind), {}});
    try {
      entry.analysis = analyze_step_rule(step_model, rule.kind, entry.invariant, options);
    } catch (const UnsupportedAnalysisError& error) {
      result.warnings.push_back(rule.name() + ": " + error.get_cause());
    }
    for (const Rule& other : rules) {
      if (other.kind != rule.kind) {
        result.orders.push_back({rule.name(), other.name(), decide_step_order(step_model, rule.kind, other.kind)});
      }
    }
  }
  return result;
}

}  // namespace hastings
