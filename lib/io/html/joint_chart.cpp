#include <algorithm>
#include <cmath>

#include "canvas.hpp"
#include "charts.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_large_atom_count = 100;
constexpr std::size_t max_grid_bin_count = 24;
constexpr std::size_t max_annotated_bin_count = 5;
constexpr int shade_count = 24;

constexpr double joint_plot_left = 108;
constexpr double joint_plot_size = 312;
/// The gap between the plot area and its axes, so that lines and atoms on its border are fully visible.
constexpr double joint_plot_gap = 10;
constexpr double marginal_plot_height = 44;

class JointChartRenderer {
 public:
  JointChartRenderer(const Space& states, const PlotView& view, const JointChart& joint)
      : coordinate_{states.get_coordinate(view.coordinate_index)},
        bins_{view.bins},
        joint_{joint},
        plot_top_{joint.marginals ? marginal_plot_height + 32 : 14},
        x_scale_{bins_.get_lower_edge(), bins_.get_upper_edge(), joint_plot_left, joint_plot_left + joint_plot_size},
        y_scale_{bins_.get_lower_edge(), bins_.get_upper_edge(), plot_top_ + joint_plot_size, plot_top_},
        line_colour_{joint.hue == JointChart::Hue::blue ? "#e69f00" : "#7a2100"} {
    if (joint.witness) {
      for (std::size_t i = view.coordinate_index; i < joint.witness->size(); i += states.size()) {
        witness_.push_back((*joint.witness)[i].to_double());
      }
    }
  }

  Markup draw_chart() && {
    canvas_.append_format("<rect x='{0}' y='{1}' width='{2}' height='{2}' fill='none' stroke='#ddd'/>\n",
                          joint_plot_left, plot_top_, joint_plot_size);
    draw_areas();
    draw_lines();
    for (const auto& [point, mass] : joint_.binned_joint.atoms) {
      canvas_.draw_circle(x_scale_(point.first), y_scale_(point.second), compute_atom_radius(mass), foreground_colour);
    }
    if (joint_.marginals) {
      draw_marginals(joint_.marginals->first, joint_.marginals->second);
    }
    draw_witness();
    const std::vector<Tick> ticks = make_coordinate_ticks(coordinate_, bins_);
    canvas_.draw_y_axis(y_scale_, ticks, joint_plot_left - joint_plot_gap, coordinate_.name + "' (to)");
    const double chart_height = draw_legend(
        canvas_.draw_x_axis(x_scale_, ticks, y_scale_.start_pixel + joint_plot_gap, coordinate_.name + " (from)") + 8);
    return canvas_.to_svg(chart_height, fmt::format("A measure on {0} and {0}'", coordinate_.name));
  }

 private:
  [[nodiscard]] bool is_logarithmic() const {
    return joint_.maxima.median_area_density < joint_.maxima.max_area_density / 16;
  }
  /// A logarithmic scale spans three decades. Every positive `density` has a shade of at least 1.
  [[nodiscard]] int compute_shade(double density) const {
    const double fraction = density / joint_.maxima.max_area_density;
    const double level = is_logarithmic() ? 1 + std::log10(fraction) / 3 : fraction;
    return density > 0 ? static_cast<int>(std::clamp(level * shade_count + 0.501, 1.0, double{shade_count})) : 0;
  }
  [[nodiscard]] std::string get_shade_colour(int shade) const {
    const bool is_blue = joint_.hue == JointChart::Hue::blue;
    const auto interpolate_channel = [&](double light, double dark) {
      return std::lround(std::lerp(light, dark, shade / (shade_count + 0.01)));
    };
    return is_blue ? fmt::format("#{:02x}{:02x}{:02x}", interpolate_channel(230, 16), interpolate_channel(241, 104),
                                 interpolate_channel(250, 170))
                   : fmt::format("#{:02x}{:02x}{:02x}", interpolate_channel(254, 213), interpolate_channel(236, 94),
                                 interpolate_channel(222, 0));
  }
  [[nodiscard]] double compute_line_width(double density) const {
    return 1 + 7 * density / joint_.maxima.max_line_density;
  }
  [[nodiscard]] double compute_atom_radius(double mass) const {
    const double max_radius = joint_.binned_joint.atoms.size() > max_large_atom_count ? 5 : 9;
    return std::max(2.5, max_radius * std::sqrt(mass / joint_.maxima.max_atom_mass));
  }

