// Matchers on the outcome and the evidence of a Verdict, beside those of gtest.hpp. A mismatch prints it.
#pragma once

#include <hastings/gtest.hpp>

namespace hastings {
namespace matchers {

/// Requires a certified counterexample.
MATCHER(IsRefuted, "") { return arg.fails() && arg.get_evidence() != Evidence::statistical; }
/// For a false claim that a statistical test may miss.
MATCHER(HasNoProof, "") { return !arg.holds() || arg.get_evidence() == Evidence::statistical; }

}  // namespace matchers

/// For a check that may use the statistical tests, if its step is correct or has a large defect.
inline const StepOptions small_sample_options{.draw_count = 20'000};

}  // namespace hastings
