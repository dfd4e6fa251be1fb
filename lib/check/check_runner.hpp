// Runs the checks of a model in two phases, and collects their report.
//
// Phase 1 decides the required checks, without a limit on their work. Phase 2 computes everything else from one budget.
// A timeout may end either phase, so the report is valid at all times: a check is undecided until it is recorded.
#pragma once

#include <hastings/check/report.hpp>
#include <set>

namespace hastings {

/// The reason of a result that `timeout` left unfinished.
std::string format_timeout_reason(std::chrono::duration<double> timeout);

/// How a part of phase 2 uses the budget.
struct PartCost {
  /// The part is skipped if its budget is smaller, which avoids allocations that it could not use.
  double min_work = 0;
  /// Whether it may also use the allowance for quadrature.
  bool uses_quadrature = false;
};

class CheckRunner {
 public:
  /// Returns the verdict of the named check. It may throw Undecidable.
  using Decider = std::function<Verdict(const std::string& name)>;

  CheckRunner(const Model& model, CheckOptions options);

  [[nodiscard]] const CheckOptions& get_options() const { return options_; }
  [[nodiscard]] CheckReport& get_report() { return report_; }

  /// Appends a pending check to the report. The options may also make it required.
  void declare_check(const std::string& name, bool is_required);
  void remove_check(const std::string& name);
  [[nodiscard]] bool is_pending(const std::string& name) const { return pending_names_.contains(name); }
  /// The check `name` must be declared.
  [[nodiscard]] Verdict& get_verdict(const std::string& name);
  void record_verdict(const std::string& name, Verdict verdict);

  /// Calls both phases, until the timeout. Throws InputError if the options require a check that was not declared.
  CheckReport run_phases(const std::function<void()>& run_required_phase,
                         const std::function<void()>& run_optional_phase);

  /// Decides the pending required checks in order. After a failure it decides only those that the options name.
  void decide_required_checks(const Decider& decide);

  /// Sets the work that the remaining parts may use in all.
  void set_budget(double work) { remaining_work_ = work; }
  void set_quadrature_allowance(double work) { remaining_quadrature_work_ = work; }
  /// Returns whether `task`, which adds nothing to the report, finished within its budget.
  bool try_part(const std::function<void()>& task) { return !run_part(task, {}); }
  /// Decides those of `names` that are pending, as one part. Beyond its budget they are undecided.
  void decide_within_budget(const std::vector<std::string>& names, const Decider& decide, PartCost cost = {});
  /// Calls `build_section`. If that exceeds its budget or throws Undecidable, a warning names the omitted section.
  void add_section(const std::string& section_name, const std::function<void()>& build_section, PartCost cost = {});

 private:
  [[nodiscard]] bool is_named_by_options(const std::string& name) const;
  void decide_check(const std::string& name, const Decider& decide);
  /// Returns nullopt if `task` finished, and otherwise the reason why it is not computed.
  std::optional<std::string> run_part(const std::function<void()>& task, PartCost cost);
  void validate_required_names() const;
  void report_stage(const std::string& stage);
  void report_progress() const;
  void append_omission_warnings(std::vector<std::string>& warnings, bool has_timed_out) const;

  const Rounding& rounding_;
  CheckOptions options_;
  CheckReport report_;
  std::set<std::string> pending_names_;
  std::vector<std::string> over_budget_sections_;
  std::string stage_;
  double remaining_work_ = 0;
  double remaining_quadrature_work_ = 0;
};

}  // namespace hastings
