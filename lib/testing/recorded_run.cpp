// The states of a run are dependent, so the frequency of each set is tested with its estimated Monte Carlo error and
// Student's t distribution. Both the false-alarm rate and the power are therefore approximate.
#include <fmt/format.h>

#include <bit>
#include <boost/math/distributions/students_t.hpp>
#include <hastings/sample/diagnostics.hpp>
#include <hastings/testing/statistical_tests.hpp>
#include <numeric>

#include "frequency.hpp"
#include "indicator_matrix.hpp"
#include "multiple_test.hpp"

namespace hastings {
namespace {

/// The minimum effective number of visits to the less probable of a set and its complement. With fewer, the normal
/// approximation is inaccurate.
constexpr double min_effective_visit_count = 100;
/// Less probable ranges give no usable estimate of the effective sample size.
constexpr double min_probability_for_size = 0.04;
/// The verdict is undecided unless every range with at least this probability, inside and outside, has enough effective
/// visits.
constexpr double min_required_probability = 0.25;
constexpr double degrees_of_freedom = 30;
constexpr std::size_t min_run_length = 1'000;
/// An indicator's trace is averaged over at most this many blocks before its autocorrelations are estimated.
constexpr std::size_t max_block_count = 8'192;
/// For the batch-means variance of a pair event.
constexpr std::size_t max_batch_count = 32;

/// The frequencies of one set in the exact draws and in the run.
struct SetFrequency {
  [[nodiscard]] double compute_error(double variance) const {
    return std::sqrt(variance * (1 / effective_size + 1 / draw_count));
  }
  [[nodiscard]] double compute_error() const {
    return compute_error(std::max(expected * (1 - expected), observed * (1 - observed)));
  }
  /// A set that is rare under the target is testable if the run visits it often.
  [[nodiscard]] bool is_testable() const {
    return effective_size * std::max(std::min(expected, 1 - expected), std::min(observed, 1 - observed)) >=
           min_effective_visit_count;
  }

  double expected = 0;
  double observed = 0;
  double draw_count = 0;
  /// NaN if the run never crosses the set's boundary.
  double effective_size = 0;
};

/// The absolute t statistic whose two-sided p-value is `level`.
double compute_critical_score(double level) {
  return quantile(complement(boost::math::students_t{degrees_of_freedom}, level / 2));
}

/// Tests of one kind of set.
class SetTests {
 public:
  explicit SetTests(double false_alarm_rate)
      : false_alarm_rate_{false_alarm_rate}, min_score_{compute_critical_score(false_alarm_rate)} {}

  void add_set(const SetFrequency& set, const std::function<std::string()>& format_set) {
    if (!set.is_testable()) {
      tests_.add_skipped_test();
      return;
    }
    min_effective_size_ = std::min(min_effective_size_, set.effective_size);
    draw_count_ = set.draw_count;
    const double score = std::abs(set.observed - set.expected) / set.compute_error();
    const boost::math::students_t law{degrees_of_freedom};
    tests_.add_test(score > min_score_ ? 2 * cdf(complement(law, score)) : 1, [&] {
      return FrequencyFinding{
          fmt::format(
              "the frequency of {} in the run differs from that in the exact draws, with a standard error of {:.2g}",
              format_set(), set.compute_error()),
          make_frequency_mismatch(set.observed, set.expected)};
    });
  }

  [[nodiscard]] bool has_testable_set() const { return tests_.has_finding(); }
  [[nodiscard]] bool is_significant() const { return tests_.is_significant(false_alarm_rate_); }
  [[nodiscard]] const FrequencyFinding& get_finding() const { return tests_.get_finding(); }

  /// Assumes the maximum variance of an indicator, 1/4. A bias of the stated size also makes a rare set testable.
  [[nodiscard]] std::string format_power(std::string_view subject) const {
    const double error = SetFrequency{0, 0, draw_count_, min_effective_size_}.compute_error(0.25);
    const double margin = quantile(complement(boost::math::students_t{degrees_of_freedom}, max_miss_rate / 10));
    const double bias = std::max(compute_critical_score(tests_.get_test_level(false_alarm_rate_)) * error,
                                 min_effective_visit_count / min_effective_size_);
    return hastings::format_power(bias + margin * error, subject) +
           fmt::format(", if the effective sample size is at least its estimate {:.0f}", min_effective_size_);
  }

 private:
  double false_alarm_rate_;
  /// A smaller score is not significant even without a correction, so its p-value is not computed.
  double min_score_;
  MultipleTest<FrequencyFinding> tests_;
  double min_effective_size_ = std::numeric_limits<double>::infinity();
  double draw_count_ = 0;
};

/// The states of a run, or the exact draws.
struct BinnedStates {
  /// Pair events use every `stride`-th state.
  BinnedStates(const StatisticSet& statistics, std::size_t count)
      : state_count{count},
        stride{(count - 1) / get_pair_sample_size(statistics, count) + 1},
        indicators{statistics, count} {
    for (std::size_t i = 0; i < statistics.get_statistic_count(); ++i) {
      bin_counts.emplace_back(statistics.get_partition(i).get_bin_count());
    }
  }

