#include <fmt/format.h>

#include <cmath>
#include <hastings/exact/error.hpp>
#include <hastings/sample/sampler.hpp>
#include <hastings/testing/statistical_tests.hpp>

#include "black_box_tests.hpp"
#include "paired_comparison.hpp"
#include "uniformity.hpp"

namespace hastings {
namespace {

constexpr int default_max_round_count = 7;
/// Size of each later round, relative to the first.
constexpr std::size_t later_round_scale = 4;
/// With fewer median crossings of every statistic in the first round, the verdict is undecided.
constexpr std::uint64_t min_crossing_count = 30;
/// The number of draws that are also compared after their first step.
constexpr std::size_t first_step_draw_count = 8'192;

/// A failed verdict reports the most significant test of at most this many families.
constexpr std::size_t max_finding_count = 2;

struct Round {
  /// The significance level is divided equally among the families.
  std::vector<TestFamily> families;
  /// For each statistic, the number of draws that crossed its median.
  std::vector<std::uint64_t> crossing_counts;
};

/// An error is missed only if the first round passes at `first_level`, or the second does not fail at `second_level`.
double compute_detectable_change(const Round& first_round, const TestFamily& family, double first_level,
                                 double second_level) {
  const auto trial_count = static_cast<double>(family.trial_count);
  const auto get_test_level = [&](double level) {
    return family.tests.get_test_level(level / static_cast<double>(first_round.families.size()));
  };
  return family.increment_range *
         std::max(compute_detectable_error(trial_count, get_test_level(first_level), max_miss_rate / 2),
                  compute_detectable_error(later_round_scale * trial_count, get_test_level(second_level),
                                           max_miss_rate / 2));
}

/// The verdict of a test in which no round failed. The first family of `first_round` is the main family.
Verdict describe_pass(const StatisticSet& statistics, const Round& first_round, const TestOptions& options,
                      std::size_t draw_count, const std::function<double(const TestFamily&)>& get_change) {
  const TestFamily& main_family = first_round.families.front();
  const double change = get_change(main_family);
  if (std::optional<Verdict> verdict = statistics.check_finiteness()) {
    return *verdict;
  }
  if (!(change < 0.5) || std::ranges::max(first_round.crossing_counts) < min_crossing_count) {
    return Verdict::make_undecided(
        "the test has no power: the steps rarely change the statistics, or TestOptions::draws is too small");
  }
  Verdict verdict = Verdict::make_no_fault_found(fmt::format("{} step{} from each of {} exact draws; {}", options.steps,
                                                             options.steps == 1 ? "" : "s", draw_count,
                                                             format_power(change, main_family.subject)));
  statistics.describe_coverage(verdict);
  for (const TestFamily& family : std::span{first_round.families}.subspan(1)) {
    if (!family.subject.empty()) {
      verdict.add_note(Verdict::Note::Topic::power, format_power(get_change(family), family.subject));
    }
  }
  std::vector<std::size_t> slow_indices;
  for (std::size_t i = 0; i < statistics.get_element_count(); ++i) {
    if (statistics.get_partition(i).get_median_bin() > 0 &&
        static_cast<double>(first_round.crossing_counts[i]) < change * static_cast<double>(options.draws)) {
      slow_indices.push_back(i);
    }
  }
  if (!slow_indices.empty()) {
    verdict.add_note(Verdict::Note::Topic::caution,
                     fmt::format("the steps cross the median of {} with a probability below {}, so the "
                                 "stationary law can have a much larger bias there",
                                 statistics.format_names(slow_indices), format_upper_bound(change)));
  }
  return verdict;
}

/// Gandy and Scott's sequential test. With q the minimum adjusted p-value, a round fails if q <= beta, passes if q >
/// gamma + beta, and is otherwise followed by a round with beta / gamma. Each of k rounds then has a false-alarm
/// probability of alpha / k. `run_round` takes the size of the round, relative to the first.
BlackBoxResult run_sequential_test(const std::function<Round(std::size_t)>& run_round, const StatisticSet& statistics,
                                   const TestOptions& options, int max_round_count, const std::string& failure_reason) {
  const double first_beta = options.false_alarm_rate / max_round_count;
  const double gamma = std::pow(first_beta, 1.0 / max_round_count);
  const Round first_round = run_round(1);
  std::size_t draw_count = options.draws;
  Round round = first_round;
  double beta = first_beta;
  for (int round_number = 1;; ++round_number, beta /= gamma) {
    bool is_inconclusive = false;
    Verdict failure = Verdict::make_refuted(failure_reason).weaken_evidence(Evidence::statistical);
    std::size_t finding_count = 0;
    for (const TestFamily& family : round.families) {
      const double q = static_cast<double>(round.families.size()) * family.tests.get_adjusted_p_value();
      if (q <= beta && ++finding_count <= max_finding_count) {
        const auto& [description, mismatch] = family.tests.get_finding();
        failure.add_note(Verdict::Note::Topic::finding,
                         fmt::format("{} ({})", description, format_p_value(family.tests.get_min_p_value())));
        if (finding_count == 1) {
          failure.set_mismatch(mismatch);
        }
      }
      is_inconclusive = is_inconclusive || q <= gamma + beta;
    }
    if (finding_count > 0) {
      return {failure};
    }
    if (!is_inconclusive || round_number == max_round_count) {
      break;
    }
    round = run_round(later_round_scale);
    draw_count += later_round_scale * options.draws;
  }
  const auto compute_change = [&](const TestFamily& family) {
    return compute_detectable_change(first_round, family, gamma, first_beta / gamma);
  };
  return {describe_pass(statistics, first_round, options, draw_count, compute_change),
          compute_change(first_round.families.front())};
}

/// Counts the ranks of exact draws in the runs that contain them, for each statistic except the aggregates.
class RankCounts {
 public:
  RankCounts(const BlackBox& box, StatisticSet& statistics, std::size_t step_count)
      : box_{box},
        statistics_{statistics},
        step_count_{step_count},
        ranks_(statistics.get_value_count()),
        counts_(ranks_.size(), Uniformity{step_count + 1}) {}

