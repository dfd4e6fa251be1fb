#include "prover/refutation_report.hpp"

#include <fmt/format.h>

#include "prover/factorization.hpp"
#include "prover/formula_text.hpp"
#include "prover/functions.hpp"
#include "verdict/factor_diagnosis.hpp"

namespace hastings::prover {
namespace {

using Topic = Verdict::Note::Topic;

/// Log ratios that are this close have the same cause.
constexpr double diagnosis_tolerance = 1e-10;
constexpr std::size_t max_listed_function_count = 4;

Witness make_witness(const StateSpace& space, const ReplayedRun& run) {
  Witness::Replay replay{.draws = run.script};
  list_coordinates(space, run.state, replay.state);
  list_coordinates(space, run.next_state, replay.next_state);
  return {.replay = std::move(replay)};
}

bool has_scalar_states(const Trace& trace) {
  return std::ranges::all_of(trace.charts,
                             [](const ComponentChart& chart) { return chart.get_coordinates().size() <= 1; });
}

/// States the parameters and functions for which the counterexample holds.
void add_instance_note(Verdict& verdict, const CounterexampleSearch& search, const Assignment<double>& point) {
  std::vector<std::string> items;
  for (const Atom* parameter : search.trace.parameters) {
    items.push_back(fmt::format("{} = {}", parameter->variable.name, point.at(parameter)));
  }
  std::size_t function_count = 0;
  for (const auto& [function, argument_count] : search.trace.functions) {
    if (++function_count > max_listed_function_count) {
      items.emplace_back("...");
      break;
    }
    std::vector<Form> arguments;
    arguments.reserve(argument_count);
    for (std::size_t i = 0; i < argument_count; ++i) {
      arguments.emplace_back(intern_variable(Variable::Role::current, i));
    }
    items.push_back(
        fmt::format("{}(x) = {}", format_function_name(function),
                    format_form(instantiate_function(search.instance, function, arguments), argument_count == 1)));
  }
  if (!items.empty()) {
    verdict.add_note(Topic::instance, fmt::format("{}", fmt::join(items, "; ")));
  }
}

/// The run of the term's path that takes it through its point.
std::optional<std::pair<Assignment<double>, ReplayedRun>> replay_term(const CounterexampleSearch& search,
                                                                      const LocalTerm& local) {
  const Assignment<double> fixed = round_point(convert_to_path_point(local, search.instance));
  const Path& path = *local.term->path;
  std::optional<Assignment<double>> point = find_path_point(search.trace, path, search.instance, search.random, fixed);
  if (!point) {
    return std::nullopt;
  }
  ReplayedRun run = replay_path(search.problem, search.trace, path, *point, search.instance);
  return run.matches_path ? std::optional{std::pair{*std::move(point), std::move(run)}} : std::nullopt;
}

double compute_log_sum(const std::vector<LocalTerm>& terms) {
  Ball sum;
  for (const LocalTerm& local : terms) {
    sum = sum + exp(local.log_weight);
  }
  return terms.empty() ? -HUGE_VAL : log(sum).to_double();
}

/// The terms of log(reverse flow / flow), for a move that has one path in each direction.
struct RatioFormula {
  Form total;
  /// Green's Jacobian, which includes the draws.
  Form jacobian;
  Form selection;
};

std::optional<RatioFormula> derive_ratio_formula(const LocalFlow& flow) {
  if (flow.forward_terms.size() != 1 || flow.reverse_terms.size() != 1) {
    return std::nullopt;
  }
  const FlowTerm& forward = *flow.forward_terms[0].term;
  const LocalTerm& reverse = flow.reverse_terms[0];
  Substitution substitution{reverse.reversal, forward.region};
  const auto compute_change = [&](const Form FlowTerm::*part) {
    return substitution.substitute_form(reverse.term->*part) - forward.*part;
  };
  const Form jacobian = compute_change(&FlowTerm::log_jacobian) + reverse.reversal_log_jacobian;
  const Form selection = compute_change(&FlowTerm::log_selection);
  return RatioFormula{cancel_denominators(jacobian + selection + compute_change(&FlowTerm::log_density)), jacobian,
                      selection};
}

std::string format_ratio(const CounterexampleSearch& search, const FlowTerm& term, const Form& ratio,
                         const GuardedRegion& region) {
  const std::vector<std::vector<std::string>>& names = search.problem.coordinate_names;
  if (names.empty()) {
    return format_form(ratio, has_scalar_states(search.trace), &region);
  }
  const auto list_real_names = [&](const Stratum& stratum, const std::string& suffix) {
    std::vector<std::string> real_names;
    for (const std::string& name : std::span{names[stratum.component]}.subspan(stratum.integers.size())) {
      real_names.push_back(name + suffix);
    }
    return real_names;
  };
  return format_form(ratio, {list_real_names(term.from, ""), list_real_names(term.to, "'")}, region);
}

/// `coded` is the log ratio that a proposal returned.
void diagnose_flow(Verdict& verdict, const CounterexampleSearch& search, const LocalFlow& flow, double coded) {
  using Quantity = Verdict::Mismatch::Quantity;
  const double expected = compute_log_sum(flow.reverse_terms) - compute_log_sum(flow.forward_terms);
  const std::optional<RatioFormula> formula = try_attempt([&] { return derive_ratio_formula(flow); });
  const FlowTerm& term = *flow.forward_terms[0].term;
  GuardedRegion region = make_base_region(term);
  add_substituted_guards(region, term.region.get_guards());
  const std::string text =
      formula ? try_attempt([&] { return format_ratio(search, term, formula->total, region); }) : "";
  const bool is_proposal = search.trace.property == StepProperty::hastings_ratio;
  if (!text.empty()) {
    verdict.add_note(Topic::formula, (is_proposal ? "near the witness, the correct log factor is "
                                                  : "near the witness, log(reverse flow / flow) is ") +
                                         text);
  }
  if (!is_proposal) {
    verdict.set_cause(Cause::asymmetric_flow).set_mismatch({Quantity::flow_ratio, std::exp(-expected), 1.0});
    return;
  }
  std::optional<FactorTerms<double>> terms;
  if (formula) {
    Evaluator evaluator{flow.forward_terms[0].point, &search.instance};
    terms = {evaluator.evaluate_form(formula->jacobian).to_double(),
             evaluator.evaluate_form(formula->selection).to_double()};
  }
  const double tolerance = diagnosis_tolerance * (std::isfinite(expected) ? 1 + std::abs(expected) : 1);
  // Adding 0 turns -0 into 0.
  verdict.set_cause(diagnose_log_factor(coded, expected, tolerance, terms))
      .set_mismatch({Quantity::log_factor, coded + 0.0, expected + 0.0, false, text});
}

}  // namespace

Verdict report_faulty_run(const CounterexampleSearch& search, const Path& path, const Assignment<double>& point,
                          const ReplayedRun& run) {
  const bool is_nan = path.result == Path::Result::nan_ratio;
  Verdict verdict =
      Verdict::make_refuted(is_nan ? "both states are in the support" : "", make_witness(search.problem.space, run));
  verdict.set_cause(is_nan ? Cause::nan_factor : Cause::state_outside_support);
  add_instance_note(verdict, search, point);
  return verdict;
}

bool has_correct_forward_ratio(const LocalFlow& flow) {
  const double expected = compute_log_sum(flow.reverse_terms) - compute_log_sum(flow.forward_terms);
  const LocalTerm& reverse = flow.reverse_terms[0];
  const double reverse_error =
      reverse.term->path->result == Path::Result::inside ? std::abs(reverse.log_ratio.to_double() + expected) : 1;
  return std::abs(flow.forward_terms[0].log_ratio.to_double() - expected) <= 1e-6 * reverse_error;
}

std::optional<Verdict> report_imbalance(const CounterexampleSearch& search, const LocalFlow& flow) {
  // With several paths, the replay is that of the one with the largest flow.
  const auto get_log_flow = [](const LocalTerm& local) { return (local.log_weight + local.log_ratio).to_double(); };
  const auto forward = replay_term(search, *std::ranges::max_element(flow.forward_terms, {}, get_log_flow));
  const auto reverse = flow.reverse_terms.empty()
                           ? std::nullopt
                           : replay_term(search, *std::ranges::max_element(flow.reverse_terms, {}, get_log_flow));
  if (!forward || (!reverse && !flow.reverse_terms.empty())) {
    return std::nullopt;
  }
  Witness witness = make_witness(search.problem.space, forward->second);
  if (reverse) {
    witness.replay->reverse_draws = reverse->second.script;
  }
  Verdict verdict = Verdict::make_refuted("the flow exceeds the reverse flow near the witness", std::move(witness));
  diagnose_flow(verdict, search, flow, forward->second.log_ratio);
  add_instance_note(verdict, search, forward->first);
  return verdict;
}

}  // namespace hastings::prover
