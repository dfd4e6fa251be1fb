// Collects atoms on a grid by their indices, so that no point is hashed, sorted or stored.
#pragma once

#include <hastings/detail/measure/atom_table.hpp>

namespace hastings {

class GridAtomBuilder {
 public:
  /// `expected_row_count` is an estimate, from which the final size is extrapolated.
  GridAtomBuilder(PointGrid grid, bool is_on_pairs, double expected_row_count)
      : grid_{std::move(grid)}, is_on_pairs_{is_on_pairs}, expected_row_count_{expected_row_count} {}

  /// Announces the next `atom_count` calls of `add_atom`. Throws InputError if they exceed `limits::atoms`.
  void start_row(std::size_t atom_count) {
    ++row_count_;
    if (atoms_.size() + atom_count > atoms_.capacity()) {
      reserve_atoms(atoms_.size() + atom_count);
    }
  }
  /// `from` and `to` are indices in the grid.
  void add_atom(PointId from, PointId to, const Rational& value) {
    Atom& atom = atoms_.emplace_back();
    atom.from = from;
    atom.to = to;
    atom.value = value;
  }
  [[nodiscard]] AtomTable build_table() &&;

 private:
  void reserve_atoms(std::size_t min_count);

  PointGrid grid_;
  bool is_on_pairs_;
  double expected_row_count_;
  std::size_t row_count_ = 0;
  std::vector<Atom> atoms_;
};

}  // namespace hastings
