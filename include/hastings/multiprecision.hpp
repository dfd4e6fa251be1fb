// Converts between Rational and the numbers of Boost.Multiprecision. This is the only header that needs Boost, so
// hastings.hpp does not include it; link Boost::headers to use it, and GMP for the GMP backends.
//
//   const Rational third = to_rational(cpp_rational{1, 3});
//   const auto rounded_third = to_multiprecision<cpp_bin_float_50>(third);
//
// `to_rational` is exact for every integer, rational and floating-point number, guard digits included, and accepts
// expression templates. With eigen.hpp, so are `to_matrix` and `to_vector`.
#pragma once

#include <algorithm>
#include <boost/multiprecision/number.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <hastings/detail/exact/scalar_conversion.hpp>
#include <hastings/exact/error.hpp>
#include <ios>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace hastings {
namespace detail {

template <class Number>
concept BoostNumber = boost::multiprecision::is_number<Number>::value;
template <class Number, int Kind>
concept BoostNumberOfKind = BoostNumber<Number> &&(boost::multiprecision::number_category<Number>::value == Kind);
template <class Number>
concept BoostInteger = BoostNumberOfKind<Number, boost::multiprecision::number_kind_integer>;
template <class Number>
concept BoostRational = BoostNumberOfKind<Number, boost::multiprecision::number_kind_rational>;
template <class Number>
concept BoostFloat = BoostNumberOfKind<Number, boost::multiprecision::number_kind_floating_point>;
/// GMP's mpf_t. Its arithmetic discards limbs, even in a multiplication by 2, so its fields are accessed directly.
template <class Number>
concept GmpFloat = BoostFloat<Number> && requires(const Number& number) {
  number.backend().data()->_mp_exp;
};
template <class Number>
concept DecimalFloat = BoostFloat<Number> &&(std::numeric_limits<Number>::radix == 10);
/// A backend whose precision is set at run time reports the maximum int as its digit count.
template <class Number>
concept BinaryFloat = BoostFloat<Number> && !GmpFloat<Number> && (std::numeric_limits<Number>::radix == 2) &&
                      (std::numeric_limits<Number>::digits < std::numeric_limits<int>::max());

[[noreturn]] inline void throw_conversion_error(const std::string& requirement, const Rational& value) {
  throw InputError{"to_multiprecision: value must be " + requirement + ", got " + quote_text(value.to_string())};
}

/// `limbs` must be able to hold the non-negative `integer`. Bisection takes time n log n for n limbs.
template <BoostInteger Number>
void split_into_limbs(const Number& integer, std::span<Limb> limbs) {
  if (limbs.size() == 1) {
    limbs[0] = integer.template convert_to<Limb>();
    return;
  }
  const std::size_t low_limb_count = limbs.size() / 2;
  const Number high_part = integer >> (low_limb_count * limb_bit_count);
  split_into_limbs<Number>(integer - (high_part << (low_limb_count * limb_bit_count)), limbs.first(low_limb_count));
  split_into_limbs(high_part, limbs.subspan(low_limb_count));
}

/// The inverse of `split_into_limbs`.
template <BoostInteger Number>
Number join_limbs(std::span<const Limb> limbs) {
  if (limbs.size() == 1) {
    return Number(limbs[0]);
  }
  const std::size_t low_limb_count = limbs.size() / 2;
  auto result = join_limbs<Number>(limbs.subspan(low_limb_count));
  result <<= low_limb_count * limb_bit_count;
  result += join_limbs<Number>(limbs.first(low_limb_count));
  return result;
}

template <BoostFloat Number>
void validate_finite_number(const Number& value) {
  if (!boost::multiprecision::isfinite(value)) {
    throw InputError{"to_rational: value must be finite, got " + value.str()};
  }
}

// From Boost to Rational.

template <BoostInteger Number>
Rational convert_from_boost(const Number& value) {
  if (value.is_zero()) {
    return 0;
  }
  const Number magnitude = abs(value);
  std::vector<Limb> limbs(msb(magnitude) / limb_bit_count + 1);
  split_into_limbs(magnitude, limbs);
  return value.sign() * import_limbs(limbs);
}

template <BoostRational Number>
Rational convert_from_boost(const Number& value) {
  return convert_from_boost(numerator(value)) / convert_from_boost(denominator(value));
}

template <GmpFloat Number>
Rational convert_from_boost(const Number& value) {
  const auto& fields = *value.backend().data();
  static_assert(sizeof(*fields._mp_d) == sizeof(Limb));
  const std::vector<Limb> limbs(fields._mp_d, fields._mp_d + std::abs(fields._mp_size));
  return value.sign() * import_limbs(limbs) * pow(pow(Rational{2}, limb_bit_count), fields._mp_exp - std::ssize(limbs));
}

template <DecimalFloat Number>
Rational convert_from_boost(const Number& value) {
  validate_finite_number(value);
  // More digits than the backend stores, so that formatting pads with zeros and does not round.
  constexpr std::streamsize digit_count = 2 * std::streamsize{std::numeric_limits<Number>::max_digits10} + 64;
  return Rational::parse(value.str(digit_count, std::ios_base::scientific)).value();
}

template <BinaryFloat Number>
Rational convert_from_boost(const Number& value) {
  validate_finite_number(value);
  // Small enough that no intermediate result overflows, even in half precision.
  constexpr int chunk_bit_count = 15;
  typename Number::backend_type::exponent_type frexp_exponent = 0;
  Number fraction = frexp(value, &frexp_exponent);
  std::int64_t exponent = frexp_exponent;
  Rational mantissa;
  for (; !fraction.is_zero(); exponent -= chunk_bit_count) {
    fraction = ldexp(fraction, chunk_bit_count);
    const Number chunk = trunc(fraction);
    mantissa = mantissa * (1 << chunk_bit_count) + chunk.template convert_to<int>();
    fraction -= chunk;
  }
  return mantissa * pow(Rational{2}, exponent);
}

// From Rational to Boost. `value` is non-zero.

template <BoostInteger Number>
Number convert_to_boost(const Rational& value) {
  using Limits = std::numeric_limits<Number>;
  if (!value.is_integer()) {
    throw_conversion_error("an integer for an integer type", value);
  }
  if constexpr (Limits::is_bounded) {
    if (value < convert_from_boost(Limits::min()) || value > convert_from_boost(Limits::max())) {
      throw_conversion_error("in the range of the " + std::to_string(Limits::digits) + "-bit integer type", value);
    }
  }
  auto result = join_limbs<Number>(export_limbs(value));
  if constexpr (Limits::is_signed) {
    if (value.get_sign() < 0) {
      result = -result;
    }
  }
  return result;
}

template <BoostRational Number>
Number convert_to_boost(const Rational& value) {
  using Integer = typename boost::multiprecision::component_type<Number>::type;
  return Number(convert_to_boost<Integer>(value.get_numerator()), convert_to_boost<Integer>(value.get_denominator()));
}

template <GmpFloat Number>
Number convert_to_boost(const Rational& value) {
  Number result;
  auto& fields = *result.backend().data();
  static_assert(sizeof(*fields._mp_d) == sizeof(Limb));
  // gmp.h specifies that `_mp_d` has `_mp_prec` + 1 limbs.
  const int limb_count = fields._mp_prec + 1;
  const auto [mantissa, exponent] = round_to_digit_count(value, pow(Rational{2}, limb_bit_count), limb_count);
  std::ranges::copy(export_limbs(mantissa), fields._mp_d);
  fields._mp_size = value.get_sign() * limb_count;
  fields._mp_exp = exponent + limb_count;
  return result;
}

template <DecimalFloat Number>
Number convert_to_boost(const Rational& value) {
  const auto [mantissa, exponent] = round_to_digit_count(value, 10, std::numeric_limits<Number>::digits);
  return Number((value.get_sign() * mantissa).to_string() + "e" + std::to_string(exponent));
}

template <BinaryFloat Number>
Number convert_to_boost(const Rational& value) {
  using Limits = std::numeric_limits<Number>;
  using Exponent = typename Number::backend_type::exponent_type;
  const auto get_exponent = [](const Number& number) {
    Exponent result = 0;
    [[maybe_unused]] const Number fraction = frexp(number, &result);
    return std::int64_t{result};
  };
  const auto [mantissa, exponent] = round_to_digit_count(value, 2, Limits::digits);
  const std::int64_t result_exponent = exponent + Limits::digits;
  if (result_exponent < get_exponent(Limits::min()) || result_exponent > get_exponent(Limits::max())) {
    throw_conversion_error("in the normal range of the floating-point type", value);
  }
  // Each partial sum is a suffix of the mantissa, so it is exact.
  Number fraction = 0;
  int bit_index = 0;
  for (const Limb limb : export_limbs(mantissa)) {
    fraction += ldexp(Number(limb), bit_index - Limits::digits);
    bit_index += static_cast<int>(limb_bit_count);
  }
  return ldexp(Number(value.get_sign() * fraction), static_cast<Exponent>(result_exponent));
}

template <BoostNumber Number>
struct ScalarConversion<Number> {
  static Rational convert_scalar(const Number& value) { return convert_from_boost(value); }
};

template <class BoostExpression>
requires boost::multiprecision::is_number_expression<BoostExpression>::value struct ScalarConversion<BoostExpression> {
  static Rational convert_scalar(const BoostExpression& expression) {
    return convert_from_boost(typename BoostExpression::result_type(expression));
  }
};

}  // namespace detail

/// Exact for an integer or rational `Number`. For a floating-point `Number`, rounds to nearest with ties to even: to
/// `std::numeric_limits<Number>::digits` digits, or for mpf_float to all the limbs that it stores.
///
/// Throws InputError if `Number` is an integer type and `value` is not an integer, or if the result would overflow or
/// underflow.
template <detail::BoostNumber Number>
Number to_multiprecision(const Rational& value) {
  if (value.is_zero()) {
    return Number(0U);
  }
  return detail::convert_to_boost<Number>(value);
}

}  // namespace hastings
