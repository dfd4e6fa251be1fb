#include <algorithm>
#include <hastings/check/report.hpp>

namespace hastings {

Verdict::Outcome combine_outcomes(const std::vector<Check>& checks) {
  for (const Verdict::Outcome outcome : {Verdict::Outcome::fails, Verdict::Outcome::undecided}) {
    if (std::ranges::any_of(
            checks, [&](const Check& entry) { return entry.is_required && entry.verdict.outcome() == outcome; })) {
      return outcome;
    }
  }
  return Verdict::Outcome::holds;
}

const Check* CheckReport::find(std::string_view name) const {
  const auto match = std::ranges::find(checks, name, &Check::name);
  return match == checks.end() ? nullptr : &*match;
}

}  // namespace hastings