  /// Simulates a run in both directions from a new draw, which has the index `draw_index` in the run. Ties are broken
  /// by that index, which is uniform. `comparison` receives the draw and the farther end of the run.
  void add_run(std::size_t draw_index, PairedComparison& comparison) {
    statistics_.measure_draw(draw_);
    statistics_.assign_bins(draw_);
    std::ranges::fill(ranks_, 0);
    const std::size_t farthest_step = 2 * draw_index > step_count_ ? draw_index - 1 : step_count_ - 1;
    for (std::size_t step = 0; step < step_count_; ++step) {
      if (step == draw_index) {
        box_.rewind();
      }
      box_.step();
      statistics_.measure_state(state_);
      for (std::size_t i = 0; i < ranks_.size(); ++i) {
        const std::weak_ordering order = std::weak_order(state_.values[i], draw_.values[i]);
        ranks_[i] += std::is_lt(order) || (std::is_eq(order) && step < draw_index) ? 1U : 0U;
      }
      if (step == farthest_step) {
        statistics_.assign_bins(state_, &draw_);
        comparison.add_pair(draw_, state_);
      }
    }
    for (std::size_t i = 0; i < ranks_.size(); ++i) {
      counts_[i].add_value((static_cast<double>(ranks_[i]) + 0.5) / static_cast<double>(step_count_ + 1));
    }
    ++run_count_;
  }

