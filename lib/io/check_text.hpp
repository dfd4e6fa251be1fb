// Text formatting that the text and HTML reports share.
#pragma once

#include <hastings/check/comparison.hpp>
#include <hastings/check/report.hpp>
#include <iosfwd>
#include <string>
#include <vector>

namespace hastings {

/// Whether `check` fails, is not required, and is one that a correct sampler may fail. It is reported in one line.
bool is_remark(const Check& check);
/// The first line of the report of `check`, without a newline.
std::string format_check_heading(const Check& check);
/// Required checks that fail for the same cause in the same move share one explanation.
void write_checks(std::ostream& out, const std::vector<Check>& checks);
/// Formats the outcome of `report` as one sentence.
std::string format_summary(const CheckReport& report);
/// The name of the rule, with a warning unless the rule leaves the target invariant.
std::string format_rule_heading(const Comparison::Entry& entry);
void write_warnings(std::ostream& out, const std::vector<std::string>& warnings);

}  // namespace hastings
