#include <algorithm>
#include <cstdlib>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/measure/atom_table.hpp>
#include <mutex>
#include <numeric>

#include "exact/fraction.hpp"
#include "exact/huge_pages.hpp"
#include "exact/parallel.hpp"
#include "exact/work_budget.hpp"
#include "table_passes.hpp"

namespace hastings {

struct AtomRowBoundary {
  std::size_t atom_index = 0;
  /// The row after that of the preceding atom.
  PointId next_row = 0;
};

namespace {

std::vector<std::uint32_t> compute_row_offsets(std::span<const Atom> atoms, PointId row_count, PointId Atom::*row) {
  std::vector<std::uint32_t> row_offsets(row_count + 1);
  for (const Atom& atom : atoms) {
    ++row_offsets[atom.*row + 1];
  }
  std::partial_sum(row_offsets.begin(), row_offsets.end(), row_offsets.begin());
  return row_offsets;
}

Rational sum_atom_values(std::span<const Atom> atoms) {
  constexpr std::size_t max_sequential_count = 16;
  if (atoms.size() > max_sequential_count) {
    return sum_atom_values(atoms.first(atoms.size() / 2)) + sum_atom_values(atoms.subspan(atoms.size() / 2));
  }
  RunningSum sum;
  sum.add_terms(atoms, [](const Atom& atom) -> const Rational& { return atom.value; });
  return sum.get_total();
}

std::vector<Atom> make_zero_atoms(std::size_t count) {
  std::vector<Atom> atoms = reserve_atoms(count);
  atoms.resize(count);
  return atoms;
}

/// Uses a counting sort.
std::vector<Atom> group_by_row(std::vector<Atom> atoms, PointId row_count) {
  charge_work(atoms.size(), 30);
  std::vector<std::uint32_t> next_offsets = compute_row_offsets(atoms, row_count, &Atom::from);
  std::vector<Atom> grouped = make_zero_atoms(atoms.size());
  for (Atom& atom : atoms) {
    grouped[next_offsets[atom.from]++] = std::move(atom);
  }
  return grouped;
}

/// Sorts each row of `atoms`, which must be grouped by row. Returns whether all pairs are distinct.
bool sort_rows(std::span<Atom> atoms) {
  bool are_distinct = true;
  for (auto first = atoms.begin(); first != atoms.end();) {
    const auto last = std::find_if(first, atoms.end(), [&](const Atom& atom) { return atom.from != first->from; });
    if (std::ranges::adjacent_find(first, last, std::greater_equal{}, &Atom::to) != last) {
      std::ranges::sort(first, last, {}, &Atom::to);
      are_distinct = are_distinct && std::ranges::adjacent_find(first, last, {}, &Atom::to) == last;
    }
    first = last;
  }
  return are_distinct;
}

/// `atoms` must be sorted.
void sum_duplicate_atoms(std::vector<Atom>& atoms) {
  auto output = atoms.begin();
  for (auto first = atoms.begin(); first != atoms.end(); ++output) {
    const auto last =
        std::find_if(first, atoms.end(), [&](const Atom& atom) { return get_sort_key(atom) != get_sort_key(*first); });
    if (output != first || last - first > 1) {
      *output = {first->from, first->to, last - first == 1 ? std::move(first->value) : sum_atom_values({first, last})};
    }
    first = last;
  }
  atoms.erase(output, atoms.end());
}

/// Moves the boundaries of `blocks` to the starts of rows. Returns nullopt if that shows that `atoms` are not grouped
/// by increasing row.
std::optional<std::vector<AtomRowBoundary>> find_block_boundaries(std::span<const Atom> atoms,
                                                                  const BlockPartition& blocks) {
  std::vector<AtomRowBoundary> boundaries(1);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    std::size_t end = std::max(boundaries.back().atom_index, blocks[i].end);
    while (end < atoms.size() && atoms[end].from == atoms[end - 1].from) {
      ++end;
    }
    if (end > boundaries.back().atom_index && atoms[end - 1].from < boundaries.back().next_row) {
      return std::nullopt;
    }
    boundaries.push_back({end, atoms[end - 1].from + 1});
  }
  return boundaries;
}

}  // namespace

