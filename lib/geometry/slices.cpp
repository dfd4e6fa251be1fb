#include "slices.hpp"

#include <algorithm>

namespace hastings {
namespace {

/// Adds the constraints that `bounds[active_index]` is the maximum (`sign` 1) or the minimum (`sign` -1). Ties are
/// resolved to the lower index. Non-axis-aligned bounds come first, and each is active on some open set, so no boundary
/// is assigned to a part of lower dimension.
void add_dominance_constraints(const std::vector<Affine>& bounds, std::size_t active_index, int sign,
                               std::vector<Constraint>& constraints) {
  for (std::size_t other_index = 0; other_index < bounds.size(); ++other_index) {
    if (other_index != active_index) {
      constraints.push_back(
          Constraint::make_inequality(sign * (bounds[active_index] - bounds[other_index]), other_index < active_index));
    }
  }
}

}  // namespace

std::vector<Slice> split_into_slices(const Region& region, std::size_t variable, std::size_t fixed_count) {
  std::vector<Affine> lower_bounds;
  std::vector<Affine> upper_bounds;
  std::vector<Constraint> independent_constraints;
  for (Constraint& constraint : region.get_inequalities()) {
    if (const int sign = constraint.form.get_coefficient(variable).get_sign(); sign != 0) {
      (sign > 0 ? lower_bounds : upper_bounds).push_back(constraint.form.solve_for_variable(variable));
    } else {
      independent_constraints.push_back(std::move(constraint));
    }
  }
  const Region base_plane{region.get_flat().intersect_with_hyperplane(Affine::make_variable(variable))};
  const Resolution resolution{fixed_count, base_plane.get_flat().get_fibre_dimension(fixed_count)};
  std::vector<Slice> result;
  for (std::size_t lower_index = 0; lower_index < std::max<std::size_t>(lower_bounds.size(), 1); ++lower_index) {
    for (std::size_t upper_index = 0; upper_index < std::max<std::size_t>(upper_bounds.size(), 1); ++upper_index) {
      std::vector<Constraint> constraints = independent_constraints;
      add_dominance_constraints(lower_bounds, lower_index, 1, constraints);
      add_dominance_constraints(upper_bounds, upper_index, -1, constraints);
      if (!lower_bounds.empty() && !upper_bounds.empty()) {
        constraints.push_back(Constraint::make_inequality(upper_bounds[upper_index] - lower_bounds[lower_index], true));
      }
      if (std::optional<Region> base = base_plane.intersect_with(constraints, resolution)) {
        result.push_back({std::move(*base),
                          lower_bounds.empty() ? std::nullopt : std::optional{lower_bounds[lower_index]},
                          upper_bounds.empty() ? std::nullopt : std::optional{upper_bounds[upper_index]}});
      }
    }
  }
  return result;
}

Region clear_dependent_coordinates(const Region& region, std::size_t first_index) {
  if (region.get_flat().get_fibre_dimension(first_index) == region.size() - first_index) {
    return region;
  }
  std::vector<Constraint> constraints = region.get_constraints();
  for (Constraint& constraint : constraints) {
    if (constraint.is_equality() && constraint.get_last_term().variable >= first_index) {
      constraint.form = Affine::make_variable(constraint.get_last_term().variable);
    }
  }
  return Region::make_whole_space(region.size()).intersect_with(constraints).value();
}

}  // namespace hastings
