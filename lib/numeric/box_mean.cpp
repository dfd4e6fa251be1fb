#include "box_mean.hpp"

#include <algorithm>
#include <array>

#include "gauss_legendre.hpp"

namespace hastings::numeric {
namespace {

/// Above these dimensions a tensor rule has too many nodes. The first applies to any box, the second to a box with
/// several leaves.
constexpr std::size_t max_gauss_dimension = 12;
constexpr std::size_t max_branching_gauss_dimension = 4;
constexpr std::size_t sobol_point_count = 128;
/// Covers the rounding in the computation of an error bound.
constexpr double bound_inflation = 1 + 1e-9;

/// The Bernstein ellipse with parameter `rho` has semi-major axis `radius`, so it lies in the disc of that radius.
struct Ellipse {
  double rho;
  double radius = (rho + 1 / rho) / 2;
};
constexpr std::array<Ellipse, 6> ellipses{{{2}, {4}, {8}, {32}, {256}, {8192}}};

std::size_t find_max_index(const AxisValues& values) {
  return static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
}

/// For each ellipse, a bound on |term| with z[axis] in it and the other coordinates in [-1, 1].
std::array<double, ellipses.size()> bound_on_ellipses(const ExpandedValue& value, const ExpandedValue::Term& term,
                                                      std::size_t axis) {
  std::array<double, ellipses.size()> bounds{};
  bounds.fill(term.constant.get_max_magnitude() * bound_inflation);
  for (const auto& [index, exponent] : term.powers) {
    const ExpandedValue::Factor& factor = value.get_factor(index);
    const std::vector<double> sums = factor.expander.sum_by_degree(factor.expansion.value(), axis);
    for (std::size_t i = 0; i < ellipses.size(); ++i) {
      double variation = 0;
      for (std::size_t degree = sums.size(); degree-- > 1;) {
        variation = (variation + sums[degree]) * ellipses[i].radius;
      }
      const double magnitude = exponent > 0 ? std::max(sums.front() + variation, 0.25)
                                            : factor.model.get_min_magnitude() - variation * bound_inflation;
      bounds[i] = magnitude > 0 ? bounds[i] * raise_to_power(magnitude, exponent) : infinity;
    }
  }
  return bounds;
}

/// Bounds the rounding error of `evaluate_term` anywhere in the cube, by the mean value theorem, plus that of the
/// weighted sum over `node_count` nodes.
double bound_rounding_error(const ExpandedValue& value, const ExpandedValue::Term& term, double node_count) {
  double magnitude = term.constant.get_max_magnitude();
  double relative_error = term.constant.remainder * 2 + epsilon * static_cast<double>(value.get_dimension() + 2) +
                          node_count * static_cast<double>(std::numeric_limits<long double>::epsilon());
  for (const auto& [index, exponent] : term.powers) {
    const ExpandedValue::Factor& factor = value.get_factor(index);
    const double error = factor.expander.bound_evaluation_error(factor.expansion.value());
    const double extreme_magnitude = exponent > 0 ? std::max(factor.model.get_max_magnitude() + error, 0.25)
                                                  : std::max(factor.model.get_min_magnitude() - error, 0.0);
    magnitude *= raise_to_power(extreme_magnitude, exponent);
    relative_error += std::abs(exponent) * (error / extreme_magnitude + epsilon) + epsilon;
  }
  return magnitude * relative_error * bound_inflation;
}

}  // namespace

struct BoxMeanEvaluator::GaussPlan {
  Orders orders;
  AxisValues axis_errors;
  double truncation_error = 0;
  double rounding_error = 0;
};

BoxMeanEvaluator::BoxMeanEvaluator(ExpandedValue value, double max_node_count) : value_{std::move(value)} {
  const double order = std::pow(max_node_count, 1 / static_cast<double>(value_.get_dimension()));
  max_order_ = static_cast<std::size_t>(std::clamp(order, 2.0, 24.0));
}

/// With |f| <= M on the ellipse, the Chebyshev coefficients are at most 2 M rho^-j. A rule of order n is exact for odd
/// j and for j < 2n, and otherwise has an error of at most 4/3, so its total error is at most 8/3 M rho^-2n / (1 -
/// rho^-2). The error of a tensor rule is the sum over the axes.
BoxMeanEvaluator::GaussPlan BoxMeanEvaluator::plan_gauss_rule(const ExpandedValue::Leaf& leaf, double tolerance) const {
  GaussPlan plan;
  double node_count = 1;
  for (std::size_t axis = 0; axis < value_.get_dimension(); ++axis) {
    const bool is_constant = std::ranges::all_of(leaf.term->powers, [&](const auto& power) {
      return value_.get_factor(power.first).expander.get_degree(axis) == 0;
    });
    std::size_t order = 1;
    double error = 0;
    if (!is_constant) {
      std::array<double, ellipses.size()> errors = bound_on_ellipses(value_, *leaf.term, axis);
      for (std::size_t i = 0; i < ellipses.size(); ++i) {
        errors[i] = std::isnan(errors[i]) ? infinity : errors[i] * 8 / 3 / (ellipses[i].rho * ellipses[i].rho - 1);
      }
      for (error = std::ranges::min(errors); error > tolerance && order < max_order_; ++order) {
        std::ranges::transform(errors, ellipses, errors.begin(), [](double bound, const Ellipse& ellipse) {
          return bound / (ellipse.rho * ellipse.rho);
        });
        error = std::ranges::min(errors);
      }
    }
    plan.orders.push_back(order);
    plan.axis_errors.push_back(error);
    plan.truncation_error += error * bound_inflation;
    node_count *= static_cast<double>(order);
  }
  plan.rounding_error = bound_rounding_error(value_, *leaf.term, node_count);
  return plan;
}

/// Selects each node of the tensor rule, and calls `visit` with its weight.
template <class Visitor>
void BoxMeanEvaluator::for_each_node(const Orders& orders, const Visitor& visit) {
  PerAxis<const GaussNode*> rules;
  for (const std::size_t order : orders) {
    rules.push_back(get_gauss_rule(order).data());
  }
  Orders indices(orders.size());
  AxisValues z(orders.size());
  for (std::size_t carry = 0; carry < orders.size();) {
    double weight = 1;
    for (std::size_t axis = 0; axis < orders.size(); ++axis) {
      z[axis] = rules[axis][indices[axis]].abscissa;
      weight *= rules[axis][indices[axis]].weight;
    }
    value_.select_point({z.data(), z.size()});
    visit(weight);
    for (carry = 0; carry < orders.size() && ++indices[carry] == orders[carry]; ++carry) {
      indices[carry] = 0;
    }
  }
}

/// A point estimate. No bound depends on it.
double BoxMeanEvaluator::estimate_mean(std::int64_t exponent) {
  const std::size_t dimension = value_.get_dimension();
  double sum = 0;
  if (dimension <= max_branching_gauss_dimension) {
    for_each_node(Orders(dimension, dimension <= 2 ? 4 : 3),
                  [&](double weight) { sum += weight * value_.evaluate_value(exponent); });
    return sum;
  }
  if (!sobol_) {
    sobol_.emplace(dimension);
  }
  AxisValues z(dimension);
  for (std::size_t i = 0; i < sobol_point_count; ++i) {
    std::ranges::generate(z, [&] { return std::ldexp(static_cast<double>((*sobol_)()), -63) - 1; });
    value_.select_point({z.data(), z.size()});
    sum += value_.evaluate_value(exponent) / sobol_point_count;
  }
  return sum;
}

BoxMean BoxMeanEvaluator::enclose_bounded_mean(std::span<const ExpandedValue::Leaf> leaves) {
  const ExpandedValue::Leaf& central_leaf = leaves.front();
  const std::size_t dimension = value_.get_dimension();
  std::optional<std::int64_t> max_exponent;
  for (const ExpandedValue::Leaf& leaf : leaves) {
    max_exponent = leaf.model.is_zero() ? max_exponent : std::max(max_exponent, std::optional{leaf.model.exponent});
  }
  if (!max_exponent) {
    return {0, 0, 0};
  }
  const std::int64_t exponent = *max_exponent;
  const TaylorModel model = central_leaf.model.rescale_to_exponent(exponent);

  BoxMean range{model.lower, 0, model.upper};
  BoxMean correction{0, 0, 0};
  for (const ExpandedValue::Leaf& leaf : leaves.subspan(1)) {
    const TaylorModel leaf_model = leaf.model.rescale_to_exponent(exponent);
    const TaylorModel difference = leaf_model - model;
    range = {std::min(range.lower, leaf_model.lower), 0, std::max(range.upper, leaf_model.upper)};
    correction.lower += leaf.fraction * std::min(difference.lower, 0.0) * bound_inflation;
    correction.upper += leaf.fraction * std::max(difference.upper, 0.0) * bound_inflation;
  }
  const double correction_error = correction.upper - correction.lower;

  double mean = model.constant;
  double error = model.remainder;
  std::optional<std::size_t> split_axis = find_max_index(value_.measure_variation(*central_leaf.term));
  bool has_gauss_mean = false;
  if (dimension <= (leaves.size() == 1 ? max_gauss_dimension : max_branching_gauss_dimension) &&
      error > correction_error / 4) {
    // The boxes on a curved branch boundary limit the accuracy, so the others need fewer digits.
    const double relative_tolerance = !value_.has_branches() || dimension == 1 ? 1e-16 : dimension == 2 ? 1e-13 : 1e-7;
    const double scale = scale_by_power_of_two(1, central_leaf.model.exponent - exponent);
    const GaussPlan plan = plan_gauss_rule(
        central_leaf,
        std::max(relative_tolerance * central_leaf.model.get_max_magnitude(), correction_error / 8 / scale));
    if (const double gauss_error = (plan.truncation_error + plan.rounding_error) * scale;
        gauss_error < std::max(error, 1e-12 * model.get_max_magnitude())) {
      long double sum = 0;
      for_each_node(plan.orders,
                    [&](double weight) { sum += weight * value_.evaluate_term(*central_leaf.term, exponent); });
      mean = static_cast<double>(sum);
      error = gauss_error;
      has_gauss_mean = true;
      if (plan.truncation_error > plan.rounding_error) {
        split_axis = find_max_index(plan.axis_errors);
      } else if (error <= 1e-9 * model.get_max_magnitude()) {
        split_axis.reset();
      }
    }
  }
  if (leaves.size() > 1 && (correction_error >= error || !split_axis)) {
    split_axis = find_max_index(value_.get_test_variation());
  }
  error += 2 * epsilon * (std::abs(mean) + error + correction_error) + underflow_bound;
  BoxMean result{std::max(range.lower, mean - error + correction.lower),
                 has_gauss_mean && leaves.size() == 1 ? mean : estimate_mean(exponent),
                 std::min(range.upper, mean + error + correction.upper), exponent, split_axis};
  result.estimate = std::clamp(std::isfinite(result.estimate) ? result.estimate : mean, result.lower, result.upper);
  return result;
}

BoxMean BoxMeanEvaluator::enclose_mean(std::shared_ptr<const RationalBox> box, std::int64_t depth, Anchors& anchors) {
  const std::vector<ExpandedValue::Leaf> leaves = value_.select_box(std::move(box), std::move(anchors));
  const auto unbounded_leaf = std::ranges::find_if(leaves, [](const auto& leaf) { return !leaf.model.is_bounded(); });
  BoxMean result;
  if (unbounded_leaf == leaves.end()) {
    result = enclose_bounded_mean(leaves);
  } else if (unbounded_leaf->term != nullptr || leaves.size() > 1) {
    // The pole may lie where its branch does not apply, so bisection alternates between the tests and the denominators.
    const bool is_test_split = leaves.size() > 1 && (depth % 2 == 0 || unbounded_leaf->term == nullptr);
    result.split_axis =
        find_max_index(is_test_split ? value_.get_test_variation() : value_.measure_variation(*unbounded_leaf->term));
  }
  anchors = value_.get_anchors();
  return result;
}

}  // namespace hastings::numeric
