// Non-negative numbers, stored as their logarithms, with the arithmetic that the acceptance rules need.
#pragma once

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>

namespace hastings {

class LogNumber {
 public:
  LogNumber() = default;
  LogNumber(int value) : log_{std::log(value)} {}  // NOLINT(google-explicit-constructor): the rules write 0 and 1
  /// Deleted because a double could denote the number or its logarithm; use `from_log`.
  LogNumber(double) = delete;
  static LogNumber from_log(double log) {
    LogNumber result;
    result.log_ = log;
    return result;
  }

  [[nodiscard]] double log() const { return log_; }
  [[nodiscard]] double to_double() const { return std::exp(log_); }
  [[nodiscard]] bool is_zero() const { return log_ == -std::numeric_limits<double>::infinity(); }
  /// Neither NaN nor infinite.
  [[nodiscard]] bool is_finite() const { return log_ < std::numeric_limits<double>::infinity(); }

  friend LogNumber operator*(LogNumber a, LogNumber b) { return from_log(a.log_ + b.log_); }
  friend LogNumber operator/(LogNumber a, LogNumber b) { return from_log(a.log_ - b.log_); }
  friend LogNumber operator+(LogNumber a, LogNumber b) {
    return b.is_zero() ? a : from_log(std::max(a.log_, b.log_) + std::log1p(std::exp(-std::abs(a.log_ - b.log_))));
  }
  /// NaN if `a` or `b` is NaN.
  friend LogNumber min(LogNumber a, LogNumber b) {
    return from_log(std::isnan(b.log_) ? b.log_ : std::min(a.log_, b.log_));
  }
  friend LogNumber select_if_zero(LogNumber condition, LogNumber then, LogNumber otherwise) {
    return condition.is_zero() ? then : otherwise;
  }
  friend std::partial_ordering operator<=>(const LogNumber&, const LogNumber&) = default;

 private:
  double log_ = -std::numeric_limits<double>::infinity();
};

}  // namespace hastings
