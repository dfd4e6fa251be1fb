#include "step_checker.hpp"

#include <fmt/format.h>

#include "check_runner.hpp"
#include "exact/work_budget.hpp"
#include "exact_checker.hpp"
#include "model/step_conversion.hpp"
#include "prover/prover.hpp"
#include "step_mixing.hpp"
#include "step_witness.hpp"

namespace hastings {
namespace {

/// The budget of phase 2. It exceeds that of an exact model, since each of its parts may need a proof.
constexpr double step_model_optional_work = 2 * work_per_second;
constexpr double optional_work_per_step_move = 0.02 * work_per_second;

/// The first of the most severe verdicts. If all hold, the first of those with the weakest evidence.
Verdict select_weakest(const std::vector<Verdict>& verdicts) {
  return *std::ranges::max_element(verdicts, [](const Verdict& a, const Verdict& b) {
    return is_worse(b, a) || (a.holds() && b.holds() && a.get_evidence() < b.get_evidence());
  });
}

bool is_proof(const Verdict& verdict) { return verdict.holds() && verdict.get_evidence() != Evidence::statistical; }

/// Returns `decide()`, or an undecided verdict if that throws Undecidable.
Verdict catch_undecidable(const std::function<Verdict()>& decide) {
  try {
    return decide();
  } catch (const Undecidable& error) {
    return Verdict::make_undecided(error.what());
  }
}

class StepModelChecker {
 public:
  StepModelChecker(const StepModel& model, Rule::Kind rule, ModelProblemTester run_tests)
      : model_{model}, rule_{rule}, run_tests_{std::move(run_tests)} {
    std::set<std::vector<std::size_t>> move_sets;
    for (std::size_t i = 0; i < model.steps.size(); ++i) {
      if (move_sets.insert(model.steps[i].move_indices).second) {
        step_indices_.push_back(i);
      }
    }
  }

  /// One for each distinct step.
  [[nodiscard]] const std::vector<std::size_t>& get_step_indices() const { return step_indices_; }

  Verdict check_existence() {
    return check_each_step([&](std::size_t step_index) { return decide_reference_existence(model_, step_index); });
  }

  /// Without a proof either way, a failure of balance decides, if correct factors would have implied balance.
  Verdict check_factors() {
    const Verdict verdict = check_each_step([&](std::size_t step_index) { return check_factor(step_index); });
    return !verdict.fails() && !is_proof(verdict) && is_balancing_rule(rule_) && check_balance().fails()
               ? check_balance()
               : verdict;
  }

  /// Of each step by itself.
  const Verdict& check_balance() {
    if (!balance_) {
      balance_ = check_each_step([&](std::size_t step_index) { return check_step_balance(step_index); });
    }
    return *balance_;
  }

  Verdict check_reversibility() {
    const bool is_palindrome =
        std::equal(model_.steps.begin(), model_.steps.end(), model_.steps.rbegin(),
                   [](const auto& a, const auto& b) { return a.move_indices == b.move_indices; });
    return model_.steps.size() == 1 || (is_palindrome && check_balance().holds())
               ? check_balance()
               : Verdict::make_undecided("a sweep need not be reversible; `invariant` checks what it needs");
  }

  /// Reversible steps leave the target invariant, but invariance does not need them.
  Verdict check_invariance() {
    const Verdict& balance = check_balance();
    if (balance.holds()) {
      return balance;
    }
    const ProblemOptions options{ProblemKind::whole_sweep, 0, rule_};
    Verdict verdict = catch_undecidable([&] {
      require_acceptance();
      // The paths on which a SetMove proposes nothing do not have their probabilities.
      const bool has_whole_kernel =
          model_.steps.size() == 1 &&
          std::ranges::none_of(model_.moves, [](const StepMove& move) { return move.set_move.has_value(); });
      if (std::optional<Verdict> refutation =
              has_whole_kernel && balance.fails() ? refute_step_invariance(model_, rule_) : std::nullopt) {
        return *std::move(refutation);
      }
      const Verdict proof =
          has_whole_kernel && rule_ == Rule::Kind::custom
              ? prove_problem(options)
              : Verdict::make_undecided(balance.fails() ? "a step is not reversible" : balance.get_reason());
      return test_if_undecided(options, proof);
    });
    if (!balance.fails() || is_proof(verdict)) {
      return describe_scope(verdict);
    }
    // A test that misses the effect of a certified imbalance shows only that it is small.
    if (!verdict.fails()) {
      return Verdict::make_undecided(
          "a step is not reversible, and no change of the target was detected; `sample` shows the chain's law");
    }
    return verdict.set_cause(balance.get_cause()).set_move(balance.get_move().value_or(Verdict::MoveId{}));
  }

