// Unreduced fractions of two 64-bit integers, so that a whole formula costs at most one gcd.
//
// On int64 overflow the denominator becomes 0, and this state propagates through arithmetic. A formula is therefore
// written once, for any number type, and evaluated on Fraction first, with Rational as the fallback.
#pragma once

#include <array>
#include <cstdint>
#include <hastings/exact/rational.hpp>

namespace hastings {

class Fraction {
 public:
  Fraction() = default;
  Fraction(int value) : numerator_{value} {}  // NOLINT(google-explicit-constructor): formulas contain 0 and 1
  explicit Fraction(const Rational& value)
      : numerator_{value.numerator_}, denominator_{value.is_inline() ? value.denominator_ : 0} {}

  static Fraction make_overflowed() { return {0, 0}; }

  [[nodiscard]] bool has_overflowed() const { return denominator_ == 0; }
  // The predicates and equality are false after an overflow.
  [[nodiscard]] bool is_one() const {
    return ((numerator_ ^ denominator_) | static_cast<std::int64_t>(has_overflowed())) == 0;
  }
  [[nodiscard]] bool is_positive() const { return numerator_ > 0 && !has_overflowed(); }
  [[nodiscard]] bool is_non_negative() const { return numerator_ >= 0 && !has_overflowed(); }
  [[nodiscard]] bool is_probability() const { return is_non_negative() && numerator_ <= denominator_; }
  // The conversions require `!has_overflowed()`.
  [[nodiscard]] double to_double() const { return static_cast<double>(numerator_) / static_cast<double>(denominator_); }
  [[nodiscard]] Rational to_rational() const {
    if (numerator_ == denominator_) {
      return 1;
    }
    return Rational::can_store_inline(numerator_) && Rational::can_store_inline(denominator_)
               ? Rational::make_reduced(numerator_, denominator_)
               : Rational{numerator_, denominator_};
  }
  friend bool operator==(Fraction a, Fraction b) {
    return Int128{a.numerator_} * b.denominator_ == Int128{b.numerator_} * a.denominator_ && !a.has_overflowed() &&
           !b.has_overflowed();
  }

  friend Fraction operator*(Fraction a, Fraction b) {
    return from_products(a.numerator_, b.numerator_, a.denominator_, b.denominator_);
  }
  /// The result is marked as overflowed unless `b` is positive.
  friend Fraction operator/(Fraction a, Fraction b) {
    return from_products(a.numerator_, b.denominator_, a.denominator_,
                         b.has_overflowed() || b.numerator_ < 0 ? 0 : b.numerator_);
  }
  /// Uses the least common denominator, so that the sum of a row of probabilities stays small.
  friend Fraction operator+(Fraction a, Fraction b) {
    if (a.has_overflowed() || b.has_overflowed()) {
      return {0, 0};
    }
    std::int64_t b_scale = a.denominator_ / b.denominator_;
    if (const std::int64_t remainder = a.denominator_ % b.denominator_; remainder != 0) {
      const std::int64_t common_divisor = compute_word_gcd(remainder, b.denominator_);
      const std::int64_t a_scale = b.denominator_ / common_divisor;
      b_scale = a.denominator_ / common_divisor;
      a = from_products(a.numerator_, a_scale, a.denominator_, a_scale);
    }
    if (__builtin_mul_overflow(b.numerator_, b_scale, &b.numerator_) ||
        __builtin_add_overflow(a.numerator_, b.numerator_, &a.numerator_)) [[unlikely]] {
      return {0, 0};
    }
    return a;
  }
  /// It selects with a mask, since a branch would be unpredictable.
  friend Fraction min(Fraction a, Fraction b) {
    if (a.has_overflowed() || b.has_overflowed()) [[unlikely]] {
      return {0, 0};
    }
    const auto a_mask = static_cast<std::int64_t>(
        (Int128{a.numerator_} * b.denominator_ - Int128{b.numerator_} * a.denominator_) >> 127);
    return {b.numerator_ ^ ((a.numerator_ ^ b.numerator_) & a_mask),
            b.denominator_ ^ ((a.denominator_ ^ b.denominator_) & a_mask)};
  }
  friend Fraction select_if_zero(Fraction condition, Fraction then, Fraction otherwise) {
    return condition.has_overflowed() ? condition : condition.numerator_ == 0 ? then : otherwise;
  }

  /// The sum of `get_term(element)`. It starts from the largest denominator, which the others usually divide.
  template <class Elements, class GetTerm>
  static Fraction sum_terms(const Elements& elements, const GetTerm& get_term) {
    Fraction sum;
    for (const auto& element : elements) {
      sum.denominator_ = std::max(sum.denominator_, Fraction{get_term(element)}.denominator_);
    }
    for (const auto& element : elements) {
      sum = sum + Fraction{get_term(element)};
    }
    return sum;
  }

