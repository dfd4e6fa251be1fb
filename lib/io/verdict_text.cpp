#include "verdict_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <hastings/kernel/kernel.hpp>
#include <map>
#include <ostream>

#include "exact/decimal_format.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"

namespace hastings {
namespace {

/// Replaces each long fraction by a decimal. In an inexact verdict these are the exact values of doubles.
std::string shorten_fractions(std::string text) {
  constexpr std::string_view digits = "0123456789/";
  constexpr std::size_t max_length = 13;
  for (std::size_t start = text.find_first_of(digits); start != std::string::npos;) {
    const std::string_view word = std::string_view{text}.substr(start, text.find_first_not_of(digits, start) - start);
    const bool is_long = word.size() > max_length && std::ranges::count(word, '/') == 1 &&
                         (start == 0 || std::isalpha(static_cast<unsigned char>(text[start - 1])) == 0);
    const std::optional<Rational> number = is_long ? Rational::parse(word) : std::nullopt;
    const std::string replacement = number ? format_decimal(*number, 15) : std::string{word};
    start = text.replace(start, word.size(), replacement).find_first_of(digits, start + replacement.size());
  }
  return text;
}

double convert_to_double(const Verdict::Mismatch::Number& number) {
  const Rational* exact = std::get_if<Rational>(&number);
  return exact != nullptr ? exact->to_double() : std::get<double>(number);
}

std::string format_mismatch(const Verdict::Mismatch& mismatch) {
  using Quantity = Verdict::Mismatch::Quantity;
  const auto format_values = [&](std::string_view subject, int digit_count) {
    const auto format_value = [&](const Verdict::Mismatch::Number& number) {
      const Rational* exact = std::get_if<Rational>(&number);
      return exact != nullptr ? exact->to_string() : fmt::format("{:.{}g}", std::get<double>(number), digit_count);
    };
    return fmt::format("{}{} is {}, expected {}", mismatch.is_reverse ? "in the reverse move, " : "", subject,
                       format_value(mismatch.actual), format_value(mismatch.expected));
  };
  const Rational* exact = std::get_if<Rational>(&mismatch.actual);
  switch (mismatch.quantity) {
    case Quantity::factor:
      return format_values("factor", 8);
    case Quantity::log_factor:
      return format_values("log factor", 12);
    case Quantity::frequency:
      return format_values("frequency", 4);
    case Quantity::flow_ratio:
      if (exact != nullptr && *exact >= Rational{11, 10}) {
        return fmt::format("the flow is {} times as large as the reverse flow", Amount{*exact}.to_decimal_string());
      }
      return exact != nullptr
                 ? "the flow exceeds the reverse flow by a relative " + Amount{*exact - 1}.to_decimal_string()
             : std::isinf(std::get<double>(mismatch.actual)) ? "the reverse flow is 0"
                                                             : format_values("flow / reverse flow", 12);
    case Quantity::density_change:
      break;
  }
  return (exact != nullptr ? exact->get_sign() < 0 : std::get<double>(mismatch.actual) < 0) ? "the density decreases"
                                                                                            : "the density increases";
}

std::string format_incorrect_factor(const std::optional<Verdict::Mismatch>& mismatch) {
  if (!mismatch) {
    return "the coded factor is incorrect";
  }
  if (!mismatch->term_formula.empty()) {
    return fmt::format("the correct factor is {}, which is {} times the coded one", mismatch->expected_formula,
                       mismatch->term_formula);
  }
  const double actual = convert_to_double(mismatch->actual);
  const double expected = convert_to_double(mismatch->expected);
  return fmt::format(
      "at the witness, the correct factor is {:.10g} times the coded one",
      mismatch->quantity == Verdict::Mismatch::Quantity::log_factor ? std::exp(expected - actual) : expected / actual);
}

/// The cause, with the formula or the set that it refers to if the verdict has one.
std::string format_cause(const Verdict& verdict) {
  const std::optional<Verdict::Mismatch>& mismatch = verdict.get_mismatch();
  if (verdict.get_cause() == Cause::incorrect_factor) {
    return format_incorrect_factor(mismatch);
  }
  if (verdict.get_cause() == Cause::no_reverse_move && mismatch && !mismatch->expected_formula.empty() &&
      !mismatch->is_reverse && verdict.has_witness() && !verdict.witness().replay) {
    const Space states = verdict.witness().space.get_state_space();
    return "no reverse move exists for " +
           describe_region(states, project_region(verdict.witness().get_region(), states.size()));
  }
  // {} is the formula of the term.
  static const std::map<Cause, std::string_view> templates{
      {Cause::asymmetric_flow, "the flow differs from the reverse flow"},
      {Cause::state_outside_support, "the step leaves the support of the target"},
      {Cause::no_reverse_move, "no reverse move exists, so the factor must be 0"},
      {Cause::jump_to_null_set,
       "mass compared with density: the target has a density at x' but no mass, so the jump must be rejected"},
      {Cause::nan_factor, "the log factor is NaN"},
      {Cause::zero_factor, "the factor is 0, although a reverse move exists"},
      {Cause::inverted_factor, "the factor is inverted"},
      {Cause::missing_factor, "the move is treated as symmetric, but it is not"},
      {Cause::missing_logarithm, "the factor is given instead of its logarithm"},
      {Cause::missing_jacobian, "the Jacobian{} is missing"},
      {Cause::inverted_jacobian, "the Jacobian{} is inverted"},
      {Cause::missing_selection_ratio, "the ratio of the selection probabilities{} is missing"},
      {Cause::inverted_selection_ratio, "the ratio of the selection probabilities{} is inverted"},
      {Cause::missing_jacobian_or_selection_ratio,
       "one of two equal terms{} is missing: the Jacobian, or the ratio of the selection probabilities"},
      {Cause::missing_jacobian_and_selection_ratio,
       "the Jacobian times the ratio of the selection probabilities{} is missing"},
      {Cause::inverted_jacobian_and_selection_ratio,
       "the Jacobian times the ratio of the selection probabilities{} is inverted"},
      {Cause::missing_density_ratio,
       "the draw is treated as symmetric, but it is not: the ratio of its densities{} is missing"},
      {Cause::inverted_density_ratio, "the ratio of the draws' densities{} is inverted"},
      {Cause::state_only_jacobian,
       "the Jacobian is of the state alone; it must include the draw, which the map also changes"},
      {Cause::state_only_jacobian_and_missing_density_ratio,
       "the factor is the Jacobian of the state alone; it must include the draw, and the ratio of its densities"},
      {Cause::rounded_factor, "they differ by less than 1e-4; for code in single precision, raise --tolerance"},
      {Cause::no_proposal_from_state, "the model has no proposal from this state"},
      {Cause::proposal_equals_state,
       "the model never proposes the current state here; log each proposal before it is accepted or rejected"},
      {Cause::impossible_proposal, "the model cannot propose x' from x"}};
  const bool has_formula = mismatch && !mismatch->term_formula.empty();
  return fmt::format(fmt::runtime(templates.at(verdict.get_cause())),
                     has_formula ? ", " + mismatch->term_formula + "," : "");
}

ExplanationLine format_verdict_mass(const Verdict& verdict) {
  using Kind = Verdict::MassKind;
  static const std::map<Kind, std::string_view> meanings{
      {Kind::one_way_flow, "of the target's mass per step"},
      {Kind::step_total_variation, "of the target is moved by one step (total variation)"},
      {Kind::sweep_total_variation, "of the target is moved by one sweep (total variation)"},
      {Kind::differing_states, "of the measure is on states at which the kernels differ"},
      {Kind::singular_part, "is the mass of the singular part"},
      {Kind::joint_singular_to_marginals, "of the joint measure is singular to (first marginal)^2"},
      {Kind::joint_singular_to_every_reference, "of the joint measure is singular to every reference"},
      {Kind::target_singular_to_reference, "of the target is singular to the reference"}};
  return {verdict.get_mass_kind() == Kind::one_way_flow ? "imbalance" : "extent",
          fmt::format("{} {}", verdict.mass().to_string(), meanings.at(verdict.get_mass_kind()))};
}

std::string format_effect(const Verdict::Effect& effect) {
  using Kind = Verdict::Effect::Kind;
  if (effect.region) {
    return fmt::format("stationary probability of {} is {}, expected {}", describe_region(effect.space, *effect.region),
                       effect.actual.to_decimal_string(), effect.expected.to_decimal_string());
  }
  return effect.kind == Kind::other_law       ? "the stationary law differs from the target"
         : effect.kind == Kind::other_measure ? "the invariant measure differs from the target"
                                              : "the invariant measure has infinite mass";
}

std::string_view get_topic_label(Verdict::Note::Topic topic) {
  using Topic = Verdict::Note::Topic;
  static const std::map<Topic, std::string_view> labels{
      {Topic::finding, "finding"},       {Topic::row, "row"},       {Topic::extent, "extent"},
      {Topic::forward_flow, "forward"},  {Topic::replay, "replay"}, {Topic::reverse_flow, "reverse"},
      {Topic::tolerance, "tolerance"},   {Topic::power, "power"},   {Topic::coverage, "tried"},
      {Topic::caution, "caution"},       {Topic::hint, "note"},     {Topic::formula, "formula"},
      {Topic::draws, "draws"},           {Topic::instance, "with"}, {Topic::assumption, "assumes"},
      {Topic::missing_proof, "no proof"}};
  return labels.at(topic);
}

/// The lines that are formatted from exact numbers: the set, the witness with its values, and the mass.
std::vector<ExplanationLine> format_counterexample(const Verdict& verdict) {
  std::vector<ExplanationLine> lines;
  const std::string values = verdict.get_mismatch() ? format_mismatch(*verdict.get_mismatch()) : "";
  if (verdict.has_witness()) {
    const Witness& witness = verdict.witness();
    if (witness.region && witness.region->get_dimension() > 0) {
      lines.push_back({"where", describe_region(witness.space, *witness.region)});
    }
    lines.push_back({"witness", format_witness_point(witness) + (values.empty() ? "" : ": " + values)});
  } else if (!values.empty()) {
    lines.push_back({"values", values});
  }
  if (verdict.mass().is_finite() && !verdict.holds()) {
    lines.push_back(format_verdict_mass(verdict));
  }
  return lines;
}

}  // namespace

std::string_view format_outcome(Verdict::Outcome outcome) {
  return outcome == Verdict::Outcome::holds ? "holds" : outcome == Verdict::Outcome::fails ? "fails" : "undecided";
}

std::string_view format_evidence(Evidence evidence) {
  return evidence == Evidence::exact ? "exact" : evidence == Evidence::tolerance ? "tolerance" : "statistical";
}

bool is_passed_test(const Verdict& verdict) {
  return verdict.holds() && verdict.get_evidence() == Evidence::statistical;
}

std::string_view format_headline(const Verdict& verdict) {
  return is_passed_test(verdict) ? "no fault found" : format_outcome(verdict.outcome());
}

std::string_view format_exactness(const Verdict& verdict) {
  return verdict.is_exact() || is_passed_test(verdict) ? "" : " (inexact)";
}

std::vector<ExplanationLine> format_explanation(const Verdict& verdict) {
  std::vector<ExplanationLine> lines;
  if (const std::optional<Verdict::MoveId>& move = verdict.get_move()) {
    lines.push_back({"move", format_move_label(move->name, move->location)});
  }
  const bool has_cause = verdict.get_cause() != Cause::unknown;
  // A cause with the values at the witness is more specific than the reason.
  if (!verdict.get_reason().empty() && !(verdict.fails() && has_cause && verdict.get_mismatch())) {
    lines.push_back({is_passed_test(verdict) ? "tried" : "reason", verdict.get_reason()});
  }
  if (has_cause) {
    lines.push_back({"cause", format_cause(verdict)});
  }
  for (auto& [label, text] : format_counterexample(verdict)) {
    lines.push_back({label, verdict.is_exact() ? std::move(text) : shorten_fractions(std::move(text))});
  }
  for (const auto& [topic, text] : verdict.get_notes()) {
    lines.insert(topic == Verdict::Note::Topic::missing_proof ? lines.begin() : lines.end(),
                 {get_topic_label(topic), text});
  }
  if (const std::optional<Verdict::Effect>& effect = verdict.get_effect()) {
    lines.push_back({"effect", format_effect(*effect)});
  }
  return lines;
}

std::string format_witness_point(const Witness& witness) {
  const std::optional<Witness::Replay>& replay = witness.replay;
  if (replay && !witness.point.empty()) {
    return format_values(witness.space, replay->state) + " -> " +
           format_values(witness.space, replay->next_state, Primes::all);
  }
  if (replay) {
    const auto format_state = [](std::span<const double> state, std::span<const double> draws, std::string_view prime) {
      return fmt::format("x{} = ({})", prime, fmt::join(state, ", ")) +
             (draws.empty() ? "" : fmt::format(", u{} = ({})", prime, fmt::join(draws, ", ")));
    };
    return format_state(replay->state, replay->draws, "") + " -> " +
           format_state(replay->next_state, replay->reverse_draws, "'");
  }
  const std::span<const Rational> point{witness.point};
  const Space states = witness.space.get_state_space();
  const std::string start = format_point(states, point.first(states.size()));
  return witness.space.is_pair_space() ? start + " -> " + format_point(states, point.last(states.size()), Primes::all)
                                       : start;
}

void write_explanation(std::ostream& out, std::span<const ExplanationLine> lines) {
  for (const auto& [label, text] : lines) {
    out << fmt::format("\n  {:<10} {}", label, text);
  }
}

std::ostream& operator<<(std::ostream& out, const Verdict& verdict) {
  write_explanation(out << format_headline(verdict) << format_exactness(verdict), format_explanation(verdict));
  return out;
}

}  // namespace hastings
