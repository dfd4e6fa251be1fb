#include <hastings/kernel/moves.hpp>

namespace hastings {
namespace {

Expression get_proposed_variable(const Space& space, std::string_view coordinate) {
  return space[std::string{coordinate} + "'"];
}

template <class Field, class FieldValue>
MoveDescription copy_with_field(MoveDescription move, Field MoveDescription::*field, FieldValue value) {
  move.*field = std::move(value);
  return move;
}

Conditions concatenate_conditions(Conditions first, const Conditions& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

MoveDescription MoveDescription::named(std::string new_name) const {
  return copy_with_field(*this, &MoveDescription::name, std::move(new_name));
}
MoveDescription MoveDescription::chosen_with(Expression new_probability) const {
  return copy_with_field(*this, &MoveDescription::probability, std::move(new_probability));
}
MoveDescription MoveDescription::with_weight(Expression new_weight) const {
  return copy_with_field(*this, &MoveDescription::weight, std::move(new_weight));
}
MoveDescription MoveDescription::with_factor(Expression new_factor) const {
  return copy_with_field(*this, &MoveDescription::factor, std::move(new_factor));
}
MoveDescription MoveDescription::starting_in(const Conditions& conditions) const {
  return copy_with_field(*this, &MoveDescription::from, concatenate_conditions(from, conditions));
}
MoveDescription MoveDescription::ending_in(const Conditions& conditions) const {
  return copy_with_field(*this, &MoveDescription::to, concatenate_conditions(to, conditions));
}

MoveDescription window(const Space& space, std::string_view coordinate, const Expression& half_width) {
  const Expression displacement = get_proposed_variable(space, coordinate) - space[coordinate];
  const bool is_integer = space.get_coordinate(space[coordinate].get_variable_bound() - 1).is_finite();
  return {.name = "window",
          .to = is_integer ? Conditions{-half_width <= displacement, displacement <= half_width, displacement != 0}
                           : Conditions{-half_width < displacement, displacement < half_width}};
}

MoveDescription window(const Space& space, std::string_view coordinate, const Expression& half_width, Edge edge,
                       const Interval& bounds) {
  MoveDescription move =
      window(space, coordinate, half_width).starting_in(make_interval_conditions(space[coordinate], bounds));
  const Conditions box = make_interval_conditions(get_proposed_variable(space, coordinate), bounds);
  if (edge == Edge::redraw) {
    return move.ending_in(box);
  }
  move.fold = {edge == Edge::reflect ? Fold::Kind::reflect : Fold::Kind::wrap, box};
  return move;
}

MoveDescription scale(const Space& space, std::string_view coordinate, const Rational& ratio) {
  if (ratio <= 1) {
    throw InputError{"scale: ratio must be greater than 1, got " + ratio.to_string()};
  }
  const Expression x = space[coordinate];
  const Expression proposed = get_proposed_variable(space, coordinate);
  return {.name = "scale", .from = {x > 0}, .to = {x / ratio < proposed, proposed < x * ratio}};
}

MoveDescription update(const Space& space, std::string_view coordinate, const Interval& values) {
  const Expression proposed = get_proposed_variable(space, coordinate);
  // The first condition is always true. It marks the coordinate as drawn even if `values` is unbounded on both sides.
  return MoveDescription{.name = "update", .to = {proposed - proposed == 0}}.ending_in(
      make_interval_conditions(proposed, values));
}

MoveDescription exchange(const Space& space, std::string_view first, std::string_view second,
                         const Expression& half_width, const Rational& rate) {
  return window(space, first, half_width)
      .named("exchange")
      .ending_in({get_proposed_variable(space, first) + rate * get_proposed_variable(space, second) ==
                  space[first] + rate * space[second]});
}

MoveDescription affine_map(const Space& space, const std::vector<std::pair<std::string_view, Expression>>& images) {
  MoveDescription move{.name = "map"};
  for (const auto& [coordinate, image] : images) {
    move.to.push_back(get_proposed_variable(space, coordinate) == image);
  }
  return move;
}

MoveDescription birth(const Space& space, std::string_view coordinate, const Interval& slab) {
  return update(space, coordinate, slab).named("birth").starting_in({space[coordinate] == 0});
}

MoveDescription death(const Space& space, std::string_view coordinate) {
  return affine_map(space, {{coordinate, 0}}).named("death").starting_in({space[coordinate] != 0});
}

MoveDescription split(const Space& space, std::string_view first, std::string_view second, const Rational& half_width) {
  return window(space, first, half_width)
      .named("split")
      .starting_in({space[second] == 0})
      .ending_in({get_proposed_variable(space, first) + get_proposed_variable(space, second) == 2 * space[first]});
}

MoveDescription merge(const Space& space, std::string_view first, std::string_view second) {
  return affine_map(space, {{first, (space[first] + space[second]) / 2}, {second, 0}})
      .named("merge")
      .starting_in({space[second] != 0});
}

}  // namespace hastings
