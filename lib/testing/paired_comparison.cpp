#include "paired_comparison.hpp"

#include <fmt/format.h>

namespace hastings {
namespace {

/// Without -mpopcnt, GCC compiles std::popcount to a slower library call.
std::uint64_t count_bits(IndicatorMatrix::Word word) {
  word -= word >> 1U & 0x5555555555555555U;
  word = (word & 0x3333333333333333U) + (word >> 2U & 0x3333333333333333U);
  return ((word + (word >> 4U)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56U;
}

}  // namespace

double PairedComparison::Crossings::compute_p_value() const {
  Frequency frequency = Frequency::from_probability(entry_count + exit_count, 0.5);
  frequency.count = entry_count;
  return frequency.compute_p_value();
}

Verdict::Mismatch PairedComparison::Crossings::make_mismatch(std::size_t pair_count) const {
  const auto total = static_cast<double>(pair_count);
  return make_frequency_mismatch(static_cast<double>(initial_count + entry_count - exit_count) / total,
                                 static_cast<double>(initial_count) / total);
}

PairedComparison::PairedComparison(const StatisticSet& statistics, std::size_t pair_sample_size, std::string steps_name)
    : statistics_{statistics},
      steps_name_{std::move(steps_name)},
      before_{statistics, pair_sample_size},
      after_{statistics, pair_sample_size} {
  for (std::size_t i = 0; i < statistics.get_statistic_count(); ++i) {
    const std::size_t bin_count = statistics.get_partition(i).get_bin_count();
    transition_counts_.emplace_back(bin_count * bin_count);
  }
}

void PairedComparison::add_pair(const Measurement& before, const Measurement& after) {
  for (std::size_t i = 0; i < transition_counts_.size(); ++i) {
    ++transition_counts_[i][before.bins[i] * statistics_.get_partition(i).get_bin_count() + after.bins[i]];
  }
  before_.add_state(before);
  after_.add_state(after);
  ++pair_count_;
}

PairedComparison::Crossings PairedComparison::count_range_crossings(std::size_t index, std::size_t first,
                                                                    std::size_t last) const {
  const std::size_t bin_count = statistics_.get_partition(index).get_bin_count();
  const std::vector<std::uint64_t>& counts = transition_counts_[index];
  Crossings crossings;
  for (std::size_t inner_bin = first; inner_bin <= last; ++inner_bin) {
    for (std::size_t other_bin = 0; other_bin < bin_count; ++other_bin) {
      crossings.initial_count += counts[inner_bin * bin_count + other_bin];
      if (other_bin < first || other_bin > last) {
        crossings.exit_count += counts[inner_bin * bin_count + other_bin];
        crossings.entry_count += counts[other_bin * bin_count + inner_bin];
      }
    }
  }
  return crossings;
}

std::vector<std::uint64_t> PairedComparison::count_median_crossings() const {
  std::vector<std::uint64_t> counts(transition_counts_.size());
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (const std::size_t median = statistics_.get_partition(i).get_median_bin(); median > 0) {
      const Crossings crossings = count_range_crossings(i, 0, median - 1);
      counts[i] = crossings.entry_count + crossings.exit_count;
    }
  }
  return counts;
}

TestFamily PairedComparison::test_ranges() const {
  TestFamily family{"the probability of a covered range, after " + steps_name_ + ",", pair_count_, 2};
  for (std::size_t i = 0; i < transition_counts_.size(); ++i) {
    const Partition& partition = statistics_.get_partition(i);
    // A range that includes the last bin is the complement of one that is tested.
    for (std::size_t last = 0; last + 1 < partition.get_bin_count(); ++last) {
      for (std::size_t first = 0; first <= last; ++first) {
        const Crossings crossings = count_range_crossings(i, first, last);
        family.tests.add_test(crossings.compute_p_value(), [&] {
          return make_finding(partition.format_range(first, last), crossings, pair_count_);
        });
      }
    }
  }
  return family;
}

TestFamily PairedComparison::test_pair_events(bool is_lagged) const {
  TestFamily family{is_lagged ? "" : "the probability of a pair event, after " + steps_name_ + ",",
                    before_.get_state_count(), 2};
  before_.for_each_event([&](std::size_t first, std::size_t second) {
    const auto first_before = before_.get_row(first);
    const auto first_after = after_.get_row(first);
    const auto second_before = (is_lagged ? after_ : before_).get_row(second);
    const auto second_after = (is_lagged ? before_ : after_).get_row(second);
    Crossings crossings;
    for (std::size_t word = 0; word < first_before.size(); ++word) {
      const IndicatorMatrix::Word event_before = first_before[word] ^ second_before[word];
      const IndicatorMatrix::Word event_after = first_after[word] ^ second_after[word];
      crossings.entry_count += count_bits(event_after & ~event_before);
      crossings.exit_count += count_bits(event_before & ~event_after);
    }
    family.tests.add_test(crossings.compute_p_value(), [&] {
      for (std::size_t word = 0; word < first_before.size(); ++word) {
        crossings.initial_count += count_bits(first_before[word] ^ second_before[word]);
      }
      if (!is_lagged) {
        return make_finding(before_.format_event(first, second), crossings, family.trial_count);
      }
      return FrequencyFinding{
          fmt::format("exactly one of {} at the draw and {} after {} holds in {} runs, but in {} with the "
                      "two states exchanged",
                      before_.format_indicator(first), before_.format_indicator(second), steps_name_,
                      crossings.initial_count, crossings.initial_count + crossings.entry_count - crossings.exit_count),
          crossings.make_mismatch(family.trial_count)};
    });
  });
  return family;
}

// Exchanging the states of a pair negates its score and changes no `sign`, so the sign test is exact.
void PairedComparison::test_sweep_order(TestFamily& family) const {
  constexpr std::size_t min_coordinate_count = 8;
  const std::vector<std::size_t> rows = before_.list_median_rows();
  if (rows.size() < min_coordinate_count) {
    return;
  }
  std::vector<int> scores(before_.get_state_count());
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const auto first_before = before_.get_row(rows[i - 1]);
    const auto first_after = after_.get_row(rows[i - 1]);
    const auto second_before = before_.get_row(rows[i]);
    const auto second_after = after_.get_row(rows[i]);
    std::uint64_t discordant_count = 0;
    for (std::size_t word = 0; word < first_before.size(); ++word) {
      discordant_count +=
          count_bits(first_before[word] ^ second_before[word]) + count_bits(first_after[word] ^ second_after[word]);
    }
    // That of the two coordinates' association.
    const int sign = discordant_count > scores.size() ? -1 : 1;
    for (std::size_t pair = 0; pair < scores.size(); ++pair) {
      const std::size_t word = pair / IndicatorMatrix::word_bits;
      const std::size_t bit = pair % IndicatorMatrix::word_bits;
      scores[pair] += sign * (static_cast<int>((first_before[word] ^ second_after[word]) >> bit & 1U) -
                              static_cast<int>((first_after[word] ^ second_before[word]) >> bit & 1U));
    }
  }
  Crossings crossings;
  for (const int score : scores) {
    crossings.entry_count += score > 0 ? 1U : 0U;
    crossings.exit_count += score < 0 ? 1U : 0U;
  }
  crossings.initial_count = crossings.exit_count;
  family.tests.add_test(crossings.compute_p_value(), [&] {
    return FrequencyFinding{
        fmt::format("after {}, the coordinates agree more with their successors at the draw than with their "
                    "predecessors in {} runs, and less in {}, as in a sweep in a fixed order",
                    steps_name_, crossings.entry_count, crossings.exit_count),
        crossings.make_mismatch(scores.size())};
  });
}

void PairedComparison::test_invariance(std::vector<TestFamily>& families) const {
  families.push_back(test_ranges());
  if (TestFamily family = test_pair_events(false); family.tests.get_test_count() > 0) {
    families.push_back(std::move(family));
  }
}

void PairedComparison::test_exchangeability(std::vector<TestFamily>& families) const {
  if (TestFamily family = test_pair_events(true); family.tests.get_test_count() > 0) {
    test_sweep_order(family);
    families.push_back(std::move(family));
  }
}

FrequencyFinding PairedComparison::make_finding(const std::string& set, const Crossings& crossings,
                                                std::size_t pair_count) const {
  return {fmt::format("{}: after {}, {} of {} exact draws entered this set and {} left it", set, steps_name_,
                      crossings.entry_count, pair_count, crossings.exit_count),
          crossings.make_mismatch(pair_count)};
}

}  // namespace hastings
