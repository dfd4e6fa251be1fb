#include "check_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/exact/limits.hpp>

#include "exact/work_budget.hpp"
#include "tolerance.hpp"

namespace hastings {
namespace {

/// The fraction of the remaining budget that one part may use, so that it cannot starve the later ones.
constexpr double max_part_fraction = 0.7;
/// The budget of a part is at least this, however much the earlier ones have used.
constexpr double min_part_budget = 0.015 * work_per_second;

constexpr std::string_view over_budget_reason =
    "not computed within the work limit, which `hastings check --full` lifts";

std::string get_stage_name(const std::string& check_name) {
  return check_name == "factor"                                     ? "factors"
         : check_name == "reversible" || check_name == "invariant"  ? "balance"
         : check_name == "irreducible" || check_name == "aperiodic" ? "mixing"
                                                                    : "reference measures";
}

}  // namespace

std::string format_timeout_reason(std::chrono::duration<double> timeout) {
  return fmt::format("not finished within the timeout of {:g} s", timeout.count());
}

CheckRunner::CheckRunner(const Model& model, CheckOptions options)
    : rounding_{model.rounding},
      options_{std::move(options)},
      report_{.space = model.space, .warnings = model.warnings} {
  options_.start_time = options_.start_time.value_or(std::chrono::steady_clock::now());
}

bool CheckRunner::is_named_by_options(const std::string& name) const {
  return std::ranges::count(options_.required_checks, name) > 0;
}

void CheckRunner::declare_check(const std::string& name, bool is_required) {
  report_.checks.push_back(
      {name, Verdict::make_undecided(options_.timeout ? format_timeout_reason(*options_.timeout) : "not computed"),
       is_required || is_named_by_options(name)});
  pending_names_.insert(name);
}

void CheckRunner::remove_check(const std::string& name) {
  std::erase_if(report_.checks, [&](const Check& check) { return check.name == name; });
  pending_names_.erase(name);
}

Verdict& CheckRunner::get_verdict(const std::string& name) {
  return std::ranges::find(report_.checks, name, &Check::name)->verdict;
}

void CheckRunner::record_verdict(const std::string& name, Verdict verdict) {
  if (rounding_.relative_error > 0 && rounding_.inputs.empty()) {
    verdict.weaken_evidence(Evidence::tolerance);
  }
  get_verdict(name) = adjust_for_rounded_zeros(std::move(verdict), name, rounding_);
  pending_names_.erase(name);
}

CheckReport CheckRunner::run_phases(const std::function<void()>& run_required_phase,
                                    const std::function<void()>& run_optional_phase) {
  const auto run_both_phases = [&] {
    report_progress();
    run_required_phase();
    validate_required_names();
    report_progress();
    if (options_.on_required_checks) {
      std::vector<Check> decided_checks;
      std::ranges::copy_if(report_.checks, std::back_inserter(decided_checks),
                           [&](const Check& check) { return check.is_required && !is_pending(check.name); });
      options_.on_required_checks(decided_checks);
    }
    run_optional_phase();
  };
  const auto has_timeout_expired = [&] {
    return options_.timeout && std::chrono::steady_clock::now() - options_.start_time.value() >= *options_.timeout;
  };
  const bool has_finished = run_until_cancelled(has_timeout_expired, run_both_phases);
  validate_required_names();
  append_omission_warnings(report_.warnings, !has_finished);
  return std::move(report_);
}

void CheckRunner::validate_required_names() const {
  for (const std::string& name : options_.required_checks) {
    if (report_.find(name) == nullptr && report_.outcome() != Verdict::Outcome::fails) {
      throw InputError{"required check " + quote_text(name) + " does not apply to this model" +
                       (name == "factor" ? ": it requires a factor on every move" : "") +
                       "; remove it from the required checks"};
    }
  }
}

void CheckRunner::decide_check(const std::string& name, const Decider& decide) {
  report_stage(get_stage_name(name));
  throw_if_task_stopped();
  try {
    record_verdict(name, decide(name));
  } catch (const Undecidable& error) {
    throw_if_task_stopped();
    record_verdict(name, Verdict::make_undecided(error.what()));
  }
}

void CheckRunner::decide_required_checks(const Decider& decide) {
  // The list is copied, since `decide` may remove a check.
  for (const Check& check : std::vector{report_.checks}) {
    if (check.is_required && is_pending(check.name) &&
        (report_.outcome() != Verdict::Outcome::fails || is_named_by_options(check.name))) {
      decide_check(check.name, decide);
      report_progress();
    }
  }
}

std::optional<std::string> CheckRunner::run_part(const std::function<void()>& task, PartCost cost) {
  const double quadrature_budget = cost.uses_quadrature ? max_part_fraction * remaining_quadrature_work_ : 0;
  const double budget =
      options_.is_full ? HUGE_VAL : std::max(max_part_fraction * remaining_work_, min_part_budget) + quadrature_budget;
  std::optional<std::string> omission_reason{over_budget_reason};
  const double spent_work = measure_work([&] {
    try {
      if (cost.min_work <= budget && run_within_budget(budget, task)) {
        omission_reason.reset();
      }
    } catch (const limits::LimitError& error) {
      omission_reason = "not computed: " + error.get_cause();
    } catch (const std::bad_alloc&) {
      omission_reason = "not computed: out of memory";
    }
  });
  const double spent_quadrature_work = std::min(spent_work, quadrature_budget);
  remaining_quadrature_work_ -= spent_quadrature_work;
  remaining_work_ -= spent_work - spent_quadrature_work;
  return omission_reason;
}

void CheckRunner::decide_within_budget(const std::vector<std::string>& names, const Decider& decide, PartCost cost) {
  const auto for_each_pending_check = [&](const std::function<void(const std::string&)>& visit) {
    for (const std::string& name : names) {
      if (is_pending(name)) {
        visit(name);
      }
    }
  };
  if (std::ranges::none_of(names, [&](const std::string& name) { return is_pending(name); })) {
    return;
  }
  const auto decide_checks = [&] {
    for_each_pending_check([&](const std::string& name) { decide_check(name, decide); });
  };
  if (const std::optional<std::string> reason = run_part(decide_checks, cost)) {
    for_each_pending_check([&](const std::string& name) { record_verdict(name, Verdict::make_undecided(*reason)); });
  }
  report_progress();
}

void CheckRunner::add_section(const std::string& section_name, const std::function<void()>& build_section,
                              PartCost cost) {
  report_stage(section_name);
  const auto try_build_section = [&] {
    try {
      build_section();
    } catch (const Undecidable& error) {
      throw_if_task_stopped();
      report_.warnings.push_back(section_name + " is omitted: " + error.what());
    }
  };
  if (const std::optional<std::string> reason = run_part(try_build_section, cost); reason == over_budget_reason) {
    over_budget_sections_.push_back(section_name);
  } else if (reason) {
    report_.warnings.push_back(fmt::format("{} is {}", section_name, *reason));
  }
  report_progress();
}

void CheckRunner::report_stage(const std::string& stage) {
  if (std::exchange(stage_, stage) != stage && options_.on_stage) {
    options_.on_stage(stage);
  }
}

void CheckRunner::report_progress() const {
  if (options_.timeout && options_.on_progress) {
    CheckReport partial_report{.space = report_.space, .checks = report_.checks, .warnings = report_.warnings};
    append_omission_warnings(partial_report.warnings, true);
    options_.on_progress(partial_report);
  }
}

void CheckRunner::append_omission_warnings(std::vector<std::string>& warnings, bool has_timed_out) const {
  if (!over_budget_sections_.empty()) {
    warnings.push_back(fmt::format("{}: {}", over_budget_reason, fmt::join(over_budget_sections_, ", ")));
  }
  if (has_timed_out) {
    warnings.push_back("the report is incomplete: " + format_timeout_reason(options_.timeout.value()));
  }
}

}  // namespace hastings
