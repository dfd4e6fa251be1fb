// Hermite's reduction. The other variables are parameters, so coefficients are ratios of polynomials in them.
#include "antiderivative.hpp"

#include <utility>

namespace hastings {
namespace {

/// Arithmetic on values whose denominators do not depend on `variable`: polynomials in `variable` over a field.
struct UnivariateRing {
  std::size_t variable;

  [[nodiscard]] std::size_t get_degree(const Value& a) const { return a.get_numerator().get_degree_in(variable); }
  [[nodiscard]] Value get_leading_coefficient(const Value& a) const {
    return {a.get_numerator().get_coefficient(variable, get_degree(a)), a.get_denominator()};
  }

  /// Returns the quotient and the remainder.
  [[nodiscard]] std::pair<Value, Value> divide_with_remainder(Value a, const Value& b) const {
    Value quotient;
    while (!a.is_zero() && get_degree(a) >= get_degree(b)) {
      const Value term = get_leading_coefficient(a) / get_leading_coefficient(b) *
                         Value{pow(Polynomial::make_variable(variable), get_degree(a) - get_degree(b))};
      quotient = quotient + term;
      a = a - term * b;
    }
    return {quotient, a};
  }

  /// Uses the extended Euclidean algorithm. `a` and `modulus` must be coprime.
  [[nodiscard]] Value compute_modular_inverse(Value a, Value modulus) const {
    Value bezout_coefficient = 1;
    Value previous_bezout_coefficient = 0;
    while (get_degree(a) > 0) {
      auto [quotient, remainder] = divide_with_remainder(modulus, a);
      modulus = std::exchange(a, remainder);
      previous_bezout_coefficient =
          std::exchange(bezout_coefficient, previous_bezout_coefficient - quotient * bezout_coefficient);
    }
    return bezout_coefficient / a;
  }

  [[nodiscard]] Value compute_derivative(const Value& a) const {
    const Polynomial numerator = a.get_numerator();
    const Polynomial denominator = a.get_denominator();
    return {numerator.compute_derivative(variable) * denominator - numerator * denominator.compute_derivative(variable),
            denominator * denominator};
  }
};

}  // namespace

std::optional<Value> find_rational_antiderivative(const Value& ratio, std::size_t variable) {
  const UnivariateRing ring{variable};
  Value integrated_sum;
  Value remaining_integrand = ratio;
  while (remaining_integrand.get_denominator().get_degree_in(variable) > 0) {
    for (const auto& [factor, multiplicity] : remaining_integrand.get_denominator().compute_factorization().factors) {
      if (factor.get_degree_in(variable) == 0) {
        continue;
      }
      if (multiplicity == 1) {
        return std::nullopt;
      }
      // For the integrand A / (U V^k), subtracting the derivative of B / V^(k-1), with B = A / ((1 - k) U V') mod V,
      // reduces k.
      const Polynomial cofactor =
          compute_exact_quotient(remaining_integrand.get_denominator(), pow(factor, multiplicity));
      const Value scale{(1 - Rational{multiplicity}) * cofactor * factor.compute_derivative(variable)};
      const Value numerator = ring.divide_with_remainder(Value{remaining_integrand.get_numerator()} *
                                                             ring.compute_modular_inverse(scale, Value{factor}),
                                                         Value{factor})
                                  .second;
      const Value integrated_term = numerator / Value{pow(factor, multiplicity - 1)};
      integrated_sum = integrated_sum + integrated_term;
      remaining_integrand = remaining_integrand - ring.compute_derivative(integrated_term);
      break;
    }
  }
  return integrated_sum + Value{remaining_integrand.get_numerator().compute_antiderivative(variable),
                                remaining_integrand.get_denominator()};
}

}  // namespace hastings
