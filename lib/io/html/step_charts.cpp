// Charts whose x axis is the step number.
#include <algorithm>
#include <cmath>

#include "canvas.hpp"
#include "charts.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_series_points = 400;
constexpr std::size_t max_marker_count = 33;
constexpr double min_plotted_exponent = -12;

constexpr double step_plot_left = 100;
constexpr double step_plot_right = 496;
constexpr double step_plot_top = 12;
constexpr double step_plot_bottom = 212;

AxisScale make_step_scale(const std::vector<Series>& series_list) {
  double last_step = 1;
  for (const Series& series : series_list) {
    last_step = series.points.empty() ? last_step : std::max(last_step, series.points.back().first);
  }
  return {0, last_step, step_plot_left + 6, step_plot_right};
}

/// Returns at most `max_series_points` evenly spaced points, including the first and the last.
std::vector<std::pair<double, double>> select_plotted_points(const std::vector<std::pair<double, double>>& points) {
  if (points.size() <= max_series_points) {
    return points;
  }
  std::vector<std::pair<double, double>> subsample;
  subsample.reserve(max_series_points);
  for (std::size_t i = 0; i < max_series_points; ++i) {
    subsample.push_back(points[i * (points.size() - 1) / (max_series_points - 1)]);
  }
  return subsample;
}

Markup format_polyline_points(const std::vector<std::pair<double, double>>& points, const AxisScale& x_scale,
                              const AxisScale& y_scale) {
  Markup result;
  for (const auto& [step, value] : points) {
    result.append_format("{},{} ", x_scale(step), y_scale(std::clamp(value, y_scale.min_value, y_scale.max_value)));
  }
  return result;
}

std::vector<Tick> make_logarithmic_ticks(double min_exponent) {
  std::vector<Tick> ticks = make_round_ticks(min_exponent, 0, TickType::integer);
  for (Tick& tick : ticks) {
    tick.label = format_short_number(std::pow(10.0, tick.value));
  }
  return ticks;
}

}  // namespace

Chart render_distance_chart(std::vector<Series> distances) {
  double min_distance = 1;
  std::string notes;
  for (Series& series : distances) {
    notes =
        series.points.size() > max_series_points ? fmt::format(" Drawn at {} of the steps.", max_series_points) : notes;
    series.points = select_plotted_points(series.points);
    for (const auto& [step, distance] : series.points) {
      min_distance = std::min(min_distance, distance);
    }
    min_distance = series.bias > 0 ? std::min(min_distance, series.bias) : min_distance;
  }
  // Geometric convergence is linear on a logarithmic scale, which cannot represent 0.
  const bool is_logarithmic = min_distance > 0 && min_distance < 0.01;
  const AxisScale x_scale = make_step_scale(distances);
  const AxisScale y_scale = is_logarithmic
                                ? AxisScale{std::max(std::floor(std::log10(min_distance)), min_plotted_exponent), 0,
                                            step_plot_bottom - 6, step_plot_top}
                                : AxisScale{0, 1, step_plot_bottom - 6, step_plot_top};
  if (is_logarithmic && std::log10(min_distance) < min_plotted_exponent) {
    notes += fmt::format(" Clipped: values below 1e{} are drawn at that bound.", min_plotted_exponent);
  }
  Canvas canvas;
  canvas.draw_y_axis(y_scale, is_logarithmic ? make_logarithmic_ticks(y_scale.min_value) : make_round_ticks(0, 1),
                     step_plot_left, is_logarithmic ? "total variation (log scale)" : "total variation");
  double legend_y = canvas.draw_x_axis(x_scale, make_round_ticks(0, x_scale.max_value, TickType::integer),
                                       step_plot_bottom, "steps") +
                    6;
  for (std::size_t i = 0; i < distances.size(); ++i, legend_y += 18) {
    auto& [name, points, bias] = distances[i];
    if (bias > 0) {
      const double bias_y = y_scale(is_logarithmic ? std::log10(bias) : bias);
      canvas.draw_line(x_scale.start_pixel, bias_y, x_scale.end_pixel, bias_y, line_styles.at(i).colour);
      canvas.draw_polyline(Markup{"{0},{2} {1},{2}", step_plot_left, step_plot_left + 32, legend_y + 18},
                           {line_styles.at(i).colour, "none"}, 1);
      canvas.draw_text(step_plot_left + 40, legend_y + 18, "start",
                       "horizontal line: its law remains " + format_short_number(bias) + " from the target");
    }
    for (auto& [step, distance] : points) {
      distance = is_logarithmic ? std::max(std::log10(distance), y_scale.min_value) : distance;
      if (points.size() <= max_marker_count) {
        canvas.draw_circle(x_scale(step), y_scale(distance), 3.5, line_styles.at(i).colour);
      }
    }
    canvas.draw_polyline(format_polyline_points(points, x_scale, y_scale), line_styles.at(i), 2);
    canvas.draw_polyline(Markup{"{0},{2} {1},{2}", step_plot_left, step_plot_left + 32, legend_y}, line_styles.at(i),
                         2);
    canvas.draw_text(step_plot_left + 40, legend_y, "start", name);
    legend_y += bias > 0 ? 18 : 0;
  }
  return {canvas.to_svg(legend_y - 6, "Distance by step"), notes};
}

