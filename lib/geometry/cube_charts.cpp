#include "cube_charts.hpp"

#include <algorithm>
#include <cmath>
#include <hastings/exact/error.hpp>
#include <numbers>

#include "cylinders.hpp"
#include "numeric/roots.hpp"
#include "projection.hpp"

namespace hastings {
namespace {

using numeric::CubeIntegrand;
using numeric::FactoredValue;

constexpr std::size_t max_chart_count = 20'000;
constexpr std::size_t max_part_count = 256;
constexpr std::size_t max_critical_degree = 12;
constexpr std::size_t max_sector_depth = 24;
constexpr std::size_t max_vertex_search_dimension = 10;

Polynomial make_constant(const Rational& value) { return Polynomial{value}; }

/// Whether the peak at the complex `pole` is much narrower than `range`, or than its distance from the endpoint of a
/// half-line.
bool is_narrow_peak(const numeric::Root& pole, const Interval& range) {
  const Rational extent = range.is_bounded()         ? range.upper.value - range.lower.value
                          : range.lower.is_bounded() ? pole.real - range.lower.value
                                                     : abs(range.upper.value - pole.real);
  return !pole.imaginary.is_zero() && range.contains(pole.real) && 16 * pole.imaginary < extent;
}

/// Hyperplanes on which partial derivatives of `denominator` vanish, if it is 0 or nearly 0 on their intersection.
std::vector<Polynomial> find_critical_hyperplanes(const Region& region, const Polynomial& denominator) {
  constexpr int min_peak_ratio = 1'000;
  std::vector<Polynomial> hyperplanes;
  std::vector<Constraint> equations;
  for (const std::size_t variable :
       denominator.get_degree() <= max_critical_degree ? denominator.get_variables() : std::vector<std::size_t>{}) {
    const std::vector<Factorisation::Factor> factors =
        denominator.compute_derivative(variable).compute_factorization().factors;
    if (!factors.empty() && factors.front().factor.get_degree() == 1) {
      equations.push_back(Constraint::make_equality(hyperplanes.emplace_back(factors.front().factor).to_affine()));
    }
  }
  const std::optional<Region> critical_set = equations.empty() ? std::nullopt : region.intersect_with(equations);
  const bool is_peak = critical_set && min_peak_ratio * abs(denominator(find_simple_point(*critical_set))) <=
                                           std::max(abs(denominator(find_simple_point(region, 1))),
                                                    abs(denominator(find_simple_point(region, 2))));
  return is_peak ? hyperplanes : std::vector<Polynomial>{};
}

/// Hyperplanes through narrow peaks, which would otherwise be oblique ridges of a cube, and through the zeros of linear
/// factors, at which a curved denominator may vanish too. Both then lie on faces.
std::vector<Polynomial> find_splitting_hyperplanes(const Region& region, const FactoredValue& value) {
  std::vector<Polynomial> peaks;
  std::vector<Polynomial> zeros;
  bool has_curved_denominator = false;
  for (std::size_t index = 0; index < value.get_factors().size(); ++index) {
    const Polynomial& factor = value.get_factors()[index];
    const std::vector<std::size_t> variables = factor.get_variables();
    if (factor.get_degree() == 1) {
      zeros.push_back(factor);
    } else if (value.is_denominator(index) && variables.size() > 1) {
      has_curved_denominator = has_curved_denominator || compute_sign_on_box(region, factor) == 0;
      std::ranges::move(find_critical_hyperplanes(region, factor), std::back_inserter(peaks));
    } else if (const Interval& range = region.get_bounds(variables.front());
               value.is_denominator(index) && region.get_dimension() > 1 &&
               (!region.get_non_axis_aligned_faces().empty() || !range.is_bounded())) {
      for (const numeric::Root& pole : numeric::find_roots(factor)) {
        if (is_narrow_peak(pole, range)) {
          peaks.emplace_back(Affine::make_variable(variables.front()) -
                             find_simplest_fraction(pole.real - pole.imaginary / 4, pole.real + pole.imaginary / 4));
        }
      }
    }
  }
  peaks.insert(peaks.end(), zeros.begin(), has_curved_denominator ? zeros.end() : zeros.begin());
  return peaks;
}

std::vector<Cell> split_at_features(const Region& region, const FactoredValue& value) {
  std::vector<Cell> parts{{region, 1}};
  for (const Polynomial& hyperplane : find_splitting_hyperplanes(region, value)) {
    for (const Cell& part : parts.size() < max_part_count ? std::exchange(parts, {}) : std::vector<Cell>{}) {
      std::ranges::move(
          split_at_linear_factors(part, hyperplane, Resolution::make_almost_everywhere(region.get_flat())),
          std::back_inserter(parts));
    }
  }
  return parts;
}

/// A power of two near the geometric mean of the magnitudes of the poles on the axis of `variable`.
Rational estimate_scale(const FactoredValue& value, std::size_t variable) {
  double log_product = 0;
  double pole_count = 0;
  for (std::size_t index = 0; index < value.get_factors().size(); ++index) {
    if (!value.is_denominator(index)) {
      continue;
    }
    std::vector<Polynomial::Term> terms = value.get_factors()[index].get_terms();
    std::erase_if(terms, [&](const Polynomial::Term& term) {
      return std::ranges::any_of(term.powers, [&](const auto& power) { return power.variable != variable; });
    });
    if (terms.size() > 1) {
      log_product += compute_log_abs(terms.back().coefficient / terms.front().coefficient);
      pole_count += static_cast<double>(terms.front().powers.front().exponent -
                                        (terms.back().powers.empty() ? 0 : terms.back().powers.front().exponent));
    }
  }
  return pow(Rational{2}, std::llround(log_product / std::max(pole_count, 1.0) / std::numbers::ln2));
}

/// A smallest set of variables that are 1 at a vertex of the unit cube where `factor` vanishes.
std::optional<std::vector<std::size_t>> find_zero_vertex(const Polynomial& factor) {
  const std::vector<std::size_t> variables = factor.get_variables();
  const bool is_origin_only = factor.get_common_sign() != 0 || variables.size() > max_vertex_search_dimension;
  std::optional<std::vector<std::size_t>> best_unit_variables;
  for (std::size_t vertex_mask = 0; vertex_mask < (is_origin_only ? 1 : std::size_t{1} << variables.size());
       ++vertex_mask) {
    Point vertex(variables.back() + 1);
    std::vector<std::size_t> unit_variables;
    for (std::size_t i = 0; (vertex_mask >> i) != 0; ++i) {
      if (((vertex_mask >> i) & 1U) != 0) {
        vertex[unit_variables.emplace_back(variables[i])] = 1;
      }
    }
    if ((!best_unit_variables || unit_variables.size() < best_unit_variables->size()) && factor(vertex).is_zero()) {
      best_unit_variables = std::move(unit_variables);
    }
  }
  return best_unit_variables;
}

/// A minimal set of variables such that `factor` vanishes wherever they all do. It must vanish at the origin.
std::vector<std::size_t> find_vanishing_set(const Polynomial& factor) {
  const std::vector<Polynomial::Term> terms = factor.get_terms();
  std::vector<std::size_t> vanishing_set = factor.get_variables();
  for (const std::size_t candidate : factor.get_variables()) {
    const auto is_retained = [&](const Polynomial::Power& power) {
      return power.variable != candidate && std::ranges::count(vanishing_set, power.variable) > 0;
    };
    if (std::ranges::all_of(terms, [&](const auto& term) { return std::ranges::any_of(term.powers, is_retained); })) {
      std::erase(vanishing_set, candidate);
    }
  }
  return vanishing_set;
}

/// One step of sector decomposition at a vertex where `factor` vanishes. Empty if there is none.
std::vector<FactoredValue> split_at_zero_vertex(const FactoredValue& value, const Polynomial& factor) {
  const std::optional<std::vector<std::size_t>> unit_variables = find_zero_vertex(factor);
  if (!unit_variables) {
    return {};
  }
  if (!unit_variables->empty()) {  // The second half is reflected, which moves the vertex towards the origin.
    return {value.substitute_linear(unit_variables->front(), {}, make_constant({1, 2})),
            value.substitute_linear(unit_variables->front(), make_constant(1), make_constant({-1, 2}), -1)};
  }
  std::vector<FactoredValue> sectors;
  const std::vector<std::size_t> variables = find_vanishing_set(factor);
  for (const std::size_t max_variable : variables) {
    FactoredValue& sector = sectors.emplace_back(value);
    for (const std::size_t other_variable : variables) {
      sector = other_variable == max_variable
                   ? sector
                   : sector.substitute_linear(other_variable, {}, Polynomial::make_variable(max_variable));
    }
  }
  return sectors;
}

class ChartCollector {
 public:
  explicit ChartCollector(std::vector<std::size_t> variables) : variables_{std::move(variables)} {}

