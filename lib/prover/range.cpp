#include "prover/range.hpp"

namespace hastings::prover {
namespace {

constexpr std::int64_t max_range_exponent = 64;

End make_end(Rational value, bool is_open) {
  return is_open ? End::open(std::move(value)) : End::closed(std::move(value));
}

End scale_end(const End& end, const Rational& scale) {
  return end.is_bounded() ? End{end.value * scale, end.kind} : end;
}

/// Whether `a` is further out than `b`, as lower ends (`direction` -1) or as upper ends (`direction` 1).
bool is_outside(const End& a, const End& b, int direction) {
  if (!a.is_bounded() || !b.is_bounded()) {
    return b.is_bounded();
  }
  return a.value == b.value ? b.is_open() && !a.is_open() : (a.value > b.value) == (direction > 0);
}

Interval compute_hull(const Interval& a, const Interval& b) {
  return {is_outside(a.lower, b.lower, -1) ? a.lower : b.lower, is_outside(a.upper, b.upper, 1) ? a.upper : b.upper};
}

/// Both ends are those of non-negative ranges.
End multiply_ends(const End& a, const End& b) {
  if (a == End::closed(0) || b == End::closed(0)) {
    return End::closed(0);
  }
  return a.is_bounded() && b.is_bounded() ? make_end(a.value * b.value, a.is_open() || b.is_open()) : End{};
}

/// The hull of `map_magnitudes(sign, magnitudes)` over the parts of `range` on each side of 0.
template <class Function>
Interval map_by_sign(const Interval& range, const Function& map_magnitudes) {
  const Signs signs = get_range_signs(range);
  const auto map_side = [&](int sign) {
    return map_magnitudes(sign, intersect_ranges(scale_range(range, sign), make_sign_range(zero | positive)));
  };
  return (signs & negative) == 0   ? map_side(1)
         : (signs & positive) == 0 ? map_side(-1)
                                   : compute_hull(map_side(-1), map_side(1));
}

/// Doubles round to 0 or to infinity outside their range, and the bound stays valid.
End convert_bound(const Ball& ball, int direction, bool is_open) {
  const double bound = ball.is_finite() ? ball.get_bound(direction) : std::nan("");
  return std::isfinite(bound) ? make_end(Rational::from_double(bound), is_open) : End{};
}

}  // namespace

Signs multiply_signs(Signs a, Signs b) {
  const Signs flipped = (b & zero) | (b & negative) << 2U | (b & positive) >> 2U;
  return ((a & positive) != 0 ? b : 0) | ((a & negative) != 0 ? flipped : 0) | (b != 0 ? a & zero : 0);
}

Signs get_range_signs(const Interval& range) {
  if (is_empty_range(range)) {
    return 0;
  }
  return (!range.lower.is_bounded() || range.lower.value.get_sign() < 0 ? negative : 0) |
         (range.contains(0) ? zero : 0) |
         (!range.upper.is_bounded() || range.upper.value.get_sign() > 0 ? positive : 0);
}

Interval make_sign_range(Signs signs) {
  const End origin = make_end(0, (signs & zero) == 0);
  return {(signs & negative) != 0 ? End{} : origin, (signs & positive) != 0 ? End{} : origin};
}

bool is_empty_range(const Interval& range) {
  const auto& [lower, upper] = range;
  return range.is_bounded() &&
         (lower.value == upper.value ? lower.is_open() || upper.is_open() : lower.value > upper.value);
}

Interval intersect_ranges(const Interval& a, const Interval& b) {
  return {is_outside(a.lower, b.lower, -1) ? b.lower : a.lower, is_outside(a.upper, b.upper, 1) ? b.upper : a.upper};
}

Interval add_ranges(const Interval& a, const Interval& b) {
  const auto add_ends = [](const End& x, const End& y) {
    return x.is_bounded() && y.is_bounded() ? make_end(x.value + y.value, x.is_open() || y.is_open()) : End{};
  };
  return {add_ends(a.lower, b.lower), add_ends(a.upper, b.upper)};
}

Interval scale_range(const Interval& range, const Rational& scale) {
  if (scale.is_zero() || scale == 1) {
    return scale == 1 ? range : Interval::point(0);
  }
  return scale.get_sign() > 0 ? Interval{scale_end(range.lower, scale), scale_end(range.upper, scale)}
                              : Interval{scale_end(range.upper, scale), scale_end(range.lower, scale)};
}

Interval multiply_ranges(const Interval& a, const Interval& b) {
  return map_by_sign(a, [&](int left_sign, const Interval& left) {
    return map_by_sign(b, [&](int right_sign, const Interval& right) {
      return scale_range({multiply_ends(left.lower, right.lower), multiply_ends(left.upper, right.upper)},
                         left_sign * right_sign);
    });
  });
}

Interval compute_abs_range(const Interval& range) {
  return map_by_sign(range, [](int /*sign*/, const Interval& magnitudes) { return magnitudes; });
}

Interval compute_power_range(const Interval& base, std::int64_t exponent) {
  return map_by_sign(base, [&](int sign, const Interval& magnitudes) {
    const auto raise_end = [&](const End& end) {
      if (!end.is_bounded() || end.value.is_zero()) {
        return exponent > 0 ? end : end.is_bounded() ? End{} : End::open(0);
      }
      return End{pow(end.value, exponent), end.kind};
    };
    const bool has_zero = exponent > 0 && magnitudes.contains(0);
    Interval powers = make_sign_range(has_zero ? zero | positive : positive);
    if (std::abs(exponent) <= max_range_exponent && (exponent > 0 || magnitudes.upper != End::closed(0))) {
      powers = {raise_end(exponent > 0 ? magnitudes.lower : magnitudes.upper),
                raise_end(exponent > 0 ? magnitudes.upper : magnitudes.lower)};
    }
    return scale_range(powers, exponent % 2 == 0 ? 1 : sign);
  });
}

Interval map_increasing(const Interval& range, const std::function<Ball(const Ball&)>& function,
                        const Interval& codomain) {
  const auto map_end = [&](const End& end, int direction) {
    return end.is_bounded() ? convert_bound(function(Ball{end.value}), direction, end.is_open()) : end;
  };
  return intersect_ranges({map_end(range.lower, -1), map_end(range.upper, 1)}, codomain);
}

Interval enclose_ball(const Ball& ball) { return {convert_bound(ball, -1, false), convert_bound(ball, 1, false)}; }

}  // namespace hastings::prover
