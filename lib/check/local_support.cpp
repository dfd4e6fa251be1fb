#include "local_support.hpp"

#include <algorithm>
#include <hastings/measure/builders.hpp>
#include <map>
#include <set>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

using RegionSet = std::set<Region>;

/// `flat` with each finite coordinate at 0.
Flat make_real_flat(const Space& space, const Flat& flat) {
  Flat result{space.size()};
  for (std::size_t i = 0; i < space.size(); ++i) {
    if (!flat.is_free(i)) {
      result = result.intersect_with_hyperplane(
          Affine::make_variable(i) - (space.get_coordinate(i).is_finite() ? Affine{} : *flat.get_formula(i)));
    }
  }
  return result;
}

Measure make_support_measure(const Space& space, const RegionSet& regions) {
  PiecesBuilder builder{space};
  for (const Region& region : regions) {
    builder.add_cell({region, 1});
  }
  return {space, std::move(builder).build_pieces()};
}

/// Whether a generic state of each key of `sections` lies in no key that has further local pieces. Those would add
/// destinations that are null sets of the target.
bool are_sections_nested(const std::map<Region, RegionSet>& sections) {
  std::map<RegionSet, std::vector<const Region*>> keys_by_section;
  for (const auto& [outer_states, section] : sections) {
    keys_by_section[section].push_back(&outer_states);
  }
  for (const auto& [section, keys] : keys_by_section) {
    for (const auto& [other_section, other_keys] : keys_by_section) {
      if (std::ranges::includes(section, other_section)) {
        continue;
      }
      for (const Region* key : keys) {
        for (const Region* other_key : other_keys) {
          if (other_key->get_dimension() >= key->get_dimension() &&
              key->intersect_with(*other_key, 0, Resolution::make_almost_everywhere(key->get_flat()))) {
            return false;
          }
        }
      }
    }
  }
  return true;
}

}  // namespace

SupportProjector::SupportProjector(Measure target) : target_{std::move(target)} {
  const Space& space = target_.space();
  const bool has_one_flat = for_each_piece(target_.get_pieces(), [&](const Cell& cell) {
    const Flat flat = make_real_flat(space, cell.region.get_flat());
    real_flat_ = real_flat_.value_or(flat);
    return !space.is_finite() && flat == *real_flat_;
  });
  if (!has_one_flat && !space.is_finite()) {
    real_flat_.reset();
  }
}

bool SupportProjector::has_independent_coordinates(const CoordinateSet& coordinates) const {
  const Subspace subspace{target_.space(), coordinates};
  const Space& space = subspace.get_space();
  return real_flat_ && subspace.project_states(Region{*real_flat_}).get_dimension() ==
                           space.size() - space.get_finite_coordinates().size();
}

LocalSupports SupportProjector::project_support(const CoordinateSet& coordinates) const {
  if (!real_flat_) {
    return split_into_sections(coordinates);
  }
  const Subspace subspace{target_.space(), coordinates};
  return {subspace, {{project_pieces(subspace), std::nullopt}}};
}

Measure SupportProjector::project_pieces(const Subspace& subspace) const {
  constexpr double work_per_atom = 300;
  const Space& space = target_.space();
  const AtomTable& atoms = target_.get_pieces().atoms;
  double state_count = 1;
  for (const std::size_t i : space.get_finite_coordinates()) {
    state_count *= static_cast<double>(space.get_coordinate(i).get_value_count());
  }
  if (space.is_finite() && static_cast<double>(atoms.get_atoms().size()) == state_count) {
    return lebesgue(Set{subspace.get_space()});
  }
  charge_work(work_per_atom * static_cast<double>(atoms.get_atoms().size()));
  PiecesBuilder projected_atoms{subspace.get_space()};
  for (const Atom& atom : atoms.get_atoms()) {
    projected_atoms.add_atom(subspace.select_entries(atoms.get_point(atom)), 1);
  }
  RegionSet regions;
  for (const Cell& cell : target_.get_pieces().cells) {
    regions.insert(subspace.project_states(cell.region));
  }
  return Measure{subspace.get_space(), std::move(projected_atoms).build_pieces()} +
         make_support_measure(subspace.get_space(), regions);
}

LocalSupports SupportProjector::split_into_sections(CoordinateSet coordinates) const {
  const Space& space = target_.space();
  std::vector<std::vector<Constraint>> pieces;
  std::vector<CoordinateSet> couplings{coordinates};
  for_each_piece(target_.get_pieces(), [&](const Cell& cell) {
    for (const Constraint& constraint : pieces.emplace_back(cell.region.get_constraints())) {
      if (constraint.form.get_terms().size() > 1) {
        couplings.push_back(collect_coordinates(space, constraint.form));
      }
    }
    return true;
  });
  for (const CoordinateSet& component : merge_overlapping_sets(couplings)) {
    coordinates |= (component & coordinates).any() ? component : CoordinateSet{};
  }
  // Each piece is now the product of a local region and a region of the other coordinates.
  LocalSupports result{{space, coordinates}, {}};
  std::map<Region, RegionSet> sections;
  for (const std::vector<Constraint>& constraints : pieces) {
    std::array<std::vector<Constraint>, 2> sides;
    for (const Constraint& constraint : constraints) {
      sides[coordinates[constraint.get_last_term().variable] ? 0 : 1].push_back(constraint);
    }
    sections[Region::make_whole_space(space.size()).intersect_with(sides[1]).value()].insert(
        result.subspace.restrict_constraints(std::move(sides[0])).value());
  }
  std::set<RegionSet> distinct_sections;
  for (const auto& [outer_states, section] : sections) {
    if (distinct_sections.insert(section).second) {
      result.sections.push_back({make_support_measure(result.subspace.get_space(), section), outer_states});
    }
  }
  result.is_sufficient =
      std::ranges::none_of(target_.get_pieces().cells, has_zero_leaf) && are_sections_nested(sections);
  return result;
}

}  // namespace hastings
