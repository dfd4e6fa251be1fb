#include "normal_scores.hpp"

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <cmath>

#include "draw_distributions.hpp"

namespace hastings {
namespace {

double compute_normal_score(double probability) {
  constexpr double tail_probability = 1e-9;
  return compute_draw_quantile(Distribution::normal, {0, 1},
                               std::clamp(probability, tail_probability, 1 - tail_probability));
}

}  // namespace

void NormalScores::add_range(const UniformRange& range) {
  const double lower = compute_normal_score(range.lower);
  const double upper = compute_normal_score(range.upper);
  values_.push_back((lower + upper) / 2);
  errors_.push_back((upper - lower) / 2);
}

NormalScores::Result NormalScores::test_correlation(std::span<const double> weights) const {
  return test_weighted_sum(weights, {});
}

NormalScores::Result NormalScores::test_correlation(const NormalScores& other) const {
  return test_weighted_sum(other.values_, other.errors_);
}

NormalScores::Result NormalScores::test_weighted_sum(std::span<const double> weights,
                                                     std::span<const double> weight_errors) const {
  double sum = 0;
  double error = 0;
  double variance = 0;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const double weight_error = weight_errors.empty() ? 0 : weight_errors[i];
    const double max_weight = std::abs(weights[i]) + weight_error;
    sum += weights[i] * values_[i];
    error += max_weight * errors_[i] + weight_error * std::abs(values_[i]);
    variance += max_weight * max_weight;
  }
  if (std::abs(sum) <= error) {
    return {};
  }
  Result result{std::min(1.0, 2 * std::exp(-std::pow(std::abs(sum) - error, 2) / (2 * variance))),
                sum / std::sqrt(variance * static_cast<double>(values_.size()))};
  const auto get_contribution = [&](std::size_t i) { return sum * weights[i] * values_[i]; };
  for (std::size_t i = 0; i < values_.size(); ++i) {
    result.example_index = get_contribution(i) > get_contribution(result.example_index) ? i : result.example_index;
  }
  return result;
}

NormalScores::Result NormalScores::test_scale() const {
  double min_sum = 0;
  double max_sum = 0;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    min_sum += std::pow(std::max(std::abs(values_[i]) - errors_[i], 0.0), 2);
    max_sum += std::pow(std::abs(values_[i]) + errors_[i], 2);
  }
  const auto count = static_cast<double>(values_.size());
  const double sum = std::clamp(count, min_sum, max_sum);
  const boost::math::chi_squared law{count};
  const auto [smallest, largest] =
      std::ranges::minmax_element(values_, {}, [](double value) { return std::abs(value); });
  return {std::min(1.0, 2 * (sum < count ? cdf(law, sum) : cdf(complement(law, sum)))), std::sqrt(sum / count),
          static_cast<std::size_t>((sum < count ? smallest : largest) - values_.begin())};
}

std::vector<double> standardize_values(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  const double median = sorted[sorted.size() / 2];
  // The first and last octiles of the standard normal law are -1.15 and 1.15.
  const double scale = (sorted[sorted.size() * 7 / 8] - sorted[sorted.size() / 8]) / 2.3;
  for (double& value : values) {
    value = value == median ? 0 : std::clamp((value - median) / scale, -3.0, 3.0);
  }
  return values;
}

}  // namespace hastings
