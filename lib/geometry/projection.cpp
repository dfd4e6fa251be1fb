#include "projection.hpp"

#include <algorithm>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// The simplest number in the middle half of part `part_index` of `range`, which is divided into `part_count` equal
/// parts.
Rational find_simple_value(const Interval& range, std::size_t part_index, std::size_t part_count) {
  const Rational extent = part_count + 1;
  Rational lower = range.lower.value;
  Rational upper = range.upper.value;
  if (!range.lower.is_bounded()) {
    lower = range.upper.is_bounded() ? upper - extent : -extent;
  }
  if (!range.upper.is_bounded()) {
    upper = range.lower.is_bounded() ? lower + extent : extent;
  }
  const Rational quarter_width = (upper - lower) / (4 * part_count);
  return find_simplest_fraction(lower + (4 * part_index + 1) * quarter_width,
                                lower + (4 * part_index + 3) * quarter_width);
}

Region with_face_kind(const Region& region, Constraint::Kind kind) {
  std::vector<Constraint> faces = region.get_inequalities();
  for (Constraint& face : faces) {
    face.kind = kind;
  }
  return Region{region.get_flat()}.intersect_with(faces).value();
}

}  // namespace

Region eliminate_variable(const Region& region, std::size_t variable) {
  std::vector<Constraint> retained_constraints;
  std::vector<Constraint> dependent_constraints;
  for (Constraint& constraint : region.get_constraints()) {
    (constraint.form.get_coefficient(variable).is_zero() ? retained_constraints : dependent_constraints)
        .push_back(std::move(constraint));
  }
  const auto cancel_variable = [&](const Constraint& a, const Constraint& b) {
    return a.form - (a.form.get_coefficient(variable) / b.form.get_coefficient(variable)) * b.form;
  };
  const bool is_determined = !dependent_constraints.empty() && dependent_constraints.front().is_equality();
  for (const Constraint& a : dependent_constraints) {
    if (is_determined) {
      retained_constraints.push_back({cancel_variable(a, dependent_constraints.front()), a.kind});
      continue;
    }
    for (const Constraint& b : dependent_constraints) {
      if (a.form.get_coefficient(variable).get_sign() > 0 && b.form.get_coefficient(variable).get_sign() < 0) {
        retained_constraints.push_back(
            Constraint::make_inequality(cancel_variable(a, b), a.is_strict() || b.is_strict()));
      }
    }
  }
  return Region::make_whole_space(region.size()).intersect_with(retained_constraints).value();
}

Region project_region(const Region& region, std::size_t size) {
  Region result = region;
  for (std::size_t i = region.size(); i-- > size;) {
    if (std::ranges::any_of(result.get_non_axis_aligned_faces(),
                            [&](const Constraint& c) { return c.get_last_term().variable == i; })) {
      result = eliminate_variable(result, i);
    }
    result = result.truncate_coordinates(i);
  }
  return result;
}

Region project_full_sections(const Region& region, std::size_t size) {
  std::vector<Constraint> strict_constraints;
  for (const Constraint& constraint : region.get_inequalities()) {
    if (constraint.get_last_term().variable >= size && !constraint.is_strict()) {
      strict_constraints.push_back(Constraint::make_inequality(constraint.form, true));
    }
  }
  return project_region(region.intersect_with(strict_constraints).value(), size);
}

Region project_onto_proposed(const Region& pairs) {
  return project_region(pairs.embed_in_space(pairs.size(), pairs.size() / 2), pairs.size() / 2);
}

Region make_pair_region(const Region& current_states, const Region& proposed_states) {
  return current_states.embed_in_space(2 * current_states.size(), 0)
      .intersect_with(proposed_states, current_states.size())
      .value();
}

Region compute_closure(const Region& region) { return with_face_kind(region, Constraint::Kind::non_negative); }
Region compute_relative_interior(const Region& region) { return with_face_kind(region, Constraint::Kind::positive); }

std::vector<Region> subtract_region(const Region& region, const Region& subtrahend) {
  if (!region.intersect_with(subtrahend)) {
    return {region};
  }
  std::vector<Region> result;
  Region remaining_region = region;
  for (const Constraint& constraint : subtrahend.get_constraints()) {
    if (auto negative_part =
            remaining_region.intersect_with(Constraint::make_inequality(-constraint.form, !constraint.is_strict()))) {
      result.push_back(std::move(*negative_part));
    }
    if (auto positive_part = constraint.is_equality()
                                 ? remaining_region.intersect_with(Constraint::make_inequality(constraint.form, true))
                                 : std::nullopt) {
      result.push_back(std::move(*positive_part));
    }
    remaining_region = remaining_region.intersect_with(constraint).value();
  }
  return result;
}

Point find_simple_point(const Region& region, std::size_t attempt) {
  charge_work(region.size(), 100);
  Region remaining_region = region;
  const std::size_t part_count = attempt + 1;
  std::size_t random_state = attempt;
  for (const std::size_t i : region.get_flat().get_free_coordinates()) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    const Rational value =
        find_simple_value(remaining_region.get_bounds(i), (random_state >> 33U) % part_count, part_count);
    remaining_region =
        remaining_region.intersect_with(Constraint::make_equality(Affine::make_variable(i) - value)).value();
  }
  Point result;
  for (std::size_t i = 0; i < region.size(); ++i) {
    result.push_back(remaining_region.get_flat().get_formula(i)->get_constant());
  }
  return result;
}

}  // namespace hastings
