#include "row_bins.hpp"

#include <cmath>
#include <limits>

#include "geometry/quadrature.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_split_depth = 3;
constexpr double evaluations_per_bin = 2'000;

/// The tolerance of a coordinate, relative to the magnitude of the terms from which it is computed.
constexpr double rounding_tolerance = 16 * std::numeric_limits<double>::epsilon();

}  // namespace

RowBins::RowBins(ModelState start, const std::vector<Cell>& moves, const States& pilot_states, std::size_t axis_seed)
    : start_{std::move(start)}, bins_(2) {
  for (const double value : start_.values) {
    scale_ = std::max(scale_, std::abs(value));
  }
  atom_bins_.emplace(start_.values, staying_bin);
  std::map<Flat, std::vector<Cell>> cells_by_flat;
  for (const Cell& cell : moves) {
    cells_by_flat[cell.region.get_flat()].push_back(cell);
  }
  for (const auto& [flat, cells] : cells_by_flat) {
    std::vector<Region> regions;
    std::ranges::transform(cells, std::back_inserter(regions), &Cell::region);
    groups_.push_back({flat.get_dimension(), make_assignments(flat), RegionList{regions}, {}});
  }
  std::map<const FlatGroup*, States> pilot_states_by_group;
  for (const std::vector<double>& state : groups_.empty() || groups_.back().dimension == 0 ? States{} : pilot_states) {
    pilot_states_by_group[state == start_.values ? nullptr : find_group(state)].push_back(state);
  }
  auto group = groups_.begin();
  for (const auto& [flat, cells] : cells_by_flat) {
    group->split_tree = build_split_tree(cells, pilot_states_by_group[&*group],
                                         flat.get_dimension() == 0 ? 0 : max_split_depth, axis_seed);
    if (flat.get_dimension() == 0) {
      std::vector<double> point(flat.size());
      apply_assignments(group->equations, point);
      // Atoms that round to the same doubles use one bin.
      if (const auto [existing_atom, is_new] = atom_bins_.emplace(point, group->split_tree.bin_index); !is_new) {
        bins_[existing_atom->second].probability += bins_.back().probability;
        bins_.pop_back();
        group->split_tree.bin_index = existing_atom->second;
      }
    }
    ++group;
  }
  bins_[staying_bin].probability = 1;
  for (const Bin& bin : std::span{bins_}.subspan(1)) {
    bins_[staying_bin].probability -= bin.probability;
    bins_[staying_bin].error += bin.error;
  }
}

void RowBins::add_bin(const std::vector<Cell>& cells) {
  // An exact integral across a nonlinear branch is expensive to search for, and rarely exists.
  const bool has_nonlinear_branch = std::ranges::any_of(cells, [](const Cell& cell) { return cell.value.is_branch(); });
  const Amount mass = (has_nonlinear_branch ? enclose_integral : integrate_cells)(cells, evaluations_per_bin);
  const Region& witness_region = cells.front().region;
  const Bin& bin = bins_.emplace_back(
      mass.is_finite() ? Bin{mass.to_double(), mass.get_absolute_error(), witness_region} : Bin{0, 1, witness_region});
  for (const std::size_t i : witness_region.get_flat().get_free_coordinates()) {
    if (const auto [lower, upper] = compute_coordinate_range(cells, i); lower.is_bounded() && upper.is_bounded()) {
      const double magnitude_to_width_ratio =
          ((abs(lower.value) + abs(upper.value)) / (upper.value - lower.value)).to_double();
      rounding_error_ += bin.probability * std::min(1.0, rounding_tolerance * magnitude_to_width_ratio);
    }
  }
}

RowBins::SplitNode RowBins::build_split_tree(const std::vector<Cell>& cells, const States& pilot_states,
                                             std::size_t depth, std::size_t axis_seed) {
  if (cells.empty()) {
    return {impossible_bin};
  }
  if (depth == 0 || pilot_states.empty()) {
    add_bin(cells);
    return {bins_.size() - 1};
  }
  const Flat& flat = cells.front().region.get_flat();
  const std::size_t coordinate_index = flat.get_free_coordinates()[axis_seed % flat.get_dimension()];
  States sorted_states = pilot_states;
  std::ranges::sort(sorted_states, {}, [&](const std::vector<double>& state) { return state[coordinate_index]; });
  const auto middle = sorted_states.begin() + std::ssize(sorted_states) / 2;
  // If the median equals the minimum, a split just above it detects a step that always returns one value.
  const double median = (*middle)[coordinate_index];
  SplitNode result{impossible_bin, coordinate_index,
                   median > sorted_states.front()[coordinate_index]
                       ? median
                       : std::nextafter(median, std::numeric_limits<double>::max())};
  const Constraint upper_half_space = Constraint::make_inequality(
      Affine::make_variable(coordinate_index) - Rational::from_double(result.threshold), false);
  for (const auto& [half_space, states] :
       {std::pair{upper_half_space.make_complement(), States{sorted_states.begin(), middle}},
        {upper_half_space, {middle + 1, sorted_states.end()}}}) {
    std::vector<Cell> parts;
    for (const Cell& cell : cells) {
      if (std::optional<Region> part =
              cell.region.intersect_with(half_space, Resolution::make_almost_everywhere(flat))) {
        parts.push_back({std::move(*part), cell.value});
      }
    }
    result.children.push_back(
        build_split_tree(parts, states, depth - 1, axis_seed / flat.get_dimension() + axis_seed + 1));
  }
  return result;
}

double RowBins::compute_distance(const FlatGroup& group, std::span<const double> state) const {
  double max_distance = 0;
  for (const auto& [coordinate_index, formula] : group.equations) {
    // A free coordinate whose value is unchanged is copied. Any other may be computed from the largest coordinate.
    const double value = formula(state);
    const bool is_unchanged = start_.flat.is_free(coordinate_index) &&
                              std::abs(value - start_.values[coordinate_index]) <= rounding_tolerance * std::abs(value);
    const double tolerance = rounding_tolerance * (formula.sum_absolute_terms(state) + (is_unchanged ? 0 : scale_));
    const double difference = std::abs(state[coordinate_index] - value);
    max_distance = difference == 0 ? max_distance : std::max(difference / tolerance, max_distance);
  }
  return max_distance;
}

const RowBins::FlatGroup* RowBins::find_group(std::span<const double> state) const {
  if (!std::ranges::all_of(state, [](double value) { return std::isfinite(value); })) {
    return nullptr;
  }
  const FlatGroup* nearest_group = nullptr;
  double min_distance = 1;
  for (const FlatGroup& group : groups_) {
    if (nearest_group != nullptr && group.dimension > nearest_group->dimension) {
      break;
    }
    if (const double distance = compute_distance(group, state);
        distance < min_distance && group.regions.has_match_at(state, [](std::size_t /*unused*/) { return true; })) {
      nearest_group = &group;
      min_distance = distance;
    }
  }
  return nearest_group;
}

std::size_t RowBins::find_bin(std::span<const double> state) const {
  if (const auto atom = atom_bins_.find(state); atom != atom_bins_.end() && std::ranges::equal(atom->first, state)) {
    return atom->second;
  }
  const FlatGroup* nearest_group = find_group(state);
  if (nearest_group == nullptr) {
    return impossible_bin;
  }
  const SplitNode* node = &nearest_group->split_tree;
  while (!node->children.empty()) {
    node = &node->children[state[node->coordinate_index] < node->threshold ? 0 : 1];
  }
  return node->bin_index;
}

}  // namespace hastings
