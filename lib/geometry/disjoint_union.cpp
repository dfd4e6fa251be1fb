#include <algorithm>
#include <hastings/detail/geometry/box_index.hpp>
#include <hastings/detail/geometry/overlay.hpp>
#include <utility>

#include "projection.hpp"

namespace hastings {
namespace {

std::vector<Cell> compute_union_by_overlay(std::vector<Region> regions, Resolution resolution, bool has_common_flat) {
  const Region domain = has_common_flat ? Region{regions[0].get_flat()} : Region::make_whole_space(regions[0].size());
  std::vector<LayerPiece> pieces;
  for (Region& region : std::exchange(regions, {})) {
    pieces.push_back({{std::move(region), 1}});
  }
  std::vector<Cell> cells;
  compute_overlay(domain, std::move(pieces), {1, resolution, OverlayOptions::VisitMode::first_cover},
                  [&](const Region& region, std::span<const RankedValue>) {
                    cells.push_back({region, 1});
                    return true;
                  });
  return cells;
}

/// Each region minus the preceding ones. Returns nullopt if some region has too many overlaps.
std::optional<std::vector<Cell>> compute_union_by_subtraction(const std::vector<Region>& regions,
                                                              Resolution resolution) {
  constexpr std::size_t max_overlap_count = 12;
  constexpr std::size_t max_candidate_count = 1'000;
  const BoxIndex index{std::vector<BoundingBox>(regions.begin(), regions.end())};
  std::vector<std::vector<std::size_t>> preceding_overlaps;
  for (const Region& region : regions) {
    std::vector<std::size_t> candidates = index.find_overlapping_boxes(BoundingBox{region});
    if (candidates.size() > max_candidate_count) {
      return std::nullopt;
    }
    std::erase_if(candidates, [&](std::size_t other_index) {
      return other_index >= preceding_overlaps.size() || !region.intersect_with(regions[other_index]);
    });
    if (preceding_overlaps.emplace_back(std::move(candidates)).size() > max_overlap_count) {
      return std::nullopt;
    }
  }
  std::vector<Cell> cells;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    std::vector<Region> parts{regions[i]};
    for (const std::size_t overlap_index : preceding_overlaps[i]) {
      for (const Region& part : std::exchange(parts, {})) {
        std::ranges::copy_if(
            subtract_region(part, regions[overlap_index]), std::back_inserter(parts),
            [&](const Region& difference) { return resolution.is_significant(difference.get_flat()); });
      }
      limits::cells.validate_count(cells.size() + parts.size());
    }
    for (Region& part : parts) {
      cells.push_back({std::move(part), 1});
    }
  }
  return cells;
}

}  // namespace

std::vector<Region> compute_disjoint_union(std::vector<Region> regions, Resolution resolution) {
  if (regions.size() <= 1) {
    return regions;
  }
  const bool has_common_flat =
      std::ranges::all_of(regions, [&](const Region& r) { return r.get_flat() == regions[0].get_flat(); });
  // The overlay splits along whole hyperplanes, which in high dimensions fragments regions that overlap nothing.
  std::optional<std::vector<Cell>> cells;
  if (has_common_flat && regions[0].get_dimension() > 2) {
    std::ranges::sort(regions);
    cells = compute_union_by_subtraction(regions, resolution);
  }
  if (!cells) {
    cells = compute_union_by_overlay(std::move(regions), resolution, has_common_flat);
  }
  std::vector<Region> result;
  for (Cell& cell : merge_cells(std::move(*cells), BoundaryPolicy::merge)) {
    result.push_back(std::move(cell.region));
  }
  return result;
}

}  // namespace hastings
