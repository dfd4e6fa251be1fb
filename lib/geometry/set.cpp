#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/geometry/cell.hpp>
#include <hastings/detail/geometry/overlay.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/geometry/set.hpp>
#include <utility>

#include "exact/formula_format.hpp"
#include "projection.hpp"

namespace hastings {
namespace {

/// Disjoint constraints whose disjunction is the condition `kind` on `form`.
std::vector<Constraint> make_disjunction(const Affine& form, Condition::Kind kind) {
  switch (kind) {
    case Condition::Kind::zero:
      return {Constraint::make_equality(form)};
    case Condition::Kind::non_zero:
      return {Constraint::make_inequality(-form, true), Constraint::make_inequality(form, true)};
    default:
      return {Constraint::make_inequality(form, kind == Condition::Kind::positive)};
  }
}

bool is_linear(const Value& value) {
  return value.is_branch() ? value.get_test().get_degree() == 1 && is_linear(value.get_negative_branch()) &&
                                 is_linear(value.get_non_negative_branch())
                           : value.is_polynomial() && value.get_numerator().get_degree() <= 1;
}

/// Appends to `parts` the subregions of `region` on which the piecewise linear `difference` satisfies `kind`.
void collect_parts(const Region& region, const Value& difference, Condition::Kind kind, std::vector<Cell>& parts) {
  for (const Cell& piece : split_at_branches({region, region.get_flat().restrict_value(difference)}, {})) {
    for (const Constraint& constraint : make_disjunction(piece.value.get_numerator().to_affine(), kind)) {
      if (std::optional<Region> part = piece.region.intersect_with(constraint)) {
        parts.push_back({std::move(*part), 1});
      }
    }
  }
}

/// `parts` must be disjoint.
Set merge_into_set(Space space, std::vector<Cell> parts) {
  std::vector<Region> regions;
  for (Cell& part : merge_cells(std::move(parts), BoundaryPolicy::merge)) {
    regions.push_back(std::move(part.region));
  }
  return Set::from_regions(std::move(space), std::move(regions));
}

}  // namespace

Set::Set(const Box& box) : space_{Space::make_real(box.size())} {
  if (std::optional<Region> region = Region::make_whole_space(box.size()).intersect_with(box)) {
    regions_.push_back(std::move(*region));
  }
}

Set::Set(Space space, const Conditions& conditions) : space_{std::move(space)} {
  std::vector<Constraint> convex_constraints;
  std::vector<std::pair<Value, Condition::Kind>> piecewise_conditions;
  for (const auto& [difference, kind] : conditions) {
    if (difference.get_variable_bound() > space_.size()) {
      throw InputError{
          fmt::format("a condition of the set uses coordinate index {}, but the space has {} coordinates; "
                      "a set of states cannot depend on a proposed value",
                      difference.get_variable_bound() - 1, space_.size())};
    }
    if (std::optional<Affine> form = difference.to_affine(); form && kind != Condition::Kind::non_zero) {
      convex_constraints.push_back(make_disjunction(*form, kind).front());
    } else if (const Value value = difference.to_value(); is_linear(value)) {
      piecewise_conditions.emplace_back(value, kind);
    } else {
      throw InputError{"a set must be linear, but one constraint compares " +
                       format_formula(value, space_.get_names()) +
                       " with 0; express a nonlinear boundary in the density, with max(0, ...)"};
    }
  }
  limits::parts.validate_count(piecewise_conditions.size());
  std::vector<Cell> parts;
  if (std::optional<Region> region = Region::make_whole_space(space_.size()).intersect_with(convex_constraints)) {
    parts.push_back({std::move(*region), 1});
  }
  for (const auto& [value, kind] : piecewise_conditions) {
    for (const Cell& part : std::exchange(parts, {})) {
      collect_parts(part.region, value, kind, parts);
    }
    limits::parts.validate_count(parts.size());
    parts = value.is_branch() ? merge_cells(std::move(parts), BoundaryPolicy::merge) : std::move(parts);
  }
  for (Cell& part : parts) {
    regions_.push_back(std::move(part.region));
  }
}

Set Set::from_regions(Space space, std::vector<Region> regions) {
  Set result{std::move(space)};
  result.regions_ = std::move(regions);
  return result;
}

Set Set::parse(const Space& space, std::string_view text) {
  return Set{space, parse_conditions(text, space.make_symbol_table())};
}

bool Set::contains(std::span<const Rational> point) const {
  if (point.size() != space_.size()) {
    throw InputError{fmt::format("Set::contains: point must have {} coordinates, got {}", space_.size(), point.size())};
  }
  return std::ranges::any_of(regions_, [&](const Region& region) { return region.contains(point); });
}

Set operator|(const Set& a, const Set& b) {
  Space space = get_common_space(a.space(), b.space());
  std::vector<Region> regions = a.get_regions();
  regions.insert(regions.end(), b.get_regions().begin(), b.get_regions().end());
  return Set::from_regions(std::move(space), compute_disjoint_union(std::move(regions)));
}

Set operator&(const Set& a, const Set& b) {
  Space space = get_common_space(a.space(), b.space());
  std::vector<Cell> parts;
  for (const Region& a_region : a.get_regions()) {
    for (const Region& b_region : b.get_regions()) {
      if (std::optional<Region> part = a_region.intersect_with(b_region)) {
        parts.push_back({std::move(*part), 1});
      }
    }
    limits::parts.validate_count(parts.size());
  }
  return merge_into_set(std::move(space), std::move(parts));
}

Set operator-(const Set& a, const Set& b) {
  Space space = get_common_space(a.space(), b.space());
  std::vector<Cell> parts;
  for (const Region& region : a.get_regions()) {
    parts.push_back({region, 1});
  }
  for (const Region& subtrahend : b.get_regions()) {
    for (const Cell& part : std::exchange(parts, {})) {
      for (Region& remainder : subtract_region(part.region, subtrahend)) {
        parts.push_back({std::move(remainder), 1});
      }
    }
    limits::parts.validate_count(parts.size());
  }
  return merge_into_set(std::move(space), std::move(parts));
}

Set operator~(const Set& set) { return Set{set.space()} - set; }

Conditions make_interval_conditions(const Expression& value, const Interval& range) {
  Conditions result;
  if (range.lower.is_bounded()) {
    result.push_back(range.lower.is_open() ? range.lower.value < value : range.lower.value <= value);
  }
  if (range.upper.is_bounded()) {
    result.push_back(range.upper.is_open() ? value < range.upper.value : value <= range.upper.value);
  }
  return result;
}

}  // namespace hastings
