#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <hastings/check/balance.hpp>
#include <set>

#include "exact/work_budget.hpp"
#include "figures.hpp"
#include "io/check_text.hpp"
#include "step_figures.hpp"

namespace hastings {
namespace {

bool has_failed_check(const CheckReport& report, std::string_view check_name) {
  const Check* check = report.find(check_name);
  return check != nullptr && check->verdict.fails() &&
         (!is_remark(*check) || report.outcome() != Verdict::Outcome::holds);
}

std::optional<WitnessMarker> find_flow_marker(const CheckReport& report) {
  return find_witness_marker(report.checks, {"reversible", "factor", "available", "irreducible", "aperiodic"});
}

std::string format_flow_caption(const Model& model) {
  if (model.target) {
    return "target(dx) P(x, dx'): the target mass that moves between each pair of states in one step.";
  }
  return fmt::format("The model has no target, so this is {} started from density 1 on all states.",
                     model.kernel ? "the kernel" : "the proposal, with no accept step,");
}

/// Computes a separate witness for each move, since the witness of the report refers to the entire sweep.
void add_sweep_figures(HtmlPage& page, const Model& model, const Sweep& sweep,
                       std::span<const BalanceChecker> step_balances) {
  const std::size_t max_plotted_moves = get_max_plotted_moves(model.space);
  const Measure start = get_target_or_default(model);
  std::set<std::string> names;
  std::vector<std::pair<std::size_t, Verdict>> moves;
  for (std::size_t i = 0; i < sweep.steps.size(); ++i) {
    if (names.insert(sweep.steps[i].name).second) {
      moves.emplace_back(
          i, step_balances.empty() ? Verdict::make_undecided("") : step_balances[i].decide_reversibility().verdict);
    }
  }
  std::stable_partition(moves.begin(), moves.end(), [](const auto& move) { return move.second.fails(); });
  for (const auto& [index, verdict] : std::span{moves}.first(std::min(moves.size(), max_plotted_moves))) {
    const auto& [check_name, kernel] = sweep.steps[index];
    page.add_heading("The move " + quote_text(check_name) + " in isolation" +
                     (verdict.fails() ? ": no detailed balance" : ""));
    add_flow_figures(page, {start, step_balances.empty() ? flow(start, kernel) : step_balances[index].get_flow()},
                     format_flow_caption(model), find_witness_marker({{"reversible", verdict, true}}, {"reversible"}),
                     verdict.fails());
  }
  if (moves.size() > max_plotted_moves) {
    page.add_paragraph(fmt::format("Only {} of the sweep's {} moves are drawn, those without detailed balance first.",
                                   max_plotted_moves, moves.size()));
  }
}

/// Plots the limit law of a chain started from the target, if the model is small and exactly lumpable.
void add_stationary_law_figures(HtmlPage& page, const Model& model, const StepFlow& step_flow, const Kernel& kernel) {
  constexpr std::size_t max_atom_count = 2'000;
  constexpr std::size_t max_cell_count = 200;
  const Pieces& states = step_flow.start.get_pieces();
  const bool is_small = states.atoms.get_atoms().size() <= max_atom_count &&
                        step_flow.moves.get_pieces().cells.size() <= max_cell_count &&
                        (model.space.is_finite() || model.space.size() <= 2) && step_flow.mass.is_finite();
  if (const std::optional<Lumping> lumping = is_small ? lump_exactly(kernel, step_flow.start) : std::nullopt) {
    add_law_figures(
        page, model,
        {{"the long-run law", analyze(*lumping, step_flow.start, {.precision = Precision::floating}).stationary}},
        "The stationary law that a chain reaches from the target.");
  } else {
    page.add_paragraph(
        "The long-run law is not drawn; `hastings analyze` or `hastings sample` may be able to estimate it.");
  }
}

void add_invariance_figures(HtmlPage& page, const Model& model, const CheckReport& report, const Sweep& sweep,
                            const std::optional<StepFlow>& single_step_flow) {
  const std::optional<WitnessMarker> marker = find_witness_marker(report.checks, {"invariant"});
  const Check* invariant = report.find("invariant");
  if (report.targets_instead) {
    add_law_figures(page, model, {{"the actual stationary law", *report.targets_instead}},
                    "The chain is reversible for another law.");
  } else if (invariant != nullptr && invariant->verdict.holds()) {
    add_law_figures(page, model, {},
                    fmt::format("The law after one {} is the same.", single_step_flow ? "step" : "sweep"));
  } else if (single_step_flow) {
    add_one_step_law_figures(page, *single_step_flow, "The target after one step.", marker);
    page.try_draw("The long-run law",
                  [&] { add_stationary_law_figures(page, model, *single_step_flow, sweep.steps.front().kernel); });
  } else {
    NamedMeasures laws_after_sweep;
    page.try_draw("The law after one sweep", [&] {
      laws_after_sweep.push_back(
          {"after one sweep", {step(*model.target, sweep), compute_normalizer(model.target->total_mass())}});
    });
    add_law_figures(page, model, laws_after_sweep,
                    laws_after_sweep.empty() ? "The target." : "The target after one sweep.", marker);
  }
}

void add_transition_figures(HtmlPage& page, const Model& model, const CheckReport& report) {
  const Sweep sweep = report.transitions ? *report.transitions
                      : model.target     ? build_transition_sweep(model)
                                         : build_proposal_sweep(model);
  std::optional<StepFlow> single_step_flow;
  if (sweep.steps.size() == 1) {
    const Measure start = get_target_or_default(model);
    single_step_flow.emplace(start, report.flow ? *report.flow : flow(start, sweep.steps.front().kernel));
    const std::optional<WitnessMarker> marker =
        model.target ? find_flow_marker(report)
                     : find_witness_marker(report.checks, {"available", "reference_exists", "irreducible"});
    add_flow_figures(page, *single_step_flow, format_flow_caption(model), marker,
                     has_failed_check(report, "reversible"));
  } else {
    add_sweep_figures(page, model, sweep, report.step_balances);
  }
  if (model.target) {
    if (!single_step_flow) {
      page.add_heading("The full sweep");
    }
    add_invariance_figures(page, model, report, sweep, single_step_flow);
  }
}

}  // namespace

void add_check_figures(HtmlPage& page, const Model& model, const CheckReport& report) {
  if (model.step_model) {
    add_step_check_figures(page, *model.step_model, report);
    return;
  }
  if (model.joint) {
    add_joint_figures(page, model, find_witness_marker(report.checks, {"candidate", "reference_exists"}));
  }
  if (model.target || !model.joint) {
    page.try_draw("The chain", [&] {
      // A flow that the checks did not build may be exponentially large.
      const bool has_flow = report.flow || !report.step_balances.empty() || !model.target;
      if (!run_within_budget(has_flow ? HUGE_VAL : 2 * work_per_second,
                             [&] { add_transition_figures(page, model, report); })) {
        throw Undecidable{"its flow exceeds the work limit, which `hastings check --full` lifts"};
      }
    });
  }
  if (model.references.empty()) {
    return;
  }
  if (!model.target || model.kernel || report.references.empty()) {
    page.add_paragraph("No reference's kernel is drawn: that needs a target, a proposal and an available reference.");
    return;
  }
  page.try_draw("The references' kernel", [&] { add_reference_kernel_figures(page, model, report); });
  if (report.references.size() < model.references.size()) {
    page.add_paragraph("A reference that is not available has no kernel to draw.");
  }
}

void write_html(std::ostream& out, const Model& model, const CheckReport& report, const std::string& title) {
  HtmlPage page{title};
  page.add_verdict(report.outcome(), format_summary(report));
  std::vector<Check> checks = report.checks;
  std::stable_partition(checks.begin(), checks.end(),
                        [](const Check& check) { return check.is_required && !check.verdict.holds(); });
  std::ostringstream lines;
  write_checks(lines, checks);
  write_warnings(lines, report.warnings);
  page.add_preformatted_text(lines.view());
  add_check_figures(page, model, report);
  page.add_collapsed_text("The full text report, with exact densities and factors", format_text_report(report));
  out << page;
}

}  // namespace hastings