struct AtomTable::Storage : Rows {
  struct FreeBuffer {
    void operator()(Atom* address) const { std::free(address); }
  };

  explicit Storage(std::vector<Atom> input, PointId row_count) : Rows{}, atom_vector{std::move(input)} {
    std::vector<std::uint32_t> row_offsets;
    reserve_huge_pages(row_offsets, std::size_t{row_count} + 1);
    row_offsets.resize(std::size_t{row_count} + 1);
    while (!try_index_rows(row_offsets)) {
    }
    atoms = atom_vector;
    shared_offsets = std::make_shared<const std::vector<std::uint32_t>>(std::move(row_offsets));
    offsets = *shared_offsets;
  }

  /// Room for the atoms of a table with the rows of `source`. It is not initialised, since that takes a pass on one
  /// thread. Zero bytes are atoms that own nothing, so the destructor is safe if only some are constructed.
  explicit Storage(const Storage* source)
      : Rows{},
        buffer{static_cast<Atom*>(std::calloc(source->atoms.size(), sizeof(Atom)))},
        shared_offsets{source->shared_offsets} {
    if (!buffer) {
      throw std::bad_alloc{};
    }
    atoms = {buffer.get(), source->atoms.size()};
    offsets = *shared_offsets;
    summary.has_large = true;
    request_huge_pages(buffer.get(), atoms.size_bytes());
  }

  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() {
    if (buffer && summary.has_large) {
      std::destroy(atoms.begin(), atoms.end());
    }
  }

  /// Sorts the rows, and sets `row_offsets` and the summary. Returns false if it first had to group the atoms by row,
  /// or to sum duplicates.
  bool try_index_rows(std::span<std::uint32_t> row_offsets) {
    const BlockPartition blocks{atom_vector.size()};
    const std::optional<std::vector<AtomRowBoundary>> boundaries = find_block_boundaries(atom_vector, blocks);
    std::mutex summary_mutex;
    bool are_distinct = true;
    summary = {};
    const auto index_block = [&](const IndexBlock& block) {
      auto [begin, next_row] = (*boundaries)[block.index];
      const std::span<Atom> block_atoms =
          std::span{atom_vector}.subspan(begin, (*boundaries)[block.index + 1].atom_index - begin);
      if (block_atoms.empty()) {
        return true;
      }
      // The block writes only the offsets of the rows in [`next_row`, `last_row`], which no other block has.
      const PointId last_row = block_atoms.back().from;
      bool is_sorted = true;
      Summary block_summary;
      for (std::size_t i = 0; i < block_atoms.size(); ++i) {
        const Atom& atom = block_atoms[i];
        prefetch_next_batch(atom);
        if (atom.from + 1 < next_row || atom.from > last_row) {
          return false;
        }
        for (; next_row <= atom.from; ++next_row) {
          row_offsets[next_row] = static_cast<std::uint32_t>(begin + i);
        }
        is_sorted = is_sorted && (i == 0 || get_sort_key(block_atoms[i - 1]) < get_sort_key(atom));
        block_summary.add_atom(atom);
      }
      const bool is_block_distinct = is_sorted || sort_rows(block_atoms);
      const std::scoped_lock lock{summary_mutex};
      summary.merge_summary(block_summary);
      are_distinct = are_distinct && is_block_distinct;
      return true;
    };
    if (!boundaries || !holds_for_all_blocks(blocks, index_block)) {
      atom_vector = group_by_row(std::move(atom_vector), static_cast<PointId>(row_offsets.size() - 1));
      return false;
    }
    if (!are_distinct) {
      sum_duplicate_atoms(atom_vector);
      return false;
    }
    std::ranges::fill(row_offsets.subspan(atom_vector.empty() ? 0 : atom_vector.back().from + 1), atom_vector.size());
    return true;
  }

