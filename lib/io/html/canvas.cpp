#include "canvas.hpp"

#include <algorithm>
#include <cmath>

#include "geometry/notation.hpp"

namespace hastings {
namespace {

constexpr double character_width = 7;
constexpr std::size_t max_tick_length = 11;
constexpr std::size_t max_title_length = 44;

double compute_max_label_width(const std::vector<Tick>& ticks) {
  std::size_t max_length = 0;
  for (const Tick& tick : ticks) {
    max_length = std::max(max_length, std::min(tick.label.size(), max_tick_length));
  }
  return character_width * static_cast<double>(max_length);
}

}  // namespace

std::vector<Tick> make_round_ticks(double from, double to, TickType tick_type) {
  const double raw_step = (to - from) / 6;
  const double decade = std::pow(10.0, std::floor(std::log10(raw_step)));
  constexpr std::array multiples{1.0, 2.0, 5.0, 10.0};
  const double round_step = decade * *std::ranges::lower_bound(multiples, 0.999 * raw_step / decade);
  const double step = tick_type == TickType::integer ? std::max(round_step, 1.0) : round_step;
  const double max_magnitude = std::max(std::abs(from), std::abs(to));
  const int digit_count = std::max(6, static_cast<int>(std::log10(max_magnitude / step)) + 2);
  std::vector<Tick> ticks;
  for (auto i = std::llround(std::ceil(from / step - 1e-6)); static_cast<double>(i) <= to / step + 1e-6; ++i) {
    const double tick_value = static_cast<double>(i) * step;
    ticks.push_back({tick_value, fmt::format("{:.{}g}", tick_value, digit_count)});
  }
  return ticks;
}

std::vector<Tick> make_coordinate_ticks(const Coordinate& coordinate, const Bins& bins, std::size_t max_tick_count) {
  constexpr double max_integer_ticks = 12;
  const double value_count = bins.get_upper_edge() - bins.get_lower_edge();
  if (coordinate.labels.empty() && (!coordinate.is_finite() || value_count > max_integer_ticks)) {
    return make_round_ticks(bins.get_lower_edge(), bins.get_upper_edge(),
                            coordinate.is_finite() ? TickType::integer : TickType::real);
  }
  const std::int64_t step = std::llround(std::ceil(value_count / static_cast<double>(max_tick_count)));
  std::vector<Tick> ticks;
  for (std::int64_t value = std::llround(bins.get_lower_edge() + 0.5);
       static_cast<double>(value) < bins.get_upper_edge(); value += step) {
    ticks.push_back(
        {static_cast<double>(value), truncate_text(format_coordinate_value(coordinate, value), max_tick_length)});
  }
  return ticks;
}

std::string format_short_number(double value) { return fmt::format("{:.3g}", value * (1 + 1e-9)); }

void Canvas::draw_text(double x, double y, std::string_view anchor, std::string_view text, std::string_view colour) {
  append_format("<text x='{}' y='{}' text-anchor='{}' fill='{}'>{}</text>\n", x, y + 4, anchor, colour, text);
}

void Canvas::draw_outlined_text(double x, double y, std::string_view anchor, std::string_view text) {
  append_format("<g font-weight='bold' stroke='#fff' stroke-width='4' stroke-linejoin='round' paint-order='stroke'>");
  draw_text(x, y, anchor, text);
  append_format("</g>\n");
}

void Canvas::draw_line(double x1, double y1, double x2, double y2, std::string_view colour, double width) {
  append_format("<path d='M{} {}L{} {}' stroke='{}' stroke-width='{}'/>\n", x1, y1, x2, y2, colour, width);
}

void Canvas::draw_rectangle(double x1, double y1, double x2, double y2, std::string_view colour) {
  append_format("<path d='M{0} {1}H{2}V{3}H{0}z' fill='{4}'/>\n", x1, y1, x2, y2, colour);
}

void Canvas::draw_circle(double x, double y, double radius, std::string_view colour) {
  append_format("<circle cx='{}' cy='{}' r='{}' fill='{}' stroke='#fff'/>\n", x, y, radius, colour);
}

void Canvas::draw_polyline(const Markup& points, const LineStyle& line_style, double width) {
  append_format(
      "<polyline points='{}' fill='none' stroke='{}' stroke-dasharray='{}' stroke-width='{}' "
      "stroke-linejoin='round'/>\n",
      points, line_style.colour, line_style.dash_pattern, width);
}

void Canvas::draw_witness_line(double x, double y_top, double y_bottom) {
  draw_polyline(Markup{"{0},{1} {0},{2}", x, y_top, y_bottom}, {foreground_colour, "4 3"}, 1.5);
  const bool is_in_right_half = x > chart_width / 2;
  draw_outlined_text(x + (is_in_right_half ? -8 : 8), y_top + 8, is_in_right_half ? "end" : "start", "witness");
}

double Canvas::draw_x_axis(const AxisScale& scale, const std::vector<Tick>& ticks, double y, std::string_view title) {
  const bool is_rotated =
      ticks.size() > 1 && compute_max_label_width(ticks) + 4 > scale(ticks[1].value) - scale(ticks[0].value);
  draw_line(scale.start_pixel, y, scale.end_pixel, y, foreground_colour);
  for (const auto& [tick_value, tick_label] : ticks) {
    draw_line(scale(tick_value), y, scale(tick_value), y + 4, foreground_colour);
    if (is_rotated) {
      append_format("<text transform='translate({} {}) rotate(-60)' text-anchor='end'>{}</text>\n",
                    scale(tick_value) + 4, y + 10, tick_label);
    } else {
      draw_text(scale(tick_value), y + 14, "middle", tick_label);
    }
  }
  const double title_y = y + (is_rotated ? 22 + 0.87 * compute_max_label_width(ticks) : 32);
  draw_text((scale.start_pixel + scale.end_pixel) / 2, title_y, "middle", truncate_text(title, max_title_length));
  return title_y + 14;
}

void Canvas::draw_y_axis(const AxisScale& scale, const std::vector<Tick>& ticks, double x, std::string_view title,
                         AxisSide side) {
  const double outward_sign = side == AxisSide::left ? -1 : 1;
  draw_line(x, scale.start_pixel, x, scale.end_pixel, foreground_colour);
  for (const auto& [tick_value, tick_label] : ticks) {
    draw_line(x, scale(tick_value), x + 4 * outward_sign, scale(tick_value), foreground_colour);
    draw_text(x + 7 * outward_sign, scale(tick_value), side == AxisSide::left ? "end" : "start", tick_label);
  }
  const double title_x =
      std::clamp(x + 4 + outward_sign * (compute_max_label_width(ticks) + 20), 11.0, chart_width - 4);
  append_format("<text transform='translate({} {}) rotate(-90)' text-anchor='middle'>{}</text>\n", title_x,
                (scale.start_pixel + scale.end_pixel) / 2, truncate_text(title, max_title_length));
}

Markup Canvas::to_svg(double height, std::string_view description) const {
  return Markup{
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' role='img' "
      "aria-label='{2}' font-family='sans-serif' font-size='12' fill='{3}'>\n"
      "<rect width='{0}' height='{1}' fill='#fff'/>\n{4}</svg>\n",
      chart_width,
      height,
      description,
      foreground_colour,
      *this};
}

}  // namespace hastings
