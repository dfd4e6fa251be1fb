#include <algorithm>
#include <cmath>
#include <cstring>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/exact/rational.hpp>
#include <limits>
#include <ostream>

#include "flint.hpp"
#include "memory.hpp"
#include "work_budget.hpp"

namespace hastings {
namespace {

constexpr int decimal_base = 10;

Rational from_integer(const fmpz* integer) {
  Rational result;
  fmpz_set(fmpq_numref(get_raw(result)), integer);
  return result;
}

Rational apply_flint_operation(void (*operation)(fmpq*, const fmpq*, const fmpq*), const Rational& a,
                               const Rational& b) {
  // A greatest common divisor is about quadratic in the number of words.
  const auto count_words = [](const Rational& value) {
    return fmpz_size(fmpq_numref(get_raw(value))) + fmpz_size(fmpq_denref(get_raw(value)));
  };
  const slong a_word_count = count_words(a);
  const slong b_word_count = count_words(b);
  charge_work((a_word_count + 4) * (std::min<slong>(b_word_count, 500) + 4), 2);
  require_arithmetic_memory(static_cast<std::size_t>(a_word_count + b_word_count) * sizeof(Rational::Word));
  Rational result;
  operation(get_raw(result), get_raw(a), get_raw(b));
  return result;
}

bool consume_character(std::string_view& text, char character) {
  const bool is_present = text.starts_with(character);
  text.remove_prefix(is_present ? 1 : 0);
  return is_present;
}

bool consume_sign(std::string_view& text) { return !consume_character(text, '+') && consume_character(text, '-'); }

constexpr std::size_t max_word_digit_count = std::numeric_limits<std::int64_t>::digits10;

struct DigitString {
  [[nodiscard]] Rational to_rational() const {
    if (text.size() <= max_word_digit_count) {
      return static_cast<std::int64_t>(word);
    }
    throw_if_out_of_memory();
    Rational result;
    fmpz_set_str(fmpq_numref(get_raw(result)), std::string{text}.c_str(), decimal_base);
    return result;
  }

