#include "uniformity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace hastings {

std::size_t Uniformity::find_bin(double value) const {
  const auto bin_count = static_cast<double>(counts_.size());
  return static_cast<std::size_t>(value > 0 ? std::min(value * bin_count, bin_count - 1) : 0);
}

void Uniformity::add_value(double value, double rounding_error) {
  rounding_error_sum_ += rounding_error;
  ++counts_[find_bin(value)];
  ++value_count_;
}

void Uniformity::add_range(double lower, double upper) {
  const std::pair bins{find_bin(lower), find_bin(upper)};
  ++(bins.first == bins.second ? counts_[bins.first] : range_counts_[bins]);
  ++value_count_;
}

std::vector<std::size_t> Uniformity::list_endpoints() const {
  constexpr std::size_t interval_count = 16;
  std::set<std::size_t> endpoints;
  for (std::size_t i = 0; i <= interval_count; ++i) {
    endpoints.insert(i * counts_.size() / interval_count);
  }
  for (std::size_t tail = counts_.size() / interval_count; tail > 0; tail /= 2) {
    endpoints.insert({tail, counts_.size() - tail});
  }
  return {endpoints.begin(), endpoints.end()};
}

MultipleTest<Uniformity::Interval> Uniformity::test_intervals() const {
  std::vector<std::uint64_t> cumulative_counts(counts_.size() + 1);
  std::partial_sum(counts_.begin(), counts_.end(), cumulative_counts.begin() + 1);
  const auto to_fraction = [&](std::size_t endpoint) {
    return static_cast<double>(endpoint) / static_cast<double>(counts_.size());
  };
  const std::vector<std::size_t> endpoints = list_endpoints();
  MultipleTest<Interval> tests;
  for (auto lower = endpoints.begin(); lower != endpoints.end(); ++lower) {
    for (auto upper = lower + 1; upper != endpoints.end(); ++upper) {
      Frequency frequency = Frequency::from_probability(value_count_, to_fraction(*upper - *lower));
      frequency.count_tolerance = 2 * rounding_error_sum_;
      std::uint64_t min_count = cumulative_counts[*upper] - cumulative_counts[*lower];
      std::uint64_t max_count = min_count;
      for (const auto& [bins, count] : range_counts_) {
        min_count += *lower <= bins.first && bins.second < *upper ? count : 0;
        max_count += *lower <= bins.second && bins.first < *upper ? count : 0;
      }
      frequency.count =
          std::clamp(static_cast<std::uint64_t>(std::llround(frequency.expected_count)), min_count, max_count);
      tests.add_test(frequency.compute_p_value(), [&] {
        return Interval{to_fraction(*lower), to_fraction(*upper), frequency};
      });
    }
  }
  return tests;
}

}  // namespace hastings
