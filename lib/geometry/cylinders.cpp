#include "cylinders.hpp"

namespace hastings {
namespace {

void collect_cylinders(const Region& region, Cylinder& inner_axes, std::vector<Cylinder>& cylinders) {
  const std::vector<std::size_t> variables = region.get_flat().get_free_coordinates();
  if (region.get_non_axis_aligned_faces().empty()) {
    const auto convert_end = [](const End& end) {
      return end.is_bounded() ? std::optional<Affine>{end.value} : std::nullopt;
    };
    Cylinder& cylinder = cylinders.emplace_back(inner_axes);
    for (std::size_t i = variables.size(); i-- > 0;) {
      const Interval& range = region.get_bounds(variables[i]);
      cylinder.push_back({variables[i], convert_end(range.lower), convert_end(range.upper)});
    }
    return;
  }
  for (const Slice& slice : split_into_slices(clear_dependent_coordinates(region, 0), variables.back(), 0)) {
    inner_axes.push_back({variables.back(), slice.lower, slice.upper});
    collect_cylinders(slice.base, inner_axes, cylinders);
    inner_axes.pop_back();
  }
}

}  // namespace

std::vector<Cylinder> split_into_cylinders(const Region& region) {
  std::vector<Cylinder> cylinders;
  Cylinder inner_axes;
  collect_cylinders(region, inner_axes, cylinders);
  return cylinders;
}

}  // namespace hastings
