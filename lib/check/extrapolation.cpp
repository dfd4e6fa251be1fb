#include "extrapolation.hpp"

#include <algorithm>
#include <cmath>

namespace hastings {

Amount extrapolate_limit(const std::array<Amount, 3>& values) {
  // If the ratio of consecutive changes exceeds `max_ratio`, there may be no limit.
  constexpr double max_ratio = 0.8;
  if (!std::ranges::all_of(values, &Amount::is_finite)) {
    return std::ranges::all_of(values, &Amount::is_infinite) ? Amount::make_infinite() : Amount::make_unknown();
  }
  // The differences are taken in this unit, so that they neither overflow nor underflow.
  Rational unit;
  for (const Amount& value : values) {
    unit = std::max({unit, abs(value.get_lower_bound()), abs(value.get_upper_bound())});
  }
  if (unit.is_zero()) {
    return values.back();
  }
  const Amount last_value = values[2] / unit;
  const double magnitude = std::abs(last_value.to_double());
  const double previous_change = ((values[1] - values[0]) / unit).to_double();
  const double change = ((values[2] - values[1]) / unit).to_double();
  const double noise_floor = last_value.get_absolute_error() + link_relative_error * magnitude;
  const double ratio = std::abs(change) <= noise_floor ? 0 : change / previous_change;
  if (ratio > max_ratio && std::abs(change) > 1e-3 * magnitude) {
    return Amount::make_unknown();
  }
  const double tail = ratio > 0 && ratio <= max_ratio ? change * ratio / (1 - ratio) : 0;
  const double error =
      std::max({std::abs(change) * (tail == 0 ? 4 : 1), std::abs(tail), std::abs(previous_change) / 4}) + noise_floor;
  return Amount::make_approximate(last_value.to_double() + tail, error) * unit;
}

Amount extrapolate_remainder(const std::array<double, 3>& values, double noise_floor) {
  constexpr double max_ratio = 0.7;
  const double change = values[2] - values[1];
  if (std::abs(change) <= noise_floor) {
    return Amount::make_approximate(0, 3 * std::abs(change));
  }
  const double ratio = std::abs(change / (values[1] - values[0]));
  if (!(ratio <= max_ratio)) {
    return Amount::make_unknown();
  }
  // Changes that decrease like a power of the scale leave up to three times the geometric remainder.
  const double remainder = change * ratio / (1 - ratio);
  return Amount::make_approximate(remainder, std::max(3 * std::abs(remainder), std::abs(change)));
}

}  // namespace hastings
