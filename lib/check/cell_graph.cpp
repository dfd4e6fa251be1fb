#include "cell_graph.hpp"

#include <algorithm>

#include "exact/huge_pages.hpp"
#include "geometry/projection.hpp"

namespace hastings {

CellGraph::CellGraph(StateCells cells, const Pieces& certain_flow, const Pieces& possible_flow)
    : cells_{std::move(cells)}, has_short_steps_(cells_.size()), is_internally_mixing_(cells_.size()) {
  reserve_huge_pages(arcs_, certain_flow.atoms.get_atoms().size());
  cells_.for_each_link(certain_flow, [&](const StateCells::Link& link) {
    arcs_.emplace_back(link.from, link.to);
    if (link.region != nullptr) {
      links_[arcs_.back()].push_back(*link.region);
    }
  });
  certain_arc_count_ = arcs_.size();
  cells_.for_each_link(possible_flow, [&](const StateCells::Link& link) { arcs_.emplace_back(link.from, link.to); });
  std::fill_n(is_internally_mixing_.begin(), cells_.get_atom_count(), true);
  for (const auto& [arc, links] : links_) {
    if (arc.first == arc.second) {
      analyze_internal_links(arc.first, links);
    }
  }
}

/// A closed set is locally invariant along each direction with short steps. If those span the cell, which is connected,
/// it is invariant throughout.
void CellGraph::analyze_internal_links(Node node, const std::vector<Region>& links) {
  const Region cell = cells_.get_region(node);
  const std::size_t state_size = cell.size();
  const Region cell_pairs = make_pair_region(cell, cell);
  const Region diagonal =
      make_diagonal_region(cells_.get_space().pairs()).intersect_with(compute_relative_interior(cell)).value();
  std::map<Flat, std::vector<Region>> links_by_flat;
  const auto is_separated_from_diagonal = [&](const Region& pair_region) {
    return !compute_closure(pair_region).intersect_with(diagonal);
  };
  for (const Region& link : links) {
    if (!is_separated_from_diagonal(link)) {
      links_by_flat[link.get_flat()].push_back(link);
    }
  }
  Flat annihilator{state_size};  // the linear forms that vanish on all spanned directions
  for (const auto& [flat, regions] : links_by_flat) {
    if (diagonal.intersect_with(Region{flat}) != diagonal ||
        !for_each_gap(cell_pairs.intersect_with(Region{flat}).value(), regions, is_separated_from_diagonal)) {
      continue;
    }
    for (const std::size_t free_coordinate : flat.get_free_coordinates()) {
      Affine direction;
      for (std::size_t i = 0; free_coordinate >= state_size && i < state_size; ++i) {
        direction.add_scaled_form(flat.get_coordinate(state_size + i).get_coefficient(free_coordinate),
                                  annihilator.get_coordinate(i));
      }
      annihilator = direction.is_constant() ? annihilator : annihilator.intersect_with_hyperplane(direction);
    }
  }
  has_short_steps_[node] = annihilator.get_dimension() < state_size;
  is_internally_mixing_[node] = state_size - annihilator.get_dimension() == cell.get_dimension();
}

/// Whether almost every state of the source cell of `arc` has transitions to almost all of its destination cell.
bool CellGraph::is_fully_linked(const Arc& arc, const std::vector<Region>& links) const {
  const Region product_region = make_pair_region(cells_.get_region(arc.first), cells_.get_region(arc.second));
  std::vector<Region> full_dimensional_links;
  std::ranges::copy_if(links, std::back_inserter(full_dimensional_links),
                       [&](const Region& link) { return link.get_dimension() == product_region.get_dimension(); });
  return covers_region(full_dimensional_links, product_region);
}

CommunicatingClasses CellGraph::build_implication_classes() const {
  const auto get_positive_mass_node = [](Node node) { return 2 * node; };
  const auto get_full_mass_node = [](Node node) { return 2 * node + 1; };
  std::vector<Arc> arcs;
  for (Node node = 0; node < cells_.size(); ++node) {
    arcs.emplace_back(get_full_mass_node(node), get_positive_mass_node(node));
    if (is_internally_mixing_[node]) {
      arcs.emplace_back(get_positive_mass_node(node), get_full_mass_node(node));
    }
  }
  for (const auto& [from, to] : std::span{arcs_}.first(certain_arc_count_)) {
    arcs.emplace_back(get_full_mass_node(from), get_positive_mass_node(to));
  }
  for (const auto& [arc, links] : links_) {
    const auto [from, to] = arc;
    if (is_internally_mixing_[from] && is_internally_mixing_[to]) {
      continue;
    }
    std::vector<Region> source_regions;
    std::vector<Region> destination_regions;
    for (const Region& link : links) {
      source_regions.push_back(project_region(link, cells_.get_space().size()));
      destination_regions.push_back(project_onto_proposed(link));
    }
    const bool is_source_covered = covers_region(source_regions, cells_.get_region(from));
    const bool is_destination_covered = covers_region(destination_regions, cells_.get_region(to));
    if (is_source_covered) {
      arcs.emplace_back(get_positive_mass_node(from), is_destination_covered && is_fully_linked(arc, links)
                                                          ? get_full_mass_node(to)
                                                          : get_positive_mass_node(to));
    }
    if (is_destination_covered) {
      arcs.emplace_back(get_full_mass_node(from), get_full_mass_node(to));
    }
  }
  return {2 * std::size_t{cells_.size()}, arcs};
}

bool CellGraph::can_prove_irreducible(const CommunicatingClasses::Class& communicating_class) const {
  if (certain_arc_count_ == arcs_.size() &&
      std::ranges::all_of(communicating_class.members, [&](Node node) { return is_internally_mixing_[node]; })) {
    return true;
  }
  if (!implication_classes_) {
    implication_classes_ = build_implication_classes();
  }
  const std::vector<Node>& class_indices = implication_classes_->class_indices;
  const Node expected_class_index = class_indices[2 * std::size_t{communicating_class.members.front()}];
  return std::ranges::all_of(communicating_class.members, [&](std::size_t node) {
    return class_indices[2 * node] == expected_class_index && class_indices[2 * node + 1] == expected_class_index;
  });
}

bool CellGraph::can_determine_period(const CommunicatingClasses::Class& communicating_class) const {
  // A cell that is reached as a whole from one state lies entirely in the cyclic class that follows that state's class.
  std::vector<bool> is_fully_reached(cells_.size());
  for (const auto& [arc, links] : links_) {
    if (!is_fully_reached[arc.second] && std::ranges::binary_search(communicating_class.members, arc.first)) {
      is_fully_reached[arc.second] = is_fully_linked(arc, links);
    }
  }
  return certain_arc_count_ == arcs_.size() && std::ranges::all_of(communicating_class.members, [&](Node node) {
           return cells_.is_atom(node) || is_fully_reached[node];
         });
}

}  // namespace hastings