 private:
  Verdict check_each_step(const std::function<Verdict(std::size_t)>& check_step) {
    std::vector<Verdict> verdicts;
    for (const std::size_t step_index : step_indices_) {
      if (verdicts.emplace_back(catch_undecidable([&] { return check_step(step_index); })).fails()) {
        break;
      }
    }
    return describe_scope(select_weakest(verdicts));
  }

  /// Replaces the prover's account of an exact proof, which is about code.
  [[nodiscard]] Verdict describe_scope(const Verdict& verdict) const {
    std::vector<std::string> names;
    std::ranges::transform(model_.symbols, std::back_inserter(names), &Symbol::name);
    return verdict.holds() && verdict.is_exact()
               ? Verdict::make_proved(names.empty() ? "" : fmt::format("for every value of {}", fmt::join(names, ", ")))
               : verdict;
  }

  Verdict prove_problem(const ProblemOptions& options) {
    Verdict verdict = prover::decide_within_timeout(make_model_problem(model_, options));
    return name_witness(model_, options.step_index, std::move(verdict));
  }

  Verdict test_if_undecided(const ProblemOptions& options, const Verdict& proof) {
    if (!proof.is_undecided() || !run_tests_) {
      return proof;
    }
    Verdict verdict = proof;
    try {
      verdict = run_tests_(options, proof.get_reason());
    } catch (const InputError&) {
      // The formulas of a valid model fail only where doubles overflow.
      if (!model_.facts.is_valid) {
        throw;
      }
    }
    const StepModel::Step& step = model_.steps[options.step_index];
    if (options.kind != ProblemKind::whole_sweep && !verdict.holds() &&
        (model_.is_sweep || step.move_indices.size() == 1)) {
      const StepMove& move = model_.moves[step.move_indices.front()];
      verdict.set_move({move.name, move.origin.location});
    }
    return verdict;
  }

  /// The correct factors depend only on the target's support.
  [[nodiscard]] Verdict check_factor_on_support(std::size_t step_index) const {
    if (!model_.support_model) {
      return Verdict::make_undecided("");
    }
    const Sweep step{{build_proposal_sweep(*model_.support_model).steps[step_index]}};
    return check_balance_locally(step, model_.support_model->target.value(), Rule::Kind::metropolis).factor;
  }

  const Verdict& check_factor(std::size_t step_index) {
    if (!factors_.contains(step_index)) {
      const ProblemOptions options{.kind = ProblemKind::proposal, .step_index = step_index, .uses_only_support = true};
      const Verdict verdict = check_factor_on_support(step_index);
      factors_.emplace(step_index,
                       verdict.is_undecided() ? test_if_undecided(options, prove_problem(options)) : verdict);
    }
    return factors_.at(step_index);
  }

  /// Throws Undecidable if the accept step needs a factor that could not be derived.
  void require_acceptance() const {
    for (std::size_t i = 0; !model_.has_coded_factors() && rule_ != Rule::Kind::custom && i < model_.steps.size();
         ++i) {
      std::ignore = model_.get_derived_factor(i);
    }
  }

  Verdict check_step_balance(std::size_t step_index) {
    if (is_balancing_rule(rule_) && !model_.has_coded_factors()) {
      // The derived factor exists even without a formula, provided that the proposal is a kernel.
      if (!model_.facts.is_valid && !model_.support_model) {
        prover::inspect_trace(make_model_problem(model_, {ProblemKind::proposal, step_index}),
                              [](const prover::Trace&) {});
      }
      return Verdict::make_proved();
    }
    const Verdict* factor =
        model_.has_coded_factors() && rule_ != Rule::Kind::custom ? &check_factor(step_index) : nullptr;
    if (is_balancing_rule(rule_) && is_proof(*factor)) {
      return Verdict{*factor};
    }
    require_acceptance();
    const ProblemOptions options{ProblemKind::whole_step, step_index, rule_};
    Verdict verdict = Verdict::make_undecided("");
    if (rule_ == Rule::Kind::metropolis && factor->fails()) {
      verdict = prove_problem({ProblemKind::proposal, step_index});
    }
    verdict = verdict.is_undecided() ? test_if_undecided(options, prove_problem(options)) : verdict;
    if (factor == nullptr || !factor->fails() || is_proof(verdict)) {
      return verdict;
    }
    if (!verdict.fails()) {
      return Verdict::make_undecided("the factor is incorrect, but no imbalance was found for this target");
    }
    return verdict.set_cause(factor->get_cause()).set_move(factor->get_move().value_or(Verdict::MoveId{}));
  }

