#include <algorithm>
#include <cmath>

#include "canvas.hpp"
#include "charts.hpp"

namespace hastings {
namespace {

/// Up to this many values, each law has a separate bar at each value.
constexpr std::size_t max_bar_chart_values = 24;

constexpr double law_plot_left = 76;
constexpr double law_plot_right = 446;
constexpr double law_plot_top = 12;
constexpr double law_plot_bottom = 212;
constexpr double law_plot_gap = 10;

std::string_view get_law_colour(std::size_t law_index) {
  return law_index == 0 ? fill_grey : line_styles.at(law_index - 1).colour;
}

void draw_bars(Canvas& canvas, const AxisScale& x_scale, const AxisScale& y_scale, const Bins& bins,
               const std::vector<NamedLaw>& laws) {
  const double bar_width = 0.8 / static_cast<double>(laws.size());
  for (std::size_t law_index = 0; law_index < laws.size(); ++law_index) {
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      const double bar_start = bins.edges[bin] + 0.1 + bar_width * static_cast<double>(law_index);
      canvas.draw_rectangle(x_scale(bar_start), law_plot_bottom, x_scale(bar_start + bar_width),
                            y_scale(laws[law_index].marginal.masses[bin]), get_law_colour(law_index));
    }
  }
}

void draw_densities(Canvas& canvas, const AxisScale& x_scale, const AxisScale& y_scale, const Bins& bins,
                    const std::vector<NamedLaw>& laws) {
  for (std::size_t law_index = 0; law_index < laws.size(); ++law_index) {
    Markup outline_points;
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
      outline_points.append_format("{0},{2} {1},{2} ", x_scale(bins.edges[bin]), x_scale(bins.edges[bin + 1]),
                                   y_scale(laws[law_index].marginal.masses[bin] / bins.get_width(bin)));
    }
    if (law_index == 0) {
      canvas.append_format("<polygon points='{0},{3} {1}{2},{3}' fill='{4}'/>\n", x_scale.start_pixel, outline_points,
                           x_scale.end_pixel, law_plot_bottom, fill_grey);
    } else {
      canvas.draw_polyline(outline_points, line_styles.at(law_index - 1), 2);
    }
  }
}

/// The stems of different laws at one atom are offset horizontally.
void draw_atoms(Canvas& canvas, const AxisScale& x_scale, const AxisScale& y_scale, const std::vector<NamedLaw>& laws) {
  for (std::size_t law_index = 0; law_index < laws.size(); ++law_index) {
    const double shift = 5 * (static_cast<double>(law_index) - static_cast<double>(laws.size() - 1) / 2);
    const std::string_view colour = law_index == 0 ? "#777" : get_law_colour(law_index);
    for (const auto& [value, mass] : laws[law_index].marginal.atoms) {
      canvas.draw_line(x_scale(value) + shift, law_plot_bottom, x_scale(value) + shift, y_scale(mass), colour, 2);
      canvas.draw_circle(x_scale(value) + shift, y_scale(mass), 4.5, colour);
    }
  }
}

}  // namespace

Chart render_law_chart(const Space& states, const PlotView& view, std::vector<NamedLaw> laws,
                       const std::optional<Point>& witness) {
  const Coordinate& coordinate = states.get_coordinate(view.coordinate_index);
  const Bins& bins = view.bins;
  std::vector<BinnedMarginal*> marginals;
  std::ranges::transform(laws, std::back_inserter(marginals), [](NamedLaw& law) { return &law.marginal; });
  std::string notes = format_view_notes(states, view);
  notes += bin_excess_atoms(marginals, bins) ? " There are too many atoms to draw, so they are binned with the density."
                                             : "";
  const auto [max_density, max_atom_mass] = compute_marginal_maxima({marginals.begin(), marginals.end()}, bins);
  const bool has_bars = coordinate.is_finite() && bins.size() <= max_bar_chart_values && bins.get_width(0) == 1;

  Canvas canvas;
  const AxisScale x_scale{bins.get_lower_edge(), bins.get_upper_edge(), law_plot_left + law_plot_gap,
                          law_plot_right - law_plot_gap};
  if (max_density > 0) {
    const AxisScale y_scale{0, 1.1 * max_density, law_plot_bottom, law_plot_top};
    (has_bars ? draw_bars : draw_densities)(canvas, x_scale, y_scale, bins, laws);
    canvas.draw_y_axis(y_scale, make_round_ticks(0, y_scale.max_value), law_plot_left,
                       coordinate.is_finite() ? "mass" : "density");
  }
  if (max_atom_mass > 0) {
    const AxisScale y_scale{0, 1.1 * max_atom_mass, law_plot_bottom, law_plot_top};
    draw_atoms(canvas, x_scale, y_scale, laws);
    canvas.draw_y_axis(y_scale, make_round_ticks(0, y_scale.max_value), law_plot_right, "mass of an atom (stems)",
                       AxisSide::right);
  }
  if (witness) {
    canvas.draw_witness_line(x_scale((*witness)[view.coordinate_index].to_double()), law_plot_top, law_plot_bottom);
  }
  double legend_y =
      canvas.draw_x_axis(x_scale, make_coordinate_ticks(coordinate, bins), law_plot_bottom, coordinate.name) + 6;
  for (std::size_t law_index = 0; law_index < laws.size(); ++law_index, legend_y += 18) {
    if (law_index == 0 || has_bars) {
      canvas.draw_rectangle(law_plot_left, legend_y - 6, law_plot_left + 32, legend_y + 6, get_law_colour(law_index));
    } else {
      canvas.draw_polyline(Markup{"{0},{2} {1},{2}", law_plot_left, law_plot_left + 32, legend_y},
                           line_styles.at(law_index - 1), 2);
    }
    canvas.draw_text(law_plot_left + 40, legend_y, "start", laws[law_index].name);
  }
  return {canvas.to_svg(legend_y - 6, "Laws of " + coordinate.name), notes};
}

}  // namespace hastings
