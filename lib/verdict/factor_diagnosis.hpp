// Identifies the mistake that turns the expected Hastings factor into the coded one.
//
// expected = Jacobian * ratio of the selection probabilities * ratio of the draws' densities. Each mistake omits or
// inverts some of these terms, and the first whose result equals the coded factor is the likely cause.
#pragma once

#include <hastings/exact/value.hpp>
#include <hastings/verdict/verdict.hpp>
#include <optional>

namespace hastings {

/// The known terms of the expected factor. The ratio of the draws' densities is the remaining quotient.
template <class Number>
struct FactorTerms {
  Number jacobian;
  Number selection_ratio;
  /// The Jacobian of the map's state coordinates alone, if the map also changes its draws.
  std::optional<Number> state_jacobian{};
};

template <class Number>
struct FactorDiagnosis {
  Cause cause;
  /// The term that `cause` names, or else expected / coded. It is 1 if either of those is 0.
  Number term;
};

/// Compares formulas exactly. `coded` differs from `expected`.
FactorDiagnosis<Value> diagnose_factor(const Value& coded, const Value& expected, const FactorTerms<Value>& terms);

/// Compares logarithms within the absolute `tolerance`. `log_coded` may be NaN or infinite.
Cause diagnose_log_factor(double log_coded, double log_expected, double tolerance,
                          const std::optional<FactorTerms<double>>& log_terms = std::nullopt);

}  // namespace hastings
