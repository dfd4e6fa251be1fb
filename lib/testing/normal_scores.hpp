// Tests of the moments of uniform numbers on the normal scale. They detect a small drift, scale error or correlation
// with fewer observations than counts in intervals do.
#pragma once

#include <span>
#include <vector>

#include "uniformity.hpp"

namespace hastings {

/// The standard normal quantiles of independent uniform numbers, clipped to [-6, 6], each with a bound on its error.
class NormalScores {
 public:
  struct Result {
    /// For the most favourable values within the errors.
    double p_value = 1;
    double estimate = 0;
    /// The observation that contributes most to the discrepancy.
    std::size_t example_index = 0;
  };

  void add_range(const UniformRange& range);

  /// Tests whether the sum of the scores times `weights`, which must be independent of them, is centred. Its tail is
  /// sub-Gaussian, with the sum of the squared weights as the variance.
  [[nodiscard]] Result test_correlation(std::span<const double> weights) const;
  [[nodiscard]] Result test_correlation(const NormalScores& other) const;
  /// Tests the sum of the squares against the chi-squared law.
  [[nodiscard]] Result test_scale() const;

 private:
  /// `weight_errors` is empty if the weights are exact.
  [[nodiscard]] Result test_weighted_sum(std::span<const double> weights, std::span<const double> weight_errors) const;

  std::vector<double> values_;
  std::vector<double> errors_;
};

/// Subtracts the median, divides by a scale that is 1 for standard normal values, and clips to [-3, 3].
std::vector<double> standardize_values(std::vector<double> values);

}  // namespace hastings
