// Pieces interpreted as a function of the point, with a spatial index for those that may intersect a region.
//
// Boundaries are significant. The value at a point is the sum of the pieces of minimum rank that contain it, and the
// rank of a piece is the dimension of its flat, so the lowest-dimensional flat takes precedence.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/detail/geometry/box_index.hpp>
#include <hastings/detail/measure/pieces.hpp>
#include <mutex>
#include <optional>
#include <vector>

namespace hastings {

class PieceTable {
 public:
  /// `containing_flats` gives the flat of each cell, for tables in which some cells are only boundaries; the default is
  /// the cell's affine hull. Ranks exclude the first `fixed_count` coordinates, so that a kernel's pieces are ranked by
  /// their dimension given x.
  explicit PieceTable(Pieces pieces, std::vector<Flat> containing_flats = {}, std::size_t fixed_count = 0)
      : pieces_{std::move(pieces)}, containing_flats_{std::move(containing_flats)}, fixed_count_{fixed_count} {}

  [[nodiscard]] const Pieces& get_pieces() const { return pieces_; }
  /// The number of coordinates.
  [[nodiscard]] std::size_t size() const {
    return pieces_.atoms.get_points()->get_state_size() * (pieces_.atoms.is_on_pairs() ? 2 : 1);
  }
  [[nodiscard]] const Flat& get_containing_flat(std::size_t cell_index) const {
    return containing_flats_.empty() ? pieces_.cells[cell_index].region.get_flat() : containing_flats_[cell_index];
  }
  [[nodiscard]] std::size_t get_rank(const Flat& containing_flat) const {
    return containing_flat.get_fibre_dimension(fixed_count_);
  }

  /// The value of the cells at `point`, ignoring the atoms.
  [[nodiscard]] RankedValue evaluate_cells_at(std::span<const Rational> point) const;

  /// Receives a piece and its containing flat. Returns whether to continue.
  using Visitor = std::function<bool(const Cell&, const Flat&)>;
  /// Visits, by increasing rank, a superset of the pieces whose intersection with `region` is significant at
  /// `resolution`. `shift` is as in Region::intersect_with.
  void for_each_candidate(const Region& region, std::size_t shift, Resolution resolution, const Visitor& visit) const;

 private:
  [[nodiscard]] std::vector<std::size_t> find_candidate_cells(const BoundingBox& bounding_box) const;
  [[nodiscard]] bool for_each_atom_in(const Box& box, const Visitor& visit) const;

  Pieces pieces_;
  std::vector<Flat> containing_flats_;
  std::size_t fixed_count_;
  mutable std::once_flag index_once_flag_;
  mutable std::optional<BoxIndex> index_;
};

/// Collects pieces together with their boundaries, so that the table has the specified value at every point.
class PieceTableBuilder {
 public:
  explicit PieceTableBuilder(const Space& space) : atoms_{space} {}

  void add_atoms(AtomTable atoms) { atoms_.add_atoms(std::move(atoms)); }
  /// `cell` lies in `containing_flat`, possibly as a lower-dimensional boundary.
  void add_cell(Cell cell, const Flat& containing_flat);
  [[nodiscard]] std::shared_ptr<const PieceTable> build_table() &&;

 private:
  PiecesBuilder atoms_;
  std::vector<Cell> cells_;
  std::vector<Flat> containing_flats_;
};

/// The indicator of the set where the non-negative `pieces` are non-zero, on each flat, with every boundary as
/// specified.
std::shared_ptr<const PieceTable> make_indicator_table(const Pieces& pieces);

}  // namespace hastings
