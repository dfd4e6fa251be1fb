#include "frequency.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <hastings/exact/error.hpp>

namespace hastings {

double Frequency::compute_p_value() const {
  const auto observed_count = static_cast<double>(count);
  const auto total_count = static_cast<double>(trial_count);
  const double nearest_expected_count = std::clamp(
      std::clamp(observed_count, expected_count - count_tolerance, expected_count + count_tolerance), 0.0, total_count);
  if (trial_count == 0 || std::pow(observed_count - nearest_expected_count, 2) <=
                              9 * nearest_expected_count * (1 - nearest_expected_count / total_count)) {
    return 1;
  }
  const boost::math::binomial law{total_count, nearest_expected_count / total_count};
  return std::min(1.0, 2 * (observed_count < nearest_expected_count ? cdf(law, observed_count)
                                                                    : cdf(complement(law, observed_count - 1))));
}

double compute_detectable_error(double trial_count, double level, double miss_rate) {
  // The p-value is 1 within three standard deviations, which are at most 1.5 / sqrt(trial_count).
  const double threshold = std::max(1.5, std::sqrt(std::log(2 / level) / 2));
  return (threshold + std::sqrt(-std::log(miss_rate) / 2)) / std::sqrt(trial_count);
}

std::string format_upper_bound(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return fmt::format("{:.2g}", std::isnormal(unit) ? std::ceil(value / unit) * unit : value);
}

std::string format_power(double change, std::string_view subject) {
  return fmt::format("a change of {} in {} is detected with probability at least {}", format_upper_bound(change),
                     subject, 1 - max_miss_rate);
}

void validate_false_alarm_rate(double rate) {
  if (!(rate > 0 && rate < 1)) {
    throw InputError{fmt::format("the false-alarm rate must be in (0, 1), got {}", rate)};
  }
}

std::string format_p_value(double p_value) {
  return p_value < 1e-300 ? "p < 1e-300" : fmt::format("p = {:.0e}", p_value);
}

}  // namespace hastings
