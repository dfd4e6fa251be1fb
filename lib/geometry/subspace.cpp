#include "subspace.hpp"

#include <algorithm>

#include "expression/transforms.hpp"
#include "projection.hpp"

namespace hastings {
namespace {

struct VariableSetArithmetic {
  static CoordinateSet convert_constant(const Rational& /*constant*/) { return {}; }
  static void apply_unary(detail::Operation /*operation*/, CoordinateSet& /*operand*/) {}
  static void apply_binary(detail::Operation /*operation*/, CoordinateSet& left, const CoordinateSet& right) {
    left |= right;
  }
};

}  // namespace

CoordinateSet collect_variables(const Expression& expression) {
  return expression.evaluate([](std::size_t variable) { return CoordinateSet{}.set(variable); },
                             VariableSetArithmetic{});
}

CoordinateSet collect_coordinates(const Space& space, const Expression& expression) {
  return expression.evaluate(
      [&](std::size_t variable) { return CoordinateSet{}.set(variable % space.get_state_size()); },
      VariableSetArithmetic{});
}

CoordinateSet collect_coordinates(const Space& space, const Affine& form) {
  CoordinateSet coordinates;
  for (const Affine::Term& term : form.get_terms()) {
    coordinates.set(term.variable % space.get_state_size());
  }
  return coordinates;
}

std::vector<CoordinateSet> merge_overlapping_sets(const std::vector<CoordinateSet>& sets) {
  std::vector<CoordinateSet> components;
  for (const CoordinateSet& set : sets) {
    const auto is_overlapping = [&](const CoordinateSet& component) { return (component & set).any(); };
    CoordinateSet merged = set;
    for (const CoordinateSet& component : components) {
      merged |= is_overlapping(component) ? component : CoordinateSet{};
    }
    std::erase_if(components, is_overlapping);
    if (merged.any()) {
      components.push_back(merged);
    }
  }
  return components;
}

Subspace::Subspace(const Space& state_space, const CoordinateSet& coordinates)
    : coordinates_{coordinates}, outer_size_{state_space.size()}, space_{state_space} {
  std::vector<Coordinate> selected;
  for (std::size_t i = 0; i < outer_size_; ++i) {
    if (coordinates[i]) {
      indices_.push_back(i);
      selected.push_back(state_space.get_coordinate(i));
    }
  }
  if (!is_whole_space()) {
    space_ = Space{std::move(selected)};
  }
}

std::size_t Subspace::get_variable(std::size_t outer_variable) const {
  const auto position = std::ranges::lower_bound(indices_, outer_variable % outer_size_);
  return static_cast<std::size_t>(position - indices_.begin()) + outer_variable / outer_size_ * indices_.size();
}

Expression Subspace::restrict_expression(const Expression& expression) const {
  return is_whole_space() ? expression : substitute_variables(expression, [&](std::size_t outer_variable) {
    return Expression::make_variable(get_variable(outer_variable));
  });
}

Conditions Subspace::restrict_conditions(Conditions conditions) const {
  for (Condition& condition : conditions) {
    condition.difference = restrict_expression(condition.difference);
  }
  return conditions;
}

void Subspace::assign_entries(std::span<const Rational> point, Point& outer_point) const {
  for (std::size_t i = 0; i < point.size(); ++i) {
    outer_point[get_outer_variable(i)] = point[i];
  }
}

Region Subspace::project_states(const Region& states) const {
  // These coordinates come first, and then the others.
  const auto get_position = [&](std::size_t i) {
    return coordinates_[i] ? get_variable(i) : indices_.size() + i - get_variable(i);
  };
  std::vector<Constraint> constraints = states.get_constraints();
  for (Constraint& constraint : constraints) {
    constraint.form = constraint.form.rename_variables(get_position);
  }
  return project_region(Region::make_whole_space(outer_size_).intersect_with(constraints).value(), indices_.size());
}

std::optional<Region> Subspace::restrict_constraints(std::vector<Constraint> constraints) const {
  for (Constraint& constraint : constraints) {
    constraint.form = constraint.form.rename_variables([&](std::size_t i) { return get_variable(i); });
  }
  return Region::make_whole_space(indices_.size()).intersect_with(constraints);
}

std::vector<Constraint> Subspace::lift_constraints(const Region& region) const {
  std::vector<Constraint> constraints = region.get_constraints();
  for (Constraint& constraint : constraints) {
    constraint.form = constraint.form.rename_variables([&](std::size_t i) { return get_outer_variable(i); });
  }
  return constraints;
}

}  // namespace hastings
