// Merging of cells. Each merge is verified by splitting the result again, so a merge may be missed but is never
// incorrect.
#include <algorithm>
#include <hastings/detail/geometry/cell.hpp>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_pairwise_cell_count = 400;

bool can_touch(const Region& a, const Region& b) {
  const auto is_before = [](const End& upper, const End& lower) {
    return upper.is_bounded() && lower.is_bounded() && upper.value < lower.value;
  };
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (is_before(a.compute_enclosure(i).upper, b.compute_enclosure(i).lower) ||
        is_before(b.compute_enclosure(i).upper, a.compute_enclosure(i).lower)) {
      return false;
    }
  }
  return true;
}

/// The union of `a` and `b`, if `b` is adjacent to `a` across one face, or is that face.
std::optional<Region> find_convex_union(const Region& a, const Region& b) {
  const bool is_face = b.get_dimension() < a.get_dimension();
  const std::vector<Constraint> a_faces = a.get_inequalities();
  const std::vector<Constraint> b_faces = is_face ? std::vector<Constraint>{} : b.get_inequalities();
  for (const Constraint& boundary : a_faces) {
    const Constraint complement = boundary.make_complement();
    if (is_face ? !boundary.is_strict() || b.get_flat().restrict_form(boundary.form) != Affine{}
                : std::ranges::find(b_faces, complement) == b_faces.end()) {
      continue;
    }
    std::vector<Constraint> envelope = a_faces;
    envelope.insert(envelope.end(), b_faces.begin(), b_faces.end());
    std::erase_if(envelope, [&](const Constraint& c) { return c == boundary || c == complement; });
    if (is_face) {
      envelope.push_back(Constraint::make_inequality(boundary.form, false));
    }
    std::optional<Region> union_region = Region{a.get_flat()}.intersect_with(envelope);
    if (union_region && union_region->intersect_with(boundary) == a && union_region->intersect_with(complement) == b) {
      return union_region;
    }
  }
  return std::nullopt;
}

/// Merges `other` into `cell` if possible, and returns whether it did.
bool try_merge_cell(Cell& cell, const Cell& other, BoundaryPolicy boundary_policy) {
  charge_work(30);
  const bool is_larger = cell.region.get_dimension() >= other.region.get_dimension();
  const Cell& larger_cell = is_larger ? cell : other;
  const Cell& smaller_cell = is_larger ? other : cell;
  const bool can_merge =
      larger_cell.region.get_dimension() == smaller_cell.region.get_dimension()
          ? larger_cell.value == smaller_cell.value && larger_cell.region.get_flat() == smaller_cell.region.get_flat()
          : boundary_policy == BoundaryPolicy::merge &&
                larger_cell.region.get_dimension() == smaller_cell.region.get_dimension() + 1;
  if (!can_merge || !can_touch(larger_cell.region, smaller_cell.region) ||
      restrict_cell(larger_cell, smaller_cell.region).value != smaller_cell.value) {
    return false;
  }
  std::optional<Region> union_region = find_convex_union(larger_cell.region, smaller_cell.region);
  if (union_region) {
    cell = {std::move(*union_region), larger_cell.value};
  }
  return union_region.has_value();
}

}  // namespace

std::vector<Cell> merge_cells(std::vector<Cell> cells, BoundaryPolicy boundary_policy) {
  std::vector<Cell> result;
  for (Cell& cell : cells) {
    while (!result.empty() && try_merge_cell(cell, result.back(), boundary_policy)) {
      result.pop_back();
    }
    result.push_back(std::move(cell));
  }
  for (bool has_changed = result.size() <= max_pairwise_cell_count; std::exchange(has_changed, false);) {
    for (std::size_t i = 0; i < result.size(); ++i) {
      for (std::size_t j = i + 1; j < result.size(); ++j) {
        if (try_merge_cell(result[i], result[j], boundary_policy)) {
          result.erase(result.begin() + static_cast<std::ptrdiff_t>(j--));
          has_changed = true;
        }
      }
    }
  }
  return result;
}

}  // namespace hastings