  /// The atoms are in one of these two.
  std::vector<Atom> atom_vector;
  std::unique_ptr<Atom, FreeBuffer> buffer;
  std::shared_ptr<const std::vector<std::uint32_t>> shared_offsets;
};

[[gnu::always_inline]] inline void AtomTable::Summary::add_atom(const Atom& atom) {
  const Fraction value{atom.value};
  has_diagonal |= atom.from == atom.to;
  if (!value.is_positive()) [[unlikely]] {
    has_zero = has_zero || atom.value.is_zero();
    has_negative = has_negative || atom.value.get_sign() < 0;
    has_large = has_large || value.has_overflowed();
  }
}

void AtomTable::Summary::merge_summary(const Summary& other) {
  *this = {has_zero || other.has_zero, has_negative || other.has_negative, has_large || other.has_large,
           has_diagonal || other.has_diagonal};
}

std::vector<Atom> reserve_atoms(std::size_t capacity) {
  std::vector<Atom> atoms;
  reserve_huge_pages(atoms, capacity);
  return atoms;
}

AtomTable::AtomTable(const Space& space)
    : AtomTable{std::make_shared<const PointTable>(space.get_state_size(), std::vector<Rational>{}),
                space.is_pair_space(),
                {}} {}

AtomTable::AtomTable(std::shared_ptr<const PointTable> points, bool is_on_pairs, std::vector<Atom> atoms)
    : points_{std::move(points)}, is_on_pairs_{is_on_pairs} {
  limits::atoms.validate_count(atoms.size());
  charge_work(atoms.size() + points_->size(), 8);
  rows_ = std::make_shared<Storage>(std::move(atoms), points_->size());
}

AtomTable AtomTable::transform_batches(const std::function<BatchTransform()>& make_transform) const {
  if (empty()) {
    return *this;
  }
  const auto storage = std::make_shared<Storage>(static_cast<const Storage*>(rows_.get()));
  std::mutex summary_mutex;
  Summary summary;
  run_block_tasks(BlockPartition{get_atoms().size()}, [&]() -> BlockTask {
    return [&, transform = make_transform()](const IndexBlock& block) {
      Summary block_summary;
      for_each_batch(block.select_elements(get_atoms()), [&](std::span<const Atom> inputs) {
        const std::span<Atom> outputs =
            storage->atoms.subspan(static_cast<std::size_t>(inputs.data() - get_atoms().data()), inputs.size());
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          std::construct_at(&outputs[i], inputs[i]);
        }
        transform(inputs, outputs);
        for (const Atom& atom : outputs) {
          block_summary.add_atom(atom);
        }
      });
      const std::scoped_lock lock{summary_mutex};
      summary.merge_summary(block_summary);
    };
  });
  storage->summary = summary;
  AtomTable result = *this;
  result.rows_ = storage;
  return result;
}

std::vector<Atom> AtomTable::copy_atoms() const {
  std::vector<Atom> atoms = reserve_atoms(get_atoms().size());
  atoms.assign(get_atoms().begin(), get_atoms().end());
  return atoms;
}

std::vector<Atom> AtomTable::release_atoms() && {
  auto& storage = static_cast<Storage&>(*rows_);
  std::vector<Atom> atoms = rows_.use_count() == 1 && !storage.buffer ? std::move(storage.atom_vector) : copy_atoms();
  rows_.reset();
  return atoms;
}

AtomTable AtomTable::remove_zeros() && {
  if (!has_zero_value()) {
    return std::move(*this);
  }
  const std::shared_ptr<const PointTable> points = points_;
  const bool is_on_pairs = is_on_pairs_;
  std::vector<Atom> atoms = std::move(*this).release_atoms();
  std::erase_if(atoms, [](const Atom& atom) { return atom.value.is_zero(); });
  return {points, is_on_pairs, std::move(atoms)};
}