  void add_state(std::size_t index, const Measurement& measurement) {
    for (std::size_t i = 0; i < bin_counts.size(); ++i) {
      ++bin_counts[i][measurement.bins[i]];
    }
    if (index % stride == 0) {
      indicators.add_state(measurement);
    }
  }

  /// The frequency of the bins from 0 to `last`.
  [[nodiscard]] double get_frequency(std::size_t statistic_index, std::size_t last) const {
    const auto counts = std::span{bin_counts[statistic_index]}.first(last + 1);
    return static_cast<double>(std::accumulate(counts.begin(), counts.end(), std::size_t{0})) /
           static_cast<double>(state_count);
  }

  std::size_t state_count;
  std::size_t stride;
  std::vector<std::vector<std::size_t>> bin_counts;
  IndicatorMatrix indicators;
};

/// The effective sample size of the indicator of the bins from 0 to `last`; NaN if the indicator is constant.
double estimate_effective_size(std::span<const std::uint8_t> trace, std::size_t last) {
  const std::size_t block_size = (trace.size() - 1) / max_block_count + 1;
  Traces block_means(1);
  for (; trace.size() >= block_size; trace = trace.subspan(block_size)) {
    const auto count = std::ranges::count_if(trace.first(block_size), [&](std::size_t bin) { return bin <= last; });
    block_means[0].push_back(static_cast<double>(count) / static_cast<double>(block_size));
  }
  const Summary summary = summarize_mean(block_means);
  // The block means of a periodic or antithetic trace can be constant.
  const auto max_size = static_cast<double>(block_size * block_means[0].size());
  const double variance = summary.mean * (1 - summary.mean);
  return variance > 0 ? std::fmin(variance / std::pow(summary.mcse, 2), max_size) : Summary::undefined;
}

class RunComparison {
 public:
  RunComparison(const BlackBox& box, StatisticSet& statistics, std::size_t length, std::size_t draw_count, double level)
      : range_tests{level},
        pair_event_tests{level},
        statistics_{statistics},
        draws_{statistics, draw_count},
        run_{statistics, length},
        traces_(statistics.get_statistic_count(), std::vector<std::uint8_t>(length)) {
    Measurement measurement;
    for (std::size_t index = 0; index < draw_count; ++index) {
      statistics.measure_draw(measurement);
      statistics.assign_bins(measurement);
      draws_.add_state(index, measurement);
    }
    for (std::size_t index = 0; index < length; ++index) {
      box.step();
      statistics.measure_state(measurement);
      statistics.assign_bins(measurement);
      run_.add_state(index, measurement);
      for (std::size_t i = 0; i < traces_.size(); ++i) {
        traces_[i][index] = measurement.bins[i];
      }
    }
    for (std::size_t i = 0; i < traces_.size(); ++i) {
      test_ranges(i);
    }
    draws_.indicators.for_each_event([&](std::size_t first, std::size_t second) { test_pair_event(first, second); });
  }

  SetTests range_tests;
  SetTests pair_event_tests;
  /// Indices of the statistics that have a range of high probability that is not testable.
  std::vector<std::size_t> slow_indices;
  /// Indices of the other statistics that vary under the target and have no testable range.
  std::vector<std::size_t> untested_indices;

 private:
  /// A set that a slowly mixing run visits at most once does not reveal the autocorrelation. So every range uses the
  /// minimum effective sample size over all ranges of the statistic.
  void test_ranges(std::size_t index) {
    const Partition& partition = statistics_.get_partition(index);
    std::vector<SetFrequency> sets;
    double effective_size = Summary::undefined;
    for (std::size_t last = 0; last + 1 < partition.get_bin_count(); ++last) {
      const double expected = draws_.get_frequency(index, last);
      sets.push_back({expected, run_.get_frequency(index, last), static_cast<double>(draws_.state_count)});
      const double tail_probability = std::min(expected, 1 - expected);
      if (tail_probability >= min_probability_for_size || last + 1 == partition.get_median_bin()) {
        effective_size = std::fmin(effective_size, estimate_effective_size(traces_[index], last));
      }
    }
    // A statistic that is nearly constant under the target has an effective sample size only if it varies in the run.
    for (std::size_t last = 0; last < sets.size() && std::isnan(effective_size); ++last) {
      if (sets[last].observed > 0 && sets[last].observed < 1) {
        effective_size = estimate_effective_size(traces_[index], last);
      }
    }
    effective_sizes_.push_back(effective_size);
    bool is_slow = false;
    for (std::size_t last = 0; last < sets.size(); ++last) {
      SetFrequency& set = sets[last];
      set.effective_size = effective_size;
      range_tests.add_set(set, [&] { return partition.format_range(0, last); });
      const double tail_probability = std::min(set.expected, 1 - set.expected);
      is_slow = is_slow ||
                (tail_probability >= min_required_probability &&
                 !(effective_size * tail_probability >= min_effective_visit_count)) ||
                (std::isnan(effective_size) && std::abs(set.observed - set.expected) >= min_probability_for_size);
    }
    if (is_slow) {
      slow_indices.push_back(index);
    } else if (partition.get_median_bin() > 0 && std::ranges::none_of(sets, &SetFrequency::is_testable)) {
      untested_indices.push_back(index);
    }
  }