Chart render_trace_chart(const Coordinate& coordinate, const PlotView& view, const std::vector<Series>& chains) {
  // Each chain has a separate panel, so that traces do not overlap and are distinguishable without colour.
  constexpr double panel_gap = 18;
  constexpr std::size_t max_tick_count = 4;
  const double panel_height =
      std::max(64.0, (step_plot_bottom - step_plot_top) / static_cast<double>(chains.size()) - panel_gap);
  const AxisScale x_scale = make_step_scale(chains);
  const std::vector<Tick> all_ticks = make_coordinate_ticks(coordinate, view.bins, max_tick_count);
  std::vector<Tick> ticks;
  for (std::size_t i = 0; i < all_ticks.size(); i += (all_ticks.size() + max_tick_count - 1) / max_tick_count) {
    ticks.push_back(all_ticks[i]);
  }
  Canvas canvas;
  bool is_clipped = false;
  bool is_thinned = false;
  double panel_bottom = step_plot_top - panel_gap;
  for (std::size_t i = 0; i < chains.size(); ++i) {
    panel_bottom += panel_height + panel_gap;
    const AxisScale y_scale{view.bins.get_lower_edge(), view.bins.get_upper_edge(), panel_bottom,
                            panel_bottom - panel_height};
    const std::vector<std::pair<double, double>> points = select_plotted_points(chains[i].points);
    is_thinned = is_thinned || points.size() < chains[i].points.size();
    is_clipped =
        is_clipped || std::ranges::any_of(points, [&](const auto& point) { return !view.bins.find_bin(point.second); });
    canvas.draw_rectangle(x_scale.start_pixel, y_scale.start_pixel, x_scale.end_pixel, y_scale.end_pixel, "#f6f6f6");
    canvas.draw_polyline(format_polyline_points(points, x_scale, y_scale), {line_styles.at(i).colour, "none"}, 0.8);
    if (points.size() <= max_marker_count) {
      std::ranges::for_each(points, [&](const auto& point) {
        canvas.draw_circle(x_scale(point.first),
                           y_scale(std::clamp(point.second, y_scale.min_value, y_scale.max_value)), 2.5,
                           line_styles.at(i).colour);
      });
    }
    canvas.draw_y_axis(y_scale, ticks, step_plot_left, truncate_text(chains[i].name, 14));
  }
  const double height = canvas.draw_x_axis(x_scale, make_round_ticks(0, x_scale.max_value, TickType::integer),
                                           panel_bottom + 6, "steps after the warm-up");
  return {canvas.to_svg(height, "Traces of " + coordinate.name),
          (is_thinned ? fmt::format(" Thinned to {} draws of each chain.", max_series_points) : "") +
              (is_clipped ? " Clipped: draws beyond the range are drawn at its edge." : "")};
}

}  // namespace hastings
