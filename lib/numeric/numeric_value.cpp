#include "numeric_value.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hastings {

NumericValue::NumericValue(const Value& value, std::span<const Rational> origin) {
  if (value.is_constant() || value.is_undefined()) {
    numerator_or_test_.primary.constant =
        value.is_constant() ? value.get_constant().to_double() : std::numeric_limits<double>::quiet_NaN();
  } else if (value.is_branch()) {
    numerator_or_test_ = {value.get_test(), origin};
    branches_ = {NumericValue{value.get_negative_branch(), origin},
                 NumericValue{value.get_non_negative_branch(), origin}};
  } else {
    numerator_or_test_ = {value.get_numerator(), origin};
    for (const auto& [factor, multiplicity] : value.get_denominator().compute_factorization().factors) {
      denominator_factors_.emplace_back(Expansions{factor, origin}, multiplicity);
    }
  }
}

NumericValue::HornerForm::HornerForm(const Polynomial& polynomial, std::span<const Rational> origin) {
  if (polynomial.is_constant()) {
    constant = polynomial.get_leading_coefficient().to_double();
    return;
  }
  variable = polynomial.get_variables().front();
  centre = origin.empty() ? 0 : origin[variable].to_double();
  for (std::size_t power = polynomial.get_degree_in(variable) + 1; power-- > 0;) {
    coefficients.emplace_back(polynomial.get_coefficient(variable, power), origin);
  }
}

Estimate NumericValue::HornerForm::operator()(std::span<const double> point) const {
  Estimate sum{constant, std::abs(constant)};
  for (const HornerForm& coefficient : coefficients) {
    const double x = point[variable] - centre;
    const Estimate coefficient_value = coefficient.coefficients.empty()
                                           ? Estimate{coefficient.constant, std::abs(coefficient.constant)}
                                           : coefficient(point);
    sum = {sum.value * x + coefficient_value.value, sum.error * std::abs(x) + coefficient_value.error};
  }
  return sum;
}

std::size_t NumericValue::HornerForm::estimate_cost() const {
  std::size_t step_count = coefficients.size();
  for (const HornerForm& coefficient : coefficients) {
    step_count += coefficient.estimate_cost();
  }
  return step_count;
}

NumericValue::Expansions::Expansions(const Polynomial& polynomial, std::span<const Rational> origin)
    : primary{polynomial, {}} {
  // In a binomial or a linear polynomial, the cancellation error is at most that from rounding the point.
  if (!origin.empty() && polynomial.get_term_count() > 2 && polynomial.get_degree() > 1) {
    const auto shift_variable = [&](std::size_t i) { return Polynomial{Affine::make_variable(i) + origin[i]}; };
    fallback = std::exchange(primary, HornerForm{polynomial.substitute_variables(shift_variable), origin});
  }
}

Estimate NumericValue::Expansions::operator()(std::span<const double> point) const {
  constexpr double max_condition_number = 1e4;
  Estimate sum = primary(point);
  if (fallback && !(sum.error <= max_condition_number * std::abs(sum.value))) {
    const Estimate fallback_sum = (*fallback)(point);
    sum = fallback_sum.error < sum.error ? fallback_sum : sum;
  }
  return {sum.value, sum.error * std::numeric_limits<double>::epsilon()};
}

Estimate NumericValue::operator()(std::span<const double> point) const {
  const Estimate numerator_or_test = numerator_or_test_(point);
  if (!branches_.empty()) {
    Estimate result = branches_[numerator_or_test.value < 0 ? 0 : 1](point);
    if (std::abs(numerator_or_test.value) < numerator_or_test.error) {
      const Estimate other_branch = branches_[numerator_or_test.value < 0 ? 1 : 0](point);
      result.error += other_branch.error + std::abs(other_branch.value - result.value);
    }
    return result;
  }
  if (denominator_factors_.empty()) {
    return numerator_or_test;
  }
  double denominator = 1;
  double relative_error = 0;
  for (const auto& [factor, multiplicity] : denominator_factors_) {
    const auto [value, error] = factor(point);
    relative_error += static_cast<double>(multiplicity) * error / std::abs(value);
    for (std::size_t i = 0; i < multiplicity; ++i) {
      denominator *= value;
    }
  }
  // The error is infinite if the denominator may be 0.
  return {numerator_or_test.value / denominator,
          (numerator_or_test.error + std::abs(numerator_or_test.value) * relative_error) /
              (std::abs(denominator) * std::max(1 - relative_error, 0.0))};
}

std::size_t NumericValue::estimate_cost() const {
  std::size_t step_count =
      numerator_or_test_.primary.estimate_cost() +
      (branches_.empty() ? 0 : std::max(branches_[0].estimate_cost(), branches_[1].estimate_cost()));
  for (const auto& [factor, multiplicity] : denominator_factors_) {
    step_count += factor.primary.estimate_cost() + multiplicity;
  }
  return step_count;
}

std::size_t estimate_evaluation_cost(const Value& value) {
  const auto estimate_polynomial_cost = [](const Polynomial& polynomial) {
    return polynomial.get_term_count() * (1 + polynomial.get_degree() / 2);
  };
  if (value.is_branch()) {
    return estimate_polynomial_cost(value.get_test()) +
           std::max(estimate_evaluation_cost(value.get_negative_branch()),
                    estimate_evaluation_cost(value.get_non_negative_branch()));
  }
  return value.is_undefined()
             ? 1
             : estimate_polynomial_cost(value.get_numerator()) + estimate_polynomial_cost(value.get_denominator());
}

}  // namespace hastings
