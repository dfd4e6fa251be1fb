#include <algorithm>
#include <hastings/detail/geometry/cell.hpp>
#include <tuple>
#include <utility>

namespace hastings {
namespace {

/// A face that couples more coordinates than this would give a piece thousands of vertices.
constexpr std::size_t max_split_variable_count = 8;

void collect_branches(const Cell& cell, Resolution resolution, std::vector<Cell>& cells) {
  const bool is_almost_everywhere = resolution.fixed_count == 0 && resolution.min_fibre_dimension > 0;
  if (!cell.value.is_branch() || cell.value.get_test().get_degree() > 1 ||
      (is_almost_everywhere && cell.value.get_test().get_variables().size() > max_split_variable_count)) {
    cells.push_back({cell.region, cell.value.resolve_branches(
                                      [&](const Polynomial& test) { return compute_sign_on_box(cell.region, test); })});
    return;
  }
  const Constraint half_space = Constraint::make_inequality(cell.value.get_test().to_affine(), false);
  const std::optional<Region> negative_region = cell.region.intersect_with(half_space.make_complement(), resolution);
  const std::optional<Region> non_negative_region = cell.region.intersect_with(half_space, resolution);
  // If the non-negative side is negligible, the boundary is assigned to the negative side.
  if (negative_region) {
    collect_branches(restrict_cell({cell.region, cell.value.get_negative_branch()},
                                   non_negative_region ? *negative_region : cell.region),
                     resolution, cells);
  }
  if (non_negative_region) {
    collect_branches(restrict_cell({cell.region, cell.value.get_non_negative_branch()}, *non_negative_region),
                     resolution, cells);
  }
}

}  // namespace

Rational compute_abs_determinant(std::vector<Affine> rows) {
  Rational result = 1;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const Affine::Term pivot = row->get_terms().front();
    result *= abs(pivot.coefficient);
    std::for_each(row + 1, rows.end(), [&](Affine& other_row) {
      if (const Rational coefficient = other_row.get_coefficient(pivot.variable); !coefficient.is_zero()) {
        other_row.add_scaled_form(-coefficient / pivot.coefficient, *row);
      }
    });
  }
  return result;
}

int compute_sign_on_box(const Region& region, const Polynomial& polynomial) {
  Rational lower_bound;
  Rational upper_bound;
  for (const Polynomial::Term& term : polynomial.get_terms()) {
    Rational term_lower = term.coefficient;
    Rational term_upper = term.coefficient;
    for (const auto& [variable, exponent] : term.powers) {
      const auto& [lower, upper] = region.get_bounds(variable);
      if (!lower.is_bounded() || !upper.is_bounded()) {
        return 0;
      }
      const Rational a = pow(lower.value, static_cast<std::int64_t>(exponent));
      const Rational b = pow(upper.value, static_cast<std::int64_t>(exponent));
      const Rational c = lower.value.get_sign() < 0 && upper.value.get_sign() > 0 ? 0 : a;
      std::tie(term_lower, term_upper) =
          std::minmax({term_lower * a, term_lower * b, term_lower * c, term_upper * a, term_upper * b, term_upper * c});
    }
    lower_bound += term_lower;
    upper_bound += term_upper;
  }
  return lower_bound.get_sign() > 0 ? 1 : upper_bound.get_sign() < 0 ? -1 : 0;
}

Value restrict_to_region(const Region& region, const Value& value, std::size_t shift) {
  if (shift == 0 || value.is_constant()) {
    return region.get_flat().restrict_value(value);
  }
  return value.substitute_variables(
      [&](std::size_t i) { return Polynomial{region.get_flat().get_coordinate((i + shift) % region.size())}; });
}

Value restrict_to_region(const Region& region, const Expression& expression) {
  return expression.evaluate([&](std::size_t i) { return Value{region.get_flat().get_coordinate(i)}; });
}

std::vector<Cell> split_at_branches(const Cell& cell, Resolution resolution) {
  std::vector<Cell> cells;
  collect_branches(cell, resolution, cells);
  return cells;
}

std::vector<Cell> split_into_non_zero_cells(const Cell& cell, Resolution resolution) {
  std::vector<Cell> parts = split_at_branches(cell, resolution);
  std::erase_if(parts, [](const Cell& part) { return part.value.is_zero(); });
  return parts;
}

std::vector<Cell> split_at_linear_factors(const Cell& cell, const Polynomial& polynomial, Resolution resolution) {
  std::vector<Cell> cells{cell};
  for (const Factorisation::Factor& entry : polynomial.compute_factorization().factors) {
    if (entry.factor.get_degree() > 1) {
      continue;
    }
    const Affine form = entry.factor.to_affine();
    for (const Cell& part : std::exchange(cells, {})) {
      for (const Constraint& side : {Constraint::make_inequality(-form, true), Constraint::make_equality(form),
                                     Constraint::make_inequality(form, true)}) {
        if (std::optional<Region> region = part.region.intersect_with(side, resolution)) {
          cells.push_back(restrict_cell(part, std::move(*region)));
        }
      }
    }
  }
  return cells;
}

Interval compute_coordinate_range(const std::vector<Cell>& cells, std::size_t variable) {
  Interval range = cells.front().region.get_bounds(variable);
  for (const Cell& cell : cells) {
    range = compute_closed_hull(range, cell.region.get_bounds(variable));
  }
  return range;
}

Rational compute_transposition_jacobian(const Flat& flat, const Flat& transposed) {
  std::vector<Affine> original_coordinates;
  for (const std::size_t i : flat.get_free_coordinates()) {
    original_coordinates.push_back(transposed.get_coordinate((i + flat.size() / 2) % flat.size()));
  }
  return compute_abs_determinant(std::move(original_coordinates));
}

Cell transpose_cell(const Cell& cell, const Rational& scale) {
  const std::size_t size = cell.region.size();
  Region region = cell.region.embed_in_space(size, size / 2);
  Value value = scale * restrict_to_region(region, cell.value, size / 2);
  return {std::move(region), std::move(value)};
}

Cell transpose_density(const Cell& cell) {
  Cell result = transpose_cell(cell, 1);
  if (cell.region.get_dimension() < cell.region.size()) {
    result.value = compute_transposition_jacobian(cell.region.get_flat(), result.region.get_flat()) * result.value;
  }
  return result;
}

}  // namespace hastings
