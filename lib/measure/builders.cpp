#include <fmt/format.h>

#include <algorithm>
#include <hastings/exact/error.hpp>
#include <hastings/measure/builders.hpp>

#include "exact/work_budget.hpp"
#include "expression/incremental_evaluator.hpp"
#include "geometry/lattice.hpp"
#include "geometry/notation.hpp"
#include "grid_atom_builder.hpp"

namespace hastings {
namespace {

void validate_mass(std::string_view subject, const Rational& mass) {
  if (mass.get_sign() < 0) {
    throw InputError{fmt::format("{} must be non-negative, got {}", subject, mass.to_string())};
  }
}

/// The assignments of the finite coordinates, within their declared ranges, at which `set` is non-empty.
std::vector<Lattice> build_lattices(const Space& space, const Set& set) {
  std::vector<Lattice> lattices;
  for (const Region& region : set.get_regions()) {
    if (const std::optional<Region> clipped_region = region.intersect_with(get_declared_ranges(space))) {
      lattices.emplace_back(*clipped_region, space.get_finite_coordinates())
          .validate_point_count(space.is_finite() ? limits::states : limits::cells);
    }
  }
  return lattices;
}

template <class Visitor>
void for_each_assignment(const Space& space, const Set& set, const Visitor& visit) {
  Point point(space.size());
  for (const Lattice& lattice : build_lattices(space, set)) {
    lattice.for_each_point(point, [&] { visit(lattice, point); });
  }
}

/// Adds an atom with the value of `density` at each point of `lattice`, in the finite `space`.
void add_lattice_atoms(const Space& space, const Lattice& lattice, const Expression& density, PiecesBuilder& pieces) {
  constexpr double work_per_state = 100;
  const double state_count = lattice.estimate_point_count();
  charge_work(work_per_state * state_count);
  IncrementalEvaluator evaluator{density};
  Point point(space.size());
  Value value;
  const auto evaluate_density = [&]() -> const Rational& {
    if (const Rational* mass = evaluator.try_evaluate_at(point); mass != nullptr && mass->get_sign() >= 0) {
      return *mass;
    }
    value = density(point);
    validate_non_negative(space, {Region::from_point(point), value});
    return value.get_constant();
  };
  const std::optional<PointGrid> grid = PointGrid::from_box(get_declared_ranges(space.get_state_space()));
  if (!grid) {
    lattice.for_each_point(point, [&] { pieces.add_atom(point, evaluate_density()); });
    return;
  }
  const bool is_on_pairs = space.is_pair_space();
  GridAtomBuilder atoms{*grid, is_on_pairs, state_count};
  lattice.for_each_point(point, [&] {
    atoms.start_row(1);
    atoms.add_atom(grid->find_index(point), is_on_pairs ? grid->find_index(std::span{point}.last(point.size() / 2)) : 0,
                   evaluate_density());
  });
  pieces.add_atoms(std::move(atoms).build_table());
}

/// The sections of `set`, one for each assignment of the finite coordinates, that have the maximum dimension.
std::vector<Region> get_max_dimension_sections(const Space& space, const Set& set) {
  std::vector<Region> sections;
  for_each_assignment(space, set, [&](const Lattice& lattice, const Point& point) {
    limits::cells.validate_count(sections.size() + 1);
    sections.push_back(lattice.get_section(point));
  });
  if (!sections.empty()) {
    const std::size_t max_dimension = std::ranges::max_element(sections, {}, &Region::get_dimension)->get_dimension();
    std::erase_if(sections, [&](const Region& section) { return section.get_dimension() < max_dimension; });
  }
  return sections;
}

}  // namespace

MeasureBuilder& MeasureBuilder::add_atom(const Point& point, const Rational& mass) {
  validate_state(space_, point);
  validate_mass("add_atom: mass", mass);
  pieces_.add_atom(point, mass);
  return *this;
}

MeasureBuilder& MeasureBuilder::add_mass(const Set& set, const Rational& mass) {
  validate_mass("the total mass", mass);
  const Space space = get_common_space(space_, set.space());
  std::vector<Cell> cells;
  std::size_t state_count = 0;
  if (space.is_finite()) {
    for_each_assignment(space, set, [&](const Lattice& /*unused*/, const Point& /*unused*/) { ++state_count; });
  } else {
    for (Region& section : get_max_dimension_sections(space, set)) {
      cells.push_back({std::move(section), 1});
    }
  }
  const Amount volume = integrate_cells(cells) + Amount{Rational{state_count}};
  if (volume == 0 || volume.is_infinite()) {
    throw InputError{
        volume == 0 ? "cannot distribute a mass over an empty set"
                    : "cannot distribute a mass over a set of infinite measure; bound the set, or specify a density"};
  }
  if (space.is_finite()) {
    return add_density(set, mass / volume.exact());
  }
  for (Cell& cell : cells) {
    pieces_.add_cell(Cell{std::move(cell.region), mass / volume.exact()});
  }
  return *this;
}

MeasureBuilder& MeasureBuilder::add_density(const Set& set, const Expression& density) {
  const Space space = get_common_space(space_, set.space());
  if (density.get_variable_bound() > space.size()) {
    throw InputError{
        fmt::format("the formula uses coordinate index {}, but the space has {} coordinates; "
                    "a density on the states cannot depend on a proposed value",
                    density.get_variable_bound() - 1, space.size())};
  }
  if (space.is_finite()) {
    for (const Lattice& lattice : build_lattices(space, set)) {
      add_lattice_atoms(space, lattice, density, pieces_);
    }
    return *this;
  }
  for (const Region& section : get_max_dimension_sections(space, set)) {
    for (Cell& cell : split_at_branches({section, restrict_to_region(section, density)},
                                        Resolution::make_almost_everywhere(section.get_flat()))) {
      validate_non_negative(space, cell);
      pieces_.add_cell(std::move(cell));
    }
  }
  return *this;
}

Measure MeasureBuilder::build() && { return {space_, std::move(pieces_).build_pieces()}; }

Measure dirac(const Rational& point) { return dirac(Space{}, {point}); }

Measure dirac(const Space& space, const Point& point) {
  return run_with_location({}, "dirac: point",
                           [&] { return std::move(MeasureBuilder{space}.add_atom(point, 1)).build(); });
}

Measure lebesgue(const Set& set) { return std::move(MeasureBuilder{set.space()}.add_density(set, 1)).build(); }

Measure uniform(const Set& set) {
  return run_with_location({}, "uniform: set",
                           [&] { return std::move(MeasureBuilder{set.space()}.add_mass(set, 1)).build(); });
}

Measure with_density(const Set& set, const Expression& density) {
  return run_with_location({}, "with_density: density",
                           [&] { return std::move(MeasureBuilder{set.space()}.add_density(set, density)).build(); });
}

bool has_states(const Set& set) {
  if (set.space().get_finite_coordinates().empty()) {
    return !set.get_regions().empty();
  }
  Point point(set.space().size());
  return std::ranges::any_of(build_lattices(set.space(), set), [&](const Lattice& lattice) {
    return !lattice.traverse_points(point, [](std::size_t /*first_changed_level*/) { return false; });
  });
}

void validate_state(const Space& space, const Point& point) {
  if (point.size() != space.size()) {
    throw InputError{fmt::format("a state must have {} coordinates, got {}", space.size(), point.size())};
  }
  for (std::size_t i = 0; i < point.size(); ++i) {
    const Coordinate& coordinate = space.get_coordinate(i);
    if (coordinate.is_finite() &&
        !(point[i].is_integer() && coordinate.first <= point[i] && point[i] <= coordinate.last)) {
      throw InputError{fmt::format("{} = {} is not an integer in the declared range {}..{}", space.get_names()[i],
                                   point[i].to_string(), coordinate.first, coordinate.last)};
    }
  }
}

}  // namespace hastings
