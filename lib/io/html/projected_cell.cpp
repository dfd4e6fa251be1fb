#include "projected_cell.hpp"

#include <algorithm>
#include <bit>
#include <boost/random/sobol.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "geometry/projection.hpp"

namespace hastings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// An overlap below this fraction of a bin is treated as a rounding error of an edge.
constexpr double min_overlap_fraction = 1e-7;

Range to_double_range(const Interval& interval) {
  return {interval.lower.is_bounded() ? interval.lower.value.to_double() : -infinity,
          interval.upper.is_bounded() ? interval.upper.value.to_double() : infinity};
}

/// Returns `region` with copies of `plotted_coordinates` prepended.
Region lift_region(const Region& region, std::span<const std::size_t> plotted_coordinates) {
  std::vector<Constraint> copy_constraints;
  copy_constraints.reserve(plotted_coordinates.size());
  for (std::size_t i = 0; i < plotted_coordinates.size(); ++i) {
    copy_constraints.push_back(Constraint::make_equality(
        Affine::make_variable(plotted_coordinates.size() + plotted_coordinates[i]) - Affine::make_variable(i)));
  }
  return region.embed_in_space(region.size() + plotted_coordinates.size(), plotted_coordinates.size())
      .intersect_with(copy_constraints)
      .value();
}

/// Each free copy replaces one free coordinate, and the density is multiplied by the Jacobian of that substitution.
Cell lift_cell(const Cell& cell, std::span<const std::size_t> plotted_coordinates) {
  Region region = lift_region(cell.region, plotted_coordinates);
  const std::vector<std::size_t> free_copies =
      region.get_flat().truncate_coordinates(plotted_coordinates.size()).get_free_coordinates();
  std::vector<Affine> replaced_formulas;
  for (const std::size_t i : cell.region.get_flat().get_free_coordinates()) {
    if (const Affine* formula = region.get_flat().get_formula(plotted_coordinates.size() + i)) {
      replaced_formulas.push_back(*formula);
    }
  }
  const auto get_partial_derivative = [&](std::size_t row, std::size_t column) {
    return replaced_formulas[row].get_coefficient(free_copies[column]);
  };
  Rational jacobian = free_copies.empty() ? 1 : get_partial_derivative(0, 0);
  if (free_copies.size() == 2) {
    jacobian = jacobian * get_partial_derivative(1, 1) - get_partial_derivative(0, 1) * get_partial_derivative(1, 0);
  }
  Value value = Value{abs(jacobian)} * restrict_to_region(region, cell.value, plotted_coordinates.size());
  return {std::move(region), std::move(value)};
}

/// Expands the density about a point of `cell.region`, to reduce cancellation between polynomial terms.
NumericValue make_numeric_density(const Cell& cell) {
  Point origin = cell.value.is_constant() ? Point{} : find_simple_point(cell.region);
  for (Rational& x : origin) {
    x = Rational::from_double(x.to_double());
  }
  return NumericValue{cell.value, origin};
}

/// The first `node_count` = 2^k Sobol points in row-major order, shifted so that on each axis they form the midpoint
/// rule.
std::vector<double> generate_sobol_nodes(std::size_t dimension, std::size_t node_count) {
  std::vector<double> nodes(dimension * node_count, 0.5 / static_cast<double>(node_count));
  if (node_count > 1) {
    boost::random::sobol sequence{dimension};  // the sequence omits the origin
    for (double& value : std::span{nodes}.subspan(dimension)) {
      value += std::ldexp(static_cast<double>(sequence()), -64);
    }
  }
  return nodes;
}

/// Returns `point` with a small offset in a generic direction.
std::vector<double> perturb_point(std::vector<double> point) {
  double step = 1e-6;
  for (double& x : point) {
    step *= std::numbers::sqrt2;
    x += step * (1 + std::abs(x));
  }
  return point;
}

/// Sets `x` to the image of `t` under a map from (0, 1) onto `range`, and returns the derivative of that map.
double map_unit_interval(const Range& range, double t, double& x) {
  if (std::isfinite(range.from) && std::isfinite(range.to)) {
    x = std::lerp(range.from, range.to, t);
    return std::max(range.to - range.from, 0.0);
  }
  if (!std::isfinite(range.from) && !std::isfinite(range.to)) {
    x = 1 / (1 - t) - 1 / t;
    return 1 / ((1 - t) * (1 - t)) + 1 / (t * t);
  }
  x = std::isfinite(range.from) ? range.from + t / (1 - t) : range.to - t / (1 - t);
  return 1 / ((1 - t) * (1 - t));
}

template <class Visit>
void for_each_overlap(const Bins& bins, const Range& range, const Visit& visit) {
  const double range_length = range.to - range.from;
  for (std::size_t bin = bins.find_bin(std::max(range.from, bins.get_lower_edge())).value_or(bins.size());
       bin < bins.size() && bins.edges[bin] < range.to; ++bin) {
    const Range overlap = range.intersect_range({bins.edges[bin], bins.edges[bin + 1]});
    if (overlap.to - overlap.from > min_overlap_fraction * std::clamp(range_length, 0.0, bins.get_width(bin))) {
      visit(bin, overlap);
    }
  }
}

}  // namespace

Range compute_projected_range(const Region& region, std::size_t coordinate_index) {
  const bool is_tight = region.get_non_axis_aligned_faces().empty() || region.get_flat().is_free(coordinate_index);
  return to_double_range(is_tight ? region.compute_enclosure(coordinate_index)
                                  : lift_region(region, {&coordinate_index, 1}).compute_enclosure(0));
}

