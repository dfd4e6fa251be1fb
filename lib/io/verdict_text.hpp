// Formats verdicts. The text reports, the JSON "explanation", the HTML pages and operator<< all use these lines.
#pragma once

#include <hastings/verdict/verdict.hpp>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

struct ExplanationLine {
  std::string_view label;
  std::string text;
};

/// "holds", "fails" or "undecided".
std::string_view format_outcome(Verdict::Outcome outcome);
std::string_view format_evidence(Evidence evidence);
/// Whether the verdict holds on statistical evidence only.
bool is_passed_test(const Verdict& verdict);
/// The outcome, or "no fault found" for a passed test.
std::string_view format_headline(const Verdict& verdict);
/// " (inexact)" unless the verdict is exact or its headline already says that it is not; otherwise empty.
std::string_view format_exactness(const Verdict& verdict);

/// "x = 1/4", "x = 1/4 -> x' = 0", or "x = (0.5), u = (2) -> x' = (1), u' = (0.5)".
std::string format_witness_point(const Witness& witness);
std::vector<ExplanationLine> format_explanation(const Verdict& verdict);
/// Writes a newline before each line, and none after the last.
void write_explanation(std::ostream& out, std::span<const ExplanationLine> lines);

}  // namespace hastings
