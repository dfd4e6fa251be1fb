// The value of an integral or of a numerical result: exact, infinite, unknown, or approximate within bounds.
//
// An approximate amount is an interval with a point estimate inside it. Arithmetic rounds the bounds outwards, and
// their exponents are unlimited, so no operation loses the true value to rounding, overflow or underflow.
#pragma once

#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <iosfwd>
#include <string>

namespace hastings {

class Amount {
 public:
  Amount() = default;
  Amount(Rational exact) : estimate_{std::move(exact)} {}  // NOLINT(google-explicit-constructor)
  Amount(int exact) : estimate_{exact} {}                  // NOLINT(google-explicit-constructor)
  /// The interval around `value` whose radius is `error` plus one rounding error. Unknown unless both are finite.
  static Amount make_approximate(double value, double error);
  /// The interval [`lower`, `upper`]. An `estimate` outside it is clamped.
  static Amount from_bounds(const Rational& lower, const Rational& estimate, const Rational& upper);
  static Amount make_infinite();
  /// A value for which no finite bounds were found. It may be infinite.
  static Amount make_unknown();

  [[nodiscard]] bool is_exact() const { return kind_ == Kind::exact; }
  [[nodiscard]] bool is_infinite() const { return kind_ == Kind::infinite; }
  /// Exact or approximate; neither infinite nor unknown.
  [[nodiscard]] bool is_finite() const { return is_exact() || kind_ == Kind::approximate; }

  /// Throws Undecidable unless the amount is exact.
  [[nodiscard]] const Rational& exact() const;
  /// The estimate and both bounds throw Undecidable unless the amount is finite. For an exact amount they are equal.
  [[nodiscard]] const Rational& get_estimate() const;
  [[nodiscard]] const Rational& get_lower_bound() const;
  [[nodiscard]] const Rational& get_upper_bound() const;
  /// The estimate; NaN if the amount is unknown.
  [[nodiscard]] double to_double() const;
  /// The distance from `to_double()` to the farther bound; 0 for an exact amount.
  [[nodiscard]] double get_absolute_error() const;
  /// The distance from the estimate to the farther bound, divided by the estimate's magnitude.
  [[nodiscard]] double get_relative_error() const;
  /// "2/3", "about 0.6931471806", "between 0.1 and 0.3", "infinite" or "unknown".
  [[nodiscard]] std::string to_string() const;

  /// The decimal value, followed by the fraction if it is short: "0.6667 (2/3)". An approximate amount includes its
  /// error.
  [[nodiscard]] std::string to_decimal_string() const;

  friend Amount operator+(const Amount& a, const Amount& b);
  /// A difference, product or quotient is unknown unless both operands are finite. A quotient is also unknown if the
  /// bounds of `b` contain 0.
  friend Amount operator-(const Amount& a, const Amount& b);
  friend Amount operator*(const Amount& a, const Amount& b);
  friend Amount operator/(const Amount& a, const Amount& b);
  /// False unless both amounts are exact.
  friend bool operator==(const Amount& a, const Amount& b) {
    return a.is_exact() && b.is_exact() && a.estimate_ == b.estimate_;
  }

 private:
  enum class Kind : std::uint8_t { exact, approximate, infinite, unknown };
  Kind kind_ = Kind::exact;
  Rational estimate_;
  /// Used only if the amount is approximate.
  Rational lower_;
  Rational upper_;
};

/// Narrows the bounds of an approximate amount whose true value is known to be at least `bound`, or at most `bound`.
Amount clamp_below(const Amount& amount, const Rational& bound);
Amount clamp_above(const Amount& amount, const Rational& bound);
inline Amount clamp_probability(const Amount& amount) { return clamp_above(clamp_below(amount, 0), 1); }

std::ostream& operator<<(std::ostream& out, const Amount& amount);

}  // namespace hastings
