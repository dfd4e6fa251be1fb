// Binomial tests of the observed frequency of an event against its expected frequency.
#pragma once

#include <cstdint>
#include <hastings/verdict/verdict.hpp>
#include <string>
#include <string_view>

namespace hastings {

/// The count of one event in independent trials, whose probabilities may differ.
struct Frequency {
  /// `error` bounds the difference between each trial's probability and `probability`.
  static Frequency from_probability(std::uint64_t trial_count, double probability, double error = 0) {
    return {trial_count, 0, probability * static_cast<double>(trial_count), error * static_cast<double>(trial_count)};
  }

  /// Adds the observed and expected counts of `other`, but not its `trial_count`.
  void add_counts(const Frequency& other) {
    count += other.count;
    expected_count += other.expected_count;
    count_tolerance += other.count_tolerance;
  }

  [[nodiscard]] double get_observed_frequency() const {
    return static_cast<double>(count) / static_cast<double>(trial_count);
  }
  [[nodiscard]] double get_expected_frequency() const { return expected_count / static_cast<double>(trial_count); }
  /// The two-sided p-value under the binomial law with the mean probability, whose tails bound those of the actual law
  /// (Hoeffding 1956). Returns 1 within three standard deviations.
  [[nodiscard]] double compute_p_value() const;

  std::uint64_t trial_count = 0;
  std::uint64_t count = 0;
  /// The expected count, and a bound on its error.
  double expected_count = 0;
  double count_tolerance = 0;
};

/// The frequency of an event in a sample, and its expected value, for `Verdict::set_mismatch`.
inline Verdict::Mismatch make_frequency_mismatch(double actual, double expected) {
  return {Verdict::Mismatch::Quantity::frequency, actual, expected};
}

/// An event whose frequency differs from its expected value.
struct FrequencyFinding {
  std::string description;
  Verdict::Mismatch mismatch;
};

/// In the log of a running chain, the number of trials of a test depends on the proposals. Dividing the false-alarm
/// rate by this factor covers the resulting increase of a binomial tail.
inline constexpr double random_size_margin = 10;

/// Upper bound on the probability that a test misses an error of the size that its verdict states.
inline constexpr double max_miss_rate = 0.01;

/// An error in the mean probability of `trial_count` trials for which `Frequency::compute_p_value` is below `level`
/// with probability at least 1 - `miss_rate`, for any probabilities. The caller must add twice the `count_tolerance`
/// per trial.
///
/// By Hoeffding's inequality for n trials, a frequency that deviates by d has a p-value of at most 2 exp(-2 n d^2), and
/// the deviation is less than the error minus t with probability at most exp(-2 n t^2). The result is d + t.
double compute_detectable_error(double trial_count, double level, double miss_rate = max_miss_rate);

/// Rounds up to two significant digits.
std::string format_upper_bound(double value);

/// "a change of 0.012 in <subject> is detected with probability at least 0.99"
std::string format_power(double change, std::string_view subject);

/// Throws InputError unless 0 < `rate` < 1.
void validate_false_alarm_rate(double rate);

/// "p < 1e-300", or "p = 3e-09"
std::string format_p_value(double p_value);

}  // namespace hastings
