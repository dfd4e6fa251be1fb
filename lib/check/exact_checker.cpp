#include "exact_checker.hpp"

#include <algorithm>

#include "exact/work_budget.hpp"
#include "exact_checks.hpp"
#include "geometry/subspace.hpp"
#include "local_balance.hpp"
#include "optional_parts.hpp"
#include "step_checker.hpp"

namespace hastings {
namespace {

/// The checks on the whole space go first, since they are independent of how the kernel is built, and explain more.
constexpr double whole_space_work = 0.1 * work_per_second;

bool has_described_moves(const Model& model) {
  const auto is_described = [](const Sweep::Step& step) { return step.kernel.get_description() != nullptr; };
  return model.target && (model.proposal || model.sweep) && model.rounding.inputs.empty() &&
         std::ranges::all_of(build_proposal_sweep(model).steps, is_described);
}

/// Reversible steps leave the target invariant. The converses fail, and a sweep of them need not be reversible.
void record_balance_verdicts(const Model& model, BalanceVerdicts verdicts, CheckRunner& runner) {
  const auto record_if_decided = [&](const std::string& name, const Verdict& verdict) {
    if (runner.is_pending(name) && !verdict.is_undecided()) {
      runner.record_verdict(name, verdict);
    }
  };
  record_if_decided("factor", verdicts.factor);
  if (verdicts.balance.holds()) {
    record_if_decided("invariant", verdicts.balance);
  } else if (verdicts.balance.get_cause() == Cause::unknown) {
    verdicts.balance.set_cause(Cause::asymmetric_flow);
  }
  if (!model.sweep) {
    record_if_decided("reversible", verdicts.balance);
  }
}

void decide_large_model(const Model& model, CheckRunner& runner) {
  record_balance_verdicts(model, check_balance_locally(build_proposal_sweep(model), *model.target, model.rule.kind),
                          runner);
  if (runner.is_pending("invariant") && runner.get_report().outcome() != Verdict::Outcome::fails &&
      has_many_real_coordinates(model.space)) {
    record_balance_verdicts(model, prove_exact_model(model), runner);
  }
}

/// Phase 1. A verdict that is already recorded in `runner` is kept, and phase 2 takes up any that stay pending.
/// Returns whether the checks on the whole space exceeded their budget.
bool decide_required_checks(const Model& model, ExactChecks& checks, CheckRunner& runner) {
  if (model.joint) {
    if (const Amount mass = model.joint->total_mass(); mass == 0 || mass.is_infinite()) {
      throw InputError{"joint: its total mass must be finite and positive, got " + mass.to_string()};
    }
  }
  const auto decide_on_whole_space = [&] { runner.decide_required_checks(checks.make_decider()); };
  if (!has_described_moves(model)) {
    decide_on_whole_space();
    return false;
  }
  if (run_within_limits(whole_space_work, decide_on_whole_space)) {
    return false;
  }
  decide_large_model(model, runner);
  // The input is within the limits, and the verdicts so far remain valid.
  runner.decide_required_checks([&](const std::string& name) {
    try {
      return checks.decide_check(name);
    } catch (const limits::LimitError&) {
      return Verdict::make_undecided(
          "the moves' own coordinates do not decide it, and the flow on all coordinates exceeds a size limit");
    }
  });
  return true;
}

}  // namespace

CheckReport check_exact_model(const Model& model, const CheckOptions& options) {
  CheckRunner runner{model, options};
  ExactChecks checks{model, runner};
  bool was_too_large = false;
  return runner.run_phases([&] { was_too_large = decide_required_checks(model, checks, runner); },
                           [&] { compute_optional_parts(model, checks, runner, was_too_large); });
}

}  // namespace hastings
