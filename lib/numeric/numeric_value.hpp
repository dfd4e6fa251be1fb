// A Value compiled for fast evaluation in doubles. No exact verdict depends on it.
#pragma once

#include <cstddef>
#include <hastings/exact/value.hpp>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace hastings {

struct Estimate {
  double value = 0;
  double error = 0;
};

class NumericValue {
 public:
  /// If `origin` is given, polynomials that are prone to cancellation are also expanded about it, so that their terms
  /// are small near it. Its coordinates must be exactly representable as doubles.
  explicit NumericValue(const Value& value, std::span<const Rational> origin = {});

  /// NaN where the value is undefined. The error estimates the rounding, including the selection of an incorrect
  /// branch.
  [[nodiscard]] Estimate operator()(std::span<const double> point) const;
  /// The approximate number of Horner steps in one evaluation.
  [[nodiscard]] std::size_t estimate_cost() const;

 private:
  /// A polynomial, by Horner's rule in its first variable, with coefficients in the others.
  struct HornerForm {
    HornerForm() = default;
    HornerForm(const Polynomial& polynomial, std::span<const Rational> origin);
    /// The `error` of the result is the sum of the terms' magnitudes.
    [[nodiscard]] Estimate operator()(std::span<const double> point) const;
    [[nodiscard]] std::size_t estimate_cost() const;

    /// The value if `coefficients` is empty.
    double constant = 0;
    std::size_t variable = 0;
    double centre = 0;
    /// From the highest power down to the constant term.
    std::vector<HornerForm> coefficients;
  };
  /// A polynomial expanded about the origin, with an expansion about 0 as the fallback in case of cancellation.
  struct Expansions {
    Expansions() = default;
    Expansions(const Polynomial& polynomial, std::span<const Rational> origin);
    [[nodiscard]] Estimate operator()(std::span<const double> point) const;

    HornerForm primary;
    std::optional<HornerForm> fallback;
  };

  /// The numerator of a ratio, or the test of a branch.
  Expansions numerator_or_test_;
  /// The denominator's factors, with their multiplicities.
  std::vector<std::pair<Expansions, std::size_t>> denominator_factors_;
  /// For a branch, the values where the test is negative and non-negative, in that order.
  std::vector<NumericValue> branches_;
};

/// The approximate number of multiplications in one exact evaluation.
std::size_t estimate_evaluation_cost(const Value& value);

}  // namespace hastings
