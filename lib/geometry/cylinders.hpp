// Splits a region into parts on which each free coordinate is bounded by affine functions of the preceding ones.
#pragma once

#include <vector>

#include "slices.hpp"

namespace hastings {

struct CylinderAxis {
  std::size_t variable = 0;
  /// nullopt for an unbounded side.
  std::optional<Affine> lower;
  std::optional<Affine> upper;
};
/// The innermost axis comes first.
using Cylinder = std::vector<CylinderAxis>;

/// The cylinders are disjoint, and cover `region` up to a null set of its flat.
std::vector<Cylinder> split_into_cylinders(const Region& region);

}  // namespace hastings
