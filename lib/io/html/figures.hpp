// The figures of the HTML reports. A figure that cannot be drawn is replaced by a paragraph with the reason.
#pragma once

#include <functional>
#include <hastings/io/writers.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "io/binning.hpp"
#include "io/html_page.hpp"

namespace hastings {

/// The witness of one check.
struct WitnessMarker {
  /// The sentence for a caption, which starts with a space.
  [[nodiscard]] std::string format_note() const;

  std::string check_name;
  Witness witness;
};
/// Of the first of these checks that has one. A remark has none if every required check holds.
std::optional<WitnessMarker> find_witness_marker(const std::vector<Check>& checks,
                                                 const std::vector<std::string>& check_names);
std::optional<Point> get_marker_point(const std::optional<WitnessMarker>& marker);
/// The view that also contains the witness, followed by a zoomed view of the witness if one applies.
std::vector<PlotView> compute_views(const Measure& measure, const Amount& mass, std::size_t coordinate_index,
                                    const std::vector<Measure>& other_measures,
                                    const std::optional<WitnessMarker>& marker);

/// Calls `draw` for up to `max_plotted_coordinates` coordinates, first those that the witness changes, and lists the
/// omitted ones.
void for_each_plotted_coordinate(HtmlPage& page, const Space& states, const std::string& subject,
                                 const std::optional<WitnessMarker>& marker,
                                 const std::function<void(std::size_t)>& draw);
/// Of a sweep.
inline std::size_t get_max_plotted_moves(const Space& states) { return std::max<std::size_t>(2, 8 / states.size()); }
/// Appends the name of the coordinate to `title` if `states` has several.
std::string format_figure_title(const std::string& title, const Space& states, std::size_t coordinate_index);
/// Also appends a suffix if `view` is zoomed.
std::string format_figure_title(const std::string& title, const Space& states, const PlotView& view);
/// A caption sentence if `mass` is not finite; otherwise empty.
std::string format_mass_note(const Amount& mass);

using NamedMeasures = std::vector<std::pair<std::string, ScaledMeasure>>;
/// Overlays `laws`, and the target if `model` has one.
void add_law_figures(HtmlPage& page, const Model& model, NamedMeasures laws, const std::string& caption,
                     const std::optional<WitnessMarker>& marker = {});

/// A start measure, its total mass, and its flow under a kernel.
struct StepFlow {
  StepFlow(const Measure& start_measure, const Kernel& kernel) : StepFlow{start_measure, flow(start_measure, kernel)} {}
  StepFlow(Measure start_measure, JointMeasure known_flow)
      : start{std::move(start_measure)}, mass{start.total_mass()}, moves{std::move(known_flow)} {}

  Measure start;
  Amount mass;
  JointMeasure moves;
};

void add_joint_figures(HtmlPage& page, const Model& model, const std::optional<WitnessMarker>& marker);
/// Plots start(dx) P(x, dx'), including the mass on the diagonal. If `is_unbalanced`, also plots its excess over its
/// transpose.
void add_flow_figures(HtmlPage& page, const StepFlow& step_flow, const std::string& caption,
                      const std::optional<WitnessMarker>& marker, bool is_unbalanced);
/// Plots the target, and the law after one step from the target.
void add_one_step_law_figures(HtmlPage& page, const StepFlow& step_flow, const std::string& caption,
                              const std::optional<WitnessMarker>& marker);
/// Plots the kernels of the available references, on a common scale.
void add_reference_kernel_figures(HtmlPage& page, const Model& model, const CheckReport& report);

template <class Report>
std::string format_text_report(const Report& report) {
  std::ostringstream stream;
  write_text(stream, report);
  return std::move(stream).str();
}

}  // namespace hastings