AtomTable AtomTable::remove_diagonal() && {
  if (!rows_->summary.has_diagonal) {
    return std::move(*this).remove_zeros();
  }
  const std::shared_ptr<const PointTable> points = points_;
  std::vector<Atom> atoms = std::move(*this).release_atoms();
  std::erase_if(atoms, [](const Atom& atom) { return atom.from == atom.to || atom.value.is_zero(); });
  return {points, true, std::move(atoms)};
}

AtomTable make_unit_atoms(const std::shared_ptr<const PointTable>& points) {
  std::vector<Atom> atoms = reserve_atoms(points->size());
  for (PointId id = 0; id < points->size(); ++id) {
    atoms.push_back({id, 0, 1});
  }
  return {points, false, std::move(atoms)};
}

std::vector<const Rational*> get_values_at(const AtomTable& table, const PointTable& points) {
  charge_work(points.size(), 10);
  static const Rational zero;
  std::vector<const Rational*> values;
  values.reserve(points.size());
  for (const PointId id : table.get_points()->find_points(points)) {
    const Rational* value = table.find_value(id);
    values.push_back(value == nullptr ? &zero : value);
  }
  return values;
}

AtomTable align_to_points(const AtomTable& table, const std::shared_ptr<const PointTable>& points) {
  if (table.get_atoms().size() == points->size() && merge_tables(points, table.get_points()) == points) {
    return table.reindex_points(points);
  }
  std::vector<Atom> atoms = reserve_atoms(points->size());
  for (const Rational* value : get_values_at(table, *points)) {
    atoms.push_back({static_cast<PointId>(atoms.size()), 0, *value});
  }
  return {points, false, std::move(atoms)};
}

const Rational* AtomTable::find_value(PointId from, PointId to) const {
  if (from == no_point) {
    return nullptr;
  }
  const std::span<const Atom> candidates = get_row(from);
  const auto match = std::ranges::lower_bound(candidates, to, {}, &Atom::to);
  return match != candidates.end() && match->to == to ? &match->value : nullptr;
}

const Rational* AtomTable::find_value(std::span<const Rational> point) const {
  return find_value(points_->find_point(point.first(points_->get_state_size())),
                    is_on_pairs_ ? points_->find_point(point.last(points_->get_state_size())) : 0);
}

Point AtomTable::get_point(const Atom& atom) const {
  Point result = points_->get_point(atom.from);
  if (is_on_pairs_) {
    std::ranges::move(points_->get_point(atom.to), std::back_inserter(result));
  }
  return result;
}

AtomTable AtomTable::reindex_points(std::shared_ptr<const PointTable> points) const {
  // Points are sorted, so a table with the same points assigns the same ids.
  if (points->size() == points_->size()) {
    AtomTable reindexed = *this;
    reindexed.points_ = std::move(points);
    return reindexed;
  }
  charge_work(get_atoms().size(), 15);
  const std::vector<PointId> ids = points->find_points(*points_);
  std::vector<Atom> result = copy_atoms();
  for (Atom& atom : result) {
    atom.from = ids[atom.from];
    atom.to = is_on_pairs_ ? ids[atom.to] : 0;
  }
  return {std::move(points), is_on_pairs_, std::move(result)};
}

AtomTable AtomTable::transpose_table() const {
  charge_work(get_atoms().size(), 25);
  std::vector<std::uint32_t> next_offsets = compute_row_offsets(get_atoms(), points_->size(), &Atom::to);
  std::vector<Atom> result = make_zero_atoms(get_atoms().size());
  for (const Atom& atom : get_atoms()) {
    result[next_offsets[atom.to]++] = {atom.to, atom.from, atom.value};
  }
  return with_atoms(std::move(result));
}

Rational AtomTable::compute_row_sum(PointId from) const { return sum_atom_values(get_row(from)); }

