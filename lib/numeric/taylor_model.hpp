// First-order Taylor models on the cube [-1, 1]^d, in doubles with an unlimited common exponent.
//
// The function lies within `remainder` of constant + slopes . z, and also in [lower, upper]; all times 2^exponent.
// Each operation adds its own rounding error to the remainder and rounds the range outwards.
#pragma once

#include <boost/container/static_vector.hpp>
#include <cmath>
#include <cstdint>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/rational.hpp>
#include <limits>

namespace hastings::numeric {

/// Twice the unit roundoff.
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();
inline constexpr double infinity = std::numeric_limits<double>::infinity();
/// Covers underflow in quantities that are normalised to about 1.
inline constexpr double underflow_bound = 0x1p-500;

/// One element for each axis, without allocation. A set of pairs has twice the coordinates of a state.
template <class Element>
using PerAxis = boost::container::static_vector<Element, 2 * limits::coordinates.max_count>;
using AxisValues = PerAxis<double>;

/// value * 2^exponent, for any exponent.
double scale_by_power_of_two(double value, std::int64_t exponent);

struct TaylorModel {
  static TaylorModel make_constant(const Rational& value, std::size_t dimension);
  static TaylorModel make_unbounded(std::size_t dimension);

  [[nodiscard]] bool is_bounded() const { return remainder < infinity; }
  [[nodiscard]] bool is_zero() const { return lower == 0 && upper == 0; }
  /// 1 or -1 if the function has that sign wherever it is not 0, and otherwise 0.
  [[nodiscard]] int get_sign() const { return lower >= 0 ? 1 : upper <= 0 ? -1 : 0; }
  [[nodiscard]] double get_max_magnitude() const { return std::max(-lower, upper); }
  [[nodiscard]] double get_min_magnitude() const { return std::max({lower, -upper, 0.0}); }
  /// An upper bound on the fraction of the cube on which the sign differs from that of `constant`.
  [[nodiscard]] double bound_opposite_sign_fraction() const;

  /// The same function, with `new_exponent`, which must be at least `exponent`.
  [[nodiscard]] TaylorModel rescale_to_exponent(std::int64_t new_exponent) const;
  /// Accounts for the rounding of terms whose magnitudes sum to `magnitude`, and intersects the two descriptions.
  void finish_operation(double magnitude);

  double constant = 0;
  AxisValues slopes;
  double remainder = 0;
  double lower = 0;
  double upper = 0;
  std::int64_t exponent = 0;
};

TaylorModel operator*(const TaylorModel& a, const TaylorModel& b);
TaylorModel operator-(const TaylorModel& a, const TaylorModel& b);
/// `exponent` must not be 0. A negative power is unbounded if the range of `base` contains 0.
TaylorModel pow(const TaylorModel& base, int exponent);

}  // namespace hastings::numeric
