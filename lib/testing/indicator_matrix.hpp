// Indicators of the coordinates' quartile sets, packed as 64 states per word, for testing every pair of coordinates.
//
// A pair event is the exclusive or of two indicators of different coordinates. With the marginals, the probabilities of
// the nine events of a pair determine its 4 x 4 table of quartiles, so they also detect dependence without correlation.
#pragma once

#include <cstdint>
#include <span>

#include "statistic_set.hpp"

namespace hastings {

/// The number of states to use for pair events. It is `state_count` for up to 128 coordinates, and then decreases to a
/// minimum of 4,096, so that testing the pairs costs about as much as testing the coordinates.
std::size_t get_pair_sample_size(const StatisticSet& statistics, std::size_t state_count);

class IndicatorMatrix {
 public:
  using Word = std::uint64_t;
  static constexpr std::size_t word_bits = 64;

  /// States beyond the first `capacity` are ignored.
  IndicatorMatrix(const StatisticSet& statistics, std::size_t capacity);

  void add_state(const Measurement& measurement);
  [[nodiscard]] std::size_t get_state_count() const { return state_count_; }
  /// One bit for each state; the last word is padded with zeros.
  [[nodiscard]] std::span<const Word> get_row(std::size_t index) const { return rows_[index]; }
  [[nodiscard]] std::size_t get_statistic_index(std::size_t index) const { return indicators_[index].statistic_index; }
  /// For each coordinate that is not constant, the index of the row for its upper half.
  [[nodiscard]] std::vector<std::size_t> list_median_rows() const;
  /// "{0.5 < x[2]}"
  [[nodiscard]] std::string format_indicator(std::size_t index) const;
  [[nodiscard]] std::string format_event(std::size_t first, std::size_t second) const;

  /// Calls `visit(first, second)` with the row indices of each pair event.
  template <class Visitor>
  void for_each_event(const Visitor& visit) const {
    for (std::size_t second = 0; second < indicators_.size(); ++second) {
      for (std::size_t first = 0; get_statistic_index(first) < get_statistic_index(second); ++first) {
        visit(first, second);
      }
    }
  }

 private:
  struct Indicator {
    std::size_t statistic_index;
    BinMask mask;
  };

  const StatisticSet& statistics_;
  std::size_t capacity_;
  std::size_t state_count_ = 0;
  std::vector<Indicator> indicators_;
  std::vector<std::vector<Word>> rows_;
};

}  // namespace hastings
