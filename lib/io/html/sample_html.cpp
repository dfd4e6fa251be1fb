#include <algorithm>
#include <cmath>
#include <hastings/io/writers.hpp>
#include <hastings/measure/builders.hpp>

#include "charts.hpp"
#include "figures.hpp"
#include "io/check_text.hpp"
#include "plotted_target.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_trace_count = 4;
/// If a smaller fraction of the draws is in the target's range, the traces use the range of the draws.
constexpr double min_in_range_fraction = 0.9;

/// The values of coordinate `coordinate_index` in each chain.
std::vector<Series> extract_traces(const KeptDraws& draws, std::size_t coordinate_count, std::size_t coordinate_index) {
  std::vector<Series> traces;
  for (const KeptDraws::Chain& chain : draws.get_chains()) {
    Series& trace = traces.emplace_back(Series{fmt::format("chain {}", chain.number)});
    for (std::size_t i = 0; i < chain.steps.size(); ++i) {
      trace.points.emplace_back(chain.steps[i], chain.values[i * coordinate_count + coordinate_index]);
    }
  }
  return traces;
}

/// Computes the view from the range of the draws, for use when there is no exact law.
PlotView compute_view_from_draws(const Space& states, std::size_t coordinate_index, const std::vector<Series>& traces) {
  std::vector<double> values;
  for (const Series& trace : traces) {
    std::ranges::transform(trace.points, std::back_inserter(values), &std::pair<double, double>::second);
  }
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) {
    throw Undecidable{"no draw is finite"};
  }
  const Space coordinate_space{{states.get_coordinate(coordinate_index)}};
  const auto [min_value, max_value] = std::ranges::minmax(values);
  PlotView view = compute_view(dirac(coordinate_space, {Rational::from_double(min_value)}) +
                                   dirac(coordinate_space, {Rational::from_double(max_value)}),
                               2, 0);
  view.coordinate_index = coordinate_index;
  return view;
}

/// The relative frequencies of all draws. A draw equal to an atom of `exact_marginal` is counted as that atom.
BinnedMarginal compute_histogram(const std::vector<Series>& traces, const Bins& bins,
                                 const BinnedMarginal& exact_marginal) {
  BinnedMarginal counts{std::vector<double>(bins.size())};
  double draw_count = 0;
  for (const Series& trace : traces) {
    for (const auto& [step, value] : trace.points) {
      ++draw_count;
      if (const std::optional<std::size_t> bin = bins.find_bin(value)) {
        ++(exact_marginal.atoms.contains(value) ? counts.atoms[value] : counts.masses[*bin]);
      }
    }
  }
  return BinnedMarginal{std::vector<double>(bins.size())}.add_scaled(1 / draw_count, counts);
}

/// Returns a view of the given coordinate, and the target's marginal in it.
using TargetBinner = std::function<std::pair<PlotView, BinnedMarginal>(std::size_t)>;

/// Empty unless the target can be normalised.
TargetBinner make_target_binner(const Model& model) {
  if (model.step_model) {
    const std::shared_ptr<PlottedTarget> target = PlottedTarget::create_target(extract_target(*model.step_model));
    if (!target || target->is_truncated()) {
      return {};
    }
    return [target](std::size_t i) {
      const PlotView view = target->compute_view(i);
      return std::pair{view, target->bin_marginal(view)};
    };
  }
  const Amount mass = model.target ? model.target->total_mass() : Amount::make_unknown();
  if (!mass.is_finite()) {
    return {};
  }
  return [&model, mass](std::size_t i) {
    const Measure target = get_target_or_default(model);
    const PlotView view = compute_view(target, mass, i);
    return std::pair{view, bin_marginal({target, compute_normalizer(mass)}, view)};
  };
}

void add_coordinate_figures(HtmlPage& page, const Space& states, const TargetBinner& bin_target, const KeptDraws& draws,
                            std::size_t i) {
  std::vector<Series> traces = extract_traces(draws, states.size(), i);
  std::optional<PlotView> view;
  std::optional<BinnedMarginal> exact_marginal;
  if (bin_target) {
    page.try_draw(format_figure_title("The target", states, i),
                  [&] { std::tie(view, exact_marginal) = bin_target(i); });
  }
  if (!exact_marginal) {
    view = compute_view_from_draws(states, i, traces);
  }
  std::vector<NamedLaw> laws{
      {"the draws", compute_histogram(traces, view->bins, exact_marginal.value_or(BinnedMarginal{}))}};
  const double in_range_fraction = laws.front().marginal.get_total_mass();
  if (exact_marginal) {
    laws.push_back({"the target", *exact_marginal});
  }
  const std::string subsample_note =
      draws.get_block_size() > 1 ? fmt::format(" One draw in {} is used.", draws.get_block_size()) : "";
  const Chart histogram_chart = render_law_chart(states, *view, std::move(laws));
  const std::string chain_note = traces.size() > max_trace_count
                                     ? fmt::format("The first {} of {} chains.", max_trace_count, traces.size())
                                     : "Each chain has its own panel.";
  traces.resize(std::min(traces.size(), max_trace_count));
  const Chart trace_chart = render_trace_chart(
      states.get_coordinate(i),
      in_range_fraction < min_in_range_fraction ? compute_view_from_draws(states, i, traces) : *view, traces);
  page.add_figure("Traces of " + states.get_names()[i], trace_chart.svg,
                  chain_note + subsample_note + trace_chart.notes);
  page.add_figure("Histogram of " + states.get_names()[i], histogram_chart.svg,
                  "All chains pooled." + subsample_note + histogram_chart.notes +
                      (in_range_fraction < 1 - 1e-9
                           ? fmt::format(" {:.3g}% of the draws are outside the range.", 100 * (1 - in_range_fraction))
                           : ""));
}

void add_sample_verdict(HtmlPage& page, const CheckReport& report) {
  if (report.checks.empty()) {
    page.add_verdict(Verdict::Outcome::undecided, "The checks were skipped.");
    return;
  }
  if (report.outcome() != Verdict::Outcome::holds) {
    page.add_verdict(report.outcome(), format_summary(report));
    return;
  }
  // Reports the first failed check, which is a mixing warning, or else the last check, which tests the sampler's steps.
  const auto failed_check = std::ranges::find_if(
      report.checks, [](const Check& check) { return check.verdict.fails() && !is_remark(check); });
  const Check& check = failed_check == report.checks.end() ? report.checks.back() : *failed_check;
  page.add_verdict(check.verdict.outcome(), format_check_heading(check));
}

}  // namespace

void write_html(std::ostream& out, const Model& model, const SampleReport& report, const KeptDraws& draws,
                const std::string& title) {
  HtmlPage page{title};
  add_sample_verdict(page, {.space = model.space, .checks = report.checks});
  page.add_preformatted_text(format_text_report(report));
  TargetBinner bin_target;
  page.try_draw("The target", [&] { bin_target = make_target_binner(model); });
  if (!bin_target) {
    page.add_paragraph(fmt::format("No exact density is drawn: that needs a target whose mass is known to be finite{}.",
                                   model.step_model ? ", on at most one real coordinate" : ""));
  }
  for_each_plotted_coordinate(page, model.space, "The run", {},
                              [&](std::size_t i) { add_coordinate_figures(page, model.space, bin_target, draws, i); });
  out << page;
}

}  // namespace hastings