  const StepModel& model_;
  Rule::Kind rule_;
  ModelProblemTester run_tests_;
  std::vector<std::size_t> step_indices_;
  std::map<std::size_t, Verdict> factors_;
  std::optional<Verdict> balance_;
};

/// Two steps overlap only where they join the same strata and change the same coordinates.
bool have_disjoint_factors(const StepModel& model, const std::vector<std::size_t>& step_indices) {
  std::map<std::pair<DerivedFactor::Key, std::vector<std::size_t>>, std::size_t> owners;
  for (const std::size_t step_index : step_indices) {
    const DerivedFactor& factor = model.get_derived_factor(step_index);
    if (factor.is_symmetric && step_indices.size() > 1) {
      return false;
    }
    for (const auto& [key, classes] : factor.classes) {
      for (const FactorClass& candidate : classes) {
        if (owners.try_emplace({key, candidate.changed_coordinates}, step_index).first->second != step_index) {
          return false;
        }
      }
    }
  }
  return true;
}

/// Returns whether the step has any.
bool add_step_formulas(const StepModel& model, std::size_t step_index, CheckReport& report) {
  const std::string& name = model.steps[step_index].name;
  const std::string subject = "the Hastings factor" + (name.empty() ? "" : " of " + quote_text(name));
  try {
    const DerivedFactor& factor = model.get_derived_factor(step_index);
    for (const FactorFormula& formula : factor.formulas) {
      report.factor_formulas.emplace_back(formula).move = name;
    }
    if (factor.is_truncated) {
      report.warnings.push_back(subject + " ignores Poisson counts of probability below 1e-13");
    } else if (factor.classes.empty() && !factor.is_symmetric) {
      report.warnings.push_back((name.empty() ? "the proposal" : "the move " + quote_text(name)) +
                                " never leads to another state of the support");
    } else if (factor.formulas.empty()) {
      report.warnings.push_back(subject + " is not listed: it has too many pieces, or they overlap");
    }
    return !factor.formulas.empty();
  } catch (const Undecidable& error) {
    report.warnings.push_back(fmt::format("{} is not listed, since {}", subject, error.what()));
    return false;
  }
}

void add_factor_formulas(const StepModel& model, const std::vector<std::size_t>& step_indices, CheckReport& report) {
  bool has_all_formulas = true;
  for (const std::size_t step_index : step_indices) {
    has_all_formulas = add_step_formulas(model, step_index, report) && has_all_formulas;
  }
  report.has_disjoint_factor_formulas = has_all_formulas && have_disjoint_factors(model, step_indices);
}

}  // namespace

CheckReport check_step_model(const Model& model, const ModelProblemTester& run_tests, const CheckOptions& options) {
  const StepModel& step_model = *model.step_model;
  StepModelChecker checker{step_model, step_model.rule.kind, run_tests};
  CheckRunner runner{model, options};
  runner.declare_check("reference_exists", false);
  if (step_model.has_coded_factors()) {
    runner.declare_check("factor", true);
  }
  if (step_model.has_target) {
    runner.declare_check("reversible", !step_model.is_sweep);
    runner.declare_check("invariant", true);
    runner.declare_check("irreducible", false);
    runner.declare_check("aperiodic", false);
  }
  const CheckRunner::Decider decide = [&](const std::string& name) {
    if (name == "irreducible" || name == "aperiodic") {
      const MixingResult mixing =
          check_step_mixing(step_model, !step_model.has_coded_factors() || is_proof(runner.get_verdict("factor")));
      return name == "irreducible" ? mixing.irreducible : mixing.aperiodic;
    }
    return name == "reference_exists" ? checker.check_existence()
           : !step_model.has_target   ? Verdict::make_undecided(missing_support_reason)
           : name == "factor"         ? checker.check_factors()
           : name == "reversible"     ? checker.check_reversibility()
                                      : checker.check_invariance();
  };
  const auto run_optional_phase = [&] {
    runner.set_budget(step_model_optional_work +
                      optional_work_per_step_move * static_cast<double>(step_model.moves.size()));
    for (const std::string name : {"reference_exists", "reversible", "invariant"}) {
      runner.decide_within_budget({name}, decide);
    }
    if (step_model.has_target) {
      runner.add_section("the Hastings factor",
                         [&] { add_factor_formulas(step_model, checker.get_step_indices(), runner.get_report()); });
    }
    runner.decide_within_budget({"irreducible", "aperiodic"}, decide);
  };
  return runner.run_phases([&] { runner.decide_required_checks(decide); }, run_optional_phase);
}

BalanceVerdicts prove_exact_model(const Model& model) {
  try {
    const std::shared_ptr<const StepModel> step_model = convert_to_step_model(model);
    StepModelChecker checker{*step_model, model.rule.kind, {}};
    return {step_model->has_coded_factors() ? checker.check_factors() : Verdict::make_proved(),
            checker.check_balance()};
  } catch (const std::runtime_error& error) {
    // If the model is invalid, the checks on the whole space report it.
    return {Verdict::make_undecided(error.what()), Verdict::make_undecided(error.what())};
  }
}

Verdict prove_step_invariance(const StepModel& model, Rule::Kind rule) {
  model.require_target();
  return StepModelChecker{model, rule, {}}.check_invariance();
}

}  // namespace hastings
