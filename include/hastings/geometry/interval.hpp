// Intervals of the real line. Open and closed endpoints are distinguished, since an endpoint may carry an atom.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <vector>

namespace hastings {

struct End {
  enum class Kind : std::uint8_t { unbounded, open, closed };

  static End open(Rational endpoint) { return {std::move(endpoint), Kind::open}; }
  static End closed(Rational endpoint) { return {std::move(endpoint), Kind::closed}; }
  [[nodiscard]] bool is_bounded() const { return kind != Kind::unbounded; }
  [[nodiscard]] bool is_open() const { return kind == Kind::open; }
  friend std::strong_ordering operator<=>(const End&, const End&) = default;

  Rational value;
  Kind kind = Kind::unbounded;
};

/// The whole line by default.
struct Interval {
  static Interval open(Rational a, Rational b) { return {End::open(std::move(a)), End::open(std::move(b))}; }
  static Interval closed(Rational a, Rational b) { return {End::closed(std::move(a)), End::closed(std::move(b))}; }
  /// (a, b]
  static Interval left_open(Rational a, Rational b) { return {End::open(std::move(a)), End::closed(std::move(b))}; }
  /// [a, b)
  static Interval right_open(Rational a, Rational b) { return {End::closed(std::move(a)), End::open(std::move(b))}; }
  static Interval above(Rational a) { return {End::open(std::move(a)), {}}; }
  static Interval below(Rational b) { return {{}, End::open(std::move(b))}; }
  static Interval point(const Rational& value) { return closed(value, value); }

  [[nodiscard]] bool is_bounded() const { return lower.is_bounded() && upper.is_bounded(); }
  [[nodiscard]] bool contains(const Rational& value) const {
    return (!lower.is_bounded() || (lower.is_open() ? lower.value < value : lower.value <= value)) &&
           (!upper.is_bounded() || (upper.is_open() ? value < upper.value : value <= upper.value));
  }
  friend std::strong_ordering operator<=>(const Interval&, const Interval&) = default;

  End lower;
  End upper;
};

/// The midpoint of `range`. For a half-line with endpoint a, the interior point at distance max(|a|, 1) from a; for the
/// whole line, 0.
inline Rational get_midpoint(const Interval& range) {
  const auto& [lower, upper] = range;
  const auto get_offset = [](const End& end) { return std::max(abs(end.value), Rational{1}); };
  return lower.is_bounded() == upper.is_bounded() ? (lower.value + upper.value) / 2
         : lower.is_bounded()                     ? lower.value + get_offset(lower)
                                                  : upper.value - get_offset(upper);
}

/// The smallest closed interval that contains `a` and `b`.
inline Interval compute_closed_hull(const Interval& a, const Interval& b) {
  return {a.lower.is_bounded() && b.lower.is_bounded() ? End::closed(std::min(a.lower.value, b.lower.value)) : End{},
          a.upper.is_bounded() && b.upper.is_bounded() ? End::closed(std::max(a.upper.value, b.upper.value)) : End{}};
}

/// One interval for each coordinate.
using Box = std::vector<Interval>;

}  // namespace hastings
