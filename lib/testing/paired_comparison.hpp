// Sign tests on pairs of an exact draw and the state after some steps from it. If the steps leave the target invariant,
// a pair enters any set with the same probability as it leaves it.
#pragma once

#include <string>
#include <vector>

#include "frequency.hpp"
#include "indicator_matrix.hpp"
#include "multiple_test.hpp"

namespace hastings {

/// Tests of one kind, on the same trials.
struct TestFamily {
  /// The quantity whose detectable change the verdict states; empty if it states none for this family.
  std::string subject{};
  std::size_t trial_count = 0;
  /// Width of the range of one trial's increment: 1 for a count, and 2 for entries minus exits.
  ///
  /// The sign test on m <= n crossings with the difference D has a p-value of at most 2 exp(-D^2 / 2n), which is the
  /// bound for a count that deviates by D / 2. So `compute_detectable_error` scales with this range.
  double increment_range = 1;
  MultipleTest<FrequencyFinding> tests{};
};

class PairedComparison {
 public:
  /// Pair events use the first `pair_sample_size` pairs. `steps_name` completes "after ..." in messages.
  PairedComparison(const StatisticSet& statistics, std::size_t pair_sample_size, std::string steps_name);

  void add_pair(const Measurement& before, const Measurement& after);

  /// Appends a family for the ranges of each statistic, and one for the pair events if there are any.
  void test_invariance(std::vector<TestFamily>& families) const;
  /// Appends a family that compares (one coordinate before, another after) with the reverse order, if there are two.
  /// Their laws are equal for a reversible step, and differ for a rotation.
  void test_exchangeability(std::vector<TestFamily>& families) const;
  /// One count for each statistic.
  [[nodiscard]] std::vector<std::uint64_t> count_median_crossings() const;

 private:
  struct Crossings {
    [[nodiscard]] double compute_p_value() const;
    /// The fraction of `pair_count` pairs that end in the set, against the fraction that start in it.
    [[nodiscard]] Verdict::Mismatch make_mismatch(std::size_t pair_count) const;

    std::uint64_t entry_count = 0;
    std::uint64_t exit_count = 0;
    /// Pairs whose first state is in the set.
    std::uint64_t initial_count = 0;
  };

  /// The crossings of the range of bins from `first` to `last` of the statistic `index`.
  [[nodiscard]] Crossings count_range_crossings(std::size_t index, std::size_t first, std::size_t last) const;
  [[nodiscard]] TestFamily test_ranges() const;
  /// With `is_lagged`, the second indicator of each event is read from the other state of the pair.
  [[nodiscard]] TestFamily test_pair_events(bool is_lagged) const;
  /// Adds a test that pools the lagged events of adjacent coordinates. A long sweep changes each of them only slightly.
  void test_sweep_order(TestFamily& family) const;
  [[nodiscard]] FrequencyFinding make_finding(const std::string& set, const Crossings& crossings,
                                              std::size_t pair_count) const;

  const StatisticSet& statistics_;
  std::string steps_name_;
  std::size_t pair_count_ = 0;
  /// For each statistic, the number of pairs from each bin to each, in row-major order.
  std::vector<std::vector<std::uint64_t>> transition_counts_;
  IndicatorMatrix before_;
  IndicatorMatrix after_;
};

}  // namespace hastings
