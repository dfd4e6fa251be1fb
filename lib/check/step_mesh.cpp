#include "step_mesh.hpp"

#include <fmt/format.h>

namespace hastings {

StepMesh::StepMesh(std::span<const TargetSlice> slices, std::size_t component_count, int level)
    : level_{level}, edges_(component_count) {
  for (std::size_t first = 0, last = 1; first < slices.size(); ++last) {
    if (last == slices.size() || slices[last].component_index != slices[first].component_index ||
        slices[last].shell != slices[first].shell || slices[last].lower != slices[last - 1].upper) {
      add_cells(slices.subspan(first, last - first));
      first = last;
    }
  }
}

void StepMesh::add_cells(std::span<const TargetSlice> slices) {
  const TargetSlice& first = slices.front();
  std::vector<double>& edges = edges_[first.component_index];
  if (edges.empty() || edges.back() != first.lower) {
    edges.push_back(first.lower);
  }
  const auto add_cell = [&](double upper) {
    cells_.push_back({first.component_index, edges.back(), upper, first.shell});
    edges.push_back(upper);
  };
  double total = 0;
  for (const TargetSlice& slice : slices) {
    total += slice.cell_count;
  }
  // The cells divide `total` equally.
  const double count = std::ldexp(std::max(std::round(total), 1.0), level_);
  double cumulative = 0;
  double index = 1;
  for (const TargetSlice& slice : slices) {
    for (; index < count && index * total / count < cumulative + slice.cell_count; ++index) {
      const double width_per_count = (slice.upper - slice.lower) / slice.cell_count;
      const double edge = slice.lower + (index * total / count - cumulative) * width_per_count;
      const double width = std::min({edge - edges.back(), slices.back().upper - edge, width_per_count * total / count});
      if (width > 1e-14 * std::abs(edge)) {
        add_cell(round_to_decimal(edge, width / 20).to_double());
      }
    }
    cumulative += slice.cell_count;
  }
  add_cell(slices.back().upper);
}

std::optional<std::size_t> StepMesh::find_cell(const ComponentPoint& point) const {
  const auto cell = std::ranges::partition_point(cells_, [&](const StepCell& candidate) {
    return candidate.component_index != point.component_index ? candidate.component_index < point.component_index
                                                              : !candidate.is_atom() && candidate.upper < point.x;
  });
  return cell != cells_.end() && cell->component_index == point.component_index &&
                 (cell->is_atom() || cell->lower <= point.x)
             ? std::optional{static_cast<std::size_t>(cell - cells_.begin())}
             : std::nullopt;
}

Rational round_to_decimal(double value, double tolerance) {
  const int exponent = static_cast<int>(std::floor(std::log10(2 * tolerance)));
  return Rational::parse(fmt::format("{:.0f}e{}", std::round(value / std::pow(10.0, exponent)) + 0.0, exponent))
      .value();
}

}  // namespace hastings
