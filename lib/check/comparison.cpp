#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/check/comparison.hpp>
#include <hastings/measure/builders.hpp>

#include "model/step_model.hpp"
#include "refinement.hpp"
#include "step_comparison.hpp"
#include "transition_errors.hpp"

namespace hastings {
namespace {

Kernel compose_for_analysis(const Model& model, const AnalysisOptions& options) {
  const Sweep sweep = build_transition_sweep(model);
  if (sweep.steps.size() == 1 || model.space.is_finite()) {
    return sweep.compose_steps();
  }
  if (std::optional<Kernel> kernel = compose_by_lumping(sweep, add_start_atom(model.target.value(), options))) {
    return std::move(*kernel);
  }
  throw InputError{
      "the sweep is not uniform between cells, so its efficiency cannot be computed; \"hastings sample\" estimates it"};
}

Analysis analyze_kernel(const Kernel& kernel, const Measure& start, const AnalysisOptions& options,
                        std::optional<BalanceChecker>& cached_balance) {
  const std::optional<Lumping> lumping = lump_exactly(kernel, add_start_atom(start, options));
  return lumping ? analyze(*lumping, start, options) : analyze_by_refinement(kernel, start, options, cached_balance);
}

Analysis analyze_rounded_chain(const Model& model, const Kernel& kernel, AnalysisOptions options) {
  options.precision = Precision::floating;
  const Measure start = get_target_or_default(model);
  Lumping lumping = lump_exactly(kernel, add_start_atom(start, options)).value();
  lumping.chain = attach_transition_errors(model, lumping);
  return analyze(lumping, start, options, ReversibilityHint::none, bound_target_error(model, kernel, lumping.cells));
}

/// `cached_balance` is that of `kernel` for the target; it is built if it is empty and the analysis needs it.
Analysis analyze_chain(const Model& model, const Kernel& kernel, const AnalysisOptions& options,
                       std::optional<BalanceChecker>& cached_balance) {
  Analysis result = model.rounding.relative_error > 0 && model.space.is_finite()
                        ? analyze_rounded_chain(model, kernel, options)
                    : model.target ? analyze_kernel(kernel, *model.target, options, cached_balance)
                                   : analyze(kernel, options);
  // A continuous sweep is composed on cells that depend on `options.start`.
  if (!model.sweep || model.sweep->steps.size() == 1 || model.space.is_finite()) {
    result.kernel = kernel;
  }
  return result;
}

/// The model's own rule, Metropolis and Barker, without duplicates.
std::vector<Rule> list_compared_rules(const Model& model) {
  std::vector<Rule> rules{Rule::metropolis(), Rule::barker()};
  if (const Rule& rule = model.step_model ? model.step_model->rule : model.rule;
      rule.kind != Rule::Kind::metropolis && rule.kind != Rule::Kind::barker) {
    rules.insert(rules.begin(), rule);
  }
  return rules;
}

Verdict compare_flows(const JointMeasure& better, const JointMeasure& worse) {
  SignSearch search{get_common_space(better.space(), worse.space()), Sign::negative};
  search.search_pieces(sum_pieces(add_scaled_pieces(better.get_pieces(), -1, worse.get_pieces())));
  return search.make_verdict("the other kernel has a larger flow on these transitions");
}

}  // namespace

Analysis analyze(const Kernel& kernel, const Measure& initial_measure, const AnalysisOptions& options) {
  std::optional<BalanceChecker> balance;
  return analyze_kernel(kernel, initial_measure, options, balance);
}

Analysis analyze(const Kernel& kernel, const AnalysisOptions& options) {
  if (!kernel.get_state_space().is_finite()) {
    throw InputError{"a kernel on a continuous space requires a target as its initial measure"};
  }
  return analyze(kernel, lebesgue(Set{kernel.get_state_space()}), options);
}

Analysis analyze(const Model& model, const AnalysisOptions& options) {
  if (model.step_model) {
    return analyze_step_chain(model, options);
  }
  model.validate_fields();
  const Kernel kernel = compose_for_analysis(model, options);
  std::optional<BalanceChecker> balance;
  Analysis result = analyze_chain(model, kernel, options, balance);
  if (model.target && !balance) {
    balance.emplace(kernel, *model.target, model.kernel ? model.rounding : Rounding{});
  }
  if (balance && balance->decide_invariance().verdict.fails()) {
    result.warnings.emplace_back(non_invariance_warning);
  }
  result.warnings.insert(result.warnings.begin(), model.warnings.begin(), model.warnings.end());
  return result;
}

Analysis repeat_analysis(const Model& model, const Analysis& previous, const AnalysisOptions& options) {
  if (model.step_model) {
    return repeat_step_analysis(*model.step_model, model.step_model->rule.kind, options);
  }
  std::optional<BalanceChecker> balance;
  return analyze_chain(model, previous.kernel ? *previous.kernel : compose_for_analysis(model, options), options,
                       balance);
}

Verdict dominates(const Kernel& dominating_kernel, const Kernel& dominated_kernel, const Measure& target) {
  return compare_flows(flow(target, dominating_kernel), flow(target, dominated_kernel));
}

Comparison compare(const Model& model, const AnalysisOptions& options) {
  if (model.step_model) {
    return compare_step_rules(model, list_compared_rules(model), options);
  }
  model.validate_fields();
  if (model.kernel) {
    throw InputError{
        "the model gives \"kernel\", which has no acceptance rule to compare; give a target and a proposal"};
  }
  const std::vector<Rule> rules = list_compared_rules(model);
  Comparison result{{}, {}, model.warnings};
  std::vector<JointMeasure> flows;
  for (const Rule& rule : rules) {
    Model model_variant = model;
    model_variant.rule = rule;
    const Kernel kernel = compose_for_analysis(model_variant, options);
    std::optional<BalanceChecker> balance{std::in_place, kernel, model.target.value()};
    flows.push_back(balance->get_flow());
    Comparison::Entry& entry =
        result.rules.emplace_back(Comparison::Entry{rule.name(), balance->check_invariance(), {}});
    try {
      entry.analysis = analyze_chain(model_variant, kernel, options, balance);
    } catch (const UnsupportedAnalysisError& error) {
      result.warnings.push_back(rule.name() + ": " + error.get_cause());
    }
  }
  for (std::size_t dominating_index = 0; dominating_index < rules.size(); ++dominating_index) {
    for (std::size_t dominated_index = 0; dominated_index < rules.size(); ++dominated_index) {
      if (dominating_index != dominated_index) {
        result.orders.push_back({rules[dominating_index].name(), rules[dominated_index].name(),
                                 compare_flows(flows[dominating_index], flows[dominated_index])});
      }
    }
  }
  return result;
}

Comparison repeat_analyses(const Model& model, Comparison comparison, const AnalysisOptions& options) {
  const std::vector<Rule> rules = list_compared_rules(model);
  Model model_variant = model;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    model_variant.rule = rules[i];
    std::optional<Analysis>& analysis = comparison.rules.at(i).analysis;
    try {
      if (analysis) {
        analysis = model.step_model ? repeat_step_analysis(*model.step_model, rules[i].kind, options)
                                    : repeat_analysis(model_variant, *analysis, options);
      }
    } catch (const UnsupportedAnalysisError&) {
      analysis.reset();
    }
  }
  return comparison;
}

}  // namespace hastings
