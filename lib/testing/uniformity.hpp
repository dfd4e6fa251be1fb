// Tests whether independent numbers are uniform on (0, 1), by a binomial test on each of many intervals.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "frequency.hpp"
#include "multiple_test.hpp"

namespace hastings {

/// Bounds on a number in [0, 1]. By default, nothing is known about it.
struct UniformRange {
  [[nodiscard]] double get_midpoint() const { return (lower + upper) / 2; }
  [[nodiscard]] double get_radius() const { return (upper - lower) / 2; }

  double lower = 0;
  double upper = 1;
};

class Uniformity {
 public:
  struct Interval {
    double lower = 0;
    double upper = 1;
    Frequency frequency{};
  };

  /// The values are counted in `bin_count` bins of equal width.
  explicit Uniformity(std::size_t bin_count = 256) : counts_(bin_count) {}

  void add_value(double value, double rounding_error = 0);
  /// Adds a value between the bounds. Each test counts it in the way that is most favourable to uniformity.
  void add_range(double lower, double upper);
  /// The intervals end at multiples of 1/16, and at 2^-k and 1 - 2^-k down to the width of a bin.
  [[nodiscard]] MultipleTest<Interval> test_intervals() const;

 private:
  [[nodiscard]] std::size_t find_bin(double value) const;
  [[nodiscard]] std::vector<std::size_t> list_endpoints() const;

  std::vector<std::uint64_t> counts_;
  /// The counts of the ranges that span several bins, by their first and last bin.
  std::map<std::pair<std::size_t, std::size_t>, std::uint64_t> range_counts_;
  std::uint64_t value_count_ = 0;
  double rounding_error_sum_ = 0;
};

}  // namespace hastings
