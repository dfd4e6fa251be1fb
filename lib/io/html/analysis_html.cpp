#include <algorithm>

#include "charts.hpp"
#include "figures.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"
#include "io/check_text.hpp"
#include "step_figures.hpp"

namespace hastings {
namespace {

/// Above this state count, no second analysis is run from a default start state.
constexpr std::size_t max_default_start_states = 5'000;
constexpr std::size_t default_distance_steps = 16;

using NamedAnalyses = std::vector<std::pair<std::string, Analysis>>;

/// The atom of minimum positive mass, from which convergence is usually slow; without atoms, a point of the first cell.
Point choose_default_start(const Pieces& pieces) {
  const std::span<const Atom> atoms = pieces.atoms.get_atoms();
  const auto min_mass_atom = std::ranges::min_element(atoms, {}, [](const Atom& atom) {
    return std::pair{atom.value.is_zero(), atom.value};
  });
  return min_mass_atom == atoms.end() ? find_simple_point(pieces.cells.at(0).region)
                                      : pieces.atoms.get_point(*min_mass_atom);
}

/// The total variation distance between the target and the unique stationary law; 0 if it is negligible or unknown.
double compute_stationary_bias(const Model& model, const Analysis& analysis) {
  constexpr double min_reported_bias = 1e-4;
  const Amount mass = model.target ? model.target->total_mass() : Amount::make_unknown();
  if (!mass.is_finite() || analysis.closed_classes > 1) {
    return 0;
  }
  const auto& [law, scale] = analysis.stationary;
  const Amount bias = total_variation(convert_scale_to_rational(scale) * law,
                                      convert_scale_to_rational(compute_normalizer(mass)) * *model.target);
  return bias.is_finite() && bias.to_double() > min_reported_bias ? bias.to_double() : 0;
}

void add_distance_figure(HtmlPage& page, const Model& model, const NamedAnalyses& chains, const std::string& caption) {
  std::vector<Series> series_list;
  bool has_gaps = false;
  bool is_exact = true;
  for (const auto& [name, analysis] : chains) {
    Series& series = series_list.emplace_back(Series{.name = name, .bias = compute_stationary_bias(model, analysis)});
    for (std::size_t step = 0; step < analysis.distances.size(); ++step) {
      const Amount& distance = analysis.distances[step];
      // A distance smaller than its error bound would plot as a spurious plateau on a logarithmic scale.
      if (distance.is_finite() && distance.get_absolute_error() <= distance.to_double()) {
        series.points.emplace_back(step, distance.to_double());
      }
      is_exact = is_exact && distance.is_exact();
    }
    has_gaps = has_gaps || series.points.size() < analysis.distances.size();
  }
  const Chart chart = render_distance_chart(std::move(series_list));
  page.add_figure("Distance by step", chart.svg,
                  caption +
                      " The distance is to the stationary law reached from this initial state. That law is the target, "
                      "if the chain leaves it invariant and has one closed class." +
                      (model.space.size() > 1 ? " The distance is computed over all coordinates." : "") +
                      (is_exact ? "" : " The values are numerical.") +
                      (has_gaps ? " Values that are unknown, or smaller than their error, are omitted." : "") +
                      chart.notes);
}

/// `analyze_from` repeats the analysis from a default start state if `options.start` is unset.
void add_chain_figures(HtmlPage& page, const Model& model, const NamedAnalyses& chains, const AnalysisOptions& options,
                       const std::function<NamedAnalyses(const AnalysisOptions&)>& analyze_from) {
  NamedMeasures laws;
  for (const auto& [name, analysis] : chains) {
    laws.emplace_back(name, analysis.stationary);
  }
  const bool has_multiple_classes =
      std::ranges::any_of(chains, [](const auto& chain) { return chain.second.closed_classes > 1; });
  const std::string caption =
      std::string{"The stationary law."} +
      (has_multiple_classes
           ? " There are several closed classes, each weighted by the probability of absorption into it."
           : "") +
      (has_multiple_classes && options.start ? " The chain starts at " + format_point(model.space, *options.start) + "."
                                             : "");
  if (model.step_model) {
    page.try_draw("The law", [&] { add_step_law_figures(page, *model.step_model, laws, caption); });
  } else {
    add_law_figures(page, model, laws, caption);
  }
  page.try_draw("The distance by step", [&] {
    const Pieces& states = (model.target ? *model.target : laws.front().second.measure).get_pieces();
    if (options.start) {
      add_distance_figure(page, model, chains, "From " + format_point(model.space, *options.start) + ".");
    } else if (states.atoms.get_atoms().size() + states.cells.size() <= max_default_start_states) {
      const std::unique_ptr<PlottedTarget> step_target =
          model.step_model ? PlottedTarget::create_target(extract_target(*model.step_model)) : nullptr;
      const Point start = step_target ? step_target->choose_tail_state() : choose_default_start(states);
      add_distance_figure(
          page, model,
          analyze_from({.start = start, .steps = default_distance_steps, .precision = Precision::floating}),
          "From " + format_point(model.space, start) + "; --from sets the initial state.");
    } else {
      throw Undecidable{"for a model of this size, specify an initial state with --from"};
    }
  });
}

NamedAnalyses collect_analyses(const Comparison& comparison) {
  NamedAnalyses chains;
  for (const auto& [rule, invariant, analysis] : comparison.rules) {
    if (analysis) {
      chains.emplace_back(rule + (invariant.fails() ? ", which does not leave the target invariant" : ""), *analysis);
    }
  }
  return chains;
}

}  // namespace

void write_html(std::ostream& out, const Model& model, const Analysis& analysis, const AnalysisOptions& options,
                const std::string& title) {
  HtmlPage page{title};
  std::ostringstream warnings;
  write_warnings(warnings, analysis.warnings);
  page.add_preformatted_text(warnings.view());
  const std::string text = format_text_report(analysis);
  page.add_preformatted_text(text.substr(0, std::min(text.find("\n\n"), text.find("\nwarning "))));
  add_chain_figures(page, model, {{"the chain", analysis}}, options, [&](const AnalysisOptions& options_with_start) {
    return NamedAnalyses{{"the chain", repeat_analysis(model, analysis, options_with_start)}};
  });
  page.add_collapsed_text("The full text report, with the stationary law", text);
  out << page;
}

void write_html(std::ostream& out, const Model& model, const Comparison& comparison, const AnalysisOptions& options,
                const std::string& title) {
  HtmlPage page{title};
  for (const Comparison::Entry& entry : comparison.rules) {
    if (!entry.invariant.holds()) {
      page.add_verdict(entry.invariant.outcome(), format_rule_heading(entry));
    }
  }
  if (std::ranges::all_of(comparison.rules, [](const Comparison::Entry& entry) { return entry.invariant.holds(); })) {
    page.add_verdict(Verdict::Outcome::holds, "Every rule leaves the target invariant.");
  }
  const NamedAnalyses chains = collect_analyses(comparison);
  if (chains.size() < comparison.rules.size()) {
    page.add_paragraph(
        "A rule whose chain cannot be analysed has no law and no distances to draw; the warnings below give the "
        "reason.");
  }
  if (!chains.empty()) {
    add_chain_figures(page, model, chains, options, [&](const AnalysisOptions& options_with_start) {
      return collect_analyses(repeat_analyses(model, comparison, options_with_start));
    });
  }
  page.add_preformatted_text(format_text_report(comparison));
  out << page;
}

}  // namespace hastings
