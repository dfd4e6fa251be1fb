#include "factor_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernel_factor.hpp"
#include "multiple_test.hpp"
#include "step_factor.hpp"
#include "verdict/factor_diagnosis.hpp"

namespace hastings {
namespace {

/// A comparison is precise if its tolerance is at most this, or if the logged numbers have this relative error and the
/// factor amplifies it to at most `max_amplified_tolerance`.
constexpr double max_precise_tolerance = 1e-5;
constexpr double max_amplified_tolerance = 1e-3;
constexpr double min_unresolved_tolerance = 1e-2;
/// The error of a sum of a few logarithms in single precision.
constexpr double single_log_sum_error = 1e-6;

bool is_within_tolerance(double value, double expected, double tolerance) {
  return value == expected || (std::isfinite(value) && std::abs(value - expected) <= tolerance);
}

}  // namespace

template <class Factor>
FactorComparison<Factor>::FactorComparison(Matcher& matcher, Conventions& conventions, Convention convention,
                                           std::span<const Match> matches, bool stops_at_mismatch)
    : matcher_{matcher},
      conventions_{conventions},
      convention_{std::move(convention)},
      options_{matcher.get_options()} {
  for (const Match& match : matches) {
    compare_entry(match);
    if (stops_at_mismatch && mismatches_.count > 0) {
      break;
    }
  }
  std::ranges::sort(tolerances_);
}

template <class Factor>
double FactorComparison<Factor>::get_logged_error(const Match& match) const {
  const double logged_factor = matcher_.get_log().entries[match.entry_index].proposal.log_factor.value_or(0);
  const ProposalLog::Precision& precision = matcher_.get_segment(match.entry_index).log_factor;
  return options_.tolerance + precision.get_rounding_error(logged_factor) +
         (precision.is_single_precision && std::isfinite(logged_factor)
              ? single_log_sum_error * std::max(1.0, std::abs(logged_factor))
              : 0);
}

template <class Factor>
auto FactorComparison<Factor>::find_agreement(const Match& match) const -> std::optional<Agreement> {
  const std::optional<double> logged_factor = matcher_.get_log().entries[match.entry_index].proposal.log_factor;
  const double logged_error = get_logged_error(match);
  std::optional<Agreement> best_agreement;
  for (const Piece* piece : match.pieces) {
    if (!logged_factor || !match.pair.needs_factor(*piece)) {
      continue;
    }
    const PairFunction& factor = conventions_.get_factor(convention_, *piece);
    if (is_within_tolerance(*logged_factor, factor(match.pair.values).log(), options_.tolerance)) {
      return Agreement{piece->move, options_.tolerance};
    }
    std::vector<RoundedPair::Estimate> estimates{match.pair.estimate_log_factor(factor)};
    if (!is_within_tolerance(*logged_factor, estimates.front().value, logged_error + estimates.front().error)) {
      estimates = match.pair.estimate_across_boundaries(factor);
      estimates.push_back(match.pair.estimate_across_kinks(factor));
    }
    for (const auto& [value, error] : estimates) {
      const double tolerance = logged_error + error;
      if (is_within_tolerance(*logged_factor, value, tolerance) &&
          (!best_agreement || tolerance < best_agreement->tolerance)) {
        best_agreement = {piece->move, tolerance};
      }
    }
  }
  return best_agreement;
}

/// Where boundaries intersect, the error box can contain a piece of the factor in which no shifted pair lies.
template <class Factor>
bool FactorComparison<Factor>::is_near_discontinuity(const Match& match) const {
  const RoundedPair& pair = match.pair;
  return pair.is_rounded && std::ranges::any_of(match.pieces, [&](const Piece* piece) {
           const PairFunction& factor = conventions_.get_factor(convention_, *piece);
           return !pair.estimate_across_boundaries(factor).empty() ||
                  (factor(pair.values).is_zero() && !piece->contains_box(pair.values, pair.errors));
         });
}

template <class Factor>
void FactorComparison<Factor>::compare_entry(const Match& match) {
  if (const std::optional<Agreement> agreement = find_agreement(match)) {
    record_agreement(match, *agreement);
    record_selection(match);
    return;
  }
  // The unrounded x' may be outside the support, where any factor is correct.
  if (matcher_.can_leave_support(match)) {
    record_agreement(match, {match.pieces.front()->move, std::numeric_limits<double>::infinity()});
    return;
  }
  const bool is_coincidence = is_near_discontinuity(match) ||
                              std::ranges::any_of(matcher_.find_coincidences(match), [&](const Match& coincidence) {
                                return find_agreement(coincidence) || (coincidence.outgoing == match.outgoing &&
                                                                       matcher_.can_leave_support(coincidence));
                              });
  if (!is_coincidence && !matcher_.get_log().entries[match.entry_index].proposal.log_factor) {
    matcher_.run_with_entry_location(match.entry_index, [] {
      throw InputError{"log_factor is missing; provide it, or exclude the factors from the audit (--no-factor)"};
    });
  }
  Mismatches& mismatches = is_coincidence ? coincidences_ : mismatches_;
  if (mismatches.count++ == 0) {
    mismatches.first_match = &match;
  }
}

template <class Factor>
void FactorComparison<Factor>::record_agreement(const Match& match, const Agreement& agreement) {
  const double tolerance = agreement.tolerance - options_.tolerance;
  const double logged_factor = matcher_.get_log().entries[match.entry_index].proposal.log_factor.value_or(0);
  const bool has_precise_numbers =
      match.pair.get_relative_error() <= max_precise_tolerance &&
      get_logged_error(match) - options_.tolerance <= max_precise_tolerance * std::max(1.0, std::abs(logged_factor));
  MoveCounts& counts = move_counts_[agreement.move];
  ++counts.total_count;
  counts.precise_count +=
      tolerance <= (has_precise_numbers ? max_amplified_tolerance : max_precise_tolerance) ? 1U : 0U;
  counts.unresolved_count += tolerance > min_unresolved_tolerance ? 1U : 0U;
  tolerances_.push_back(agreement.tolerance);
}

/// Given the pair, each piece that contains it made the proposal with probability proportional to its density.
template <class Factor>
void FactorComparison<Factor>::record_selection(const Match& match) {
  if (match.pieces.size() == 1) {
    return;
  }
  struct Candidate {
    RoundedPair::Estimate factor;
    double density = 0;
  };
  std::map<CandidateKey, Candidate> candidates;
  double total_density = 0;
  double mean_factor = 0;
  for (const Piece* piece : match.pieces) {
    const PairFunction& factor = conventions_.get_factor(convention_, *piece);
    // Within the rounding of a boundary, the set of candidates is uncertain.
    if (!match.pair.needs_factor(*piece) || !piece->contains_box(match.pair.values, match.pair.errors) ||
        !match.pair.estimate_across_boundaries(factor).empty()) {
      return;
    }
    // A coded factor that uses the draws can differ between the branches of one move.
    const RoundedPair::Estimate estimate = match.pair.estimate_log_factor(factor);
    CandidateKey key{convention_.at(piece->move), 0};
    while (candidates.contains(key) &&
           !is_within_tolerance(candidates.at(key).factor.value, estimate.value, candidates.at(key).factor.error)) {
      ++key.second;
    }
    Candidate& candidate = candidates[key];
    candidate.factor = estimate;
    candidate.factor.error += get_logged_error(match);
    const double density = piece->compute_density(match.pair.values).to_double();
    candidate.density += density;
    total_density += density;
    mean_factor += density * std::exp(candidate.factor.value);
  }
  if (!std::isnormal(total_density)) {
    return;
  }
  const double logged_factor = matcher_.get_log().entries[match.entry_index].proposal.log_factor.value_or(0);
  for (const auto& [key, candidate] : candidates) {
    const auto [value, error] = candidate.factor;
    double max_density = 0;
    for (const auto& [other_key, other_candidate] : candidates) {
      max_density += is_within_tolerance(other_candidate.factor.value, value, error + other_candidate.factor.error)
                         ? other_candidate.density
                         : 0;
    }
    if (max_density >= total_density) {
      continue;
    }
    auto& [frequency, example] = selections_[{key, std::exp(value) * total_density > mean_factor}];
    example = example == nullptr ? &match : example;
    ++frequency.trial_count;
    frequency.count += is_within_tolerance(logged_factor, value, error) ? 1U : 0U;
    frequency.expected_count += (max_density + candidate.density) / 2 / total_density;
    frequency.count_tolerance += (max_density - candidate.density) / 2 / total_density + std::min(error, 1.0);
  }
}

template <class Factor>
std::optional<Verdict> FactorComparison<Factor>::test_selections() const {
  MultipleTest<Selection> tests;
  for (const auto& entry : selections_) {
    tests.add_test(entry.second.frequency.compute_p_value(), [&] { return entry.second; });
  }
  if (!tests.is_significant(options_.false_alarm_rate / random_size_margin)) {
    return std::nullopt;
  }
  const auto& [frequency, example] = tests.get_finding();
  return matcher_
      .refute_entry(example->entry_index,
                    "where moves overlap, the logged factor is not that of the move that made the proposal")
      .weaken_evidence(Evidence::statistical)
      .set_mismatch(make_frequency_mismatch(frequency.get_observed_frequency(), frequency.get_expected_frequency()))
      .add_note(Verdict::Note::Topic::finding,
                fmt::format("the factor of one move is logged in {} of {} proposals ({})", frequency.count,
                            frequency.trial_count, format_p_value(tests.get_min_p_value())));
}

template <class Factor>
Verdict FactorComparison<Factor>::describe_mismatches(const Mismatches& mismatches) const {
  const Match& match = *mismatches.first_match;
  const double logged_factor = matcher_.get_log().entries[match.entry_index].proposal.log_factor.value_or(std::nan(""));
  const Piece* piece =
      *std::ranges::find_if(match.pieces, [&](const Piece* candidate) { return match.pair.needs_factor(*candidate); });
  const auto [expected, error] = match.pair.estimate_log_factor(conventions_.get_factor(convention_, *piece));
  const std::size_t total_count = tolerances_.size() + mismatches_.count + coincidences_.count;
  return matcher_.refute_entry(match.entry_index, "the logged factor is incorrect")
      .set_mismatch({Verdict::Mismatch::Quantity::log_factor, logged_factor, expected})
      .set_cause(std::abs(logged_factor - expected) < 1e-4
                     ? Cause::rounded_factor
                     : diagnose_log_factor(logged_factor, expected, std::max(get_logged_error(match) + error, 1e-5)))
      .add_note(Verdict::Note::Topic::extent, fmt::format("{} of {} proposals", mismatches.count, total_count));
}

template <class Factor>
Verdict FactorComparison<Factor>::make_verdict(const std::string& expected_factors) const {
  const Verdict::Outcome coincidence_outcome = matcher_.judge_coincidence_count(coincidences_.count);
  if (mismatches_.count > 0 || coincidence_outcome == Verdict::Outcome::fails) {
    return describe_mismatches(mismatches_.count > 0 ? mismatches_ : coincidences_);
  }
  if (std::optional<Verdict> failure = test_selections()) {
    return *std::move(failure);
  }
  if (coincidence_outcome == Verdict::Outcome::undecided || (tolerances_.empty() && coincidences_.count > 0)) {
    return Verdict::make_undecided(
        fmt::format("{} log factors are correct only if a state was rounded onto an atom or a boundary; write 17 "
                    "significant digits",
                    coincidences_.count));
  }
  if (tolerances_.empty()) {
    return Verdict::make_undecided(
        "no proposal that is possible under the model connects two states of the target's support");
  }
  for (const auto& [move, counts] : move_counts_) {
    if (2 * counts.precise_count < counts.total_count || counts.unresolved_count > 1 + counts.total_count / 10) {
      const std::string precision = matcher_.format_precision();
      return Verdict::make_undecided(fmt::format(
          "{} of {} log factors{} agree only within a rounding error above {:g}{}; write 17 significant digits, or "
          "accept a larger error with --tolerance",
          counts.total_count - counts.precise_count, counts.total_count,
          move->name.empty() ? "" : " of " + quote_text(move->name), max_precise_tolerance,
          precision.empty() ? "" : ", from " + precision));
    }
  }
  const double median = tolerances_[tolerances_.size() / 2];
  const auto bounded_end = std::ranges::upper_bound(tolerances_, std::max(median, min_unresolved_tolerance));
  const double max_tolerance = *std::prev(bounded_end);
  const auto skipped_count = static_cast<std::size_t>(tolerances_.end() - bounded_end) + coincidences_.count;
  return Verdict::make_no_fault_found(
      fmt::format("{} log factors, against {} to within {}{}", bounded_end - tolerances_.begin(), expected_factors,
                  max_tolerance == options_.tolerance
                      ? fmt::format("{:.2g}", max_tolerance)
                      : fmt::format("{} (median {})", format_upper_bound(max_tolerance), format_upper_bound(median)),
                  skipped_count == 0 ? "" : fmt::format("; {} more are within rounding of a boundary", skipped_count)));
}

template class FactorComparison<KernelFactor>;
template class FactorComparison<StepFactor>;

}  // namespace hastings
