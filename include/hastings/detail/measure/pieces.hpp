// The storage of measures, kernels and functions: a table of atoms, and cells on flats of higher dimension.
//
// Pieces are summands. They may overlap and be signed; `sum_pieces` resolves both when an operation requires it. Sums,
// transposes and marginals therefore take linear time, however the pieces intersect.
#pragma once

#include <hastings/detail/geometry/cell.hpp>
#include <hastings/detail/geometry/integrate.hpp>
#include <hastings/detail/geometry/overlay.hpp>
#include <hastings/detail/geometry/sign.hpp>
#include <hastings/detail/measure/atom_table.hpp>
#include <hastings/exact/amount.hpp>
#include <hastings/verdict/verdict.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hastings {

struct Pieces {
  explicit Pieces(const Space& space) : atoms{space} {}
  Pieces(AtomTable atom_table, std::vector<Cell> cell_list)
      : atoms{std::move(atom_table)}, cells{std::move(cell_list)} {}
  [[nodiscard]] bool empty() const { return atoms.empty() && cells.empty(); }

  AtomTable atoms;
  std::vector<Cell> cells;
};

/// Collects pieces in any order. A cell of dimension 0 becomes an atom.
class PiecesBuilder {
 public:
  explicit PiecesBuilder(const Space& space) : space_{space}, atoms_{space} {}

  void add_atom(std::span<const Rational> point, Rational value) { atoms_.add_atom(point, std::move(value)); }
  /// Throws InputError if the value is undefined throughout the cell.
  void add_cell(Cell cell);
  void add_atoms(AtomTable table);
  void add_pieces(Pieces pieces);
  [[nodiscard]] Pieces build_pieces() &&;

 private:
  Space space_;
  AtomTableBuilder atoms_;
  std::vector<AtomTable> tables_;
  std::vector<Cell> cells_;
};

/// a + scale * b
Pieces add_scaled_pieces(const Pieces& a, const Rational& scale, const Pieces& b);
/// Replaces each value by `transform(value)`, and removes the zeros. Unless the pieces are disjoint, `transform` must
/// be linear.
Pieces map_values(const Pieces& pieces, const std::function<Value(const Value&)>& transform);
/// The image of a density under (x, x') -> (x', x).
Pieces transpose_pieces(const Pieces& pieces);
Amount compute_total_mass(const Pieces& pieces);

/// The same density, as disjoint non-zero pieces on each flat, with adjacent cells of equal value merged.
Pieces sum_pieces(Pieces pieces);
/// Visits the atoms, as cells. Returns false if `visit` stopped the traversal.
bool for_each_atom(const AtomTable& atoms, const CellVisitor& visit);
/// Like `for_each_atom`, and then visits the cells.
bool for_each_piece(const Pieces& pieces, const CellVisitor& visit);

/// Searches pieces for a set of positive measure on which the value has a given sign.
class SignSearch {
 public:
  SignSearch(Space space, Sign sign) : space_{std::move(space)}, sign_{sign} {}

  /// Returns whether to continue the search, so that it can be used as a visitor.
  bool search_cell(const Cell& cell);
  bool search_pieces(const Pieces& pieces);

  [[nodiscard]] const std::optional<Witness>& get_witness() const { return witness_; }
  /// The verdict that the sign occurs at most on a null set. A failure has `reason` and the witness.
  [[nodiscard]] Verdict make_verdict(std::string reason) const;

 private:
  bool search_cell_excluding(const Cell& cell, const AtomTable* excluded_atoms);

  Space space_;
  Sign sign_;
  std::optional<Witness> witness_;
  std::optional<Region> undecided_region_;
};

/// Whether `pieces`, which must be non-negative or disjoint, vanish almost everywhere.
Verdict check_vanishing(const Space& space, const Pieces& pieces, std::string reason);

/// Throws InputError if the value of `cell` is negative or undefined on more than a null set, and Undecidable if that
/// cannot be excluded.
void validate_non_negative(const Space& space, const Cell& cell, std::string_view advice = {});

}  // namespace hastings