ProjectedCell::ProjectedCell(const Cell& cell, std::span<const std::size_t> plotted_coordinates)
    : ProjectedCell{lift_cell(cell, plotted_coordinates), plotted_coordinates.size()} {}

ProjectedCell::ProjectedCell(const Cell& lifted_cell, std::size_t plotted_count)
    : image_{lifted_cell.region.get_flat().truncate_coordinates(plotted_count)},
      coordinate_count_{lifted_cell.region.size()},
      density_{make_numeric_density(lifted_cell)},
      evaluation_cost_{
          static_cast<double>(estimate_evaluation_cost(lifted_cell.value) + 8 * lifted_cell.region.get_dimension())},
      is_uniform_box_{lifted_cell.value.is_constant() && lifted_cell.region.get_non_axis_aligned_faces().empty()} {
  const std::vector<std::size_t> variables = lifted_cell.region.get_flat().get_free_coordinates();
  axes_.resize(variables.size());
  Region projection = lifted_cell.region;
  for (std::size_t k = variables.size(); k-- > 0;) {
    const std::size_t variable = variables[k];
    IntegrationAxis& axis = axes_[k] = {variable, to_double_range(lifted_cell.region.get_bounds(variable))};
    if (!projection.get_non_axis_aligned_faces().empty()) {
      projection = project_region(projection, variable + 1);
    }
    for (const Constraint& face : projection.get_non_axis_aligned_faces()) {
      if (face.get_last_term().variable == variable) {
        (face.get_last_term().coefficient.get_sign() > 0 ? axis.lower_bounds : axis.upper_bounds)
            .emplace_back(Value{face.form.solve_for_variable(variable)});
      }
    }
  }
}

Range ProjectedCell::IntegrationAxis::get_range(std::span<const double> point) const {
  Range result = hull;
  for (const NumericValue& lower : lower_bounds) {
    result.from = std::max(result.from, lower(point).value);
  }
  for (const NumericValue& upper : upper_bounds) {
    result.to = std::min(result.to, upper(point).value);
  }
  return result;
}

std::size_t ProjectedCell::compute_node_count(const Bins& bins, double operation_budget) const {
  if (is_uniform_box_) {
    return 1;
  }
  double covered_bin_count = 1;
  for (const IntegrationAxis& axis : std::span{axes_}.first(image_.get_dimension())) {
    double overlap_count = 0;
    for_each_overlap(bins, axis.hull, [&](std::size_t /*bin*/, const Range& /*part*/) { ++overlap_count; });
    covered_bin_count *= std::max(overlap_count, 1.0);
  }
  const std::size_t unplotted_count = axes_.size() - image_.get_dimension();
  const double min_node_count = unplotted_count == 0 ? 4 : 16;
  const double max_node_count = unplotted_count == 0 ? 64 : 1024 * static_cast<double>(unplotted_count);
  return std::bit_floor(static_cast<std::size_t>(
      std::clamp(operation_budget / (covered_bin_count * evaluation_cost_), min_node_count, max_node_count)));
}

Estimate ProjectedCell::evaluate_fibre_integrand(std::span<const double> node, std::vector<double>& point) const {
  double volume = 1;
  for (std::size_t k = image_.get_dimension(); k < axes_.size(); ++k) {
    volume *= map_unit_interval(axes_[k].get_range(point), node[k], point[axes_[k].variable]);
  }
  // A node may fall on a null set of poles.
  const Estimate density = density_(point);
  const bool is_pole = !std::isfinite(density.value) && std::isfinite(density_(perturb_point(point)).value);
  return is_pole ? Estimate{} : Estimate{volume * std::max(density.value, 0.0), volume * density.error};
}

Estimate ProjectedCell::integrate_bins(const Bins& bins, const Range& clip_range, double operation_budget,
                                       const Visitor& visit) const {
  const std::size_t node_count = compute_node_count(bins, operation_budget);
  const std::vector<double> nodes = generate_sobol_nodes(axes_.size(), node_count);
  std::vector<double> point(coordinate_count_);
  Estimate total;
  const auto integrate_column = [&](std::size_t column, const Range& overlap) {
    for (std::size_t i = 0; i < node_count; ++i) {
      const auto node = std::span{nodes}.subspan(i * axes_.size(), axes_.size());
      const double width =
          image_.get_dimension() == 0 ? 1 : map_unit_interval(overlap, node[0], point[axes_[0].variable]);
      const auto accumulate_mass = [&](std::size_t row, double height) {
        const Estimate mass = evaluate_fibre_integrand(node, point);
        const double weight = width * height / static_cast<double>(node_count);
        total = {total.value + weight * mass.value, total.error + weight * mass.error};
        visit(column, row, overlap, weight * mass.value);
      };
      if (image_.get_dimension() < 2) {
        accumulate_mass(0, 1);
        continue;
      }
      for_each_overlap(bins, axes_[1].get_range(point), [&](std::size_t row, const Range& row_overlap) {
        accumulate_mass(row, map_unit_interval(row_overlap, node[1], point[1]));
      });
    }
  };
  if (image_.get_dimension() == 0) {
    integrate_column(0, clip_range);
  } else {
    for_each_overlap(bins, clip_range.intersect_range(axes_[0].hull), integrate_column);
  }
  return total;
}

}  // namespace hastings
