#include "verdict/factor_diagnosis.hpp"

#include <array>
#include <cmath>
#include <tuple>

namespace hastings {
namespace {

/// A factor that is stored as its logarithm.
struct LogScaleFactor {
  [[nodiscard]] bool is_zero() const { return std::isinf(log) && log < 0; }
  friend LogScaleFactor operator*(LogScaleFactor a, LogScaleFactor b) { return {a.log + b.log}; }
  friend LogScaleFactor operator/(LogScaleFactor a, LogScaleFactor b) { return {a.log - b.log}; }

  double log;
};

template <class Number, class Equal>
FactorDiagnosis<Number> match_mistake(const Number& coded, const Number& expected,
                                      const std::optional<FactorTerms<Number>>& terms, const Number& one,
                                      const Equal& are_equal_factors) {
  if (expected.is_zero() || coded.is_zero()) {
    return {expected.is_zero() ? Cause::no_reverse_move : Cause::zero_factor, one};
  }
  const Number quotient = expected / coded;
  if (are_equal_factors(coded * expected, one)) {
    return {Cause::inverted_factor, quotient};
  }
  if (terms) {
    const Number product = terms->jacobian * terms->selection_ratio;
    const std::array<std::tuple<Number, Cause, Cause>, 4> candidates{
        {{terms->jacobian, Cause::missing_jacobian, Cause::inverted_jacobian},
         {terms->selection_ratio, Cause::missing_selection_ratio, Cause::inverted_selection_ratio},
         {product, Cause::missing_jacobian_and_selection_ratio, Cause::inverted_jacobian_and_selection_ratio},
         {expected / product, Cause::missing_density_ratio, Cause::inverted_density_ratio}}};
    if (are_equal_factors(quotient, terms->jacobian) && are_equal_factors(quotient, terms->selection_ratio)) {
      return {Cause::missing_jacobian_or_selection_ratio, quotient};
    }
    // An omission is likelier than an inversion that gives the same factor.
    for (const auto& [term, missing, inverted] : candidates) {
      if (are_equal_factors(quotient, term)) {
        return {missing, term};
      }
    }
    for (const auto& [term, missing, inverted] : candidates) {
      if (are_equal_factors(quotient, term * term)) {
        return {inverted, term};
      }
    }
    if (const std::optional<Number>& state_jacobian = terms->state_jacobian) {
      if (are_equal_factors(quotient, terms->jacobian / *state_jacobian)) {
        return {Cause::state_only_jacobian, quotient};
      }
      if (are_equal_factors(coded, *state_jacobian * terms->selection_ratio)) {
        return {Cause::state_only_jacobian_and_missing_density_ratio, quotient};
      }
    }
  }
  return {are_equal_factors(coded, one) ? Cause::missing_factor : Cause::incorrect_factor, quotient};
}

}  // namespace

FactorDiagnosis<Value> diagnose_factor(const Value& coded, const Value& expected, const FactorTerms<Value>& terms) {
  return match_mistake<Value>(coded, expected, terms, 1, [](const Value& a, const Value& b) { return a == b; });
}

Cause diagnose_log_factor(double log_coded, double log_expected, double tolerance,
                          const std::optional<FactorTerms<double>>& log_terms) {
  if (std::isnan(log_coded)) {
    return Cause::nan_factor;
  }
  std::optional<FactorTerms<LogScaleFactor>> terms;
  if (log_terms) {
    terms = {{log_terms->jacobian}, {log_terms->selection_ratio}};
    if (log_terms->state_jacobian) {
      terms->state_jacobian = LogScaleFactor{*log_terms->state_jacobian};
    }
  }
  const auto are_close = [&](LogScaleFactor a, LogScaleFactor b) { return std::abs(a.log - b.log) <= tolerance; };
  const Cause cause = match_mistake<LogScaleFactor>({log_coded}, {log_expected}, terms, {0}, are_close).cause;
  const bool is_factor_itself = std::abs(log_coded / std::exp(log_expected) - 1) <= tolerance;
  return cause == Cause::incorrect_factor && is_factor_itself ? Cause::missing_logarithm : cause;
}

}  // namespace hastings
