#include <algorithm>
#include <array>
#include <hastings/detail/chain/state_cells.hpp>
#include <map>
#include <set>

#include "exact/work_budget.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

Node to_node(const RankedValue& index_value) {
  return static_cast<Node>(index_value.value.get_constant().to_integer().value());
}

std::vector<Region> split_support(const Measure& measure, const std::vector<Cell>& pair_cells) {
  const std::size_t state_size = measure.space().size();
  std::map<Flat, std::vector<LayerPiece>> pieces_by_flat;
  const Measure support = make_lebesgue_on_support(measure);
  for (const Cell& cell : support.get_pieces().cells) {
    pieces_by_flat[cell.region.get_flat()].push_back({{cell.region, 0}, 0});
  }
  std::set<Region> projections;
  for (const Cell& cell : pair_cells) {
    projections.insert({project_region(cell.region, state_size), project_onto_proposed(cell.region)});
  }
  for (const Region& projection : projections) {
    if (const auto entry = pieces_by_flat.find(projection.get_flat()); entry != pieces_by_flat.end()) {
      entry->second.push_back({{projection, 0}, 1});
    }
  }
  std::vector<Region> cells;
  for (auto& [flat, pieces] : pieces_by_flat) {
    compute_overlay(Region{flat}, std::move(pieces), {2, Resolution::make_almost_everywhere(flat)},
                    [&](const Region& region, std::span<const RankedValue>) {
                      limits::cells.validate_count(cells.size());
                      cells.push_back(region);
                      return true;
                    });
  }
  return cells;
}

/// Returns an inequality whose boundary bisects the longest side of `region`.
Constraint make_bisecting_constraint(const Region& region) {
  const std::vector<std::size_t> free_coordinates = region.get_flat().get_free_coordinates();
  const std::size_t axis = *std::ranges::max_element(free_coordinates, {}, [&](std::size_t i) {
    const Interval& side = region.get_bounds(i);
    return std::pair{!side.is_bounded(), side.upper.value - side.lower.value};
  });
  return Constraint::make_inequality(Affine::make_variable(axis) - get_midpoint(region.get_bounds(axis)), true);
}

}  // namespace

StateCells::StateCells(Space space, const AtomTable& atoms, std::vector<Region> cells) : space_{std::move(space)} {
  charge_work(atoms.get_atoms().size(), 20);
  std::vector<Atom> indexed_atoms;
  for (const Atom& atom : atoms.get_atoms()) {
    indexed_atoms.push_back({atom.from, 0, indexed_atoms.size()});
  }
  Pieces pieces{atoms.with_atoms(std::move(indexed_atoms)), {}};
  for (Region& region : cells) {
    pieces.cells.push_back({std::move(region), Rational{atoms.get_atoms().size() + pieces.cells.size()}});
  }
  table_ = std::make_shared<const PieceTable>(std::move(pieces));
}

StateCells::StateCells(const Measure& measure, const std::vector<Cell>& pair_cells)
    : StateCells{measure.space(), measure.get_support_table()->get_pieces().atoms, split_support(measure, pair_cells)} {
}

StateCells StateCells::make_cover(const Measure& measure) {
  const Measure support = make_lebesgue_on_support(measure);
  const bool is_union_simpler = support.get_pieces().cells.size() <= measure.get_pieces().cells.size();
  std::vector<Region> cells;
  for (const Cell& cell : (is_union_simpler ? support : measure).get_pieces().cells) {
    if (!cell.value.is_zero()) {
      cells.push_back(cell.region);
    }
  }
  return {measure.space(), support.get_pieces().atoms, std::move(cells)};
}

Region StateCells::get_region(Node node) const {
  const Pieces& pieces = table_->get_pieces();
  return is_atom(node) ? Region::from_point(pieces.atoms.get_point(pieces.atoms.get_atoms()[node]))
                       : pieces.cells[node - get_atom_count()].region;
}

std::optional<Node> StateCells::find_node(const Point& state) const {
  std::optional<Node> result;
  table_->for_each_candidate(Region::from_point(state), 0, {}, [&](const Cell& cell, const Flat& /*unused*/) {
    result = cell.region.contains(state) ? std::optional{to_node({cell.value})} : std::nullopt;
    return !result;
  });
  return result;
}

