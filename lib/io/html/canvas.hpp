// Shared chart components: scales, ticks, axes, colours and legends. Styles are inline, so each chart is a standalone
// SVG.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "io/binning.hpp"
#include "markup.hpp"

namespace hastings {

inline constexpr double chart_width = 520;

/// Colours are from the colour-blind-safe Okabe-Ito palette. Dash patterns distinguish the series without colour.
struct LineStyle {
  std::string_view colour;
  std::string_view dash_pattern;
};
inline constexpr std::array<LineStyle, 4> line_styles{
    {{"#0072b2", "none"}, {"#d55e00", "7 3"}, {"#009e73", "2 3"}, {"#cc79a7", "9 3 2 3"}}};
inline constexpr std::string_view foreground_colour = "#1c1c1c";
inline constexpr std::string_view fill_grey = "#bdbdbd";

/// An affine map from values to pixels.
struct AxisScale {
  double operator()(double value) const {
    return start_pixel + (value - min_value) / (max_value - min_value) * (end_pixel - start_pixel);
  }

  double min_value;
  double max_value;
  double start_pixel;
  double end_pixel;
};

struct Tick {
  double value;
  std::string label;
};

enum class TickType : bool { real, integer };
/// About five ticks at round numbers in [`from`, `to`].
std::vector<Tick> make_round_ticks(double from, double to, TickType tick_type = TickType::real);
/// Up to `max_tick_count` ticks at the labels or integers of `coordinate`; otherwise ticks at round numbers.
std::vector<Tick> make_coordinate_ticks(const Coordinate& coordinate, const Bins& bins,
                                        std::size_t max_tick_count = 24);
/// Formats `value` with 3 significant digits.
std::string format_short_number(double value);

enum class AxisSide : bool { left, right };

class Canvas : public Markup {
 public:
  /// `anchor` is "start", "middle" or "end". The text is centred on `y`.
  void draw_text(double x, double y, std::string_view anchor, std::string_view text,
                 std::string_view colour = foreground_colour);
  /// Like `draw_text`, with a white outline for legibility over a plot.
  void draw_outlined_text(double x, double y, std::string_view anchor, std::string_view text);
  void draw_line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1);
  void draw_rectangle(double x1, double y1, double x2, double y2, std::string_view colour);
  void draw_circle(double x, double y, double radius, std::string_view colour);
  /// `points` is a list of "x,y".
  void draw_polyline(const Markup& points, const LineStyle& line_style, double width);
  /// A dashed vertical line, for a witness that is a state.
  void draw_witness_line(double x, double y_top, double y_bottom);

  /// Rotates the tick labels if they would overlap. Returns the first unused y coordinate below the axis.
  double draw_x_axis(const AxisScale& scale, const std::vector<Tick>& ticks, double y, std::string_view title);
  void draw_y_axis(const AxisScale& scale, const std::vector<Tick>& ticks, double x, std::string_view title,
                   AxisSide side = AxisSide::left);

  /// Returns the complete <svg> element.
  [[nodiscard]] Markup to_svg(double height, std::string_view description) const;
};

}  // namespace hastings
