#include "grid_rows.hpp"

#include "measure/grid_atom_builder.hpp"

namespace hastings {

AtomTable build_grid_rows(const PointGrid& grid, const Lattice& starts, const RowClasses& classes, Point& point,
                          const RowFunction& compute_row) {
  /// The row of the state `from` is a range of `entries`.
  struct StoredRow {
    PointId from = no_point;
    std::uint32_t first_entry = 0;
    std::uint32_t entry_count = 0;
  };
  constexpr double min_states_per_class = 4;
  const double start_count = starts.estimate_point_count();
  const bool reuses_rows = min_states_per_class * static_cast<double>(classes.get_class_count()) <= start_count;
  std::vector<StoredRow> rows(reuses_rows ? classes.get_class_count() : 1);
  std::vector<RowEntry> entries;
  GridAtomBuilder atoms{grid, true, start_count};
  // Element i is the contribution of the first i coordinates to the index.
  std::vector<PointId> partial_indices(starts.size() + 1);
  starts.traverse_points(point, [&](std::size_t first_changed_level) {
    for (std::size_t i = first_changed_level; i < starts.size(); ++i) {
      const PointGrid::Axis& axis = grid.get_axes()[i];
      partial_indices[i + 1] =
          partial_indices[i] + axis.stride * static_cast<PointId>(point[i].to_integer().value() - axis.first);
    }
    const PointId from = partial_indices.back();
    StoredRow& row = rows[reuses_rows ? classes.get_class_index(point) : 0];
    bool is_reusable = true;
    if (row.from == no_point) {
      const auto first_entry = static_cast<std::uint32_t>(entries.size());
      is_reusable = compute_row(entries) && reuses_rows;
      row = {from, first_entry, static_cast<std::uint32_t>(entries.size()) - first_entry};
      if (const auto new_entries = std::span{entries}.last(row.entry_count);
          !std::ranges::is_sorted(new_entries, {}, &RowEntry::to)) {
        std::ranges::sort(new_entries, {}, &RowEntry::to);
      }
    }
    atoms.start_row(row.entry_count);
    for (const auto& [to, probability] : std::span{entries}.subspan(row.first_entry, row.entry_count)) {
      atoms.add_atom(from, to + (from - row.from), probability);
    }
    if (!is_reusable) {
      entries.resize(std::exchange(row, {}).first_entry);
    }
    return true;
  });
  return std::move(atoms).build_table();
}

}  // namespace hastings
