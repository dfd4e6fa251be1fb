// Interval arithmetic with rational endpoints, which may be open or unbounded. Results enclose the true range.
#pragma once

#include <functional>
#include <hastings/geometry/interval.hpp>

#include "prover/ball.hpp"

namespace hastings::prover {

/// A set of signs, as a bit mask.
using Signs = unsigned;
inline constexpr Signs negative = 1;
inline constexpr Signs zero = 2;
inline constexpr Signs positive = 4;
inline constexpr Signs any_sign = 7;

Signs multiply_signs(Signs a, Signs b);
Signs get_range_signs(const Interval& range);
/// The smallest interval that contains every number with one of `signs`.
Interval make_sign_range(Signs signs);

bool is_empty_range(const Interval& range);
Interval intersect_ranges(const Interval& a, const Interval& b);
Interval add_ranges(const Interval& a, const Interval& b);
Interval scale_range(const Interval& range, const Rational& scale);
Interval multiply_ranges(const Interval& a, const Interval& b);
Interval compute_abs_range(const Interval& range);
/// A negative power excludes the base 0.
Interval compute_power_range(const Interval& base, std::int64_t exponent);
/// The range of an increasing `function` whose values are in `codomain`. An endpoint at which it is undefined gives
/// the endpoint of `codomain`.
Interval map_increasing(const Interval& range, const std::function<Ball(const Ball&)>& function,
                        const Interval& codomain);
Interval enclose_ball(const Ball& ball);

}  // namespace hastings::prover
