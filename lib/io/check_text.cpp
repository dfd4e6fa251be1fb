#include "check_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "verdict_text.hpp"

namespace hastings {
namespace {

struct CheckTitle {
  /// For a check that is reported alone.
  std::string_view full;
  /// For a list of checks that fail together. If empty, the list has the check's name.
  std::string_view brief{};
  /// Replaces the whole report of a failure if the check is not required, since a correct sampler may fail it.
  std::string_view remark{};
};

const CheckTitle& get_check_title(const Check& check) {
  static const std::map<std::string_view, CheckTitle> titles{
      {"candidate", {"candidate: off the diagonal, the joint is dominated by (first marginal)^2"}},
      {"reference_exists",
       {.full = "some sigma-finite reference measure exists",
        .remark = "no reference measure is needed: the moves are singular, and the kernel follows Tierney"}},
      {"available", {"each named reference dominates the target and Q(x, .) away from x"}},
      {"references_agree", {"the references' kernels agree almost everywhere"}},
      {"factor",
       {"Hastings ratio: the coded factors are correct for every target with this support", "Hastings ratio"}},
      {"reversible",
       {"detailed balance", "detailed balance",
        "detailed balance is not required: a finished kernel or a sweep may be non-reversible, as this one is"}},
      {"invariant", {"invariance: one step leaves the target invariant", "invariance"}},
      {"irreducible", {"irreducible on the target's support"}},
      {"aperiodic",
       {.full = "aperiodic", .remark = "the chain is periodic, which affects its law after n steps but not averages"}},
      {"matches_kernel", {"the sampler's steps follow the exact kernel"}},
      {"support", {"support: the model can generate every logged proposal"}},
      {"distribution", {"distribution: the proposals follow the model's law"}},
      {"logged_factor", {"factor: the logged factors are correct for the model"}}};
  return titles.at(check.name);
}

/// Whether both are required, and fail for one known cause in one move.
bool have_same_fault(const Check& a, const Check& b) {
  return a.is_required && b.is_required && a.verdict.fails() && b.verdict.fails() &&
         a.verdict.get_cause() != Cause::unknown && a.verdict.get_cause() == b.verdict.get_cause() &&
         a.verdict.get_move() == b.verdict.get_move();
}

/// Explains several failures by the most informative one: values at the witness count first, then a mass.
void write_shared_failure(std::ostream& out, const std::vector<const Check*>& group) {
  std::vector<std::string_view> titles;
  for (const Check* check : group) {
    const std::string_view brief = get_check_title(*check).brief;
    titles.push_back(brief.empty() ? std::string_view{check->name} : brief);
  }
  Verdict merged = (*std::ranges::max_element(group, {}, [](const Check* check) {
                     return std::pair{check->verdict.get_mismatch().has_value(), check->verdict.mass().is_finite()};
                   }))->verdict;

  for (const Check* check : group) {
    if (!merged.mass().is_finite()) {
      merged.set_mass(check->verdict.mass(), check->verdict.get_mass_kind());
    }
    if (const std::optional<Verdict::Effect>& effect = check->verdict.get_effect()) {
      merged.set_effect(*effect);
    }
  }
  out << fmt::format("FAILS   {}{}", fmt::join(titles, ", "), format_exactness(merged));
  write_explanation(out, format_explanation(merged));
}

}  // namespace

bool is_remark(const Check& check) {
  return check.verdict.fails() && !check.is_required && !get_check_title(check).remark.empty();
}

std::string format_check_heading(const Check& check) {
  const Verdict& verdict = check.verdict;
  const CheckTitle& title = get_check_title(check);
  if (is_remark(check)) {
    return fmt::format("remark  {}", title.remark);
  }
  if (is_passed_test(verdict)) {
    return fmt::format("{}: {}", format_headline(verdict), title.full);
  }
  if (verdict.fails() && !check.is_required && check.name == "irreducible") {
    return fmt::format("WARNING the chain cannot mix: it is not irreducible{}", format_exactness(verdict));
  }
  const std::string_view undecided = check.is_required ? "UNDECIDED" : "unknown";
  return fmt::format("{:<7} {}{}",
                     verdict.holds()   ? "holds"
                     : verdict.fails() ? "FAILS"
                                       : undecided,
                     title.full, format_exactness(verdict));
}

void write_checks(std::ostream& out, const std::vector<Check>& checks) {
  std::vector<std::vector<const Check*>> groups;
  for (const Check& check : checks) {
    const auto group =
        std::ranges::find_if(groups, [&](const auto& members) { return have_same_fault(*members.front(), check); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&check);
  }
  for (const std::vector<const Check*>& group : groups) {
    const Check& check = *group.front();
    if (group.size() > 1) {
      write_shared_failure(out, group);
    } else {
      out << format_check_heading(check);
      if (!is_remark(check)) {
        write_explanation(out, format_explanation(check.verdict));
      }
    }
    out << '\n';
  }
}

std::string format_summary(const CheckReport& report) {
  std::vector<std::string> names;
  for (const Check& check : report.checks) {
    if (check.is_required && check.verdict.outcome() == report.outcome()) {
      names.push_back(check.name);
    }
  }
  if (names.empty()) {
    return "No check is required of this model. Add a [[target]] to check its balance.";
  }
  const Check* irreducible = report.find("irreducible");
  return report.outcome() == Verdict::Outcome::holds
             ? std::string{"Every required check holds"} +
                   (irreducible != nullptr && irreducible->verdict.fails() ? ", but the chain cannot mix." : ".")
             : fmt::format("{}: {}.", report.outcome() == Verdict::Outcome::fails ? "Fails" : "Undecided",
                           fmt::join(names, ", "));
}

std::string format_rule_heading(const Comparison::Entry& entry) {
  return entry.rule + (entry.invariant.holds() ? ""
                       : entry.invariant.fails()
                           ? ": the target is NOT INVARIANT, so these statistics describe a different law"
                           : ": the target may not be invariant");
}

void write_warnings(std::ostream& out, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    out << "warning " << warning << '\n';
  }
}

}  // namespace hastings