StateCells StateCells::bisect_cells(const std::function<bool(Node)>& is_selected) const {
  return subdivide_cells([&](Node node) {
    const Region cell_region = get_region(node);
    if (!is_selected(node)) {
      return std::vector{cell_region};
    }
    const Constraint bisector = make_bisecting_constraint(cell_region);
    return std::vector{cell_region.intersect_with(bisector.make_complement()).value(),
                       cell_region.intersect_with(bisector).value()};
  });
}

StateCells StateCells::subdivide_cells(const std::function<std::vector<Region>(Node)>& get_parts) const {
  std::vector<Region> cells;
  for (Node node = get_atom_count(); node < size(); ++node) {
    std::ranges::move(get_parts(node), std::back_inserter(cells));
  }
  return {space_, table_->get_pieces().atoms, std::move(cells)};
}

Pieces StateCells::make_pieces(const std::function<Value(Node)>& get_value) const {
  return map_values(table_->get_pieces(), [&](const Value& index_value) { return get_value(to_node({index_value})); });
}

void StateCells::for_each_node(const Region& region, std::size_t coordinate_offset, std::size_t dimension,
                               const std::function<void(Node, const Region&)>& visit) const {
  const Resolution resolution = Resolution::make_almost_everywhere(region.get_flat());
  table_->for_each_candidate(region, coordinate_offset, resolution, [&](const Cell& node_cell, const Flat& flat) {
    if (const auto intersection = flat.get_dimension() == dimension
                                      ? region.intersect_with(node_cell.region, coordinate_offset, resolution)
                                      : std::nullopt) {
      visit(to_node({node_cell.value}), *intersection);
    }
    return flat.get_dimension() <= dimension;
  });
}

void StateCells::for_each_part(const Pieces& pieces,
                               const std::function<void(Node, const Value&, const Region*)>& visit) const {
  Evaluator index_evaluator{{space_, table_}};
  index_evaluator.for_each_atom(pieces.atoms, [&](const Atom& atom, const RankedValue& index_value) {
    if (index_value.rank == 0) {
      visit(to_node(index_value), atom.value, nullptr);
    }
  });
  for (const Cell& cell : pieces.cells) {
    for_each_node(cell.region, 0, cell.region.get_dimension(),
                  [&](Node node, const Region& part) { visit(node, cell.value, &part); });
  }
}

std::vector<Amount> StateCells::compute_masses(const Pieces& pieces) const {
  constexpr double evaluation_budget = 4e6;
  std::vector<Amount> result(size());
  for_each_part(pieces, [&](Node node, const Value& value, const Region* region) {
    const double budget_per_cell = evaluation_budget / static_cast<double>(size() - get_atom_count() + 1);
    result[node] =
        result[node] + (region == nullptr ? Amount{value.get_constant()}
                                          : integrate_cells(std::array{Cell{*region, value}}, budget_per_cell));
  });
  return result;
}

void StateCells::for_each_link(const Pieces& pair_pieces, const std::function<void(const Link&)>& visit) const {
  charge_work(pair_pieces.atoms.get_atoms().size(), 30);
  if (const AtomTable& node_atoms = table_->get_pieces().atoms; !pair_pieces.atoms.empty()) {
    std::vector<Node> nodes;
    for (const PointId id : node_atoms.get_points()->find_points(*pair_pieces.atoms.get_points())) {
      const Rational* node_index = node_atoms.find_value(id);
      nodes.push_back(node_index == nullptr ? size() : to_node({*node_index}));
    }
    for (const Atom& atom : pair_pieces.atoms.get_atoms()) {
      if (nodes[atom.from] != size() && nodes[atom.to] != size()) {
        visit({nodes[atom.from], nodes[atom.to], atom.value, nullptr});
      }
    }
  }
  for (const Cell& cell : pair_pieces.cells) {
    const Flat& flat = cell.region.get_flat();
    const std::size_t start_dimension = flat.get_dimension() - flat.get_fibre_dimension(space_.size());
    const std::size_t end_dimension =
        flat.get_dimension() - flat.transpose_coordinates().get_fibre_dimension(space_.size());
    for_each_node(cell.region, 0, start_dimension, [&](Node from, const Region& outgoing_region) {
      for_each_node(outgoing_region, space_.size(), end_dimension, [&](Node to, const Region& link_region) {
        visit({from, to, cell.value, &link_region});
      });
    });
  }
}

}  // namespace hastings