  /// Maps each axis to (0, 1) or to (0, infinity), and lists the latter in `half_lines`.
  void add_cylinder(const FactoredValue& value, std::span<const CylinderAxis> axes,
                    std::vector<std::size_t> half_lines) {
    if (axes.empty()) {
      add_orthant(value, half_lines);
      return;
    }
    const auto& [variable, lower, upper] = axes.front();
    if (lower && upper) {
      add_cylinder(value.substitute_linear(variable, Polynomial{*lower}, Polynomial{*upper - *lower}), axes.subspan(1),
                   std::move(half_lines));
      return;
    }
    half_lines.push_back(variable);
    const Polynomial origin{lower ? *lower : upper.value_or(Affine{})};
    for (const int direction : {-1, 1}) {
      if (!(direction < 0 ? lower : upper)) {
        add_cylinder(value.substitute_linear(variable, origin, make_constant(direction), direction), axes.subspan(1),
                     half_lines);
      }
    }
  }

  std::vector<CubeIntegrand> take_charts() { return std::move(charts_); }

 private:
  void add_orthant(const FactoredValue& value, std::span<const std::size_t> half_lines) {
    if (half_lines.empty()) {
      add_cube(value, 0);
      return;
    }
    const std::size_t variable = half_lines.back();
    const FactoredValue scaled = value.substitute_linear(variable, {}, make_constant(estimate_scale(value, variable)));
    add_orthant(scaled, half_lines.first(half_lines.size() - 1));
    add_orthant(scaled.substitute_reciprocal(variable), half_lines.first(half_lines.size() - 1));
  }

