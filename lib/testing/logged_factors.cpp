#include "logged_factors.hpp"

#include <algorithm>

#include "factor_comparison.hpp"
#include "kernel_factor.hpp"
#include "step_factor.hpp"

namespace hastings {
namespace {

Verdict run_comparison(const std::function<Verdict()>& compare) {
  try {
    return compare();
  } catch (const Undecidable& error) {
    return Verdict::make_undecided(error.what());
  }
}

template <class Factor>
class LoggedFactorChecker {
 public:
  using Matcher = typename Factor::Matcher;
  using Match = typename Matcher::Match;
  using Convention = typename FactorConventions<Factor>::Convention;

  LoggedFactorChecker(Matcher& matcher, std::span<const Match> matches)
      : matcher_{matcher}, matches_{matches}, conventions_{matcher} {}

  Verdict compare_with_coded_factors() {
    return compare_factors(conventions_.make_model_convention()).make_verdict("the model's coded factors");
  }

  /// The least severe verdict over the derived conventions. Of two failures, it is the one with fewer mismatches.
  Verdict compare_with_derived_factors() {
    const Convention summed_convention = conventions_.make_summed_convention();
    const FactorComparison<Factor> summed_comparison = compare_factors(summed_convention);
    Verdict best_verdict = summed_comparison.make_verdict("the derived factors");
    if (best_verdict.holds() || summed_convention.size() == conventions_.get_step_count()) {
      return best_verdict;
    }
    const Convention separate_convention = conventions_.make_separate_convention();
    if (separate_convention != summed_convention) {
      const FactorComparison<Factor> comparison = compare_factors(separate_convention);
      const Verdict verdict = comparison.make_verdict("the derived factor of each move");
      const std::size_t summed_mismatch_count = summed_comparison.get_mismatch_count();
      if (is_worse(best_verdict, verdict) ||
          (best_verdict.fails() && comparison.get_mismatch_count() < summed_mismatch_count)) {
        best_verdict = verdict;
      }
      if (best_verdict.fails() && comparison.get_mismatch_count() != summed_mismatch_count) {
        best_verdict.add_note(
            Verdict::Note::Topic::hint,
            "overlapping moves may all log their own factors, or all log that of their summed proposal; "
            "a mix of the two breaks detailed balance");
      }
    }
    for (const Convention& convention : conventions_.list_other_conventions()) {
      if (best_verdict.holds() || convention == summed_convention || convention == separate_convention) {
        continue;
      }
      const Verdict verdict = compare_factors(convention, true).make_verdict("the derived factors of groups of moves");
      if (is_worse(best_verdict, verdict) && conventions_.has_reverse_moves(convention)) {
        best_verdict = verdict;
      }
    }
    return best_verdict;
  }

 private:
  FactorComparison<Factor> compare_factors(const Convention& convention, bool stops_at_mismatch = false) {
    return {matcher_, conventions_, convention, matches_, stops_at_mismatch};
  }

  Matcher& matcher_;
  std::span<const Match> matches_;
  FactorConventions<Factor> conventions_;
};

template <class Factor>
Verdict combine_factor_verdicts(typename Factor::Matcher& matcher,
                                std::span<const typename Factor::Matcher::Match> matches, bool has_target) {
  LoggedFactorChecker<Factor> checker{matcher, matches};
  const auto compare_with_derived_factors = [&] {
    return run_comparison([&] { return checker.compare_with_derived_factors(); });
  };
  std::optional<Verdict> optional_verdict = Factor::judge_coded_factors(matcher);
  if (!optional_verdict) {
    Verdict verdict = compare_with_derived_factors();
    const auto has_overlap = [](const auto& match) { return match.pieces.size() > 1; };
    if (std::same_as<Factor, StepFactor> && verdict.fails() && std::ranges::any_of(matches, has_overlap)) {
      verdict.add_note(Verdict::Note::Topic::hint,
                       "several draws or moves lead to the same x'; if your factor depends on which did, give it to "
                       "the model as log_factor");
    }
    return verdict;
  }
  Verdict& model_verdict = *optional_verdict;
  Verdict coded_verdict = run_comparison([&] { return checker.compare_with_coded_factors(); });
  if (model_verdict.holds() && coded_verdict.holds()) {
    return coded_verdict;
  }
  if (model_verdict.fails() && has_target) {
    return model_verdict.add_note(Verdict::Note::Topic::hint,
                                  coded_verdict.holds()
                                      ? "the model's coded factor is incorrect, and the log agrees with it"
                                      : "the model's coded factor is incorrect; correct it, then audit the log");
  }
  Verdict derived_verdict = compare_with_derived_factors();
  if (model_verdict.holds()) {
    return is_worse(coded_verdict, derived_verdict) ? derived_verdict : coded_verdict;
  }
  // Without a target, the errors of a coded factor may all lie outside the unknown support.
  if (model_verdict.fails()) {
    return derived_verdict.fails() ? derived_verdict
                                   : Verdict::make_undecided(
                                         "the model's coded factors are incorrect if the support is all states; give a "
                                         "target, so that they are checked on its support");
  }
  return derived_verdict.holds() || (derived_verdict.fails() && coded_verdict.fails())
             ? derived_verdict
             : Verdict::make_undecided("the model's coded factors could not be checked: " + model_verdict.get_reason());
}

}  // namespace

template <class Factor>
Verdict judge_logged_factors(typename Factor::Matcher& matcher,
                             std::span<const typename Factor::Matcher::Match> matches, bool has_target) {
  return combine_factor_verdicts<Factor>(matcher, matches, has_target);
}

template Verdict judge_logged_factors<KernelFactor>(ProposalMatcher&, std::span<const ProposalMatcher::Match>, bool);
template Verdict judge_logged_factors<StepFactor>(BranchMatcher&, std::span<const BranchMatcher::Match>, bool);

}  // namespace hastings
