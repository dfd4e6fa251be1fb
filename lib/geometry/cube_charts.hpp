// Exact changes of variables that turn the integral over a cell into integrals of bounded functions over unit cubes.
//
// A cylinder is the image of a cube, and a half-line that of (0, 1) and of its reciprocals. Where a denominator then
// vanishes at a vertex, sector decomposition replaces x and y by x and x y, or by x y and y, until the powers cancel.
#pragma once

#include <hastings/detail/geometry/cell.hpp>
#include <vector>

#include "numeric/cubature.hpp"

namespace hastings {

/// The integrals of the results sum to that of `cell`. Throws Undecidable if there would be too many integrands or
/// terms.
std::vector<numeric::CubeIntegrand> map_to_unit_cubes(const Cell& cell);

}  // namespace hastings
