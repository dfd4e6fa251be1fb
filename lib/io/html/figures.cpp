#include "figures.hpp"

#include <algorithm>
#include <numeric>

#include "charts.hpp"
#include "geometry/notation.hpp"
#include "io/check_text.hpp"

namespace hastings {

std::string WitnessMarker::format_note() const {
  return fmt::format(" The witness of \"{}\" is {}.", check_name,
                     truncate_text(format_point(witness.space, witness.point), 300));
}

std::optional<WitnessMarker> find_witness_marker(const std::vector<Check>& checks,
                                                 const std::vector<std::string>& check_names) {
  const bool is_correct = combine_outcomes(checks) == Verdict::Outcome::holds;
  for (const std::string& name : check_names) {
    const auto check = std::ranges::find(checks, name, &Check::name);
    if (check != checks.end() && check->verdict.fails() && check->verdict.has_witness() &&
        !(is_correct && is_remark(*check))) {
      return WitnessMarker{name, check->verdict.witness()};
    }
  }
  return std::nullopt;
}

std::optional<Point> get_marker_point(const std::optional<WitnessMarker>& marker) {
  return marker ? std::optional{marker->witness.point} : std::nullopt;
}

std::vector<PlotView> compute_views(const Measure& measure, const Amount& mass, std::size_t coordinate_index,
                                    const std::vector<Measure>& other_measures,
                                    const std::optional<WitnessMarker>& marker) {
  if (!marker) {
    return {compute_view(measure, mass, coordinate_index, other_measures)};
  }
  const Point& witness = marker->witness.point;
  const PlotView full_view =
      compute_view(measure, mass, coordinate_index, other_measures, std::vector<Point>(1, witness));
  const std::optional<PlotView> zoomed_view = make_zoomed_view(measure.space().get_state_space(), full_view, witness);
  return zoomed_view ? std::vector{full_view, *zoomed_view} : std::vector{full_view};
}

void for_each_plotted_coordinate(HtmlPage& page, const Space& states, const std::string& subject,
                                 const std::optional<WitnessMarker>& marker,
                                 const std::function<void(std::size_t)>& draw) {
  std::vector<std::size_t> coordinates(states.size());
  std::iota(coordinates.begin(), coordinates.end(), 0);
  if (marker && marker->witness.space.is_pair_space()) {
    const Point& pair = marker->witness.point;
    std::stable_partition(coordinates.begin(), coordinates.end(),
                          [&](std::size_t i) { return pair[i] != pair[i + states.size()]; });
  }
  std::vector<std::string> omitted_names;
  for (std::size_t k = 0; k < coordinates.size(); ++k) {
    if (k < max_plotted_coordinates) {
      page.try_draw(format_figure_title(subject, states, coordinates[k]), [&] { draw(coordinates[k]); });
    } else {
      omitted_names.push_back(states.get_names()[coordinates[k]]);
    }
  }
  if (!omitted_names.empty()) {
    page.add_paragraph(fmt::format("Only {} coordinates are drawn. Omitted: {}.", max_plotted_coordinates,
                                   fmt::join(omitted_names, ", ")));
  }
}

std::string format_figure_title(const std::string& title, const Space& states, std::size_t coordinate_index) {
  return states.size() == 1 ? title : title + " in " + states.get_names()[coordinate_index];
}

std::string format_figure_title(const std::string& title, const Space& states, const PlotView& view) {
  const bool is_zoomed = view.is_clipped && states.get_coordinate(view.coordinate_index).is_finite();
  return format_figure_title(title, states, view.coordinate_index) + (is_zoomed ? ", close to the witness" : "");
}

std::string format_mass_note(const Amount& mass) {
  return mass.is_finite()
             ? ""
             : fmt::format(" The total mass is {}, so nothing is normalised, and a bin at a pole is underestimated.",
                           mass.to_string());
}

void add_law_figures(HtmlPage& page, const Model& model, NamedMeasures laws, const std::string& caption,
                     const std::optional<WitnessMarker>& marker) {
  std::vector<Measure> other_measures;
  std::ranges::transform(laws, std::back_inserter(other_measures), [](const auto& law) { return law.second.measure; });
  const Measure primary_measure = model.target ? model.target->with_space(model.space) : other_measures.at(0);
  const Amount mass = primary_measure.total_mass();
  const std::string title = !model.target ? "The actual law" : laws.empty() ? "The target" : "Expected and actual laws";
  if (model.target) {
    laws.insert(laws.begin(), {"the target", {primary_measure, compute_normalizer(mass)}});
  }
  for_each_plotted_coordinate(page, model.space, "The law", marker, [&](std::size_t i) {
    for (const PlotView& view : compute_views(primary_measure, mass, i, other_measures, marker)) {
      std::vector<NamedLaw> binned_laws;
      for (const auto& [name, law] : laws) {
        binned_laws.push_back({name, bin_marginal(law, view)});
      }
      const Chart chart = render_law_chart(model.space, view, std::move(binned_laws), get_marker_point(marker));
      page.add_figure(format_figure_title(title, model.space, view), chart.svg,
                      caption + (marker ? marker->format_note() : "") + chart.notes + format_mass_note(mass));
    }
  });
}

}  // namespace hastings
