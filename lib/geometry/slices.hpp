// Splits a region into parts on which one coordinate is bounded by two affine functions of the others.
#pragma once

#include <cstddef>
#include <hastings/detail/geometry/region.hpp>
#include <optional>
#include <vector>

namespace hastings {

struct Slice {
  /// The region on which `lower` and `upper` are the active bounds. The sliced coordinate is set to 0.
  Region base;
  /// nullopt for an unbounded side.
  std::optional<Affine> lower;
  std::optional<Affine> upper;
};

/// No dependent coordinate may depend on `variable`. The bases are disjoint; those of lower dimension are retained only
/// if they constrain just the first `fixed_count` coordinates.
std::vector<Slice> split_into_slices(const Region& region, std::size_t variable, std::size_t fixed_count);

/// Sets each dependent coordinate with index >= `first_index` to 0. This preserves every integral over the flat.
Region clear_dependent_coordinates(const Region& region, std::size_t first_index);

}  // namespace hastings