AtomTable AtomTable::compute_first_marginal() const {
  charge_work(get_atoms().size(), 15);
  std::vector<Atom> sums;
  for (PointId from = 0; from < points_->size(); ++from) {
    if (Rational sum = compute_row_sum(from); !sum.is_zero()) {
      sums.push_back({from, 0, std::move(sum)});
    }
  }
  return {points_, false, std::move(sums)};
}

Rational AtomTable::compute_total() const {
  charge_work(get_atoms().size(), 10);
  return sum_atom_values(get_atoms());
}

AtomTable add_scaled_table(const AtomTable& a, const Rational& scale, const AtomTable& b) {
  if (b.empty() || (a.empty() && scale == 1)) {
    return b.empty() ? a : b;
  }
  if (a.get_points() != b.get_points()) {
    const std::shared_ptr<const PointTable> points = merge_tables(a.get_points(), b.get_points());
    return points == a.get_points() ? add_scaled_table(a, scale, b.reindex_points(points))
                                    : add_scaled_table(a.reindex_points(points), scale, b);
  }
  charge_work(a.get_atoms().size() + b.get_atoms().size(), 20);
  std::vector<Atom> result = reserve_atoms(a.get_atoms().size() + b.get_atoms().size());
  auto left = a.get_atoms().begin();
  for (const Atom& right : b.get_atoms()) {
    for (; left != a.get_atoms().end() && get_sort_key(*left) < get_sort_key(right); ++left) {
      result.push_back(*left);
    }
    Rational value = scale == 1 ? right.value : scale == -1 ? -right.value : scale * right.value;
    if (left != a.get_atoms().end() && get_sort_key(*left) == get_sort_key(right)) {
      value += left++->value;
    }
    if (!value.is_zero() || right.value.is_zero()) {
      result.push_back({right.from, right.to, std::move(value)});
    }
  }
  result.insert(result.end(), left, a.get_atoms().end());
  return a.with_atoms(std::move(result));
}

PointId AtomTableBuilder::intern_state(std::span<const Rational> state) {
  charge_work(state.size() + 8, 10);
  std::size_t hash = 0;
  for (const Rational& value : state) {
    hash = hash * 1'000'003 + value.compute_hash();
  }
  for (auto [entry, end] = ids_by_hash_.equal_range(hash); entry != end; ++entry) {
    if (std::ranges::equal(std::span{coordinates_}.subspan(entry->second * state_size_, state_size_), state)) {
      return entry->second;
    }
  }
  coordinates_.insert(coordinates_.end(), state.begin(), state.end());
  return ids_by_hash_.emplace(hash, static_cast<PointId>(ids_by_hash_.size()))->second;
}

void AtomTableBuilder::add_atom(std::span<const Rational> point, Rational value) {
  limits::atoms.validate_count(atoms_.size());
  atoms_.push_back({intern_state(point.first(state_size_)), is_on_pairs_ ? intern_state(point.last(state_size_)) : 0,
                    std::move(value)});
}

AtomTable AtomTableBuilder::build_table() && {
  charge_work(coordinates_.size(), 100);
  const std::vector<Rational> unsorted = std::move(coordinates_);
  const auto get_state = [&](PointId id) { return std::span{unsorted}.subspan(id * state_size_, state_size_); };
  std::vector<PointId> order(unsorted.size() / state_size_);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order,
                    [&](PointId a, PointId b) { return std::is_lt(compare_points(get_state(a), get_state(b))); });
  std::vector<PointId> ids(order.size());
  std::vector<Rational> coordinates;
  for (PointId id = 0; id < order.size(); ++id) {
    ids[order[id]] = id;
    std::ranges::copy(get_state(order[id]), std::back_inserter(coordinates));
  }
  for (Atom& atom : atoms_) {
    atom.from = ids[atom.from];
    atom.to = is_on_pairs_ ? ids[atom.to] : 0;
  }
  return {std::make_shared<const PointTable>(state_size_, std::move(coordinates)), is_on_pairs_, std::move(atoms_)};
}

}  // namespace hastings
