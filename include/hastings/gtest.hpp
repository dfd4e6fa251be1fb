// GoogleTest matchers, one for each property. Link hastings::gtest.
//
//   using namespace hastings::matchers;
//   EXPECT_THAT(enumerate(step, target), IsInvariant());
//
// Each prints the full explanation of its verdict. "Undecided" never matches, so Not(...) does not show that a property
// fails. To assert a failure, match the verdict with Fails().
#pragma once

#include <gmock/gmock.h>

#include <hastings/hastings.hpp>
#include <ostream>

namespace hastings {

// Without these overloads, GoogleTest prints the values as raw bytes.
// NOLINTBEGIN(readability-identifier-naming)
inline void PrintTo(const Kernel& kernel, std::ostream* out) {
  *out << "a kernel of " << kernel.get_moves().size() << " move(s)";
}
inline void PrintTo(const Sweep& sweep, std::ostream* out) {
  *out << "a sweep of " << sweep.steps.size() << " move(s)";
}
inline void PrintTo(const Model& /*model*/, std::ostream* out) { *out << "the model"; }
inline void PrintTo(const EnumeratedChain& chain, std::ostream* out) {
  *out << "a step on " << chain.size() << " state(s)";
}
inline void PrintTo(const AuxiliaryMove& /*move*/, std::ostream* out) { *out << "a map with auxiliary draws"; }
inline void PrintTo(const AuditReport& report, std::ostream* out) { write_text(*out << '\n', report); }
// NOLINTEND(readability-identifier-naming)

namespace matchers {

/// Returns whether the verdict of `run_check` holds. An Undecidable exception is reported as an undecided verdict.
template <class Check>
bool match_verdict(::testing::MatchResultListener* listener, const Check& run_check) {
  try {
    const Verdict verdict = run_check();
    *listener << "\n" << verdict;
    return verdict.holds();
  } catch (const Undecidable& error) {
    *listener << "\n" << Verdict::make_undecided(error.what());
    return false;
  }
}

inline std::string format_description(bool is_negated, const std::string& property) {
  return (is_negated ? "is not shown to be " : "is ") + property;
}

// Matchers for a verdict.
MATCHER(Holds, negation ? "does not hold" : "holds") { return arg.holds(); }
MATCHER(IsProved, format_description(negation, "proved exactly")) { return arg.holds() && arg.is_exact(); }
MATCHER(IsProvedWithinTolerance, format_description(negation, "proved exactly or within a tolerance")) {
  return arg.holds() && arg.get_evidence() != Evidence::statistical;
}
MATCHER(Fails, negation ? "does not fail" : "fails") { return arg.fails(); }

// Matchers for a proposal or a step that is generic in its scalar. `target` is a Target or a space.
MATCHER_P(HasCorrectHastingsRatio, target, format_description(negation, "a proposal with the correct Hastings ratio")) {
  return match_verdict(result_listener, [&] { return check_hastings_ratio(arg, target); });
}
MATCHER_P2(HasCorrectHastingsRatio, target, options,
           format_description(negation, "a proposal with the correct Hastings ratio")) {
  return match_verdict(result_listener, [&] { return check_hastings_ratio(arg, target, options); });
}
MATCHER_P(SatisfiesDetailedBalance, target, format_description(negation, "reversible for the target")) {
  return match_verdict(result_listener, [&] { return check_detailed_balance(arg, target); });
}
MATCHER_P2(SatisfiesDetailedBalance, target, options, format_description(negation, "reversible for the target")) {
  return match_verdict(result_listener, [&] { return check_detailed_balance(arg, target, options); });
}
MATCHER_P(LeavesInvariant, target, format_description(negation, "invariant for the target")) {
  return match_verdict(result_listener, [&] { return check_invariance(arg, target); });
}
MATCHER_P2(LeavesInvariant, target, options, format_description(negation, "invariant for the target")) {
  return match_verdict(result_listener, [&] { return check_invariance(arg, target, options); });
}

// Matchers for a measure.
MATCHER(IsCandidate, format_description(negation, "a candidate measure")) {
  return match_verdict(result_listener, [&] { return is_candidate(arg); });
}
MATCHER_P(IsAbsolutelyContinuous, base,
          format_description(negation, "absolutely continuous with respect to the base")) {
  return match_verdict(result_listener, [&] { return is_absolutely_continuous(arg, base); });
}

// Matchers for a kernel. The first two also accept a sweep.
MATCHER_P(IsReversible, target, format_description(negation, "reversible for the target")) {
  return match_verdict(result_listener, [&] { return is_reversible(arg, target); });
}
MATCHER_P(IsInvariant, target, format_description(negation, "invariant for the target")) {
  return match_verdict(result_listener, [&] { return is_invariant(arg, target); });
}
MATCHER_P(IsIrreducible, target, format_description(negation, "irreducible on the target's support")) {
  return match_verdict(result_listener, [&] { return is_irreducible(arg, target); });
}
MATCHER_P(HasRightFactors, target, format_description(negation, "correct for every target with this support")) {
  return match_verdict(result_listener, [&] { return has_right_factors(arg, target); });
}
MATCHER_P2(AgreesAlmostEverywhere, kernel, measure,
           format_description(negation, "equal to the other kernel almost everywhere")) {
  return match_verdict(result_listener, [&] { return agree_almost_everywhere(arg, kernel, measure); });
}

// Matchers for an enumerated step.
MATCHER(IsReversible, format_description(negation, "reversible for its target")) {
  return match_verdict(result_listener, [&] { return is_reversible(arg); });
}
MATCHER(IsInvariant, format_description(negation, "invariant for its target")) {
  return match_verdict(result_listener, [&] { return is_invariant(arg); });
}
MATCHER(IsIrreducible, format_description(negation, "irreducible on its target's support")) {
  return match_verdict(result_listener, [&] { return is_irreducible(arg); });
}

// Matchers for a move in Green's form.
MATCHER_P(PassesMapCheck, states, format_description(negation, "a correct map that is its own reverse")) {
  return match_verdict(result_listener, [&] { return check_map(arg, states); });
}
MATCHER_P2(PassesMapCheck, reverse, states, format_description(negation, "a correct map with this reverse move")) {
  return match_verdict(result_listener, [&] { return check_map(arg, reverse, states); });
}

// Matcher for a log of proposals, or a proposal callback.
MATCHER_P(PassesAudit, model, format_description(negation, "consistent with the model's moves")) {
  return match_verdict(result_listener, [&] { return audit(model, arg).verdict(); });
}

// Matchers for a step function.
MATCHER_P2(MatchesKernel, kernel, target, format_description(negation, "consistent with the exact kernel")) {
  return match_verdict(result_listener, [&] { return matches_kernel(arg, kernel, target); });
}
MATCHER_P(PassesTwoSampleTest, draw, format_description(negation, "invariant according to the two-sample test")) {
  return match_verdict(result_listener, [&] { return two_sample_test(arg, draw); });
}
MATCHER_P(PassesRankTest, draw, format_description(negation, "reversible according to the rank test")) {
  return match_verdict(result_listener, [&] { return rank_test(arg, draw); });
}

// Matcher for a recorded run.
MATCHER_P(MatchesTarget, draw, format_description(negation, "distributed according to the target")) {
  return match_verdict(result_listener, [&] { return matches_target(arg, draw); });
}

// Matcher for a step that takes parameters and data.
MATCHER_P2(PassesJointDistributionTest, draw_prior, simulate_data,
           format_description(negation, "invariant according to the joint-distribution test")) {
  return match_verdict(result_listener, [&] { return joint_distribution_test(draw_prior, simulate_data, arg); });
}

}  // namespace matchers
}  // namespace hastings
