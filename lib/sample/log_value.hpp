// Evaluation of values at double-precision points, accurate for any magnitude or degree.
#pragma once

#include <cmath>
#include <hastings/detail/exact/log_number.hpp>
#include <hastings/measure/function.hpp>
#include <memory>
#include <span>
#include <vector>

#include "numeric/numeric_value.hpp"
#include "numeric_region.hpp"
#include "table_log.hpp"

namespace hastings {

/// Evaluates in double precision, and again in rationals if cancellation or overflow makes the result inaccurate.
class AdaptivePrecisionValue {
 public:
  AdaptivePrecisionValue(const Value& value, std::span<const Rational> origin)
      : numeric_value_{value, origin}, exact_value_{value} {}

  /// Has a small absolute error, which suits values of order 1, such as probabilities.
  [[nodiscard]] double evaluate_accurately(std::span<const double> point) const;
  /// Approximates the value minus `level`. The sign is correct unless the difference is within rounding error of 0.
  [[nodiscard]] double evaluate_difference(double level, std::span<const double> point) const;
  [[nodiscard]] double evaluate_log_abs(std::span<const double> point) const;
  [[nodiscard]] bool is_negative(std::span<const double> point) const;

 private:
  NumericValue numeric_value_;
  Value exact_value_;
};

/// Evaluates `value` at the exact rational coordinates of `point`. Undefined if one that `value` uses is not finite.
Value evaluate_exactly(const Value& value, std::span<const double> point);
/// The absolute value of the constant `number`; NaN if `number` is undefined.
LogNumber to_log_number(const Value& number);

/// The absolute value of a Value, as a sum of the logarithms of its factors, so that x^200 (1 - x)^200 neither cancels
/// nor underflows.
class LogValue {
 public:
  /// `cell.value` must be expressed in the free coordinates of `cell.region`.
  explicit LogValue(const Cell& cell);

  LogNumber operator()(std::span<const double> point) const {
    const double sum = sum_linear_logs([&](const NumericAffine& form) { return std::log(std::abs(form(point))); });
    return LogNumber::from_log(nonlinear_part_ ? sum + evaluate_nonlinear_log(point) : sum);
  }
  /// The logarithm, within `get_approximation_error()`, or else NaN. `evaluate_form(form)` is `form(point)`.
  template <class EvaluateForm>
  [[nodiscard]] double approximate_log(std::span<const double> point, const TableLog& table_log,
                                       const EvaluateForm& evaluate_form) const {
    double sum = sum_linear_logs([&](const NumericAffine& form) { return table_log(std::abs(evaluate_form(form))); });
    if (nonlinear_part_) [[unlikely]] {
      sum += approximate_nonlinear_log(point, table_log);
    }
    return sum;
  }
  [[nodiscard]] double get_approximation_error() const;
  [[nodiscard]] bool is_constant() const { return linear_factors_.empty() && !nonlinear_part_; }

 private:
  struct NonlinearPart;
  template <class ComputeLog>
  [[nodiscard]] double sum_linear_logs(const ComputeLog& compute_log) const {
    double sum = log_constant_;
    for (const auto& [form, power] : linear_factors_) {
      sum += power * compute_log(form);
    }
    return sum;
  }
  [[nodiscard]] double evaluate_nonlinear_log(std::span<const double> point) const;
  [[nodiscard]] double approximate_nonlinear_log(std::span<const double> point, const TableLog& table_log) const;

  double log_constant_ = 0;
  std::vector<std::pair<NumericAffine, double>> linear_factors_;
  /// The nonlinear factors, or a branch; null if there are neither.
  std::shared_ptr<const NonlinearPart> nonlinear_part_;
};

/// A function at the generic points of a region. Where the function is absent, the result is unspecified.
class LogFunction {
 public:
  LogFunction(const Function& function, const Region& region);

  LogNumber operator()(std::span<const double> point) const {
    const LogValue* value = values_.size() == 1 ? values_.data() : regions_.find_item(point, values_);
    return value == nullptr ? LogNumber{} : (*value)(point);
  }
  [[nodiscard]] bool is_constant() const {
    return values_.empty() || (values_.size() == 1 && values_.front().is_constant());
  }

 private:
  RegionList regions_;
  /// One value for each element of `regions_`, or a single value for the whole region.
  std::vector<LogValue> values_;
};

}  // namespace hastings
