#include "indicator_matrix.hpp"

#include <fmt/format.h>

namespace hastings {

std::size_t get_pair_sample_size(const StatisticSet& statistics, std::size_t state_count) {
  constexpr std::size_t max_full_size_coordinates = 128;
  constexpr std::size_t min_sample_size = 4'096;
  const std::size_t size_within_budget =
      state_count * max_full_size_coordinates / std::max<std::size_t>(statistics.get_coordinate_count(), 1);
  return std::min(state_count, std::max(size_within_budget, min_sample_size));
}

IndicatorMatrix::IndicatorMatrix(const StatisticSet& statistics, std::size_t capacity)
    : statistics_{statistics}, capacity_{capacity} {
  for (std::size_t i = 0; i < statistics.get_coordinate_count(); ++i) {
    for (const BinMask mask : statistics.get_partition(i).get_quartile_sets()) {
      indicators_.push_back({i, mask});
    }
  }
  if (!indicators_.empty() && indicators_.front().statistic_index == indicators_.back().statistic_index) {
    indicators_.clear();
  }
  rows_.resize(indicators_.size());
}

void IndicatorMatrix::add_state(const Measurement& measurement) {
  if (state_count_ == capacity_) {
    return;
  }
  const std::size_t bit = state_count_++ % word_bits;
  for (std::size_t i = 0; i < indicators_.size(); ++i) {
    if (bit == 0) {
      rows_[i].push_back(0);
    }
    rows_[i].back() |= (indicators_[i].mask >> measurement.bins[indicators_[i].statistic_index] & 1U) << bit;
  }
}

std::vector<std::size_t> IndicatorMatrix::list_median_rows() const {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < indicators_.size(); ++i) {
    if (i == 0 || get_statistic_index(i) != get_statistic_index(i - 1)) {
      indices.push_back(i);
    }
  }
  return indices;
}

std::string IndicatorMatrix::format_indicator(std::size_t index) const {
  return statistics_.get_partition(get_statistic_index(index)).format_set(indicators_[index].mask);
}

std::string IndicatorMatrix::format_event(std::size_t first, std::size_t second) const {
  return fmt::format("exactly one of {} and {}", format_indicator(first), format_indicator(second));
}

}  // namespace hastings