  /// The effective sample size is the minimum of the batch-means estimate and those of the two coordinates.
  void test_pair_event(std::size_t first, std::size_t second) {
    const auto count_events = [&](const IndicatorMatrix& matrix, std::size_t begin, std::size_t end) {
      std::int64_t count = 0;
      for (std::size_t word = begin; word < end; ++word) {
        count += std::popcount(matrix.get_row(first)[word] ^ matrix.get_row(second)[word]);
      }
      return static_cast<double>(count);
    };
    const IndicatorMatrix& run = run_.indicators;
    const std::size_t word_count = run.get_row(first).size();
    const auto state_count = static_cast<double>(run.get_state_count());
    const std::size_t batch_count = std::min(max_batch_count, word_count);
    std::array<std::pair<double, double>, max_batch_count> counts_and_sizes{};
    double observed = 0;
    for (std::size_t batch = 0; batch < batch_count; ++batch) {
      const std::size_t begin = batch * word_count / batch_count;
      const std::size_t end = (batch + 1) * word_count / batch_count;
      const std::size_t size =
          std::min(end * IndicatorMatrix::word_bits, run.get_state_count()) - begin * IndicatorMatrix::word_bits;
      counts_and_sizes[batch] = {count_events(run, begin, end), static_cast<double>(size)};
      observed += counts_and_sizes[batch].first / state_count;
    }
    double variance = 0;
    for (const auto& [count, size] : counts_and_sizes) {
      variance += std::pow((count - observed * size) / state_count, 2);
    }
    variance *= static_cast<double>(batch_count) / static_cast<double>(batch_count - 1);
    const double coordinate_effective_size =
        std::fmin(effective_sizes_[run.get_statistic_index(first)], effective_sizes_[run.get_statistic_index(second)]);
    const double batch_effective_size = variance > 0 ? observed * (1 - observed) / variance : coordinate_effective_size;
    const auto draw_count = static_cast<double>(draws_.indicators.get_state_count());
    const double expected = count_events(draws_.indicators, 0, draws_.indicators.get_row(first).size()) / draw_count;
    pair_event_tests.add_set(
        {expected, observed, draw_count, std::min({coordinate_effective_size, batch_effective_size, state_count})},
        [&] { return run.format_event(first, second); });
  }

  const StatisticSet& statistics_;
  BinnedStates draws_;
  BinnedStates run_;
  /// For each statistic, its bin at each state of the run.
  std::vector<std::vector<std::uint8_t>> traces_;
  std::vector<double> effective_sizes_;
};

}  // namespace

Verdict matches_target(const BlackBox& box, std::size_t length, const TestOptions& options) {
  StatisticSet statistics{box, options};
  if (length < min_run_length) {
    return Verdict::make_undecided(fmt::format("the run has {} states, and the test needs {}", length, min_run_length));
  }
  const double level = options.false_alarm_rate / (statistics.get_coordinate_count() > 1 ? 2 : 1);
  const RunComparison comparison{box, statistics, length, std::max(options.draws, length), level};
  for (const SetTests* tests : {&comparison.range_tests, &comparison.pair_event_tests}) {
    if (tests->is_significant()) {
      return Verdict::make_refuted("the run does not follow the target")
          .weaken_evidence(Evidence::statistical)
          .set_mismatch(tests->get_finding().mismatch)
          .add_note(Verdict::Note::Topic::finding, tests->get_finding().description);
    }
  }
  if (std::optional<Verdict> verdict = statistics.check_finiteness()) {
    return *verdict;
  }
  if (!comparison.slow_indices.empty()) {
    return Verdict::make_undecided(
        fmt::format("the run is stuck in {}, or mixes too slowly for its errors to be estimated",
                    statistics.format_names(comparison.slow_indices)));
  }
  if (!comparison.range_tests.has_testable_set()) {
    return Verdict::make_undecided(fmt::format(
        "no range of a statistic has {} effective visits both inside and outside", min_effective_visit_count));
  }
  Verdict verdict = Verdict::make_no_fault_found(fmt::format(
      "a run of {} states; {}", length,
      comparison.range_tests.format_power("the distribution function of a statistic at a covered quantile")));
  statistics.describe_coverage(verdict);
  if (comparison.pair_event_tests.has_testable_set()) {
    verdict.add_note(Verdict::Note::Topic::power,
                     comparison.pair_event_tests.format_power("the probability of a pair event"));
  }
  if (!comparison.untested_indices.empty()) {
    verdict.add_note(Verdict::Note::Topic::caution,
                     fmt::format("not covered: {}, with fewer than {} effective visits to a second bin",
                                 statistics.format_names(comparison.untested_indices), min_effective_visit_count));
  }
  return verdict;
}

}  // namespace hastings
