// Integrals of signed functions.
//
// Iterated integration is valid only for an integrand that is non-negative (Tonelli) or absolutely integrable (Fubini).
// So unless an integrand is bounded on a bounded cell, its positive and negative parts are integrated first.
#include <algorithm>
#include <hastings/exact/error.hpp>
#include <hastings/measure/measure.hpp>

#include "evaluator.hpp"
#include "geometry/notation.hpp"

namespace hastings {
namespace {

/// A sufficient condition for absolute integrability: the region is bounded, and no denominator vanishes on its
/// closure.
bool is_provably_bounded(const Cell& cell) {
  const auto is_bounded_coordinate = [&](std::size_t i) { return cell.region.get_bounds(i).is_bounded(); };
  return std::ranges::all_of(cell.region.get_flat().get_free_coordinates(), is_bounded_coordinate) &&
         !cell.value.has_matching_leaf([&](const Value& leaf) {
           return !leaf.is_polynomial() && compute_sign_on_box(cell.region, leaf.get_denominator()) == 0;
         });
}

/// Replaces the undefined leaves of `cell` by 0, after proving that they apply only on a null set.
void remove_undefined_leaves(const Space& space, Cell& cell) {
  if (!cell.value.has_matching_leaf(&Value::is_undefined)) {
    return;
  }
  const SignSearchResult search_result = find_sign(cell, Sign::undefined);
  if (search_result.occurrence) {
    throw InputError{"undefined (division by zero) at " + format_point(space, search_result.occurrence->point)};
  }
  if (!search_result.is_decided) {
    throw Undecidable{"could not prove that it is defined on " + describe_region(space, cell.region)};
  }
  cell.value = cell.value.map_leaves([](const Value& leaf) { return leaf.is_undefined() ? 0 : leaf; });
}

/// The integral of max(`sign` * value, 0) over `cells`.
Amount integrate_signed_part(std::vector<Cell> cells, int sign) {
  for (Cell& cell : cells) {
    cell.value = prune_dead_branches({cell.region, max(sign * cell.value, 0)});
  }
  return integrate_cells(cells);
}

Amount integrate_unbounded_cells(const std::vector<Cell>& cells) {
  Amount positive_part = integrate_signed_part(cells, 1);
  const Amount negative_part = integrate_signed_part(cells, -1);
  if (negative_part.is_infinite()) {
    if (positive_part.is_infinite()) {
      throw InputError{
          "the integral is undefined, because the positive and negative parts both have infinite integrals"};
    }
    throw Undecidable{
        "the negative part has an infinite integral, and an Amount cannot be negative infinity; integrate the negated "
        "function"};
  }
  if (positive_part.is_infinite() && negative_part.is_finite()) {
    return positive_part;
  }
  Amount difference = positive_part - negative_part;
  if (difference.is_finite() && !difference.is_exact() && negative_part != 0 && positive_part != 0) {
    // The integral may be rational although the sign changes on a nonlinear boundary.
    if (Amount signed_integral = integrate_cells(cells); signed_integral.is_exact()) {
      return signed_integral;
    }
  }
  return difference;
}

}  // namespace

Amount compute_integral(const Function& function, const Measure& measure) {
  return run_with_location({}, "compute_integral: function", [&] {
    const Space space = get_common_space(measure.space(), function.space());
    Pieces pieces = reweight_pieces(measure.get_pieces(), function);
    std::vector<Cell> unbounded_cells;
    for (Cell& cell : std::exchange(pieces.cells, {})) {
      remove_undefined_leaves(space, cell);
      (is_provably_bounded(cell) ? pieces.cells : unbounded_cells).push_back(std::move(cell));
    }
    return integrate_unbounded_cells(unbounded_cells) + compute_total_mass(pieces);
  });
}

Amount compute_integral(const Expression& function, const Measure& measure) {
  return compute_integral(Function{measure.space(), function}, measure);
}

}  // namespace hastings