 private:
  __extension__ using Int128 = __int128;
  friend class FractionReducer;

  Fraction(std::int64_t numerator, std::int64_t denominator) : numerator_{numerator}, denominator_{denominator} {}
  static std::int64_t compute_word_gcd(std::int64_t a, std::int64_t b) { return Rational::compute_word_gcd(a, b); }
  /// Requires lowest terms that Rational stores inline.
  [[nodiscard]] Rational to_inline_rational() const { return {Rational::InlineTag{}, numerator_, denominator_}; }
  static Fraction from_products(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d) {
    std::int64_t numerator = 0;
    std::int64_t denominator = 0;
    if (__builtin_mul_overflow(a, b, &numerator) || __builtin_mul_overflow(c, d, &denominator)) [[unlikely]] {
      return {0, 0};
    }
    return {numerator, denominator};
  }

  std::int64_t numerator_ = 0;
  /// Positive, or 0 after an overflow.
  std::int64_t denominator_ = 1;
};

/// Converts fractions to rationals in batches. Euclid's algorithm then runs on vectors of doubles, with no
/// unpredictable branch, which is several times as fast as `to_rational`.
class FractionReducer {
 public:
  /// Sets `destination` to `value`, at the latest in `flush_queue`. `value` must not have overflowed. `is_changed` may
  /// be false if `destination` already equals `value`, which spares the caller an unpredictable branch.
  void assign_value(Rational& destination, Fraction value, bool is_changed = true) {
    if (const auto bits = static_cast<std::uint64_t>(value.numerator_ | value.denominator_); bits > max_lane_value)
        [[unlikely]] {
      assign_large_value(destination, value, is_changed);
      return;
    }
    const std::uint32_t index = count_;
    numerators_[index] = static_cast<double>(value.numerator_);
    denominators_[index] = static_cast<double>(value.denominator_);
    destinations_[index] = &destination;
    count_ = index + static_cast<std::uint32_t>(is_changed);
    if (count_ == lane_count) [[unlikely]] {
      flush_queue();
    }
  }
  /// Sets `destination` to `a` * `b`, at the latest in `flush_queue`.
  void assign_product(Rational& destination, const Rational& a, const Rational& b) {
    if (const Fraction product = Fraction{a} * Fraction{b}; product.has_overflowed()) {
      destination = a * b;
    } else {
      assign_value(destination, product);
    }
  }
  void flush_queue();

 private:
  static constexpr std::uint32_t lane_count = 32;
  static constexpr std::uint64_t max_lane_value = (std::uint64_t{1} << 50U) - 1;
  using Lanes = std::array<double, lane_count>;

  static void assign_large_value(Rational& destination, Fraction value, bool is_changed);

  Lanes numerators_{};
  Lanes denominators_{};
  std::array<Rational*, lane_count> destinations_{};
  std::uint32_t count_ = 0;
};

bool are_large_products_equal(const Rational& a, const Rational& b, const Rational& c, const Rational& d);
/// Whether a * b = c * d.
inline bool are_products_equal(const Rational& a, const Rational& b, const Rational& c, const Rational& d) {
  const Fraction left = Fraction{a} * Fraction{b};
  const Fraction right = Fraction{c} * Fraction{d};
  return left.has_overflowed() || right.has_overflowed() ? are_large_products_equal(a, b, c, d) : left == right;
}

/// A sum of many terms, most of which share a few denominators.
class RunningSum {
 public:
  void add_term(const Rational& term) {
    if (const Fraction next_sum = fast_path_sum_ + Fraction{term}; !next_sum.has_overflowed()) {
      fast_path_sum_ = next_sum;
    } else {
      overflow_sum_ += std::exchange(fast_path_sum_, {}).to_rational() + term;
    }
  }
  template <class Elements, class GetTerm>
  void add_terms(const Elements& elements, const GetTerm& get_term) {
    if (const Fraction next_sum = Fraction::sum_terms(elements, get_term) + fast_path_sum_;
        !next_sum.has_overflowed()) {
      fast_path_sum_ = next_sum;
      return;
    }
    for (const auto& element : elements) {
      add_term(get_term(element));
    }
  }
  [[nodiscard]] Rational get_total() const {
    return overflow_sum_.is_zero() ? fast_path_sum_.to_rational() : overflow_sum_ + fast_path_sum_.to_rational();
  }

 private:
  Fraction fast_path_sum_;
  Rational overflow_sum_;
};

}  // namespace hastings
