// The common refinement of overlapping pieces, streamed to a visitor.
//
// A region is split along a face of some piece, near the median, until each piece covers it or is disjoint from it. A
// piece is added to the sum as soon as it covers the region, so n nested intervals cost n log n, and the visitor may
// stop at any time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/geometry/cell.hpp>
#include <limits>
#include <span>
#include <vector>

namespace hastings {

/// The value of a list of pieces at a point or on a region: the sum of those with the minimum rank there. For a density
/// the rank is the dimension of the flat, so the lowest-dimensional flat takes precedence.
struct RankedValue {
  static constexpr std::size_t absent_rank = std::numeric_limits<std::size_t>::max();

  [[nodiscard]] bool is_present() const { return rank != absent_rank; }
  void accumulate_piece(const Value& piece_value, std::size_t piece_rank) {
    if (piece_rank <= rank) {
      value = piece_rank == rank ? value + piece_value : piece_value;
      rank = piece_rank;
    }
  }

  Value value;
  std::size_t rank = absent_rank;
};

struct LayerPiece {
  Cell cell;
  std::size_t layer_index = 0;
  std::size_t rank = 0;
};

struct OverlayOptions {
  enum class VisitMode : std::uint8_t {
    whole_region,  ///< a partition of the whole region
    first_layer,   ///< only where layer 0 has a piece
    first_cover,   ///< the same, with the first piece that covers standing for all: a union
  };
  std::size_t layer_count = 1;
  Resolution resolution;
  VisitMode visit_mode = VisitMode::first_layer;
};

/// Receives a region and each layer's sum on it. Returns whether to continue.
using OverlayVisitor = std::function<bool(const Region&, std::span<const RankedValue>)>;
/// Returns whether to continue.
using CellVisitor = std::function<bool(const Cell&)>;

/// Visits disjoint subregions of `domain`, on each of which every layer has one formula. Each piece must be contained
/// in `domain` and not be negligible. Returns false if `visit` stopped the traversal.
bool compute_overlay(const Region& domain, std::vector<LayerPiece> pieces, const OverlayOptions& options,
                     const OverlayVisitor& visit);

/// Visits the sum of `densities`, which may overlap and cancel, as disjoint cells on each flat, by increasing
/// dimension. Cells whose value is 0 are omitted. Returns false if `visit` stopped the traversal.
bool for_each_summed_cell(std::vector<Cell> densities, const CellVisitor& visit);

/// Visits the subregions of `domain` that none of `regions` covers, up to null sets. `regions` must be contained in
/// `domain`, and on its flat. Returns false if `visit` stopped the traversal.
bool for_each_gap(const Region& domain, const std::vector<Region>& regions,
                  const std::function<bool(const Region&)>& visit);

/// Whether `regions` cover `domain` up to a null set, with the preconditions of `for_each_gap`.
inline bool covers_region(const std::vector<Region>& regions, const Region& domain) {
  return for_each_gap(domain, regions, [](const Region& /*unused*/) { return false; });
}

/// The union of `regions`, which must share an ambient space, as a small number of disjoint regions.
std::vector<Region> compute_disjoint_union(std::vector<Region> regions, Resolution resolution = {});

}  // namespace hastings
