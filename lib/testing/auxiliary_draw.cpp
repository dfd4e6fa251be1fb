#include "auxiliary_draw.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <hastings/testing/statistical_tests.hpp>
#include <map>

#include "frequency.hpp"
#include "multiple_test.hpp"

namespace hastings {
namespace {

constexpr std::size_t shape_trial_count = 100'000;
constexpr std::size_t normaliser_trial_count = 50'000;
constexpr std::size_t box_pilot_draw_count = 64;
/// The joint test makes `shape_trial_count` updates of single coordinates, but at least this many sweeps.
constexpr std::size_t min_sweep_count = 10'000;

/// A Metropolis update of each coordinate of u. Independent signs make each increment symmetric given the others.
void run_metropolis_sweep(const AuxiliaryMove& move, Extended& point, Random& random) {
  const Reals first_draw = move.draw(point.state, random);
  const Reals second_draw = move.draw(point.state, random);
  double log_density = move.log_density(point);
  for (std::size_t i = 0; i < std::min({point.auxiliary.size(), first_draw.size(), second_draw.size()}); ++i) {
    const double previous_value = point.auxiliary[i];
    point.auxiliary[i] += random.uniform() < 0.5 ? first_draw[i] - second_draw[i] : second_draw[i] - first_draw[i];
    if (const double proposed_log_density = move.log_density(point);
        - random.exponential() < proposed_log_density - log_density) {
      log_density = proposed_log_density;
    } else {
      point.auxiliary[i] = previous_value;
    }
  }
}

}  // namespace

std::optional<std::string> find_density_mismatch(const AuxiliaryMove& move, const std::vector<Reals>& states,
                                                 double false_alarm_rate, Random& random) {
  // Errors at low and at high states can cancel, as with a drift of the wrong sign, so each side is also tested
  // separately.
  enum class StateSubset : std::uint8_t { all, low, high };
  // The coordinate index, whether the statistic is the distance from another draw, and the subset of the states.
  using TestKey = std::tuple<std::size_t, bool, StateSubset>;
  std::map<TestKey, Frequency> increase_frequencies;
  const auto record_change = [&](std::size_t i, bool is_distance, StateSubset subset, double change) {
    for (const StateSubset counted_subset : {StateSubset::all, subset}) {
      Frequency& frequency = increase_frequencies[{i, is_distance, counted_subset}];
      frequency.trial_count += change != 0 ? 1U : 0U;
      frequency.count += change > 0 ? 1U : 0U;
      frequency.expected_count = static_cast<double>(frequency.trial_count) / 2;
    }
  };
  std::size_t tie_count = 0;
  for (std::size_t trial = 0; trial < shape_trial_count && move.draw; ++trial) {
    const Reals& state = states[trial % states.size()];
    const Extended from{state, move.draw(state, random)};
    const Reals first_draw = move.draw(state, random);
    const Reals second_draw = move.draw(state, random);
    const Reals centre = move.draw(state, random);
    const std::size_t i = from.auxiliary.empty() ? 0 : random.draw_index(from.auxiliary.size());
    if (i >= std::min({from.auxiliary.size(), first_draw.size(), second_draw.size(), centre.size()})) {
      continue;
    }
    tie_count += first_draw[i] == second_draw[i] ? 1U : 0U;
    const Reals& other_state = states[random.draw_index(states.size())];
    const std::size_t common_size = std::min(state.size(), other_state.size());
    const StateSubset subset =
        common_size > 0 && state[i % common_size] < other_state[i % common_size] ? StateSubset::low : StateSubset::high;
    Extended to = from;
    to.auxiliary[i] += first_draw[i] - second_draw[i];
    if (-random.exponential() < move.log_density(to) - move.log_density(from)) {
      record_change(i, false, subset, first_draw[i] - second_draw[i]);
      record_change(i, true, subset, std::abs(to.auxiliary[i] - centre[i]) - std::abs(from.auxiliary[i] - centre[i]));
    }
  }
  if (tie_count > shape_trial_count / 100) {
    return "it often returns an identical value, so it has no density";
  }
  MultipleTest<TestKey> tests;
  for (const auto& entry : increase_frequencies) {
    tests.add_test(entry.second.compute_p_value(), [&] { return entry.first; });
  }
  if (!tests.is_significant(false_alarm_rate)) {
    return std::nullopt;
  }
  const bool has_excess_increases = increase_frequencies.at(tests.get_finding()).get_observed_frequency() > 0.5;
  const auto [coordinate, is_distance, subset] = tests.get_finding();
  const std::array<std::string_view, 4> bias_descriptions{"higher", "lower", "more widely", "more narrowly"};
  const std::array<std::string_view, 3> subset_prefixes{"", "from low states, ", "from high states, "};
  return fmt::format(
      "{}u[{}] is drawn {} than its density specifies ({}); the log density must also be -infinity outside the support",
      subset_prefixes.at(static_cast<std::size_t>(subset)), coordinate,
      bias_descriptions.at((is_distance ? 2U : 0U) + (has_excess_increases ? 1U : 0U)),
      format_p_value(tests.get_min_p_value()));
}

Verdict test_joint_law(const AuxiliaryMove& move, const std::vector<Reals>& states, double false_alarm_rate,
                       Random& random) {
  Extended point;
  const BlackBox box{.statistic_names = {},
                     .draw =
                         [&] {
                           point.state = states[random.draw_index(states.size())];
                           point.auxiliary = move.draw(point.state, random);
                         },
                     .rewind = {},
                     .step = [&] { run_metropolis_sweep(move, point, random); },
                     .observe =
                         [&](Observation& observation) {
                           observation.elements = point.auxiliary;
                           observation.covariates = point.state;
                         },
                     .elements_name = "u",
                     .covariates_name = "x"};
  box.draw();
  const std::size_t draw_count = std::max(min_sweep_count, shape_trial_count / (point.auxiliary.size() + 1));
  return two_sample_test(box, {.draws = draw_count, .steps = 1, .false_alarm_rate = false_alarm_rate});
}

Estimate estimate_log_normaliser(const AuxiliaryMove& move, const Reals& state, Random& random) {
  if (!move.draw) {
    return {};
  }
  Extended point{state, move.draw(state, random)};
  const double log_density_offset = move.log_density(point);
  const std::size_t auxiliary_size = point.auxiliary.size();
  std::vector<Reals> pilot_draws(box_pilot_draw_count);
  std::ranges::generate(pilot_draws, [&] { return move.draw(state, random); });
  Reals lower;
  Reals upper;
  double log_volume = 0;
  for (std::size_t i = 0; i < auxiliary_size; ++i) {
    std::ranges::sort(pilot_draws, {}, [&](const Reals& draw) { return draw.at(i); });
    const std::size_t trim_count = box_pilot_draw_count / (4 * auxiliary_size + 4);
    log_volume += std::log(upper.emplace_back(pilot_draws[box_pilot_draw_count - 1 - trim_count][i]) -
                           lower.emplace_back(pilot_draws[trim_count][i]));
  }
  double inside_count = 0;
  double density_sum = 0;
  double squared_density_sum = 0;
  for (std::size_t trial = 0; trial < normaliser_trial_count; ++trial) {
    const Reals draw = move.draw(state, random);
    bool is_inside = true;
    for (std::size_t i = 0; i < auxiliary_size; ++i) {
      is_inside = is_inside && lower[i] <= draw.at(i) && draw.at(i) <= upper[i];
      point.auxiliary[i] = random.uniform(lower[i], upper[i]);
    }
    inside_count += is_inside ? 1 : 0;
    const double density = std::exp(move.log_density(point) - log_density_offset);
    density_sum += density;
    squared_density_sum += density * density;
  }
  return {log_density_offset + log_volume + std::log(density_sum / inside_count),
          std::sqrt(std::max(0.0, squared_density_sum / (density_sum * density_sum) + 1 / inside_count -
                                      2.0 / normaliser_trial_count))};
}

}  // namespace hastings
