// A value on a region: one piece of a density or of a function.
#pragma once

#include <hastings/detail/geometry/region.hpp>
#include <hastings/exact/value.hpp>
#include <hastings/expression/expression.hpp>
#include <vector>

namespace hastings {

/// The value is in terms of the region's free coordinates.
struct Cell {
  Region region;
  Value value;
};

/// Whether some leaf of the cell's value is 0. The region may then be larger than the support.
inline bool has_zero_leaf(const Cell& cell) { return cell.value.has_matching_leaf(&Value::is_zero); }

/// The restriction of `cell` to `subregion`.
inline Cell restrict_cell(const Cell& cell, Region subregion) {
  Value value = subregion.get_dimension() == cell.region.get_dimension()
                    ? cell.value
                    : subregion.get_flat().restrict_value(cell.value);
  return {std::move(subregion), std::move(value)};
}

/// Expresses `value` in the free coordinates of `region`. Its variables are shifted by `shift`, as in
/// Region::intersect_with.
Value restrict_to_region(const Region& region, const Value& value, std::size_t shift);
Value restrict_to_region(const Region& region, const Expression& expression);

/// The sign of `polynomial` on the closure of the bounding box of `region`, if interval arithmetic proves it constant;
/// otherwise 0.
int compute_sign_on_box(const Region& region, const Polynomial& polynomial);

/// Splits `cell` at each linear test of its value. Nonlinear tests remain as branches. At an almost-everywhere
/// `resolution`, so does a linear test in many coordinates.
std::vector<Cell> split_at_branches(const Cell& cell, Resolution resolution);
/// The cells of `split_at_branches` whose value is not 0.
std::vector<Cell> split_into_non_zero_cells(const Cell& cell, Resolution resolution);
/// Splits `cell` along each linear factor of `polynomial`, into the two open half-spaces and the hyperplane, unless
/// that is negligible.
std::vector<Cell> split_at_linear_factors(const Cell& cell, const Polynomial& polynomial, Resolution resolution);

/// The smallest closed interval that contains the range of the free coordinate `variable` in all `cells`, which must be
/// non-empty.
Interval compute_coordinate_range(const std::vector<Cell>& cells, std::size_t variable);

/// Uses Gaussian elimination on the linear parts of `rows`, which must form an invertible square matrix.
Rational compute_abs_determinant(std::vector<Affine> rows);
/// Green's Jacobian. Swapping x and x' in a flat of S x S changes which coordinates are free, and so multiplies a
/// density by this factor.
Rational compute_transposition_jacobian(const Flat& flat, const Flat& transposed);
/// Swaps x and x' in `cell`, and multiplies its value by `scale`.
Cell transpose_cell(const Cell& cell, const Rational& scale);
/// The image of a density under (x, x') -> (x', x).
Cell transpose_density(const Cell& cell);

/// Whether a boundary cell may be merged into an adjacent cell. That is valid for a function, but not for a measure,
/// whose mass on the boundary is on another flat.
enum class BoundaryPolicy : bool { separate, merge };

/// Merges disjoint cells with the same value whose union is convex. The function is unchanged at every point. In a long
/// list, only consecutive cells are merged.
std::vector<Cell> merge_cells(std::vector<Cell> cells, BoundaryPolicy boundary_policy);

}  // namespace hastings
