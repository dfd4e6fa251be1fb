// Exact rational numbers of any size.
//
// A value is always in lowest terms with a positive denominator. Its two words have the layout of FLINT's fmpq: an
// integer of magnitude below 2^62 is stored inline in the word, and a larger one as a tagged pointer. Arithmetic on
// inline values checks for overflow; all other cases call FLINT.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hastings {

class Rational {
 public:
  /// FLINT's `fmpz`. On macOS it is a different type from `std::int64_t`, of the same size.
  using Word = long;

  Rational() = default;
  template <std::integral Integer>
  Rational(Integer value) {  // NOLINT(google-explicit-constructor): integers are rationals
    if (std::cmp_less_equal(+value, max_inline_integer) && std::cmp_greater_equal(+value, -max_inline_integer)) {
      numerator_ = static_cast<std::int64_t>(value);
    } else {
      set_large_integer(static_cast<std::uint64_t>(value), std::is_signed_v<Integer>);
    }
  }
  /// Throws InputError on a zero denominator.
  template <std::integral Numerator, std::integral Denominator>
  Rational(Numerator numerator, Denominator denominator) : Rational{Rational{numerator} / Rational{denominator}} {}
  /// Deleted because the double 0.1 is not 1/10; use `from_double` or `parse`.
  template <std::floating_point Real>
  Rational(Real) = delete;

  /// The exact binary value. Throws InputError on NaN and the infinities.
  static Rational from_double(double value);
  /// Parses "7", "-1/3", "0.1", ".5" or "2.5e-3" exactly. Returns nullopt if `text` has none of these forms.
  static std::optional<Rational> parse(std::string_view text);

  Rational(const Rational& other) {
    if (other.is_inline()) {
      numerator_ = other.numerator_;
      denominator_ = other.denominator_;
    } else {
      copy_large_value(other);
    }
  }
  Rational(Rational&& other) noexcept
      : numerator_{std::exchange(other.numerator_, 0)}, denominator_{std::exchange(other.denominator_, 1)} {}
  Rational& operator=(Rational other) noexcept {
    std::swap(numerator_, other.numerator_);
    std::swap(denominator_, other.denominator_);
    return *this;
  }
  ~Rational() {
    if (!is_inline()) {
      free_storage();
    }
  }

  [[nodiscard]] bool is_zero() const { return numerator_ == 0; }
  [[nodiscard]] bool is_integer() const { return denominator_ == 1; }
  [[nodiscard]] int get_sign() const {
    return is_inline_word(numerator_) ? static_cast<int>(numerator_ > 0) - static_cast<int>(numerator_ < 0)
                                      : get_large_sign();
  }
  [[nodiscard]] Rational get_numerator() const;
  [[nodiscard]] Rational get_denominator() const;
  /// The value, if it is an integer of magnitude below 2^62.
  [[nodiscard]] std::optional<std::int64_t> to_integer() const {
    return is_integer() && is_inline() ? std::optional<std::int64_t>{numerator_} : std::nullopt;
  }
  /// Accurate to 1 ulp.
  [[nodiscard]] double to_double() const;
  /// The length in bits of the longer of numerator and denominator.
  [[nodiscard]] std::size_t get_bit_length() const;
  [[nodiscard]] std::size_t compute_hash() const;
  [[nodiscard]] std::string to_string() const;

  friend Rational operator-(const Rational& a) {
    return a.is_inline() ? Rational{InlineTag{}, -a.numerator_, a.denominator_} : multiply_large_values(a, -1);
  }
  friend Rational operator+(const Rational& a, const Rational& b) {
    if (a.is_inline() && b.is_inline()) {
      if (a.denominator_ == b.denominator_) {
        if (const std::int64_t numerator = a.numerator_ + b.numerator_; can_store_inline(numerator)) {
          return make_reduced(numerator, a.denominator_);
        }
      } else if (const Int128 numerator = Int128{a.numerator_} * b.denominator_ + Int128{b.numerator_} * a.denominator_,
                 denominator = Int128{a.denominator_} * b.denominator_;
                 can_store_inline(numerator) && can_store_inline(denominator)) {
        return make_reduced(static_cast<std::int64_t>(numerator), static_cast<std::int64_t>(denominator));
      }
    }
    return add_large_values(a, b);
  }
  friend Rational operator-(const Rational& a, const Rational& b) { return a + -b; }
  friend Rational operator*(const Rational& a, const Rational& b) {
    if (a.is_inline() && b.is_inline()) {
      const Int128 numerator = Int128{a.numerator_} * b.numerator_;
      const Int128 denominator = Int128{a.denominator_} * b.denominator_;
      if (can_store_inline(numerator) && can_store_inline(denominator)) {
        return make_reduced(static_cast<std::int64_t>(numerator), static_cast<std::int64_t>(denominator));
      }
    }
    return multiply_large_values(a, b);
  }
  /// Throws InputError on division by zero.
  friend Rational operator/(const Rational& a, const Rational& b) {
    if (b.is_inline() && !b.is_zero()) {
      const std::int64_t sign = b.get_sign();
      return a * Rational{InlineTag{}, sign * b.denominator_, sign * b.numerator_};
    }
    return divide_large_values(a, b);
  }
  Rational& operator+=(const Rational& other) { return *this = *this + other; }
  Rational& operator-=(const Rational& other) { return *this = *this - other; }
  Rational& operator*=(const Rational& other) { return *this = *this * other; }
  Rational& operator/=(const Rational& other) { return *this = *this / other; }

