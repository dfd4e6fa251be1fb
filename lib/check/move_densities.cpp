#include "move_densities.hpp"

#include "geometry/projection.hpp"

namespace hastings {

const std::vector<BlockDensity>& MoveDensities::get_blocks(const DescribedMove& move, std::span<const Rational> state) {
  MoveDescription draw = move.get_description();
  draw.factor.reset();
  const CoordinateSet used_coordinates = collect_used_coordinates(space_, draw);
  std::pair<const DescribedMove*, Point> key{&move, {}};
  for (const std::size_t i : space_.get_finite_coordinates()) {
    if (used_coordinates[i]) {
      draw.from.push_back(Expression::make_variable(i) == key.second.emplace_back(state[i]));
    }
  }
  if (!blocks_.contains(key)) {
    std::vector<BlockDensity> densities;
    for (const MoveBlock& block : split_into_blocks(space_, draw, move.get_start_bounds())) {
      densities.push_back(
          {block.subspace, std::make_shared<const PieceTable>(block.build_move().build_unrestricted_densities(),
                                                              std::vector<Flat>{}, block.subspace.get_space().size())});
    }
    blocks_.emplace(key, std::move(densities));
  }
  return blocks_.at(key);
}

bool MoveDensities::complete_proposal(const DescribedMove& move, const CoordinateSet& fixed_coordinates,
                                      const Region& preferred_states, std::size_t attempt, Point& pair) {
  constexpr std::size_t max_candidate_count = 64;
  const std::span<const Rational> state = std::span{pair}.first(space_.size());
  for (const auto& [subspace, table] : get_blocks(move, state)) {
    if ((subspace.get_coordinates() & fixed_coordinates).any()) {
      continue;
    }
    const std::size_t size = subspace.get_space().size();
    const Point block_pair = subspace.select_entries(pair);
    const Region row = Region::make_whole_space(2 * size)
                           .intersect_with(make_point_equations(std::span{block_pair}.first(size)))
                           .value();
    const std::optional<Region> preferred_values = subspace.restrict_constraints(
        fix_coordinates(preferred_states, ~subspace.get_coordinates(), std::span{pair}.last(space_.size())));
    std::vector<Region> destinations;
    std::vector<Region> preferred_destinations;
    table->for_each_candidate(row, 0, {}, [&](const Cell& cell, const Flat& /*flat*/) {
      if (const std::optional<Region> destination = cell.region.intersect_with(row)) {
        destinations.push_back(*destination);
        if (const auto part = preferred_values ? destination->intersect_with(*preferred_values, size) : std::nullopt;
            part && part->get_dimension() == destination->get_dimension()) {
          preferred_destinations.push_back(*part);
        }
      }
      return preferred_destinations.size() < max_candidate_count;
    });
    const std::vector<Region>& choices = preferred_destinations.empty() ? destinations : preferred_destinations;
    if (choices.empty()) {
      return false;
    }
    subspace.assign_entries(find_simple_point(choices[attempt % choices.size()], attempt), pair);
  }
  return true;
}

std::vector<Constraint> make_point_equations(std::span<const Rational> values) {
  std::vector<Constraint> equations;
  for (const Rational& value : values) {
    equations.push_back(Constraint::make_equality(Affine::make_variable(equations.size()) - value));
  }
  return equations;
}

std::vector<Constraint> fix_coordinates(const Region& states, const CoordinateSet& fixed_coordinates,
                                        std::span<const Rational> state) {
  std::vector<Constraint> constraints = states.get_constraints();
  for (Constraint& constraint : constraints) {
    for (const auto& [variable, coefficient] : std::vector{constraint.form.get_terms()}) {
      if (fixed_coordinates[variable]) {
        constraint.form.add_scaled_form(coefficient, state[variable] - Affine::make_variable(variable));
      }
    }
  }
  return constraints;
}

}  // namespace hastings