  std::string_view text;
  /// The value modulo 2^64.
  std::uint64_t word = 0;
};

DigitString consume_digits(std::string_view& text) {
  std::size_t digit_count = 0;
  std::uint64_t word = 0;
  for (; digit_count < text.size() && text[digit_count] >= '0' && text[digit_count] <= '9'; ++digit_count) {
    word = word * decimal_base + static_cast<std::uint64_t>(text[digit_count] - '0');
  }
  limits::digits.validate_count(digit_count);
  const DigitString digits{text.substr(0, digit_count), word};
  text.remove_prefix(digit_count);
  return digits;
}

Rational compute_power_of_ten(std::int64_t exponent) {
  if (std::cmp_greater(exponent, max_word_digit_count)) {
    return pow(Rational{decimal_base}, exponent);
  }
  std::int64_t power = 1;
  for (; exponent > 0; --exponent) {
    power *= decimal_base;
  }
  return power;
}

std::optional<Rational> consume_decimal(std::string_view& text) {
  const DigitString integer_digits = consume_digits(text);
  const DigitString fraction_digits = consume_character(text, '.') ? consume_digits(text) : DigitString{};
  if (integer_digits.text.empty() && fraction_digits.text.empty()) {
    return std::nullopt;
  }
  Rational result = integer_digits.to_rational();
  if (!fraction_digits.text.empty()) {
    const Rational scale = compute_power_of_ten(std::ssize(fraction_digits.text));
    result = (result * scale + fraction_digits.to_rational()) / scale;
  }
  if (consume_character(text, 'e') || consume_character(text, 'E')) {
    const bool is_negative = consume_sign(text);
    const DigitString digits = consume_digits(text);
    if (digits.text.empty()) {
      return std::nullopt;
    }
    const std::int64_t exponent = digits.to_rational().to_integer().value_or(std::numeric_limits<std::int64_t>::max());
    const Rational scale = compute_power_of_ten(exponent);
    result = is_negative ? result / scale : result * scale;
  }
  return result;
}

}  // namespace

void Rational::set_large_integer(std::uint64_t word, bool is_signed) {
  if (is_signed) {
    fmpz_set_si(&get_raw(*this)->num, static_cast<std::int64_t>(word));
  } else {
    fmpz_set_ui(&get_raw(*this)->num, word);
  }
}

void Rational::copy_large_value(const Rational& other) {
  throw_if_out_of_memory();
  fmpq_set(get_raw(*this), get_raw(other));
}

void Rational::free_storage() noexcept { fmpq_clear(get_raw(*this)); }

int Rational::get_large_sign() const { return fmpz_sgn(&numerator_); }
int Rational::compare_large_values(const Rational& a, const Rational& b) { return fmpq_cmp(get_raw(a), get_raw(b)); }
Rational Rational::add_large_values(const Rational& a, const Rational& b) {
  return apply_flint_operation(fmpq_add, a, b);
}
Rational Rational::multiply_large_values(const Rational& a, const Rational& b) {
  return apply_flint_operation(fmpq_mul, a, b);
}

Rational Rational::divide_large_values(const Rational& a, const Rational& b) {
  if (b.is_zero()) {
    throw InputError{"division by zero"};
  }
  return apply_flint_operation(fmpq_div, a, b);
}

Rational Rational::from_double(double value) {
  if (!std::isfinite(value)) {
    throw InputError{"a number must be finite, got " + std::to_string(value) +
                     "; if it was computed, rescale the model to the range of doubles"};
  }
  constexpr int precision = std::numeric_limits<double>::digits;
  int exponent = 0;
  const auto mantissa = static_cast<std::int64_t>(std::ldexp(std::frexp(value, &exponent), precision));
  if (mantissa == 0) {
    return 0;
  }
  const int zero_count = std::countr_zero(static_cast<std::uint64_t>(mantissa));
  const std::int64_t odd_part = mantissa >> zero_count;
  const int shift = precision - exponent - zero_count;
  if (0 <= shift && shift < std::countr_one(static_cast<std::uint64_t>(max_inline_integer))) {
    return {InlineTag{}, odd_part, std::int64_t{1} << shift};
  }
  // An odd numerator is coprime to a power of 2.
  throw_if_out_of_memory();
  Rational result{odd_part};
  fmpz* part = shift > 0 ? fmpq_denref(get_raw(result)) : fmpq_numref(get_raw(result));
  fmpz_mul_2exp(part, part, static_cast<mp_limb_t>(std::abs(shift)));
  return result;
}

[[gnu::flatten]] std::optional<Rational> Rational::parse(std::string_view text) {
  const bool is_negative = consume_sign(text);
  std::optional<Rational> result = consume_decimal(text);
  if (result && consume_character(text, '/')) {
    const std::optional<Rational> divisor = consume_decimal(text);
    result = divisor ? std::optional{*result / *divisor} : std::nullopt;
  }
  if (!result || !text.empty()) {
    return std::nullopt;
  }
  return is_negative ? -*result : std::move(*result);
}

Rational Rational::get_numerator() const { return from_integer(&numerator_); }
Rational Rational::get_denominator() const { return from_integer(&denominator_); }

double Rational::to_double() const {
  if (is_inline()) {
    return static_cast<double>(static_cast<long double>(numerator_) / static_cast<long double>(denominator_));
  }
  if (fmpz_bits(&numerator_) > fmpz_bits(&denominator_) + std::numeric_limits<double>::max_exponent) {
    return get_sign() * std::numeric_limits<double>::infinity();
  }
  return fmpq_get_d(get_raw(*this));
}

double compute_log_abs(const Rational& value) {
  const Rational magnitude = abs(value);
  const double rounded_magnitude = magnitude.to_double();
  return std::isnormal(rounded_magnitude) || magnitude.is_zero()
             ? std::log(rounded_magnitude)
             : fmpz_dlog(&get_raw(magnitude)->num) - fmpz_dlog(&get_raw(magnitude)->den);
}

std::size_t Rational::get_bit_length() const { return std::max(fmpz_bits(&numerator_), fmpz_bits(&denominator_)); }

std::size_t Rational::compute_hash() const {
  constexpr std::uint64_t prime = (std::uint64_t{1} << 61U) - 1;
  const auto compute_residue = [](const fmpz& word) {
    return is_inline_word(word) ? static_cast<std::uint64_t>(word) : fmpz_fdiv_ui(&word, prime);
  };
  return compute_residue(numerator_) + 0x9E3779B97F4A7C15U * compute_residue(denominator_);
}

std::string Rational::to_string() const {
  std::string result(fmpz_sizeinbase(&numerator_, decimal_base) + fmpz_sizeinbase(&denominator_, decimal_base) + 3,
                     '\0');
  fmpq_get_str(result.data(), decimal_base, get_raw(*this));
  result.resize(std::strlen(result.c_str()));
  return result;
}

Rational floor(const Rational& value) {
  Rational result;
  fmpz_fdiv_q(fmpq_numref(get_raw(result)), fmpq_numref(get_raw(value)), fmpq_denref(get_raw(value)));
  return result;
}

Rational pow(const Rational& base, std::int64_t exponent) {
  const Rational effective_base = exponent < 0 ? 1 / base : base;
  if (effective_base.get_bit_length() <= 1) {  // 0, 1 or -1
    return exponent == 0 ? 1 : exponent % 2 == 0 ? abs(effective_base) : effective_base;
  }
  const double abs_exponent = std::abs(static_cast<double>(exponent));
  // The bit length bounds the number of digits, and is cheaper than the logarithms.
  if (static_cast<double>(base.get_bit_length()) * abs_exponent > limits::digits.max_count &&
      std::max(fmpz_dlog(fmpq_numref(get_raw(abs(base)))), fmpz_dlog(fmpq_denref(get_raw(base)))) * abs_exponent >
          std::log(decimal_base) * (limits::digits.max_count + 1)) {
    limits::digits.throw_input_error();
  }
  throw_if_out_of_memory();
  Rational result;
  fmpq_pow_si(get_raw(result), get_raw(effective_base), std::abs(exponent));
  return result;
}

Rational compute_gcd(const Rational& a, const Rational& b) { return apply_flint_operation(fmpq_gcd, a, b); }

Rational find_simplest_fraction(const Rational& lower, const Rational& upper) {
  if (lower.get_sign() <= 0 && upper.get_sign() >= 0) {
    return 0;
  }
  return upper.get_sign() < 0 ? -find_simplest_fraction(-upper, -lower)
                              : apply_flint_operation(fmpq_simplest_between, lower, upper);
}

std::ostream& operator<<(std::ostream& out, const Rational& value) { return out << value.to_string(); }

}  // namespace hastings