  /// Where a leaf has a pole on a face, a test that vanishes there must be resolved too, since it may exclude the leaf.
  void add_cube(const FactoredValue& value, std::size_t depth) {
    const std::vector<Polynomial>& factors = value.get_factors();
    bool has_pole = false;
    for (std::size_t index = 0; index < factors.size(); ++index) {
      has_pole = has_pole || (factors[index].get_term_count() == 1 && value.is_denominator(index));
    }
    for (std::size_t index = 0; index < factors.size() && depth < max_sector_depth; ++index) {
      if (factors[index].get_term_count() > 1 && (value.is_denominator(index) || (has_pole && value.is_test(index)))) {
        const std::vector<FactoredValue> sectors = split_at_zero_vertex(value, factors[index]);
        for (const FactoredValue& sector : sectors) {
          add_cube(sector, depth + 1);
        }
        if (!sectors.empty()) {
          return;
        }
      }
    }
    if (charts_.size() == max_chart_count) {
      throw Undecidable{"a piece has too many parts for numerical integration: the maximum is " +
                        std::to_string(max_chart_count)};
    }
    charts_.push_back({value, variables_});
  }

  std::vector<std::size_t> variables_;
  std::vector<CubeIntegrand> charts_;
};

}  // namespace

std::vector<CubeIntegrand> map_to_unit_cubes(const Cell& cell) {
  const FactoredValue value{cell.value};
  ChartCollector collector{cell.region.get_flat().get_free_coordinates()};
  for (const Cell& part : split_at_features(cell.region, value)) {
    for (const Cylinder& cylinder : split_into_cylinders(part.region)) {
      collector.add_cylinder(value, cylinder, {});
    }
  }
  return collector.take_charts();
}

}  // namespace hastings
