// A table of atoms. On S x S it is a sparse matrix whose rows and columns are points of S, each stored once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/measure/point_table.hpp>
#include <hastings/exact/rational.hpp>
#include <hastings/geometry/space.hpp>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

namespace hastings {

/// On S, `to` is always 0.
struct Atom {
  PointId from = 0;
  PointId to = 0;
  Rational value;
};

/// An empty vector with room for `capacity` atoms, on huge pages if it is large.
std::vector<Atom> reserve_atoms(std::size_t capacity);

/// Immutable. Copies share their atoms.
class AtomTable {
 public:
  explicit AtomTable(const Space& space);
  /// Sorts `atoms`, and sums those with equal `from` and `to`.
  AtomTable(std::shared_ptr<const PointTable> points, bool is_on_pairs, std::vector<Atom> atoms);

  [[nodiscard]] const std::shared_ptr<const PointTable>& get_points() const { return points_; }
  [[nodiscard]] bool is_on_pairs() const { return is_on_pairs_; }
  [[nodiscard]] bool empty() const { return get_atoms().empty(); }
  /// Sorted by `from`, then `to`.
  [[nodiscard]] std::span<const Atom> get_atoms() const { return rows_->atoms; }
  /// For each point, the index of the first atom of its row; then the number of atoms.
  [[nodiscard]] std::span<const std::uint32_t> get_row_offsets() const { return rows_->offsets; }
  [[nodiscard]] std::span<const Atom> get_row(PointId from) const {
    return get_atoms().subspan(rows_->offsets[from], rows_->offsets[from + 1] - rows_->offsets[from]);
  }
  [[nodiscard]] bool has_zero_value() const { return rows_->summary.has_zero; }
  [[nodiscard]] bool has_negative_value() const { return rows_->summary.has_negative; }
  /// Whether a value does not fit in two machine words.
  [[nodiscard]] bool has_large_value() const { return rows_->summary.has_large; }
  /// Null if there is no atom at (`from`, `to`), or if either is `no_point`.
  [[nodiscard]] const Rational* find_value(PointId from, PointId to = 0) const;
  [[nodiscard]] const Rational* find_value(std::span<const Rational> point) const;
  [[nodiscard]] Point get_point(const Atom& atom) const;

  /// A table over the same points.
  [[nodiscard]] AtomTable with_atoms(std::vector<Atom> atoms) const {
    return {points_, is_on_pairs_, std::move(atoms)};
  }
  /// Replaces each value by `transform(atom)`, and removes the zeros.
  template <class Transform>
  [[nodiscard]] AtomTable map_values(const Transform& transform) const {
    std::vector<Atom> result = reserve_atoms(get_atoms().size());
    for (const Atom& atom : get_atoms()) {
      if (Rational value = transform(atom); !value.is_zero()) {
        result.push_back({atom.from, atom.to, std::move(value)});
      }
    }
    return with_atoms(std::move(result));
  }
  /// Receives consecutive atoms of a table, and copies of them whose values it may replace.
  using BatchTransform = std::function<void(std::span<const Atom> inputs, std::span<Atom> outputs)>;
  /// The table with the same pairs and the transformed values, including zeros. Each of several threads calls
  /// `make_transform` once, and passes batches to the result in increasing order.
  [[nodiscard]] AtomTable transform_batches(const std::function<BatchTransform()>& make_transform) const;
  [[nodiscard]] std::vector<Atom> copy_atoms() const;
  /// Moves the atoms out, or copies them if they are shared.
  [[nodiscard]] std::vector<Atom> release_atoms() &&;
  [[nodiscard]] AtomTable remove_zeros() &&;
  /// Removes the diagonal atoms and the zeros from a table on S x S.
  [[nodiscard]] AtomTable remove_diagonal() &&;
  /// The same atoms, indexed by `points`, which must contain all their points.
  [[nodiscard]] AtomTable reindex_points(std::shared_ptr<const PointTable> points) const;
  [[nodiscard]] AtomTable transpose_table() const;
  [[nodiscard]] Rational compute_row_sum(PointId from) const;
  /// The row sums, as a table on S.
  [[nodiscard]] AtomTable compute_first_marginal() const;
  [[nodiscard]] Rational compute_total() const;

 private:
  /// Recorded while a table is built, which saves later passes over it.
  struct Summary {
    void add_atom(const Atom& atom);
    void merge_summary(const Summary& other);

    bool has_zero = false;
    bool has_negative = false;
    bool has_large = false;
    bool has_diagonal = false;
  };
  /// Views of the arrays that a `Storage` owns.
  struct Rows {
    std::span<Atom> atoms;
    std::span<const std::uint32_t> offsets;
    Summary summary;
  };
  struct Storage;

  std::shared_ptr<const PointTable> points_;
  bool is_on_pairs_;
  /// Modified only when not shared.
  std::shared_ptr<Rows> rows_;
};

/// The table on S with 1 at each point.
AtomTable make_unit_atoms(const std::shared_ptr<const PointTable>& points);
/// For each of `points`, a pointer to its value in `table`, which must be on S, or to 0 if it has no atom.
std::vector<const Rational*> get_values_at(const AtomTable& table, const PointTable& points);
/// `table`, which must be on S, with exactly one atom for each of `points`. Those that it lacks are 0.
AtomTable align_to_points(const AtomTable& table, const std::shared_ptr<const PointTable>& points);

/// a + scale * b. Atoms that cancel are removed.
AtomTable add_scaled_table(const AtomTable& a, const Rational& scale, const AtomTable& b);

/// Collects atoms in any order.
class AtomTableBuilder {
 public:
  explicit AtomTableBuilder(const Space& space)
      : state_size_{space.get_state_size()}, is_on_pairs_{space.is_pair_space()} {}

  void add_atom(std::span<const Rational> point, Rational value);
  [[nodiscard]] AtomTable build_table() &&;

 private:
  PointId intern_state(std::span<const Rational> state);

  std::size_t state_size_;
  bool is_on_pairs_;
  std::vector<Rational> coordinates_;
  std::unordered_multimap<std::size_t, PointId> ids_by_hash_;
  std::vector<Atom> atoms_;
};

}  // namespace hastings
