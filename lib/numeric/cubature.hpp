// Validated integration of piecewise rational functions over unit cubes.
//
// The box with the widest enclosure is bisected until rounding dominates or the budget is exhausted. The bounds are
// valid in both cases. They converge exponentially for a smooth function, and as the squared mesh width along a curved
// branch boundary.
#pragma once

#include <hastings/exact/amount.hpp>
#include <span>
#include <vector>

#include "factored_value.hpp"

namespace hastings::numeric {

/// Each variable ranges over (0, 1).
struct CubeIntegrand {
  FactoredValue value;
  std::vector<std::size_t> variables;
};

/// The sum of the integrals, for about the cost of `evaluation_count` evaluations of a short formula. Unknown if an
/// integrand could not be bounded.
Amount integrate_over_cubes(std::span<const CubeIntegrand> integrands, double evaluation_count);

}  // namespace hastings::numeric