  friend bool operator==(const Rational& a, const Rational& b) {
    return a.is_inline() ? a.numerator_ == b.numerator_ && a.denominator_ == b.denominator_
                         : compare_large_values(a, b) == 0;
  }
  friend std::strong_ordering operator<=>(const Rational& a, const Rational& b) {
    if (a.is_inline() && b.is_inline()) {
      return Int128{a.numerator_} * b.denominator_ <=> Int128{b.numerator_} * a.denominator_;
    }
    return compare_large_values(a, b) <=> 0;
  }

 private:
  __extension__ using Int128 = __int128;
  friend class Fraction;
  struct InlineTag {};
  static constexpr std::int64_t max_inline_integer = (std::int64_t{1} << 62) - 1;

  Rational(InlineTag /*unused*/, std::int64_t numerator, std::int64_t denominator)
      : numerator_{numerator}, denominator_{denominator} {}

  static bool is_inline_word(std::int64_t word) { return word <= max_inline_integer; }
  static bool can_store_inline(Int128 value) { return -max_inline_integer <= value && value <= max_inline_integer; }
  [[nodiscard]] bool is_inline() const { return is_inline_word(numerator_) && is_inline_word(denominator_); }
  /// Stein's algorithm; `b` must be positive. Counting the trailing zeros of the signed difference shortens each
  /// iteration.
  static std::int64_t compute_word_gcd(std::int64_t a, std::int64_t b) {
    const auto count_low_zeros = [](std::int64_t word) { return std::countr_zero(static_cast<std::uint64_t>(word)); };
    const int common_shift = count_low_zeros(a | b);
    a = a < 0 ? -a : a;
    b >>= count_low_zeros(b);
    for (int shift = count_low_zeros(a); a != 0;) {
      a >>= shift;
      const std::int64_t difference = a - b;
      shift = count_low_zeros(difference);
      b = std::min(a, b);
      a = difference < 0 ? -difference : difference;
    }
    return b << common_shift;
  }
  static Rational make_reduced(std::int64_t numerator, std::int64_t denominator) {
    if (denominator == 1) {
      return {InlineTag{}, numerator, 1};
    }
    const std::int64_t common_divisor = compute_word_gcd(numerator, denominator);
    return {InlineTag{}, numerator / common_divisor, denominator / common_divisor};
  }

  void set_large_integer(std::uint64_t word, bool is_signed);
  void copy_large_value(const Rational& other);
  void free_storage() noexcept;
  [[nodiscard]] int get_large_sign() const;
  static int compare_large_values(const Rational& a, const Rational& b);
  static Rational add_large_values(const Rational& a, const Rational& b);
  static Rational multiply_large_values(const Rational& a, const Rational& b);
  static Rational divide_large_values(const Rational& a, const Rational& b);

  Word numerator_ = 0;
  Word denominator_ = 1;
};

inline Rational abs(const Rational& value) { return value.get_sign() < 0 ? -value : value; }
Rational floor(const Rational& value);
inline Rational ceil(const Rational& value) { return -floor(-value); }
/// Throws InputError if the result would exceed `limits::digits`, or on a negative power of 0.
Rational pow(const Rational& base, std::int64_t exponent);
/// log |`value`|, also outside the range of doubles.
double compute_log_abs(const Rational& value);
/// The largest rational of which `a` and `b` are both integer multiples.
Rational compute_gcd(const Rational& a, const Rational& b);
/// The fraction in [`lower`, `upper`] with the smallest denominator, and among those the smallest magnitude.
Rational find_simplest_fraction(const Rational& lower, const Rational& upper);

/// Sums `terms` pairwise, because sequential summation takes quadratic time on many coprime denominators.
template <class Number>
Number compute_pairwise_sum(std::vector<Number> terms) {
  for (std::size_t stride = 1; stride < terms.size(); stride *= 2) {
    for (std::size_t i = 0; i + stride < terms.size(); i += 2 * stride) {
      terms[i] = terms[i] + std::exchange(terms[i + stride], Number{});
    }
  }
  return terms.empty() ? Number{} : std::move(terms.front());
}

std::ostream& operator<<(std::ostream& out, const Rational& value);

/// A point of R^d. Integer and label coordinates are stored like real ones: a label is its index in the declared list.
using Point = std::vector<Rational>;

}  // namespace hastings