  /// Draws one path per shade, and merges adjacent bins of equal shade in a column.
  void draw_areas() {
    std::map<int, Markup> paths;
    for (std::size_t column = 0; column < bins_.size(); ++column) {
      const auto compute_row_shade = [&](std::size_t row) {
        return compute_shade(joint_.binned_joint.get_density(bins_, column, row));
      };
      for (std::size_t row = 0, end = 0; row < bins_.size(); row = end) {
        while (end < bins_.size() && compute_row_shade(end) == compute_row_shade(row)) {
          ++end;
        }
        paths[compute_row_shade(row)].append_format("M{0} {1}H{2}V{3}H{0}z", x_scale_(bins_.edges[column]),
                                                    y_scale_(bins_.edges[row]), x_scale_(bins_.edges[column + 1]),
                                                    y_scale_(bins_.edges[end]));
      }
    }
    paths.erase(0);
    for (const auto& [level, path] : paths) {
      canvas_.append_format("<path d='{}' fill='{}' shape-rendering='crispEdges'/>\n", path, get_shade_colour(level));
    }
    for (std::size_t edge = 1; edge < bins_.size() && bins_.size() <= max_grid_bin_count; ++edge) {
      canvas_.draw_line(x_scale_(bins_.edges[edge]), y_scale_.start_pixel, x_scale_(bins_.edges[edge]),
                        y_scale_.end_pixel, "#fff");
      canvas_.draw_line(x_scale_.start_pixel, y_scale_(bins_.edges[edge]), x_scale_.end_pixel,
                        y_scale_(bins_.edges[edge]), "#fff");
    }
    for (std::size_t column = 0; column < bins_.size() && bins_.size() <= max_annotated_bin_count; ++column) {
      for (std::size_t row = 0; row < bins_.size(); ++row) {
        const double mass = joint_.binned_joint.masses[column][row];
        canvas_.draw_text(x_scale_(bins_.edges[column] + 0.5), y_scale_(bins_.edges[row]) - 10, "middle",
                          mass > 0 ? format_short_number(mass) : "",
                          4 * compute_shade(mass) > 3 * shade_count ? "#fff" : foreground_colour);
      }
    }
  }

  /// Merges adjacent segments of equal width.
  void draw_lines() {
    for (const auto& [line, segments] : joint_.binned_joint.lines) {
      const auto compute_segment_width = [&](const auto& entry) {
        return std::round(4 * compute_line_width(entry.second.get_density()) + 0.001) / 4;
      };
      for (auto first = segments.begin(); first != segments.end();) {
        auto last = first;
        for (auto next = std::next(last); next != segments.end() && next->second.from == last->second.to &&
                                          compute_segment_width(*next) == compute_segment_width(*first);) {
          last = next++;
        }
        const auto [x1, y1] = line.get_point(first->second.from);
        const auto [x2, y2] = line.get_point(last->second.to);
        canvas_.draw_line(x_scale_(x1), y_scale_(y1), x_scale_(x2), y_scale_(y2), line_colour_,
                          compute_segment_width(*first));
        first = std::next(last);
      }
    }
  }

  /// `first` and `second` share one scale for densities, and one for atoms.
  void draw_marginals(const BinnedMarginal& first, const BinnedMarginal& second) {
    const auto [max_density, max_atom_mass] = compute_marginal_maxima({&first, &second}, bins_);
    const double baseline_y = plot_top_ - joint_plot_gap;
    const double baseline_x = joint_plot_left + joint_plot_size + joint_plot_gap;
    Markup upper_path{"M{} {}", x_scale_.start_pixel, baseline_y};
    Markup right_path{"M{} {}", baseline_x, y_scale_.start_pixel};
    for (std::size_t bin = 0; bin < bins_.size() && max_density > 0; ++bin) {
      const auto compute_bar_length = [&, scale_max = max_density](const BinnedMarginal& marginal) {
        return marginal_plot_height * (marginal.masses[bin] / bins_.get_width(bin) / scale_max);
      };
      upper_path.append_format("V{}H{}", baseline_y - compute_bar_length(first), x_scale_(bins_.edges[bin + 1]));
      right_path.append_format("H{}V{}", baseline_x + compute_bar_length(second), y_scale_(bins_.edges[bin + 1]));
    }
    canvas_.append_format("<path d='{}V{}z{}H{}z' fill='{}'/>\n", upper_path, baseline_y, right_path, baseline_x,
                          fill_grey);
    const bool has_mass_labels = std::max(first.atoms.size(), second.atoms.size()) <= 4;
    for (const auto& [value, mass] : first.atoms) {
      const double stem_end = baseline_y - marginal_plot_height * mass / max_atom_mass;
      canvas_.draw_line(x_scale_(value), baseline_y, x_scale_(value), stem_end, foreground_colour, 1.5);
      canvas_.draw_circle(x_scale_(value), stem_end, 3.5, foreground_colour);
      canvas_.draw_text(x_scale_(value), stem_end - 11, "middle", has_mass_labels ? format_short_number(mass) : "");
    }
    for (const auto& [value, mass] : second.atoms) {
      const double stem_end = baseline_x + marginal_plot_height * mass / max_atom_mass;
      canvas_.draw_line(baseline_x, y_scale_(value), stem_end, y_scale_(value), foreground_colour, 1.5);
      canvas_.draw_circle(stem_end, y_scale_(value), 3.5, foreground_colour);
      canvas_.draw_text(stem_end + 6, y_scale_(value), "start", has_mass_labels ? format_short_number(mass) : "");
    }
    max_marginal_density_ = max_density;
  }

