// The limit of a quantity, from its values on three meshes, each of which bisects the cells of the previous one.
#pragma once

#include <array>
#include <hastings/exact/amount.hpp>

namespace hastings {

/// The relative accuracy of the flow between two cells.
inline constexpr double link_relative_error = 1e-8;

/// Changes that decrease by a constant ratio are summed as a geometric series. The error is at least the last change,
/// and at least the previous change reduced at second order. Unknown if the changes do not decrease.
Amount extrapolate_limit(const std::array<Amount, 3>& values);

/// The limit minus the last of `values`, which are for domains that grow by equal steps of a logarithmic scale. A
/// change below `noise_floor` is not significant. Unknown unless the changes decrease geometrically.
Amount extrapolate_remainder(const std::array<double, 3>& values, double noise_floor);

}  // namespace hastings
