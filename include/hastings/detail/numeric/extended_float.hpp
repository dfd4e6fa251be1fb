// A double with an unlimited exponent, so that products of probabilities neither underflow nor overflow.
#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <hastings/exact/rational.hpp>
#include <limits>

namespace hastings {

/// mantissa * 2^(256 exponent). Operands nearly always share the exponent, and then cost one operation on doubles.
class ExtendedFloat {
 public:
  ExtendedFloat() = default;
  /// Throws Undecidable unless `value` is finite.
  ExtendedFloat(double value) : ExtendedFloat{value, 0} {}  // NOLINT(google-explicit-constructor)
  explicit ExtendedFloat(const Rational& value);
  static ExtendedFloat from_long_double(long double value);
  /// exp(`logarithm`), for |logarithm| < 2^50.
  static ExtendedFloat from_log(double logarithm);

  [[nodiscard]] bool is_zero() const { return mantissa_ == 0; }
  [[nodiscard]] bool is_negative() const { return mantissa_ < 0; }
  /// 0 on underflow, and infinite on overflow.
  [[nodiscard]] double to_double() const { return exponent_ == 0 ? mantissa_ : convert_to_double(); }
  /// Rounded up to `bit_count` significant bits; exact by default.
  [[nodiscard]] Rational to_rational(int bit_count = std::numeric_limits<double>::digits) const;
  [[nodiscard]] double get_log2() const { return std::log2(mantissa_) + static_cast<double>(radix_bits * exponent_); }

  /// Adds a * b.
  void add_product(const ExtendedFloat& a, const ExtendedFloat& b) {
    if (exponent_ == a.exponent_ + b.exponent_) {
      mantissa_ += a.mantissa_ * b.mantissa_;
      normalize_mantissa();
    } else {
      *this += a * b;
    }
  }

  friend ExtendedFloat operator+(const ExtendedFloat& a, const ExtendedFloat& b) {
    if (a.exponent_ == b.exponent_) {
      return {a.mantissa_ + b.mantissa_, a.exponent_};
    }
    const ExtendedFloat& larger = a.exponent_ > b.exponent_ ? a : b;
    const ExtendedFloat& smaller = a.exponent_ > b.exponent_ ? b : a;
    return larger.exponent_ - smaller.exponent_ > 1
               ? larger
               : ExtendedFloat{larger.mantissa_ + smaller.mantissa_ / radix, larger.exponent_};
  }
  friend ExtendedFloat operator-(ExtendedFloat a) {
    a.mantissa_ = -a.mantissa_;
    return a;
  }
  friend ExtendedFloat operator-(const ExtendedFloat& a, const ExtendedFloat& b) { return a + -b; }
  friend ExtendedFloat operator*(const ExtendedFloat& a, const ExtendedFloat& b) {
    return {a.mantissa_ * b.mantissa_, a.exponent_ + b.exponent_};
  }
  friend ExtendedFloat operator/(const ExtendedFloat& a, const ExtendedFloat& b) {
    return {a.mantissa_ / b.mantissa_, a.exponent_ - b.exponent_};
  }
  ExtendedFloat& operator+=(const ExtendedFloat& other) { return *this = *this + other; }
  ExtendedFloat& operator*=(const ExtendedFloat& other) { return *this = *this * other; }

  friend std::partial_ordering operator<=>(const ExtendedFloat& a, const ExtendedFloat& b) {
    return (a - b).mantissa_ <=> 0.0;
  }
  friend bool operator==(const ExtendedFloat& a, const ExtendedFloat& b) { return (a - b).is_zero(); }
  friend ExtendedFloat abs(const ExtendedFloat& a) { return a.is_negative() ? -a : a; }
  friend ExtendedFloat sqrt(const ExtendedFloat& a) {
    const std::int64_t parity = a.exponent_ & 1;
    return {std::sqrt(parity == 0 ? a.mantissa_ : a.mantissa_ * radix), (a.exponent_ - parity) / 2};
  }

 private:
  static constexpr std::int64_t radix_bits = 256;
  static constexpr double radix = 0x1p256;
  static constexpr double max_mantissa = 0x1p128;
  static constexpr std::int64_t zero_exponent = std::numeric_limits<std::int64_t>::min() / 4;

  ExtendedFloat(double mantissa, std::int64_t exponent) : mantissa_{mantissa}, exponent_{exponent} {
    normalize_mantissa();
  }

  /// mantissa * 2^binary_exponent
  static ExtendedFloat from_parts(double mantissa, std::int64_t binary_exponent);

  void normalize_mantissa() {
    if (mantissa_ == 0) {
      exponent_ = zero_exponent;
    } else if (const double magnitude = std::abs(mantissa_);
               !(magnitude >= 1 / max_mantissa && magnitude < max_mantissa)) {
      rescale_mantissa();
    }
  }
  void rescale_mantissa();
  [[nodiscard]] double convert_to_double() const;

  double mantissa_ = 0;
  std::int64_t exponent_ = zero_exponent;
};

}  // namespace hastings
