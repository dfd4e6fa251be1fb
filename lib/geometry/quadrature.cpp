#include "quadrature.hpp"

#include <algorithm>
#include <hastings/exact/error.hpp>
#include <numeric>

#include "cube_charts.hpp"
#include "cylinders.hpp"
#include "exact/work_budget.hpp"
#include "numeric/expanded_value.hpp"
#include "numeric/gauss_legendre.hpp"

namespace hastings {
namespace {

using numeric::AxisValues;

/// An affine bound in the coordinates z of a box.
struct ScaledBound {
  [[nodiscard]] double evaluate_at(const AxisValues& z) const {
    return std::inner_product(slopes.begin(), slopes.end(), z.begin(), constant);
  }

  double constant = 0;
  AxisValues slopes;
};

class IntegralEstimator {
 public:
  explicit IntegralEstimator(const Cell& cell)
      : value_{cell.value},
        variables_{cell.region.get_flat().get_free_coordinates()},
        expanded_value_{numeric::FactoredValue{cell.value}, variables_, false} {}

  Rational operator()(const Region& part) {
    if (!std::ranges::all_of(variables_, [&](std::size_t i) { return part.get_bounds(i).is_bounded(); })) {
      return integrate_adaptively(part);
    }
    auto box = std::make_shared<numeric::RationalBox>();
    Rational volume = 1;
    for (const std::size_t variable : variables_) {
      box->centers.push_back(get_midpoint(part.get_bounds(variable)));
      volume *= 2 * box->half_widths.emplace_back(part.get_bounds(variable).upper.value - box->centers.back());
    }
    const auto leaves = expanded_value_.select_box(box, expanded_value_.get_anchors());
    if (leaves.size() > 1 && variables_.size() == 1) {
      return integrate_adaptively(part);
    }
    if (!select_rule(leaves)) {
      return 0;
    }
    double mean = 0;
    AxisValues z(variables_.size());
    for (const Cylinder& cylinder : split_into_cylinders(part)) {
      std::vector<std::pair<ScaledBound, ScaledBound>> bounds;
      for (std::size_t axis = 0; axis < variables_.size(); ++axis) {
        const CylinderAxis& source = cylinder[variables_.size() - 1 - axis];
        bounds.emplace_back(scale_bound(source.lower.value(), *box, axis),
                            scale_bound(source.upper.value(), *box, axis));
      }
      mean += apply_rule(bounds, 0, z);
    }
    if (!std::isfinite(mean)) {
      throw Undecidable{"a density is undefined or unbounded where it is integrated"};
    }
    return Rational::from_double(mean) * pow(Rational{2}, exponent_) * volume;
  }

 private:
  [[nodiscard]] Rational integrate_adaptively(const Region& part) const {
    const Cell cell{part, value_};
    return enclose_integral({&cell, 1}, 0).get_estimate();
  }

  /// Selects higher orders where the value varies more or has several leaves. Returns false if the value is 0.
  bool select_rule(std::span<const numeric::ExpandedValue::Leaf> leaves) {
    std::optional<std::int64_t> exponent;
    AxisValues variation(variables_.size());
    for (const auto& leaf : leaves) {
      if (leaf.term != nullptr && !leaf.model.is_zero()) {
        exponent = std::max(exponent, std::optional{expanded_value_.get_exponent(*leaf.term)});
        std::ranges::transform(variation, expanded_value_.measure_variation(*leaf.term), variation.begin(),
                               std::ranges::max);
      }
    }
    exponent_ = exponent.value_or(0);
    orders_.clear();
    for (const double axis_variation : variation) {
      const double order = (leaves.size() > 1 ? 10 : 4) + std::ceil(3 * std::sqrt(axis_variation));
      orders_.push_back(static_cast<std::size_t>(std::min(order, double{numeric::max_gauss_order})));
    }
    return exponent.has_value();
  }

  [[nodiscard]] ScaledBound scale_bound(const Affine& bound, const numeric::RationalBox& box, std::size_t axis) const {
    Rational constant = bound.get_constant() - box.centers[axis];
    AxisValues slopes(variables_.size());
    for (const auto& [variable, coefficient] : bound.get_terms()) {
      const auto other_axis = static_cast<std::size_t>(std::ranges::find(variables_, variable) - variables_.begin());
      constant += coefficient * box.centers[other_axis];
      slopes[other_axis] = (coefficient * box.half_widths[other_axis] / box.half_widths[axis]).to_double();
    }
    return {(constant / box.half_widths[axis]).to_double(), slopes};
  }

  double apply_rule(std::span<const std::pair<ScaledBound, ScaledBound>> bounds, std::size_t axis, AxisValues& z) {
    if (axis == bounds.size()) {
      expanded_value_.select_point({z.data(), z.size()});
      return expanded_value_.evaluate_value(exponent_);
    }
    charge_work(orders_[axis], 40);
    const double lower = bounds[axis].first.evaluate_at(z);
    const double half_width = (bounds[axis].second.evaluate_at(z) - lower) / 2;
    double sum = 0;
    for (const auto& [abscissa, weight] : numeric::get_gauss_rule(orders_[axis])) {
      z[axis] = lower + half_width * (1 + abscissa);
      sum += weight * apply_rule(bounds, axis + 1, z);
    }
    return sum * half_width;
  }

  Value value_;
  std::vector<std::size_t> variables_;
  numeric::ExpandedValue expanded_value_;
  /// The Gauss order on each axis, for the current subregion.
  std::vector<std::size_t> orders_;
  std::int64_t exponent_ = 0;
};

}  // namespace

Amount enclose_integral(std::span<const Cell> cells, double evaluation_count) {
  try {
    std::vector<numeric::CubeIntegrand> integrands;
    for (const Cell& cell : cells) {
      if (cell.value.is_undefined()) {
        return Amount::make_unknown();
      }
      std::ranges::move(map_to_unit_cubes(cell), std::back_inserter(integrands));
    }
    return numeric::integrate_over_cubes(integrands, evaluation_count);
  } catch (const Undecidable&) {
    return Amount::make_unknown();
  }
}

std::function<Rational(const Region&)> make_integral_estimator(const Cell& cell) { return IntegralEstimator{cell}; }

}  // namespace hastings
