#include "taylor_model.hpp"

#include <algorithm>

#include "exact/arb.hpp"

namespace hastings::numeric {
namespace {

double round_up(double value) { return value + 2 * epsilon * std::abs(value) + underflow_bound; }
double round_down(double value) { return -round_up(-value); }

double sum_slopes(const TaylorModel& model) {
  double sum = 0;
  for (const double slope : model.slopes) {
    sum += std::abs(slope);
  }
  return sum * (1 + epsilon * static_cast<double>(model.slopes.size()));
}

/// 1/f = 1/c - (f - c)/c^2 + (f - c)^2/(c^2 f), for the constant term c.
TaylorModel compute_reciprocal(const TaylorModel& model) {
  if (model.get_min_magnitude() == 0) {
    return TaylorModel::make_unbounded(model.slopes.size());
  }
  const double reciprocal = 1 / model.constant;
  const double square = reciprocal * reciprocal;
  const double variation = sum_slopes(model) + model.remainder;
  TaylorModel result{
      reciprocal,      model.slopes,    square * (model.remainder + variation * variation / model.get_min_magnitude()),
      1 / model.upper, 1 / model.lower, -model.exponent};
  for (double& slope : result.slopes) {
    slope *= -square;
  }
  result.finish_operation(std::abs(reciprocal) + square * variation);
  return result;
}

}  // namespace

double scale_by_power_of_two(double value, std::int64_t exponent) {
  constexpr std::int64_t max_exponent = 4'000;
  return std::ldexp(value, static_cast<int>(std::clamp(exponent, -max_exponent, max_exponent)));
}

TaylorModel TaylorModel::make_constant(const Rational& value, std::size_t dimension) {
  TaylorModel result{.slopes = AxisValues(dimension)};
  if (!value.is_zero()) {
    RealBall ball{value, 64};
    result.exponent = arf_abs_bound_lt_2exp_si(arb_midref(ball.get_pointer()));
    arb_mul_2exp_si(ball.get_pointer(), ball.get_pointer(), -result.exponent);
    result.lower = result.upper = result.constant = arf_get_d(arb_midref(ball.get_pointer()), ARF_RND_NEAR);
    result.finish_operation(1);
  }
  return result;
}

TaylorModel TaylorModel::make_unbounded(std::size_t dimension) {
  return {0, AxisValues(dimension), infinity, -infinity, infinity};
}

/// Hoeffding's bound: a uniform variable on [-1, 1] is sub-Gaussian with variance 1/3.
double TaylorModel::bound_opposite_sign_fraction() const {
  const double margin = std::abs(constant) - remainder;
  double sum_of_squares = underflow_bound;
  for (const double slope : slopes) {
    sum_of_squares += slope * slope;
  }
  return margin > 0 ? std::exp(-1.499 * margin * margin / sum_of_squares) + underflow_bound : 1;
}

TaylorModel TaylorModel::rescale_to_exponent(std::int64_t new_exponent) const {
  TaylorModel result = *this;
  result.exponent = new_exponent;
  if (new_exponent != exponent && is_bounded() && !is_zero()) {
    for (double* term : {&result.constant, &result.remainder, &result.lower, &result.upper}) {
      *term = scale_by_power_of_two(*term, exponent - new_exponent);
    }
    for (double& slope : result.slopes) {
      slope = scale_by_power_of_two(slope, exponent - new_exponent);
    }
    result.finish_operation(0);
  }
  return result;
}

void TaylorModel::finish_operation(double magnitude) {
  if (!std::isfinite(upper - lower)) {
    *this = make_unbounded(slopes.size());
    return;
  }
  lower = round_down(lower);
  upper = round_up(upper);
  remainder = round_up(remainder + 4 * epsilon * (magnitude + remainder));
  const double radius = round_up(sum_slopes(*this) + remainder);
  if (std::isfinite(constant + radius) && (remainder < upper - lower)) {
    lower = std::max(lower, round_down(constant - radius));
    upper = std::min(upper, round_up(constant + radius));
  } else {
    std::ranges::fill(slopes, 0);
    constant = lower / 2 + upper / 2;
    remainder = round_up(std::max(upper - constant, constant - lower));
  }
}

TaylorModel operator*(const TaylorModel& a, const TaylorModel& b) {
  if (!a.is_bounded() || !b.is_bounded()) {
    return TaylorModel::make_unbounded(a.slopes.size());
  }
  const double a_variation = sum_slopes(a) + a.remainder;
  const double b_variation = sum_slopes(b) + b.remainder;
  const auto [lower, upper] = std::minmax({a.lower * b.lower, a.lower * b.upper, a.upper * b.lower, a.upper * b.upper});
  TaylorModel result{
      a.constant * b.constant,
      a.slopes,
      std::abs(a.constant) * b.remainder + std::abs(b.constant) * a.remainder + a_variation * b_variation,
      lower,
      upper,
      a.exponent + b.exponent};
  for (std::size_t axis = 0; axis < result.slopes.size(); ++axis) {
    result.slopes[axis] = a.constant * b.slopes[axis] + b.constant * a.slopes[axis];
  }
  result.finish_operation((std::abs(a.constant) + a_variation) * (std::abs(b.constant) + b_variation));
  return result;
}

TaylorModel operator-(const TaylorModel& a, const TaylorModel& b) {
  const std::int64_t exponent = a.is_zero() ? b.exponent : b.is_zero() ? a.exponent : std::max(a.exponent, b.exponent);
  TaylorModel result = a.rescale_to_exponent(exponent);
  const TaylorModel subtrahend = b.rescale_to_exponent(exponent);
  const double magnitude =
      std::abs(result.constant) + sum_slopes(result) + std::abs(subtrahend.constant) + sum_slopes(subtrahend);
  result.constant -= subtrahend.constant;
  result.remainder += subtrahend.remainder;
  result.lower -= subtrahend.upper;
  result.upper -= subtrahend.lower;
  for (std::size_t axis = 0; axis < result.slopes.size(); ++axis) {
    result.slopes[axis] -= subtrahend.slopes[axis];
  }
  result.finish_operation(magnitude);
  return result;
}

TaylorModel pow(const TaylorModel& base, int exponent) {
  if (exponent < 0) {
    return pow(compute_reciprocal(base), -exponent);
  }
  if (exponent == 1) {
    return base;
  }
  const TaylorModel root = pow(base, exponent / 2);
  TaylorModel square = root * root;
  if (square.is_bounded()) {
    square.lower = std::max(square.lower, 0.0);
  }
  return exponent % 2 == 0 ? square : square * base;
}

}  // namespace hastings::numeric
