// Counts the bins in which steps end, and tests the counts against the exact rows, per bin and pooled over the rows.
#pragma once

#include <array>
#include <hastings/testing/statistical_tests.hpp>

#include "frequency.hpp"
#include "multiple_test.hpp"
#include "row_bins.hpp"

namespace hastings {

class BinCounts {
 public:
  /// Takes `step_count` steps from the start state of `row`, which must outlive this object.
  void count_steps(const RowBins& row, std::uint64_t step_count, const StepFunction& step, Random& random);
  /// Half of `false_alarm_rate` is allocated to the tests of single bins, and half to those of the pools.
  [[nodiscard]] Verdict make_verdict(const Space& states, std::size_t start_count, double false_alarm_rate) const;

  /// The error in the probability of a pool that `make_verdict` detects with probability at least 1 - max_miss_rate.
  [[nodiscard]] double get_detectable_error(double false_alarm_rate) const;

 private:
  /// One pool for staying, one for states outside the support, and one for each eighth of a row's probability of
  /// moving.
  static constexpr std::size_t pool_count = 10;

  /// The count of one bin of one row.
  struct Discrepancy {
    Frequency frequency{};
    const RowBins* row = nullptr;
    std::size_t bin_index = 0;
    /// For `RowBins::impossible_bin`, the first state that was counted in it.
    std::vector<double> example_state{};
  };

  struct Pool {
    Frequency frequency;
    MultipleTest<Discrepancy> bin_tests;
  };

  static double get_pool_level(double false_alarm_rate) { return false_alarm_rate / (2 * pool_count); }
  static Verdict make_failure(const Space& states, const MultipleTest<Discrepancy>& tests);

  std::array<Pool, pool_count> pools_{};
};

}  // namespace hastings