  [[nodiscard]] TestFamily test_ranks() const {
    const auto length = static_cast<double>(step_count_ + 1);
    TestFamily family{.subject = "the probability of a tested range of ranks", .trial_count = run_count_};
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      family.tests.merge_tests(counts_[i].test_intervals(), [&](const Uniformity::Interval& interval) {
        const Frequency& frequency = interval.frequency;
        return FrequencyFinding{
            fmt::format("ordered by {}, the exact draw has rank {:.0f} to {:.0f} of {} in {} of {} runs",
                        statistics_.get_partition(i).get_name(), 1 + interval.lower * length, interval.upper * length,
                        step_count_ + 1, frequency.count, frequency.trial_count),
            make_frequency_mismatch(frequency.get_observed_frequency(), frequency.get_expected_frequency())};
      });
    }
    return family;
  }

 private:
  const BlackBox& box_;
  StatisticSet& statistics_;
  std::size_t step_count_;
  std::size_t run_count_ = 0;
  Measurement draw_;
  Measurement state_;
  std::vector<std::size_t> ranks_;
  std::vector<Uniformity> counts_;
};

}  // namespace

BlackBoxResult run_two_sample_test(const BlackBox& box, const TestOptions& options, int max_round_count) {
  StatisticSet statistics{box, options};
  const auto run_round = [&](std::size_t scale) {
    const std::size_t pair_draw_count = scale * get_pair_sample_size(statistics, options.draws);
    PairedComparison last_step{statistics, pair_draw_count, options.steps == 1 ? "one step" : "the steps"};
    // A periodic fault, such as a cyclic permutation of elements, can cancel over all the steps.
    PairedComparison first_step{statistics, pair_draw_count, "one step"};
    Measurement before;
    Measurement after;
    for (std::size_t draw = 0; draw < scale * options.draws; ++draw) {
      statistics.measure_draw(before);
      statistics.assign_bins(before);
      for (std::size_t step = 1; step <= options.steps; ++step) {
        box.step();
        if (step == options.steps || (step == 1 && draw < first_step_draw_count)) {
          statistics.measure_state(after);
          statistics.assign_bins(after, &before);
          (step == options.steps ? last_step : first_step).add_pair(before, after);
        }
      }
    }
    Round round{{}, last_step.count_median_crossings()};
    last_step.test_invariance(round.families);
    if (options.steps > 1) {
      std::vector<TestFamily> families;
      first_step.test_invariance(families);
      TestFamily& merged_family = round.families.emplace_back();
      for (const TestFamily& family : families) {
        merged_family.tests.merge_tests(family.tests);
      }
    }
    return round;
  };
  return run_sequential_test(run_round, statistics, options, max_round_count,
                             "the steps do not leave the target invariant");
}

BlackBoxResult run_rank_test(const BlackBox& box, const TestOptions& options, int max_round_count) {
  StatisticSet statistics{box, options};
  Random random{options.seed, 1};
  const auto run_round = [&](std::size_t scale) {
    RankCounts ranks{box, statistics, options.steps};
    PairedComparison comparison{statistics, scale * get_pair_sample_size(statistics, options.draws),
                                "the longer half of the run"};
    for (std::size_t draw = 0; draw < scale * options.draws; ++draw) {
      ranks.add_run(random.draw_index(options.steps + 1), comparison);
    }
    Round round{{ranks.test_ranks()}, comparison.count_median_crossings()};
    comparison.test_invariance(round.families);
    comparison.test_exchangeability(round.families);
    return round;
  };
  return run_sequential_test(run_round, statistics, options, max_round_count,
                             "the step is not reversible for the target");
}

Verdict two_sample_test(const BlackBox& box, const TestOptions& options) {
  return run_two_sample_test(box, options, default_max_round_count).verdict;
}

Verdict rank_test(const BlackBox& box, const TestOptions& options) {
  return run_rank_test(box, options, default_max_round_count).verdict;
}

std::function<std::vector<double>(Random&)> exact_draws(const Measure& target) {
  const TargetDraws draws{target};
  if (!draws.is_exact()) {
    throw Undecidable{
        "the measure cannot be sampled exactly: its mass is infinite, or its density has no useful bound"};
  }
  return [draws](Random& random) { return draws(random).values; };
}

}  // namespace hastings
