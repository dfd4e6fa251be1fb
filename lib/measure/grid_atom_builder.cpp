#include "grid_atom_builder.hpp"

#include <hastings/detail/exact/limits.hpp>

namespace hastings {

void GridAtomBuilder::reserve_atoms(std::size_t min_count) {
  limits::atoms.validate_count(min_count);
  // Doubling would need three times the final size. The capacity instead approaches the extrapolated size in large
  // steps, so the last reallocation copies a small part.
  constexpr double growth_factor = 16;
  const auto count = static_cast<double>(min_count);
  double capacity = 1.02 * count * expected_row_count_ / static_cast<double>(row_count_);
  while (capacity > 2 * growth_factor * count) {
    capacity /= growth_factor;
  }
  atoms_.reserve(std::min(static_cast<std::size_t>(std::max(capacity, 1.25 * count)), limits::atoms.max_count));
}

AtomTable GridAtomBuilder::build_table() && {
  if (atoms_.capacity() > 2 * atoms_.size()) {
    atoms_.shrink_to_fit();
  }
  // Tables on the whole grid need no renumbering to be combined, but have one row offset for each point.
  constexpr std::size_t max_points_per_atom = 8;
  if (grid_.size() <= max_points_per_atom * atoms_.size()) {
    return {std::make_shared<const PointTable>(std::move(grid_)), is_on_pairs_, std::move(atoms_)};
  }
  std::vector<PointId> grid_indices;
  for (const Atom& atom : atoms_) {
    grid_indices.push_back(atom.from);
    if (is_on_pairs_) {
      grid_indices.push_back(atom.to);
    }
  }
  std::ranges::sort(grid_indices);
  grid_indices.erase(std::unique(grid_indices.begin(), grid_indices.end()), grid_indices.end());
  const auto find_id = [&](PointId grid_index) {
    return static_cast<PointId>(std::ranges::lower_bound(grid_indices, grid_index) - grid_indices.begin());
  };
  for (Atom& atom : atoms_) {
    atom.from = find_id(atom.from);
    atom.to = is_on_pairs_ ? find_id(atom.to) : 0;
  }
  return {std::make_shared<const PointTable>(std::move(grid_), std::move(grid_indices)), is_on_pairs_,
          std::move(atoms_)};
}

}  // namespace hastings
