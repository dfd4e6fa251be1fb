#include <cmath>
#include <hastings/detail/exact/scalar_conversion.hpp>

#include "flint.hpp"

namespace hastings::detail {
namespace {

/// The values of GMP's `order` and `endian` parameters.
constexpr int least_significant_first = -1;
constexpr int native_endianness = 0;

}  // namespace

Rational import_limbs(std::span<const Limb> limbs) {
  Rational result;
  mpz_t integer;
  mpz_init(integer);
  mpz_import(integer, limbs.size(), least_significant_first, sizeof(Limb), native_endianness, 0, limbs.data());
  fmpz_set_mpz(fmpq_numref(get_raw(result)), integer);
  mpz_clear(integer);
  return result;
}

std::vector<Limb> export_limbs(const Rational& integer) {
  // The bit length includes that of the denominator, so it is at least 1.
  std::vector<Limb> limbs((integer.get_bit_length() + limb_bit_count - 1) / limb_bit_count);
  mpz_t copy;
  mpz_init(copy);
  fmpz_get_mpz(copy, fmpq_numref(get_raw(integer)));
  mpz_export(limbs.data(), nullptr, least_significant_first, sizeof(Limb), native_endianness, 0, copy);
  mpz_clear(copy);
  return limbs;
}

ScaledInteger round_to_digit_count(const Rational& value, const Rational& radix, std::int64_t digit_count) {
  const Rational min_mantissa = pow(radix, digit_count - 1);
  const Rational mantissa_bound = min_mantissa * radix;
  std::int64_t exponent = std::llround(compute_log_abs(value) / compute_log_abs(radix)) - digit_count;
  Rational scaled_value = abs(value) * pow(radix, -exponent);
  for (; scaled_value < min_mantissa; --exponent) {
    scaled_value *= radix;
  }
  for (; scaled_value >= mantissa_bound; ++exponent) {
    scaled_value /= radix;
  }
  const Rational shifted_value = scaled_value + Rational{1, 2};
  Rational mantissa = floor(shifted_value);
  if (shifted_value.is_integer() && !(mantissa / 2).is_integer()) {
    mantissa -= 1;
  }
  return mantissa == mantissa_bound ? ScaledInteger{min_mantissa, exponent + 1} : ScaledInteger{mantissa, exponent};
}

}  // namespace hastings::detail
