#include "target_builder.hpp"

#include <hastings/measure/builders.hpp>

#include "expression/transforms.hpp"
#include "geometry/lattice.hpp"
#include "geometry/projection.hpp"

namespace hastings {
namespace {

bool has_coordinate_kind(const Affine& form, const Space& space, bool is_finite) {
  return std::ranges::any_of(form.get_terms(), [&](const Affine::Term& term) {
    return space.get_coordinate(term.variable).is_finite() == is_finite;
  });
}

/// Whether the set of `conditions` has interior wherever it is not empty, for each value of the symbols and the finite
/// coordinates. Empty if the set is not piecewise linear in those and the real coordinates together.
std::optional<bool> has_interior_in_all_sections(const Conditions& conditions, const Space& space,
                                                 const std::vector<Symbol>& symbols) {
  // The symbols and the finite coordinates come first, so that a projection keeps them.
  std::map<std::size_t, Expression> images;
  Conditions renamed;
  const auto add_variable = [&](std::size_t variable, const Interval& range) {
    const Expression& image = images.emplace(variable, Expression::make_variable(images.size())).first->second;
    std::ranges::copy(make_interval_conditions(image, range), std::back_inserter(renamed));
  };
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    add_variable(2 * space.size() + i, symbols[i].range);
  }
  const Box ranges = get_declared_ranges(space);
  for (const std::size_t index : space.get_finite_coordinates()) {
    add_variable(index, ranges[index]);
  }
  const std::size_t fixed_count = images.size();
  for (std::size_t i = 0; i < space.size(); ++i) {
    images.emplace(i, Expression::make_variable(images.size()));
  }
  for (const auto& [difference, kind] : conditions) {
    renamed.push_back(
        {substitute_variables(round_constants(difference), [&](std::size_t index) { return images.at(index); }), kind});
  }
  try {
    const Set set{Space::make_real(images.size()), renamed};
    return std::ranges::all_of(set.get_regions(), [&](const Region& region) {
      return subtract_region(project_region(region, fixed_count), project_full_sections(region, fixed_count)).empty();
    });
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// The flat of a piece comes from its linear conditions alone, so `other_conditions` must not lower its dimension.
void require_interior(const PieceDescription& piece, const Conditions& other_conditions, const Space& space,
                      const std::vector<Symbol>& symbols, const Conditions& symbol_conditions) {
  const auto is_closed = [](const Condition& condition) { return condition.kind == Condition::Kind::non_negative; };
  if (space.is_finite() || std::ranges::none_of(other_conditions, is_closed)) {
    return;
  }
  // One closed bound on a coordinate leaves room on its other side.
  const Condition& first = *std::ranges::find_if(other_conditions, is_closed);
  for (std::size_t i = 0; std::ranges::count_if(piece.on, is_closed) == 1 && i < space.size(); ++i) {
    if (!space.get_coordinate(i).is_finite() &&
        isolate_variable(first, i).value_or(std::vector<VariableBound>{}).size() == 1) {
      return;
    }
  }
  Conditions conditions = piece.on;
  std::ranges::copy_if(symbol_conditions, std::back_inserter(conditions), [](const Condition& condition) {
    return round_constants(condition.difference).to_affine().has_value();
  });
  const auto is_closed_and_moving = [&](const Condition& condition) {
    return is_closed(condition) && (condition.difference.get_variable_bound() > space.size() ||
                                    std::ranges::any_of(space.get_finite_coordinates(), [&](std::size_t index) {
                                      return condition.difference.has_variable(index);
                                    }));
  };
  if (!has_interior_in_all_sections(conditions, space, symbols)
           .value_or(std::ranges::none_of(other_conditions, is_closed_and_moving))) {
    throw InputError{piece.origin.get_key_location("on"),
                     "on: this closed set may have a lower dimension for some value of a symbol or an integer; write < "
                     "instead of <=, and give such a part as its own piece"};
  }
}

/// The smallest interval that contains both. Unlike the closed hull, it excludes an endpoint that both exclude.
Interval compute_hull(const Interval& a, const Interval& b) {
  Interval hull = compute_closed_hull(a, b);
  for (End Interval::*end : {&Interval::lower, &Interval::upper}) {
    if (const Rational& value = (hull.*end).value;
        (hull.*end).is_bounded() && !a.contains(value) && !b.contains(value)) {
      (hull.*end).kind = End::Kind::open;
    }
  }
  return hull;
}

}  // namespace

bool may_be_rational(const Expression& expression, const Space& space, std::size_t variable_count) {
  return expression.get_variable_bound() <= variable_count && classify_rationality(expression, [&](std::size_t index) {
                                                                return space.get_coordinate(index).is_finite();
                                                              }) != Rationality::irrational;
}

bool is_piecewise_linear(const Condition& condition, const Space& space) {
  if (!may_be_rational(condition.difference, space, space.size())) {
    return false;
  }
  try {
    std::ignore = Set{space, {condition}};
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Condition convert_to_condition(const Constraint& constraint) {
  return {convert_to_expression(constraint.form), constraint.is_equality() ? Condition::Kind::zero
                                                  : constraint.is_strict() ? Condition::Kind::positive
                                                                           : Condition::Kind::non_negative};
}

bool TargetBuilder::add_piece(const PieceDescription& piece) {
  Conditions linear_conditions;
  PieceDescription remainder{{}, piece.key, piece.value, piece.origin};
  for (const Condition& condition : piece.on) {
    const bool is_linear = is_piecewise_linear(condition, space_);
    if (!is_linear && (piece.key == "mass" || condition.kind == Condition::Kind::zero)) {
      throw InputError{piece.origin.get_key_location("on"),
                       std::string{"on: "} + (piece.key == "mass" ? "the set of a mass" : "an equation") +
                           " must be linear, with rational coefficients and no symbols"};
    }
    (is_linear ? linear_conditions : remainder.on).push_back(condition);
  }
  require_interior(piece, remainder.on, space_, symbols_, symbol_conditions_);
  const Set set = run_with_location(piece.origin.get_key_location("on"), "on", [&] {
    return Set{space_, linear_conditions};
  });
  return run_with_location(piece.origin.get_key_location(piece.key), piece.key, [&] {
    const std::size_t region_count = regions_.size();
    if (piece.key != "mass") {
      for (const Region& region : split_into_products(set)) {
        add_region(region, remainder, piece.key == "density" ? take_logarithm(piece.value) : piece.value);
      }
      return regions_.size() > region_count;
    }
    for (std::size_t i = 0; i < space_.size(); ++i) {
      if (piece.value.has_variable(i)) {
        throw InputError{"must be a number; for a formula in the coordinates, use the key density"};
      }
    }
    for_each_piece(std::move(MeasureBuilder{space_}.add_mass(set, 1)).build().get_pieces(), [&](const Cell& cell) {
      add_region(cell.region, remainder, take_logarithm(piece.value * cell.value.get_constant()));
      return true;
    });
    return true;
  });
}

void TargetBuilder::add_measure(const Measure& measure, const Location& location) {
  for_each_piece(measure.get_pieces(), [&](const Cell& cell) {
    add_region(cell.region, {{}, "density", 0, {location, {}}}, log(convert_to_expression(cell.value)));
    return true;
  });
}

std::vector<Region> TargetBuilder::split_into_products(const Set& set) const {
  std::vector<Region> products;
  for (const Region& unclipped : set.get_regions()) {
    const std::optional<Region> region = unclipped.intersect_with(get_declared_ranges(space_));
    if (!region) {
      continue;
    }
    if (std::ranges::none_of(region->get_constraints(), [&](const Constraint& constraint) {
          return has_coordinate_kind(constraint.form, space_, true) &&
                 has_coordinate_kind(constraint.form, space_, false);
        })) {
      products.push_back(*region);
      continue;
    }
    const Lattice lattice{*region, space_.get_finite_coordinates()};
    lattice.validate_point_count(limits::cells);
    Point point(space_.size());
    lattice.for_each_point(point, [&] { products.push_back(lattice.get_section(point)); });
  }
  return products;
}

void TargetBuilder::add_region(const Region& region, const PieceDescription& piece, const Expression& log_density) {
  const std::size_t size = space_.size();
  const auto convert_to_proposed = [&](const Expression& expression) {
    return shift_variables(expression, size, size);
  };
  const Flat& exact_flat = region.get_flat();
  std::vector<std::size_t> real_coordinates;
  std::vector<Affine> key;
  for (std::size_t i = 0; i < size; ++i) {
    if (!space_.get_coordinate(i).is_finite()) {
      real_coordinates.push_back(i);
      key.push_back(exact_flat.get_coordinate(i));
    }
  }
  const auto [entry, is_new] = flats_.try_emplace(std::move(key));
  TargetFlat& flat = entry->second;
  std::size_t free_count = 0;
  for (const std::size_t i : real_coordinates) {
    if (exact_flat.is_free(i) && is_new) {
      flat.free_coordinates.push_back(i);
      flat.ranges.push_back(region.get_bounds(i));
    } else if (exact_flat.is_free(i)) {
      flat.ranges[free_count] = compute_hull(flat.ranges[free_count], region.get_bounds(i));
      ++free_count;
    } else if (is_new) {
      const Expression value = convert_to_proposed(convert_to_expression(*exact_flat.get_formula(i)));
      flat.dependent_coordinates.push_back({size + i, CompiledExpression{value}});
      flat.equations.emplace_back(Expression::make_variable(size + i) == value);
    }
  }
  Conditions conditions;
  for (const Constraint& constraint : region.get_constraints()) {
    if (!constraint.is_equality() || !has_coordinate_kind(constraint.form, space_, false)) {
      conditions.push_back(convert_to_condition(constraint));
    }
  }
  conditions.insert(conditions.end(), piece.on.begin(), piece.on.end());
  for (Condition& condition : conditions) {
    condition.difference = convert_to_proposed(condition.difference);
  }
  flat.pieces.push_back({compile_conditions(conditions), CompiledExpression{convert_to_proposed(log_density)},
                         piece.key, piece.origin.get_key_location(piece.key),
                         std::ranges::any_of(real_coordinates, [&](std::size_t i) {
                           return log_density.has_variable(i) && !exact_flat.get_coordinate(i).is_constant();
                         })});
  regions_.push_back(region);
}

std::vector<TargetFlat> TargetBuilder::build_flats() && {
  std::vector<TargetFlat> flats;
  flats.reserve(flats_.size());
  for (auto& [key, flat] : flats_) {
    flats.push_back(std::move(flat));
  }
  std::ranges::stable_sort(flats, {}, [](const TargetFlat& flat) { return flat.free_coordinates.size(); });
  return flats;
}

}  // namespace hastings
