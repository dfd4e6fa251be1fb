// The sum of tables on S x S, such as those of a kernel's moves, and its value at the reverse of a pair.
#pragma once

#include <array>
#include <vector>

#include "table_passes.hpp"

namespace hastings {

/// Different moves rarely share a pair of states, so the sum is usually the summands themselves, and takes no memory.
class TableSum {
 public:
  TableSum(const Space& pair_space, std::vector<AtomTable> summands);

  /// The points of all tables below.
  [[nodiscard]] const std::shared_ptr<const PointTable>& get_points() const { return points_; }
  [[nodiscard]] const std::vector<AtomTable>& get_summands() const { return summands_; }
  /// Tables with the same sum, no two of which share a pair.
  [[nodiscard]] const std::vector<AtomTable>& get_disjoint_tables() const { return disjoint_tables_; }
  [[nodiscard]] std::size_t count_atoms() const;
  /// Whether the summands were merged into one table, because they may share a pair.
  [[nodiscard]] bool is_merged() const { return is_merged_; }
  /// The value of the sum at `atom`, which must be an atom of a summand.
  [[nodiscard]] const Rational& get_total(const Atom& atom) const {
    return is_merged_ ? *disjoint_tables_.front().find_value(atom.from, atom.to) : atom.value;
  }

 private:
  std::shared_ptr<const PointTable> points_;
  std::vector<AtomTable> summands_;
  std::vector<AtomTable> disjoint_tables_;
  bool is_merged_ = false;
};

/// Each search starts where the last one in the same row ended, so it takes constant time if the pairs come in order.
/// Not thread-safe.
class ReverseLookup {
 public:
  enum class Pairs : bool { all, ascending };

  explicit ReverseLookup(const TableSum& sum);

  /// For each atom of `batch`, the value of the sum at (to, from), which is 0 if it has no atom there. With
  /// `Pairs::ascending`, only the entries of the atoms with from < to are set. The next call overwrites the result.
  std::span<const Rational* const> find_reverses(std::span<const Atom> batch, Pairs pairs = Pairs::all);

 private:
  struct Source {
    /// Null if the table has no atom at (`atom.to`, `atom.from`).
    const Rational* find_reverse(const Atom& atom);
    const Rational* search_row(const Atom& atom);

    const AtomTable* table;
    std::span<const Atom> atoms;
    /// For each row, the index of the atom that is tried first. Empty if the rows are too short to justify the memory.
    std::vector<std::uint32_t> cursors;
  };
  void prefetch_reverses(std::span<const Atom> batch, Pairs pairs) const;
  const Rational* search_other_sources(const Atom& atom);

  /// The most recent match is first, since the reverse of a move is usually one move.
  std::vector<Source> sources_;
  std::array<const Rational*, max_batch_size> reverses_{};
  Rational zero_;
};

/// Prefetches the value at each destination of `batch` from `masses`, a result of `align_to_points`.
void prefetch_destinations(std::span<const Atom> batch, std::span<const Atom> masses);

}  // namespace hastings
