// The bins of the black-box tests: ranges of a statistic, between its quantiles under the target.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace hastings {

/// The value of an element whose index is past the end of the state.
inline constexpr double absent_value = std::numeric_limits<double>::lowest();

/// Bit i is set if the set contains bin i.
using BinMask = std::uint64_t;

class Partition {
 public:
  /// `sample` is from the target, and must be independent of the draws that are tested. A repeated quantile,
  /// `absent_value` and NaN each get a separate bin.
  Partition(std::string name, const std::vector<double>& sample);

  [[nodiscard]] const std::string& get_name() const { return name_; }
  [[nodiscard]] std::size_t get_bin_count() const { return bounds_.size() + 1; }
  [[nodiscard]] std::uint8_t find_bin(double value) const {
    // Unlike a binary search, counting has no branch to mispredict. NaN exceeds every bound.
    return static_cast<std::uint8_t>(
        std::ranges::count_if(inclusive_bounds_, [&](double bound) { return !(value <= bound); }));
  }
  /// The first bin of the upper half of the sample; 0 if the sample is in one bin.
  [[nodiscard]] std::size_t get_median_bin() const { return median_bin_; }
  /// Up to three sets whose indicators, with the constant, span the functions of the quartile.
  [[nodiscard]] const std::vector<BinMask>& get_quartile_sets() const { return quartile_sets_; }
  /// "0.25 < x <= 1", for the bins from `first` to `last`.
  [[nodiscard]] std::string format_range(std::size_t first, std::size_t last) const;
  [[nodiscard]] std::string format_set(BinMask mask) const;

 private:
  struct UpperBound {
    double value;
    bool is_inclusive;
    friend bool operator==(const UpperBound&, const UpperBound&) = default;
  };

  void compute_bounds(std::vector<double> sample);
  void compute_quartile_sets(const std::vector<double>& sample);

  std::string name_;
  std::vector<UpperBound> bounds_;
  /// The largest double within each of `bounds_`.
  std::vector<double> inclusive_bounds_;
  std::size_t median_bin_ = 0;
  std::vector<BinMask> quartile_sets_;
};

}  // namespace hastings
