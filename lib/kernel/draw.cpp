#include "draw.hpp"

#include <hastings/detail/geometry/integrate.hpp>
#include <hastings/detail/measure/pieces.hpp>
#include <hastings/exact/error.hpp>
#include <map>

#include "geometry/projection.hpp"

namespace hastings {
namespace {

/// Whether coordinate `coordinate_index` is unbounded in `direction` while x, the first half of the coordinates, is
/// fixed.
bool is_unbounded_given_state(const Region& region, std::size_t coordinate_index, int direction) {
  std::vector<Constraint> recession_cone = region.get_constraints();
  for (Constraint& constraint : recession_cone) {
    Affine homogeneous;
    for (const auto& [variable, coefficient] : constraint.form.get_terms()) {
      homogeneous.add_scaled_form(variable < region.size() / 2 ? 0 : coefficient, Affine::make_variable(variable));
    }
    constraint = {homogeneous, constraint.is_equality() ? Constraint::Kind::zero : Constraint::Kind::non_negative};
  }
  recession_cone.push_back(Constraint::make_inequality(direction * Affine::make_variable(coordinate_index), true));
  return Region::make_whole_space(region.size()).intersect_with(recession_cone).has_value();
}

/// Splits `region` into `strata` whose sections have the dimension of their flat's sections at every x. For example,
/// the triangle 0 <= x' <= x splits into the point (0, 0) and its complement.
void collect_strata(const Region& region, std::vector<Region>& strata) {
  const std::size_t state_size = region.size() / 2;
  const Region full_section_states = project_full_sections(region, state_size);
  strata.push_back(region.intersect_with(full_section_states).value());
  for (const Region& boundary : subtract_region(project_region(region, state_size), full_section_states)) {
    collect_strata(region.intersect_with(boundary).value(), strata);
  }
}

}  // namespace

std::optional<Region> bound_draw_region(const Space& pair_space, const Region& draws) {
  Box ranges(pair_space.size());
  for (std::size_t i = pair_space.get_state_size(); i < pair_space.size(); ++i) {
    if (const Coordinate& coordinate = pair_space.get_coordinate(i);
        coordinate.is_finite() && draws.get_flat().get_fibre_dimension(pair_space.get_state_size()) > 0) {
      ranges[i] = {is_unbounded_given_state(draws, i, -1) ? End::closed(coordinate.first) : End{},
                   is_unbounded_given_state(draws, i, 1) ? End::closed(coordinate.last) : End{}};
    }
  }
  std::optional<Region> result = draws.intersect_with(ranges);
  for (std::size_t i = pair_space.get_state_size(); result && i < pair_space.size(); ++i) {
    for (const int direction : {-1, 1}) {
      if (result->get_flat().is_free(i) && is_unbounded_given_state(*result, i, direction)) {
        throw InputError{pair_space.get_names()[i] + " has no " + (direction < 0 ? "lower" : "upper") +
                         " bound, and there is no uniform law on an unbounded set; add that bound"};
      }
    }
  }
  return result;
}

std::vector<Cell> compute_draw_density(const Space& pair_space, const std::vector<Region>& draws,
                                       const Expression& weight) {
  const std::size_t state_size = pair_space.get_state_size();
  std::vector<Region> strata;
  for (const Region& region : draws) {
    collect_strata(region, strata);
  }
  // Computes the total weight at each x. Higher dimensions have lower ranks, and so take precedence.
  const auto get_rank = [&](const Region& stratum) {
    return state_size - stratum.get_flat().get_fibre_dimension(state_size);
  };
  std::vector<Cell> weight_cells;
  std::vector<LayerPiece> summands;
  for (const Region& stratum : strata) {
    const Cell& cell = weight_cells.emplace_back(Cell{stratum, restrict_to_region(stratum, weight)});
    validate_non_negative(pair_space, cell, domain_error_hint);
    PartialIntegral integral;
    integrate_out_pointwise(cell, state_size, integral);
    if (!integral.is_exact()) {
      throw InputError{"must be a polynomial in the proposed values"};
    }
    summands.push_back({{project_region(stratum, state_size), 0}, 0, get_rank(stratum)});
    for (Cell& summand : integral.exact_summands) {
      summands.push_back({std::move(summand), 0, get_rank(stratum)});
    }
  }
  std::map<std::size_t, std::vector<Cell>> normalisers_by_rank;
  compute_overlay(Region::make_whole_space(state_size), std::move(summands), {},
                  [&](const Region& region, std::span<const RankedValue> sum) {
                    for (const Cell& part : split_at_branches({region, sum[0].value}, {})) {
                      const bool is_rational_function =
                          !part.value.is_constant() && !part.value.is_branch() && !part.value.is_undefined();
                      for (Cell& normaliser : is_rational_function
                                                  ? split_at_linear_factors(part, part.value.get_numerator(), {})
                                                  : std::vector{part}) {
                        if (!normaliser.value.is_zero()) {
                          normalisers_by_rank[sum[0].rank].push_back(std::move(normaliser));
                        }
                      }
                    }
                    return true;
                  });
  for (auto& [rank, cells] : normalisers_by_rank) {
    cells = merge_cells(std::move(cells), BoundaryPolicy::merge);
  }
  std::vector<Cell> result;
  for (const Cell& cell : weight_cells) {
    for (const Cell& normaliser : normalisers_by_rank[get_rank(cell.region)]) {
      if (const std::optional<Region> intersection = cell.region.intersect_with(normaliser.region)) {
        result.push_back({*intersection, intersection->get_flat().restrict_value(cell.value) /
                                             intersection->get_flat().restrict_value(normaliser.value)});
      }
    }
  }
  return result;
}

}  // namespace hastings
