#include "bin_counts.hpp"

#include <fmt/format.h>

#include "geometry/projection.hpp"

namespace hastings {

void BinCounts::count_steps(const RowBins& row, std::uint64_t step_count, const StepFunction& step, Random& random) {
  std::vector<Frequency> counts;
  for (const RowBins::Bin& bin : row.get_bins()) {
    counts.push_back(Frequency::from_probability(step_count, bin.probability, bin.error + row.get_rounding_error()));
  }
  std::vector<double> next_state;
  std::vector<double> example_state;
  for (std::uint64_t i = 0; i < step_count; ++i) {
    next_state = row.get_start().values;
    step(row.get_start(), next_state, random);
    const std::size_t bin_index = row.find_bin(next_state);
    if (counts[bin_index].count++ == 0 && bin_index == RowBins::impossible_bin) {
      example_state = next_state;
    }
  }
  const double move_probability = 1 - row.get_bins()[RowBins::staying_bin].probability;
  double cumulative_probability = 0;
  for (std::size_t bin_index = 0; bin_index < counts.size(); ++bin_index) {
    std::size_t pool_index = bin_index;
    if (bin_index > RowBins::impossible_bin) {
      const double bin_probability = row.get_bins()[bin_index].probability;
      const double midpoint_quantile =
          move_probability > 0 ? (std::exchange(cumulative_probability, cumulative_probability + bin_probability) +
                                  bin_probability / 2) /
                                     move_probability
                               : 0;
      pool_index = 2 + static_cast<std::size_t>(std::clamp(midpoint_quantile, 0.0, 0.999) * (pool_count - 2));
    }
    Pool& pool = pools_[pool_index];
    pool.frequency.add_counts(counts[bin_index]);
    pool.bin_tests.add_test(counts[bin_index].compute_p_value(), [&] {
      return Discrepancy{counts[bin_index], &row, bin_index, example_state};
    });
  }
  for (Pool& pool : pools_) {
    pool.frequency.trial_count += step_count;
  }
}

Verdict BinCounts::make_verdict(const Space& states, std::size_t start_count, double false_alarm_rate) const {
  MultipleTest<Discrepancy> bin_tests;
  MultipleTest<const Pool*> pool_tests;
  for (const Pool& pool : pools_) {
    bin_tests.merge_tests(pool.bin_tests);
    pool_tests.add_test(pool.frequency.compute_p_value(), [&] { return &pool; });
  }
  if (bin_tests.is_significant(false_alarm_rate / 2)) {
    return make_failure(states, bin_tests);
  }
  if (pool_tests.is_significant(false_alarm_rate / 2)) {
    const Pool& pool = *pool_tests.get_finding();
    return make_failure(states, pool.bin_tests)
        .add_note(Verdict::Note::Topic::finding,
                  fmt::format("pooled over all start states, the frequency is {:.4g}, expected {:.4g} ({})",
                              pool.frequency.get_observed_frequency(), pool.frequency.get_expected_frequency(),
                              format_p_value(pool_tests.get_min_p_value())));
  }
  const double detectable_error = get_detectable_error(false_alarm_rate);
  if (detectable_error > 0.5) {
    return Verdict::make_undecided(
        "the test has no power: there are too few steps, or the errors of rounding or of the exact kernel's quadrature "
        "are too large");
  }
  return Verdict::make_no_fault_found(fmt::format(
      "{} steps from {} states into {} bins; {}; other states, and the law within a bin, are not covered",
      pools_.front().frequency.trial_count, start_count, bin_tests.get_test_count() - start_count,
      format_power(detectable_error, "the mean probability, from those states, of staying or of a pool of bins")));
}

double BinCounts::get_detectable_error(double false_alarm_rate) const {
  const Frequency& max_error_frequency =
      std::ranges::max_element(pools_, {}, [](const Pool& pool) { return pool.frequency.count_tolerance; })->frequency;
  const auto trial_count = static_cast<double>(max_error_frequency.trial_count);
  return compute_detectable_error(trial_count, get_pool_level(false_alarm_rate)) +
         2 * max_error_frequency.count_tolerance / trial_count;
}

Verdict BinCounts::make_failure(const Space& states, const MultipleTest<Discrepancy>& tests) {
  const Discrepancy& discrepancy = tests.get_finding();
  const Point start = discrepancy.row->get_start().to_exact_point();
  const bool is_finite =
      std::ranges::all_of(discrepancy.example_state, [](double value) { return std::isfinite(value); });
  Region end_region = Region::from_point(start);
  if (const std::optional<Region>& witness_region = discrepancy.row->get_bins()[discrepancy.bin_index].witness_region) {
    end_region = *witness_region;
  } else if (discrepancy.bin_index == RowBins::impossible_bin && is_finite && !discrepancy.example_state.empty()) {
    end_region = Region::from_point(ModelState{Flat{start.size()}, discrepancy.example_state}.to_exact_point());
  }
  const Region pairs = make_pair_region(Region::from_point(start), end_region);
  const std::string_view event = discrepancy.bin_index == RowBins::staying_bin      ? "stay at x"
                                 : discrepancy.bin_index != RowBins::impossible_bin ? "end in the bin of the witness"
                                 : is_finite ? "end outside the support of the kernel"
                                             : "return NaN or infinity";
  const Frequency& frequency = discrepancy.frequency;
  return Verdict::make_refuted("the sampler does not follow the exact kernel",
                               {states.pairs(), pairs, find_simple_point(pairs)})
      .weaken_evidence(Evidence::statistical)
      .set_mismatch(make_frequency_mismatch(frequency.get_observed_frequency(),
                                            std::max(frequency.get_expected_frequency(), 0.0)))
      .add_note(Verdict::Note::Topic::finding,
                fmt::format("{} of {} steps {} ({})", frequency.count, frequency.trial_count, event,
                            format_p_value(tests.get_min_p_value())));
}

}  // namespace hastings