  void draw_witness() {
    if (witness_.size() == 1) {
      canvas_.draw_witness_line(x_scale_(witness_[0]), plot_top_, y_scale_.start_pixel);
    } else if (witness_.size() == 2) {
      const double x = x_scale_(witness_[0]);
      const double y = y_scale_(witness_[1]);
      canvas_.append_format(
          "<g fill='none'><path d='M{0} {1}m-9 0l9 -9l9 9l-9 9z' stroke='#fff' stroke-width='6'/>"
          "<path d='M{0} {1}m-9 0l9 -9l9 9l-9 9z' stroke='{2}' stroke-width='2.5'/></g>\n",
          x, y, foreground_colour);
      const bool is_in_right_half = x > joint_plot_left + joint_plot_size / 2;
      canvas_.draw_outlined_text(x + (is_in_right_half ? -12 : 12),
                                 y + (y < plot_top_ + joint_plot_size / 2 ? 14 : -14),
                                 is_in_right_half ? "end" : "start", "witness");
    }
  }

  /// Draws one row for each kind of symbol in the chart, starting at `y`. Returns the y coordinate below the last row.
  double draw_legend(double y) {
    constexpr double swatch_width = 72;
    const double legend_x = joint_plot_left - 48;
    const auto add_legend_text = [&](const std::string& text) {
      canvas_.draw_text(legend_x + swatch_width + 10, y, "start", text);
      y += 20;
    };
    const PlotMaxima& maxima = joint_.maxima;
    const std::string_view unit = coordinate_.is_finite() ? "mass" : "density";
    if (maxima.max_area_density > 0) {
      for (int level = 1; level <= shade_count; ++level) {
        canvas_.draw_rectangle(legend_x + swatch_width * (level - 1) / shade_count, y - 6, legend_x + swatch_width,
                               y + 6, get_shade_colour(level));
      }
      add_legend_text(
          fmt::format("{}: {} from {} to {}{}", coordinate_.is_finite() ? "atoms" : "areas", unit,
                      is_logarithmic() ? format_short_number(maxima.max_area_density / 1000) + " or less" : "above 0",
                      format_short_number(maxima.max_area_density), is_logarithmic() ? ", log scale" : ""));
    }
    if (maxima.max_line_density > 0) {
      canvas_.append_format("<path d='M{} {}l{} -3.5v8l-{} -3.5z' fill='{}'/>\n", legend_x, y - 0.5, swatch_width,
                            swatch_width, line_colour_);
      add_legend_text("lines: the width shows the density, up to " + format_short_number(maxima.max_line_density));
    }
    if (maxima.max_atom_mass > 0) {
      canvas_.draw_circle(legend_x + swatch_width - 9, y, compute_atom_radius(maxima.max_atom_mass), foreground_colour);
      add_legend_text("atoms: the size shows the mass, up to " + format_short_number(maxima.max_atom_mass));
    }
    if (max_marginal_density_ > 0) {
      canvas_.draw_rectangle(legend_x, y - 6, legend_x + swatch_width, y + 6, fill_grey);
      add_legend_text(
          fmt::format("marginals, top and right: {} up to {}", unit, format_short_number(max_marginal_density_)));
    }
    return y - 6;
  }

  const Coordinate& coordinate_;
  const Bins& bins_;
  const JointChart& joint_;
  double plot_top_;
  AxisScale x_scale_;
  AxisScale y_scale_;
  std::string_view line_colour_;
  /// The witness's value in the plotted coordinate, and in the primed coordinate if it is a pair.
  std::vector<double> witness_;
  double max_marginal_density_ = 0;
  Canvas canvas_;
};

}  // namespace

Chart render_joint_chart(const Space& states, const PlotView& view, JointChart joint) {
  std::string notes = format_view_notes(states, view) + bin_excess_lines_and_atoms(joint.binned_joint, view.bins);
  if (joint.marginals && bin_excess_atoms({&joint.marginals->first, &joint.marginals->second}, view.bins)) {
    notes += " The marginals' atoms are binned with their densities.";
  }
  joint.maxima.update_maxima(joint.binned_joint, view.bins);
  if (joint.maxima.max_area_density + joint.maxima.max_line_density + joint.maxima.max_atom_mass == 0) {
    notes += " No mass was found in this range.";
  }
  return {JointChartRenderer{states, view, joint}.draw_chart(), notes};
}

}  // namespace hastings
