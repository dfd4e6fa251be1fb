#include "mesh.hpp"

#include <algorithm>

#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

constexpr Node min_cell_count = 8;
/// No continuous cell has more than 1 / `mass_divisor` of the total continuous mass.
constexpr int mass_divisor = 10;

/// Returns the cells of `flow`, and those of `base` and of `function` on its support as sets of pairs.
std::vector<Cell> collect_features(const Measure& base, const JointMeasure& flow,
                                   const std::optional<Function>& function) {
  std::vector<Cell> features = flow.get_pieces().cells;
  for (const Pieces& pieces :
       {base.get_pieces(), function ? reweight_pieces(base.get_pieces(), *function) : Pieces{base.space()}}) {
    for (const Cell& cell : pieces.cells) {
      features.push_back({make_pair_region(cell.region, cell.region), cell.value});
    }
  }
  return features;
}

}  // namespace

Mesh::Mesh(const Measure& base, const JointMeasure& flow, const std::optional<Function>& function, int grading_ratio)
    : Mesh{base, flow, collect_features(base, flow, function), grading_ratio} {}

Mesh::Mesh(const Measure& base, const JointMeasure& flow, const std::vector<Cell>& features, int grading_ratio)
    : cells_{base, features} {
  const std::size_t state_size = base.space().size();
  for (const Cell& cell : features) {
    for (const auto& [projection, coordinate_offset] :
         {std::pair{project_region(cell.region, state_size), std::size_t{0}},
          {project_onto_proposed(cell.region), state_size}}) {
      for (const std::size_t variable : projection.get_flat().get_free_coordinates()) {
        gradings_[projection.get_flat()].add_roots(cell.value, variable + coordinate_offset);
      }
    }
  }
  for (const Cell& cell : base.get_pieces().cells) {
    add_open_ends(cell.region, flow, grading_ratio);
  }
  cells_ = cells_.subdivide_cells([&](Node node) {
    const Region region = cells_.get_region(node);
    return gradings_[region.get_flat()].split_into_graded_mesh(region, grading_ratio);
  });
  while (bisect_selected_cells(
      [&](Node /*unused*/) { return cells_.size() - cells_.get_atom_count() < min_cell_count; })) {
  }
  const Rational max_mass = integrate_cells(base.get_pieces().cells).get_estimate() / mass_divisor;
  for (bool is_changed = true; is_changed;) {
    const std::vector<Amount> masses = cells_.compute_masses(base.get_pieces());
    is_changed = bisect_selected_cells([&](Node node) { return masses[node].get_estimate() > max_mass; });
  }
}

void Mesh::add_open_ends(const Region& region, const JointMeasure& flow, int grading_ratio) {
  const std::size_t variable = region.get_flat().get_free_coordinates().front();
  const Interval& range = region.get_bounds(variable);
  has_open_end_ = has_open_end_ || !range.is_bounded();
  for (const End& end : {range.lower, range.upper}) {
    const std::optional<Region> state =
        end.is_bounded() ? compute_closure(region).intersect_with(
                               Constraint::make_equality(Affine::make_variable(variable) - end.value))
                         : std::nullopt;
    // The maximum dimension of the states proposed from `end`, among the moves that have a density near it.
    std::optional<std::size_t> dimension;
    for (const Cell& cell : flow.get_pieces().cells) {
      if (const auto section = state && cell.region.get_dimension() == 2
                                   ? compute_closure(cell.region).intersect_with(*state)
                                   : std::nullopt) {
        dimension = std::max(dimension, std::optional{section->get_dimension()});
      }
    }
    if (dimension == std::size_t{0}) {
      has_open_end_ = true;
      gradings_[region.get_flat()].add_root({end.value, abs(get_midpoint(range) - end.value) / grading_ratio});
    }
  }
}

bool Mesh::bisect_selected_cells(const std::function<bool(Node)>& is_selected) {
  const Node previous_size = cells_.size();
  cells_ = cells_.subdivide_cells([&](Node node) {
    const Region region = cells_.get_region(node);
    return is_selected(node) ? gradings_[region.get_flat()].bisect_region(region) : std::vector{region};
  });
  return cells_.size() > previous_size;
}

void Mesh::bisect_all_cells() {
  bisect_selected_cells([](Node /*unused*/) { return true; });
}

std::vector<Node> sort_cells(const StateCells& cells) {
  std::vector<std::tuple<Flat, Rational, Node>> sort_keys;
  for (Node node = cells.get_atom_count(); node < cells.size(); ++node) {
    const Region region = cells.get_region(node);
    sort_keys.emplace_back(region.get_flat(),
                           get_midpoint(region.get_bounds(region.get_flat().get_free_coordinates().front())), node);
  }
  std::ranges::sort(sort_keys);
  std::vector<Node> nodes;
  std::ranges::transform(sort_keys, std::back_inserter(nodes), [](const auto& key) { return std::get<Node>(key); });
  return nodes;
}

}  // namespace hastings
