#include "table_sum.hpp"

#include <hastings/detail/measure/pieces.hpp>

#include "exact/huge_pages.hpp"
#include "exact/parallel.hpp"
#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// A pair without a reverse is looked up in every table.
constexpr std::size_t max_disjoint_table_count = 64;

bool are_tables_disjoint(std::span<const AtomTable> tables, std::size_t atom_count) {
  charge_work(atom_count, 5);
  const PointId point_count = tables.front().get_points()->size();
  return holds_for_all_blocks(BlockPartition{point_count, atom_count}, [&](const IndexBlock& rows) {
    // A filter that is indexed by a hash of the column. A collision in one row is resolved by a search.
    constexpr unsigned hash_bit_count = 12;
    std::vector<PointId> last_rows(std::size_t{1} << hash_bit_count, no_point);
    for (auto row = static_cast<PointId>(rows.begin); row < rows.end; ++row) {
      for (std::size_t i = 0; i < tables.size(); ++i) {
        for (const Atom& atom : tables[i].get_row(row)) {
          const auto has_atom = [&](const AtomTable& table) { return table.find_value(row, atom.to) != nullptr; };
          if (std::exchange(last_rows[atom.to * 0x9E3779B1U >> (32U - hash_bit_count)], row) == row &&
              std::ranges::any_of(tables.first(i), has_atom)) {
            return false;
          }
        }
      }
    }
    return true;
  });
}

/// Whether, by a sample, the destinations of `batch` are so close to its sources that their rows are in the cache.
bool is_near_diagonal(std::span<const Atom> batch) {
  constexpr std::int64_t max_distance = 1024;
  return std::ranges::all_of(batch.first(std::min<std::size_t>(batch.size(), 8)), [](const Atom& atom) {
    return std::abs(std::int64_t{atom.to} - atom.from) <= max_distance;
  });
}

/// Loads the cache lines at both ends of `atoms`. It uses loads, since a processor may drop prefetch instructions,
/// and GCC deletes a function that has no other effect.
void load_into_cache(std::span<const Atom> atoms) {
  const volatile std::byte* bytes = std::as_bytes(atoms).data();
  [[maybe_unused]] const std::byte first = bytes[0];
  [[maybe_unused]] const std::byte last = bytes[atoms.size_bytes() - 1];
}

}  // namespace

TableSum::TableSum(const Space& pair_space, std::vector<AtomTable> summands)
    : points_{AtomTable{pair_space}.get_points()}, summands_{std::move(summands)} {
  for (const AtomTable& summand : summands_) {
    points_ = merge_tables(points_, summand.get_points());
  }
  for (AtomTable& summand : summands_) {
    summand = summand.reindex_points(points_);
    if (!summand.empty()) {
      disjoint_tables_.push_back(summand);
    }
  }
  is_merged_ = disjoint_tables_.size() > max_disjoint_table_count ||
               (disjoint_tables_.size() > 1 && !are_tables_disjoint(disjoint_tables_, count_atoms()));
  if (is_merged_) {
    PiecesBuilder sum{pair_space};
    for (AtomTable& table : disjoint_tables_) {
      sum.add_atoms(std::move(table));
    }
    disjoint_tables_ = {std::move(sum).build_pieces().atoms};
  }
}

std::size_t TableSum::count_atoms() const {
  std::size_t count = 0;
  for (const AtomTable& table : disjoint_tables_) {
    count += table.get_atoms().size();
  }
  return count;
}

ReverseLookup::ReverseLookup(const TableSum& sum) {
  constexpr std::size_t min_mean_row_length = 4;
  for (const AtomTable& table : sum.get_disjoint_tables()) {
    Source& source = sources_.emplace_back(Source{&table, table.get_atoms(), {}});
    if (sum.get_summands().size() == 1 || source.atoms.size() >= min_mean_row_length * sum.get_points()->size()) {
      reserve_huge_pages(source.cursors, table.get_row_offsets().size());
      source.cursors.assign(table.get_row_offsets().begin(), table.get_row_offsets().end());
    }
  }
}

[[gnu::always_inline]] inline const Rational* ReverseLookup::Source::find_reverse(const Atom& atom) {
  if (!cursors.empty()) {
    // Other threads, and pairs without a reverse, leave a few atoms to skip.
    constexpr std::size_t max_step_count = 6;
    std::uint32_t& cursor = cursors[atom.to];
    for (std::size_t i = cursor; i < atoms.size() && i < cursor + max_step_count; ++i) {
      if (atoms[i].to == atom.from && atoms[i].from == atom.to) [[likely]] {
        cursor = static_cast<std::uint32_t>(i + 1);
        return &atoms[i].value;
      }
    }
  }
  return search_row(atom);
}

const Rational* ReverseLookup::Source::search_row(const Atom& atom) {
  const std::span<const Atom> row = table->get_row(atom.to);
  const auto match = std::ranges::lower_bound(row, atom.from, {}, &Atom::to);
  if (!cursors.empty()) {
    cursors[atom.to] = static_cast<std::uint32_t>(std::to_address(match) - atoms.data());
  }
  return match != row.end() && match->to == atom.from ? &match->value : nullptr;
}

const Rational* ReverseLookup::search_other_sources(const Atom& atom) {
  for (auto source = sources_.begin() + 1; source != sources_.end(); ++source) {
    if (const Rational* value = source->find_reverse(atom)) {
      std::rotate(sources_.begin(), source, source + 1);
      return value;
    }
  }
  return &zero_;
}

void ReverseLookup::prefetch_reverses(std::span<const Atom> batch, Pairs pairs) const {
  const Source& source = sources_.front();
  const std::span<const std::uint32_t> starts =
      source.cursors.empty() ? source.table->get_row_offsets() : source.cursors;
  for (const Atom& atom : batch) {
    // For a pair that is skipped, its own row is prefetched, which avoids an unpredictable branch.
    const std::size_t start = starts[pairs == Pairs::all ? atom.to : std::max(atom.from, atom.to)];
    if (start + 2 <= source.atoms.size()) {
      load_into_cache(source.atoms.subspan(start, 2));
    }
  }
}

std::span<const Rational* const> ReverseLookup::find_reverses(std::span<const Atom> batch, Pairs pairs) {
  if (!is_near_diagonal(batch)) {
    prefetch_reverses(batch, pairs);
  }
  Source& first_source = sources_.front();
  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (const Atom& atom = batch[i]; pairs == Pairs::all || atom.from < atom.to) {
      const Rational* value = first_source.find_reverse(atom);
      reverses_[i] = value != nullptr ? value : search_other_sources(atom);
    }
  }
  return std::span{reverses_}.first(batch.size());
}

void prefetch_destinations(std::span<const Atom> batch, std::span<const Atom> masses) {
  if (!is_near_diagonal(batch)) {
    for (const Atom& atom : batch) {
      load_into_cache(masses.subspan(atom.to, 1));
    }
  }
}

}  // namespace hastings
