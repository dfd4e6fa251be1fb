// Rejection samplers for the truncated normal distribution (Robert, 1995). Each accepts with probability above 1/3.
#pragma once

#include <algorithm>
#include <cmath>

namespace hastings::detail {

/// z - `start`, for a standard normal z in [`start`, `start` + `width`] and `start` >= 0. Unlike z, the difference
/// keeps its precision far in the tail.
double draw_normal_excess(auto& source, double start, double width) {
  if (width * (start + width / 2) <= 1) {
    while (true) {
      const double excess = width * source.uniform();
      if (source.exponential() >= excess * (start + excess / 2)) {
        return excess;
      }
    }
  }
  // The optimal rate of an exponential proposal solves rate - start = 1 / rate.
  const double scale = 1 / (start / 2 + std::hypot(start / 2, 1.0));
  while (true) {
    const double excess = scale * source.exponential();
    if (excess <= width && 2 * source.exponential() >= (excess - scale) * (excess - scale)) {
      return excess;
    }
  }
}

/// A standard normal draw in [`lower`, `upper`], which contains 0.
double draw_central_normal(auto& source, double lower, double upper) {
  const bool is_narrow = upper - lower < 2.5;
  while (true) {
    const double z = is_narrow ? lower + (upper - lower) * source.uniform() : source.normal();
    if (is_narrow ? 2 * source.exponential() >= z * z : lower <= z && z <= upper) {
      return z;
    }
  }
}

double draw_truncated_normal(auto& source, double mean, double sd, double lower, double upper) {
  const double start = (lower - mean) / sd;
  const double end = (upper - mean) / sd;
  const double width = (upper - lower) / sd;
  const double value = start >= 0 ? lower + sd * draw_normal_excess(source, start, width)
                       : end <= 0 ? upper - sd * draw_normal_excess(source, -end, width)
                                  : mean + sd * draw_central_normal(source, start, end);
  return std::clamp(value, lower, upper);
}

}  // namespace hastings::detail
