#include "exact_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <hastings/check/comparison.hpp>
#include <hastings/check/existence.hpp>
#include <hastings/detail/chain/lumping.hpp>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/kernel/reference.hpp>
#include <hastings/measure/builders.hpp>
#include <hastings/measure/derivative.hpp>
#include <map>

#include "exact_checker.hpp"
#include "tolerance.hpp"

namespace hastings {
namespace {

constexpr const char* product_too_large_reason = "the product of the sweep's moves is too large to compute";

/// Whether the estimated entry count of the product of `sweep`, on a finite space, is at most `max_entry_count`.
bool is_small_product(const Sweep& sweep) {
  constexpr double max_entry_count = 4e6;
  const Space state_space = sweep.steps.front().kernel.get_state_space();
  double state_count = 1;
  for (std::size_t i = 0; i < state_space.size(); ++i) {
    state_count *= static_cast<double>(state_space.get_coordinate(i).get_value_count());
  }
  double row_length = 1;
  for (const Sweep::Step& step : sweep.steps) {
    row_length *= 1 + static_cast<double>(collect_support_pieces(step.kernel).atoms.get_atoms().size()) / state_count;
  }
  return state_count * std::min(state_count, row_length) <= max_entry_count;
}

/// Gives `consequence`, if it fails, the cause and the move of `failure`.
void copy_cause(const Verdict& failure, Verdict& consequence) {
  if (consequence.fails()) {
    consequence.set_cause(failure.get_cause()).set_move(failure.get_move().value_or(Verdict::MoveId{}));
  }
}

/// Returns `*cache`, after setting it to `compute()` if it is empty.
template <class Result, class Function>
const Result& get_or_compute(std::optional<Result>& cache, const Function& compute) {
  return cache ? *cache : cache.emplace(compute());
}

}  // namespace

Pieces collect_support_pieces(const Kernel& kernel) {
  PiecesBuilder builder{kernel.get_pair_space()};
  for (const Move& move : kernel.get_moves()) {
    for (const Transitions& part : move.parts) {
      builder.add_pieces(part.table->get_pieces());
    }
  }
  return std::move(builder).build_pieces();
}

ExactChecks::ExactChecks(const Model& model, CheckRunner& runner)
    : model_{model}, runner_{runner}, report_{runner.get_report()} {
  if (model.joint) {
    runner.declare_check("candidate", true);
  }
  if (!model.kernel) {
    runner.declare_check("reference_exists", false);
  }
  if (!model.references.empty()) {
    runner.declare_check("available", true);
  }
  if (model.references.size() >= 2 && model.target && !model.kernel) {
    runner.declare_check("references_agree", true);
  }
  const auto has_factors = [](const Sweep::Step& step) { return has_coded_factors(step.kernel); };
  const bool has_mixing_checks = model.target || (model.kernel && model.space.is_finite());
  if (!model.joint && !(model.kernel && has_mixing_checks) &&
      std::ranges::any_of(get_proposal_sweep().steps, has_factors)) {
    runner.declare_check("factor", true);
  }
  if (model.target) {
    runner.declare_check("reversible", is_reversibility_required());
    runner.declare_check("invariant", true);
  }
  if (has_mixing_checks) {
    runner.declare_check("irreducible", false);
    runner.declare_check("aperiodic", false);
  }
}

Verdict ExactChecks::decide_check(const std::string& name) {
  const std::map<std::string_view, std::function<Verdict()>> deciders{
      {"candidate", [&] { return is_candidate(model_.joint.value()); }},
      {"reference_exists", [&] { return decide_existence(); }},
      {"available", [&] { return get_availability().verdict; }},
      {"references_agree", [&] { return decide_agreement(); }},
      {"factor", [&] { return decide_factors(); }},
      {"reversible", [&] { return diagnose_reversibility(); }},
      {"invariant", [&] { return diagnose_invariance(); }},
      {"irreducible", [&] { return get_mixing().irreducible; }},
      {"aperiodic", [&] { return get_mixing().aperiodic; }}};
  return deciders.at(name)();
}

const Sweep& ExactChecks::get_proposal_sweep() {
  return get_or_compute(proposal_sweep_, [&] { return build_proposal_sweep(model_); });
}

const Sweep& ExactChecks::get_transitions() {
  return get_or_compute(report_.transitions, [&] { return add_accept_steps(model_, get_proposal_sweep()); });
}

const std::optional<Kernel>& ExactChecks::get_kernel() {
  if (!has_tried_composition_) {
    const Sweep& sweep = get_transitions();
    if (sweep.steps.size() == 1 || (model_.space.is_finite() && is_small_product(sweep))) {
      kernel_ = sweep.compose_steps();
    } else if (!model_.space.is_finite()) {
      kernel_ = compose_by_lumping(sweep, model_.target.value());
    }
    has_tried_composition_ = true;
  }
  return kernel_;
}

const BalanceChecker& ExactChecks::get_balance() {
  return get_or_compute(balance_, [&] {
    return BalanceChecker{get_kernel().value(), model_.target.value(), get_flow_rounding(model_)};
  });
}

const std::vector<BalanceChecker>& ExactChecks::get_step_balances() {
  if (report_.step_balances.empty()) {
    report_.step_balances = make_step_balances(get_transitions(), model_.target.value());
  }
  return report_.step_balances;
}

const JointMeasure& ExactChecks::get_flow() {
  return get_or_compute(get_transitions().steps.size() == 1 ? report_.flow : flow_, [&] {
    return balance_ ? balance_->get_flow() : flow(model_.target.value(), get_kernel().value());
  });
}

const DeferredVerdict& ExactChecks::get_reversibility() {
  return get_or_compute(reversibility_, [&]() -> DeferredVerdict {
    if (get_kernel()) {
      return get_balance().decide_reversibility();
    }
    return {model_.space.is_finite() ? Verdict::make_undecided(product_too_large_reason)
                                     : is_reversible(get_transitions(), model_.target.value(), get_step_balances())};
  });
}

const DeferredVerdict& ExactChecks::get_invariance() {
  return get_or_compute(invariance_, [&] {
    return get_transitions().steps.size() == 1
               ? get_balance().decide_invariance()
               : decide_sweep_invariance(get_transitions(), model_.target.value(), get_step_balances());
  });
}

const MixingResult& ExactChecks::get_mixing() {
  return get_or_compute(mixing_, [&] {
    if (!model_.target) {
      return check_mixing(model_.kernel.value(), lebesgue(Set{model_.space}));
    }
    return get_kernel() ? check_mixing(*get_kernel(), *model_.target, get_flow())
                        : check_mixing(get_transitions(), *model_.target, get_step_balances());
  });
}

const ExactChecks::ReferenceAvailability& ExactChecks::get_availability() {
  return get_or_compute(availability_, [&] {
    const Kernel proposal = concatenate_moves(get_proposal_sweep());
    ReferenceAvailability result{Verdict::make_proved(), {}};
    std::vector<ReferenceSummary> summaries;
    for (const auto& [name, measure] : model_.references) {
      Verdict verdict =
          model_.target ? is_available(measure, proposal, *model_.target) : is_available(measure, proposal);
      if (verdict.holds()) {
        result.measures.push_back(&measure);
        summaries.push_back({name, {}, {}});
      } else if (is_worse(verdict, result.verdict)) {
        result.verdict = verdict.set_reason(fmt::format("for {}, {}", quote_text(name), verdict.get_reason()));
      }
    }
    report_.references = std::move(summaries);
    if (result.measures.size() < 2 && runner_.is_pending("available")) {
      runner_.remove_check("references_agree");
    }
    return result;
  });
}

Verdict ExactChecks::decide_existence() {
  if (model_.joint) {
    return reference_exists(*model_.joint);
  }
  if (model_.space.is_finite()) {  // counting measure is a reference
    return Verdict::make_proved();
  }
  const Kernel proposal = concatenate_moves(get_proposal_sweep());
  return model_.target ? reference_exists(proposal, *model_.target) : reference_exists(proposal);
}

Verdict ExactChecks::decide_agreement() {
  const std::vector<const Measure*>& references = get_availability().measures;
  if (references.size() < 2) {
    return Verdict::make_undecided("fewer than two references are available");
  }
  const Measure& target = model_.target.value();
  std::vector<std::vector<Kernel>> kernels_by_step;
  Verdict weakest_verdict = Verdict::make_proved();
  for (const auto& [name, proposal] : get_proposal_sweep().steps) {
    std::vector<Kernel>& kernels = kernels_by_step.emplace_back();
    for (const Measure* reference : references) {
      kernels.push_back(hastings_kernel(
          {*reference, compute_derivative(target, *reference), compute_proposal_density(proposal, *reference)},
          proposal));
    }
    if (Verdict verdict = agree_almost_everywhere(kernels, target);
        kernels_by_step.size() == 1 || is_worse(verdict, weakest_verdict)) {
      weakest_verdict = std::move(verdict);
    }
  }
  reference_kernels_ = std::move(kernels_by_step);
  for (std::size_t i = 0; i < references.size(); ++i) {
    report_.references[i].kernel = reference_kernels_.front()[i];
  }
  return weakest_verdict;
}

Verdict ExactChecks::decide_factors() {
  if (!model_.target) {
    return Verdict::make_undecided(missing_support_reason);
  }
  std::optional<Verdict> weakest_verdict;
  for (const Sweep::Step& step : get_proposal_sweep().steps) {
    Verdict verdict = factor_checker_.emplace(step.kernel, *model_.target).check_factors();
    if (verdict.fails()) {
      return verdict;
    }
    if (!weakest_verdict || is_worse(verdict, *weakest_verdict)) {
      weakest_verdict = std::move(verdict);
    }
  }
  return weakest_verdict.value();
}

/// A custom rule may ignore the factor or be irreversible itself, and the rules that use densities never read it.
bool ExactChecks::can_attribute_to_factors() const {
  return report_.find("factor") != nullptr && model_.rule.kind != Rule::Kind::custom && !model_.rule.needs_densities();
}

Verdict ExactChecks::diagnose_reversibility() {
  Verdict verdict = get_reversibility().verdict;
  if (verdict.fails() && can_attribute_to_factors() && get_transitions().steps.size() == 1) {
    get_or_compute(factor_checker_, [&] {
      return FactorChecker{get_proposal_sweep().steps.front().kernel, model_.target.value()};
    }).add_diagnosis(verdict);
  }
  if (verdict.fails() && is_reversibility_required() && verdict.get_cause() == Cause::unknown) {
    verdict.set_cause(Cause::asymmetric_flow);
  }
  return verdict;
}

/// A move's fault can change the target only at the states that the move leaves or enters.
bool ExactChecks::can_explain_drift(const Verdict& reversibility_verdict, const Verdict& invariance_verdict) const {
  const std::optional<Verdict::MoveId>& move = reversibility_verdict.get_move();
  return !move || !factor_checker_ || !invariance_verdict.has_witness() ||
         factor_checker_->has_transition_at(*move, invariance_verdict.witness().point);
}

Verdict ExactChecks::diagnose_invariance() {
  Verdict verdict = get_invariance().verdict;
  if (verdict.fails() && is_reversibility_required()) {
    const Verdict reversibility_verdict =
        runner_.is_pending("reversible") ? diagnose_reversibility() : runner_.get_verdict("reversible");
    if (reversibility_verdict.fails() && can_explain_drift(reversibility_verdict, verdict)) {
      copy_cause(reversibility_verdict, verdict);
    }
  }
  // If the verdict names a step of the sweep whose coded factor is incorrect, that is its cause.
  if (can_attribute_to_factors() && verdict.get_cause() == Cause::unknown) {
    const Verdict& factor_verdict = runner_.get_verdict("factor");
    if (factor_verdict.get_move() && verdict.get_move() &&
        factor_verdict.get_move()->name == verdict.get_move()->name) {
      copy_cause(factor_verdict, verdict);
    }
  }
  return verdict;
}

}  // namespace hastings
