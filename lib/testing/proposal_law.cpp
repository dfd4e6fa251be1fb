#include "proposal_law.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "geometry/notation.hpp"
#include "normal_scores.hpp"

namespace hastings {
namespace {

constexpr std::size_t min_proposal_count = 5;
constexpr std::size_t min_subset_size = 20;
/// Each value is combined with this many earlier ones.
constexpr std::size_t max_pair_distance = 3;
constexpr const char* same_flat_condition = " from current states on the witness's flat";

/// The events that every pair in `piece` satisfies: leaving the support, and the value and the increment of each finite
/// coordinate.
std::vector<std::string> list_piece_events(const ProposalPiece& piece, const Space& space) {
  std::vector<std::string> events;
  if (piece.leaves_support) {
    events.emplace_back("the proposed state is outside the target's support");
  }
  const Flat& flat = piece.cell.region.get_flat();
  for (const std::size_t i : space.get_finite_coordinates()) {
    const Coordinate& coordinate = space.get_coordinate(i);
    const Rational& proposed = flat.get_formula(space.size() + i)->get_constant();
    events.push_back(fmt::format("{}' = {}", coordinate.name, format_coordinate_value(coordinate, proposed)));
    if (coordinate.labels.empty()) {
      events.push_back(fmt::format("{0}' - {0} = {1}", coordinate.name,
                                   (proposed - flat.get_formula(i)->get_constant()).to_string()));
    }
  }
  return events;
}

Verdict describe_finding(const LoggedPairs& pairs, const ProposalLaw::Finding& finding, double p_value) {
  const auto& [move, condition, event, frequency, entry_index, is_frequency] = finding;
  Verdict verdict = pairs.refute_entry(entry_index, "the proposals do not follow the model's law")
                        .weaken_evidence(Evidence::statistical);
  if (is_frequency) {
    // The expected count, within the rounding errors, that is nearest to the observed count.
    const double expected_count =
        std::clamp(static_cast<double>(frequency.count), frequency.expected_count - frequency.count_tolerance,
                   frequency.expected_count + frequency.count_tolerance);
    verdict.set_mismatch(make_frequency_mismatch(frequency.get_observed_frequency(),
                                                 expected_count / static_cast<double>(frequency.trial_count)));
  }
  return verdict
      .add_note(Verdict::Note::Topic::finding,
                fmt::format("{}in {}{} proposals{}, {} ({})", move.empty() ? "" : "for " + quote_text(move) + ", ",
                            is_frequency ? fmt::format("{} of ", frequency.count) : "", frequency.trial_count,
                            condition, event, format_p_value(p_value)))
      .add_note(Verdict::Note::Topic::hint,
                "the log must include rejected proposals; a log of a subset of the moves needs --partial");
}

}  // namespace

void ProposalLaw::add_draw(std::size_t entry_index, const std::string& move, const Draw& draw, double uniform) {
  MoveRecord& record = moves_[move];
  ++record.draw_count;
  record.rounding_error_sum += draw.rounding_error;
  PieceCounts& counts = record.piece_counts[draw.outgoing.flat_index];
  counts.outgoing = &draw.outgoing;
  counts.frequencies.resize(draw.probabilities.size());
  counts.entry_indices.resize(draw.probabilities.size(), entry_index);
  ++counts.trial_count;
  ++counts.frequencies[draw.piece_index].count;
  counts.entry_indices[draw.piece_index] = entry_index;
  double cumulative_probability = 0;
  for (std::size_t i = 0; i < draw.probabilities.size(); ++i) {
    counts.frequencies[i].expected_count += draw.probabilities[i];
    counts.frequencies[i].count_tolerance += 2 * draw.rounding_error + 1e-12;
    cumulative_probability += i < draw.piece_index ? draw.probabilities[i] : 0;
  }
  // The sequence of statistics for n coordinates is a prefix of that for n + 1, so each name is formatted once.
  std::size_t statistic_index = 0;
  const auto add_observation = [&](double value, const auto& format_name) {
    if (statistic_index == record.draw_observations.size()) {
      record.draw_observations.push_back(&observations_[{move, format_name(), Statistic::Kind::estimate}]);
    }
    record.draw_observations[statistic_index++]->push_back(
        {entry_index, draw.outgoing.flat_index, value, 2 * draw.rounding_error});
  };
  const std::vector<double>& cdf = draw.cdf_values;
  add_observation(cumulative_probability + (cdf.empty() ? uniform : cdf.front()) * draw.probabilities[draw.piece_index],
                  [] { return "the draw"; });
  for (std::size_t k = 0; k < cdf.size(); ++k) {
    add_observation(cdf[k], [&] { return fmt::format("drawn coordinate {}, within its piece,", k + 1); });
    // Sums and differences modulo 1 are also uniform, unless the two coordinates are dependent.
    for (std::size_t j = k - std::min(k, max_pair_distance); j < k; ++j) {
      const auto format_name = [&](std::string_view operation) {
        return fmt::format("drawn coordinate {} {} that of {}, modulo 1,", j + 1, operation, k + 1);
      };
      add_observation(std::fmod(cdf[j] + cdf[k], 1.0), [&] { return format_name("plus"); });
      add_observation(std::fmod(1.5 + cdf[j] - cdf[k], 1.0), [&] { return format_name("minus"); });
    }
  }
}

std::size_t ProposalLaw::declare_values(const std::string& move, const std::vector<std::string>& names,
                                        bool are_independent) {
  // Moves may share a name, and so may their values.
  const std::size_t group_index = value_groups_.size();
  ValueGroup& group = value_groups_.emplace_back(ValueGroup{move, names, are_independent});
  const auto declare_statistic = [&](const std::string& name) {
    group.observations.push_back(&observations_[{move, name, Statistic::Kind::range, group_index}]);
  };
  std::ranges::for_each(names, declare_statistic);
  for (std::size_t k = 0; k < names.size() && are_independent; ++k) {
    for (std::size_t j = k - std::min(k, max_pair_distance); j < k; ++j) {
      declare_statistic(fmt::format("{} plus that of {}, modulo 1,", names[j], names[k]));
      declare_statistic(fmt::format("{} minus that of {}, modulo 1,", names[j], names[k]));
    }
  }
  return group_index;
}

void ProposalLaw::add_values(std::size_t group_index, std::size_t entry_index, std::size_t flat_index,
                             std::span<const UniformRange> values) {
  const ValueGroup& group = value_groups_[group_index];
  auto observations = group.observations.begin();
  const auto add_observation = [&](const UniformRange& range) {
    (*observations++)->push_back({entry_index, flat_index, range.get_midpoint(), range.get_radius()});
  };
  std::ranges::for_each(values, add_observation);
  for (std::size_t k = 0; k < values.size() && group.are_independent; ++k) {
    for (std::size_t j = k - std::min(k, max_pair_distance); j < k; ++j) {
      const double radius = values[j].get_radius() + values[k].get_radius();
      for (const double sum : {values[j].get_midpoint() + values[k].get_midpoint(),
                               1.5 + values[j].get_midpoint() - values[k].get_midpoint()}) {
        const double midpoint = std::fmod(sum, 1.0);
        add_observation(midpoint < radius || midpoint + radius > 1
                            ? UniformRange{}
                            : UniformRange{midpoint - radius, midpoint + radius});
      }
    }
  }
}

/// Tests the mean and the variance of each value's normal score, and its correlation with each coordinate of x and with
/// each earlier value.
void ProposalLaw::test_scores(const ValueGroup& group, const ProposalLog& log, const Space& space,
                              MultipleTest<Finding>& tests) {
  const std::vector<Observation>& first_observations = *group.observations.front();
  std::vector<std::pair<std::string, std::vector<double>>> covariates;
  for (std::size_t i = 0; i < space.size(); ++i) {
    std::vector<double> values;
    std::ranges::transform(first_observations, std::back_inserter(values), [&](const Observation& observation) {
      return log.entries[observation.entry_index].from[i];
    });
    covariates.emplace_back(space.get_names()[i], standardize_values(std::move(values)));
  }
  std::vector<NormalScores> all_scores;
  for (std::size_t k = 0; k < group.names.size(); ++k) {
    NormalScores& scores = all_scores.emplace_back();
    for (const Observation& observation : *group.observations[k]) {
      scores.add_range({observation.value - observation.error, observation.value + observation.error});
    }
    const auto add_test = [&](const NormalScores::Result& result, const std::string& subject, int expected) {
      tests.add_test(result.p_value, [&] {
        return Finding{
            group.move,
            "",
            fmt::format("{}, transformed to be standard normal under the model, has {} of {:.2g}, expected {}",
                        group.names[k], subject, result.estimate, expected),
            {first_observations.size()},
            first_observations[result.example_index].entry_index,
            false};
      });
    };
    add_test(scores.test_correlation(std::vector<double>(first_observations.size(), 1)), "a mean", 0);
    add_test(scores.test_scale(), "a root mean square", 1);
    for (const auto& [name, values] : covariates) {
      add_test(scores.test_correlation(values), "a correlation with " + name, 0);
    }
    for (std::size_t j = 0; j < k && group.are_independent; ++j) {
      add_test(scores.test_correlation(all_scores[j]), "a correlation with " + group.names[j], 0);
    }
  }
}

void ProposalLaw::add_event(std::size_t entry_index, const std::string& move, std::size_t flat_index,
                            const std::string& event, bool has_occurred, double min_probability, double max_probability,
                            double bias) {
  observations_[{move, event, Statistic::Kind::event}].push_back({entry_index, flat_index, has_occurred ? 1.0 : 0.0,
                                                                  (max_probability - min_probability) / 2,
                                                                  (min_probability + max_probability) / 2, bias});
}

/// Tests each piece separately, and pooled over all flats with the pieces that share one of its events.
void ProposalLaw::test_pieces(const Space& space, MultipleTest<Finding>& tests) const {
  std::map<std::pair<std::string, std::string>, Finding> pools;
  const auto test_flat = [&](const std::string& move, std::size_t draw_count, const PieceCounts& counts) {
    for (std::size_t i = 0; i < counts.frequencies.size(); ++i) {
      Frequency frequency = counts.frequencies[i];
      if (frequency.expected_count == 0 && frequency.count == 0) {
        continue;
      }
      frequency.trial_count = counts.trial_count;
      const ProposalPiece& piece = counts.outgoing->pieces[i];
      const std::size_t entry_index = counts.entry_indices[i];
      tests.add_test(frequency.compute_p_value(), [&] {
        return Finding{move, same_flat_condition, "the pair is in " + describe_region(space.pairs(), piece.cell.region),
                       frequency, entry_index};
      });
      for (const std::string& event : list_piece_events(piece, space)) {
        Finding& pool =
            pools.try_emplace({move, event}, Finding{move, "", event, {draw_count}, entry_index}).first->second;
        pool.entry_index = pool.frequency.count == 0 && frequency.count > 0 ? entry_index : pool.entry_index;
        pool.frequency.add_counts(frequency);
      }
    }
  };
  for (const auto& [move, record] : moves_) {
    for (const auto& [flat_index, counts] : record.piece_counts) {
      test_flat(move, record.draw_count, counts);
    }
  }
  for (const auto& pool : pools) {
    tests.add_test(pool.second.frequency.compute_p_value(), [&] { return pool.second; });
  }
}

void ProposalLaw::test_subset(const Statistic& statistic, const Subset& subset, const std::string& condition,
                              MultipleTest<Finding>& tests) {
  const auto make_finding = [&](const Uniformity::Interval& interval) {
    const bool is_excess = interval.frequency.get_observed_frequency() > interval.frequency.get_expected_frequency();
    const auto example = std::ranges::find_if(subset, [&](const Observation* observation) {
      return (interval.lower <= observation->value && observation->value <= interval.upper) == is_excess;
    });
    return Finding{statistic.move, condition,
                   statistic.kind == Statistic::Kind::event
                       ? statistic.name
                       : fmt::format("the model's distribution function of {} is between {:.3g} and {:.3g}",
                                     statistic.name, interval.lower, interval.upper),
                   interval.frequency, (example == subset.end() ? subset.front() : *example)->entry_index};
  };
  if (statistic.kind == Statistic::Kind::event) {
    Frequency frequency{subset.size()};
    double bias = 0;
    for (const Observation* observation : subset) {
      frequency.add_counts({0, observation->value > 0 ? 1U : 0U, observation->probability, observation->error + 1e-12});
      bias += observation->bias;
    }
    const double p_value = frequency.compute_p_value();
    frequency.expected_count -= bias;
    tests.add_test(p_value, [&] { return make_finding({0.5, 1, frequency}); });
    return;
  }
  Uniformity uniformity;
  for (const Observation* observation : subset) {
    if (statistic.kind == Statistic::Kind::estimate) {
      uniformity.add_value(observation->value, observation->error);
    } else {
      uniformity.add_range(observation->value - observation->error, observation->value + observation->error);
    }
  }
  tests.merge_tests(uniformity.test_intervals(), make_finding);
}

/// Tests all observations, those from each flat, and those on each side of three quantiles of each coordinate of x.
void ProposalLaw::test_statistic(const Statistic& statistic, const std::vector<Observation>& observations,
                                 const ProposalLog& log, const Space& space, MultipleTest<Finding>& tests) {
  Subset subset(observations.size());
  std::ranges::transform(observations, subset.begin(), [](const Observation& observation) { return &observation; });
  test_subset(statistic, subset, "", tests);
  const auto test_proper_subset = [&](const Subset& selection, const std::string& condition) {
    if (selection.size() >= min_subset_size && selection.size() < observations.size()) {
      test_subset(statistic, selection, condition, tests);
    }
  };
  std::map<std::size_t, Subset> subsets_by_flat;
  for (const Observation& observation : observations) {
    subsets_by_flat[observation.flat_index].push_back(&observation);
  }
  for (const auto& [flat_index, selection] : subsets_by_flat) {
    test_proper_subset(selection, same_flat_condition);
  }
  std::vector<double> values(observations.size());
  std::vector<double> partitioned_values;
  for (std::size_t i = 0; i < space.size(); ++i) {
    if (space.get_coordinate(i).kind == Coordinate::Kind::label) {
      continue;
    }
    std::ranges::transform(observations, values.begin(), [&](const Observation& observation) {
      return log.entries[observation.entry_index].from[i];
    });
    partitioned_values = values;
    auto quantile = partitioned_values.begin();
    for (const std::ptrdiff_t octile : {1, 4, 7}) {
      const auto previous = std::exchange(quantile, partitioned_values.begin() + std::ssize(values) * octile / 8);
      std::nth_element(previous, quantile, partitioned_values.end());
      for (const bool is_below : {true, false}) {
        subset.clear();
        for (std::size_t k = 0; k < values.size(); ++k) {
          if ((values[k] < *quantile) == is_below) {
            subset.push_back(&observations[k]);
          }
        }
        test_proper_subset(subset,
                           fmt::format(" from {} {} {:.6g}", space.get_names()[i], is_below ? "<" : ">=", *quantile));
      }
    }
  }
}

ProposalLaw::Result ProposalLaw::run_tests(const ProposalLog& log, const Space& space, double false_alarm_rate) const {
  Result result;
  test_pieces(space, result.tests);
  for (const auto& [statistic, observations] : observations_) {
    if (!observations.empty()) {
      test_statistic(statistic, observations, log, space, result.tests);
    }
  }
  const auto add_move_power = [&](std::size_t count, double rounding_error_sum) {
    result.min_draw_count = result.min_draw_count == 0 ? count : std::min(result.min_draw_count, count);
    // The count of an interval has a tolerance of 4 rounding errors for each proposal, and detection needs twice that.
    result.rounding_error = std::max(result.rounding_error, 8 * rounding_error_sum / static_cast<double>(count));
  };
  for (const auto& [move, record] : moves_) {
    add_move_power(record.draw_count, record.rounding_error_sum);
  }
  for (const ValueGroup& group : value_groups_) {
    if (group.names.empty() || group.observations.front()->empty()) {
      continue;
    }
    test_scores(group, log, space, result.tests);
    for (const std::vector<Observation>* observations : std::span{group.observations}.first(group.names.size())) {
      add_move_power(observations->size(), std::transform_reduce(observations->begin(), observations->end(), 0.0,
                                                                 std::plus{}, std::mem_fn(&Observation::error)));
    }
  }
  const double level = false_alarm_rate / random_size_margin;
  result.is_significant = result.tests.is_significant(level);
  result.sampling_error =
      compute_detectable_error(static_cast<double>(result.min_draw_count), result.tests.get_test_level(level));
  return result;
}

Verdict ProposalLaw::make_verdict(const LoggedPairs& pairs, const Coverage& coverage) const {
  const Result result = run_tests(pairs.get_log(), pairs.get_space(), pairs.get_options().false_alarm_rate);
  if (result.is_significant) {
    return describe_finding(pairs, result.tests.get_finding(), result.tests.get_min_p_value());
  }
  if (!coverage.limitation.empty()) {
    return Verdict::make_undecided(coverage.limitation);
  }
  if (coverage.entry_count < min_proposal_count) {
    return Verdict::make_undecided(
        fmt::format("the test needs {} proposals that are possible under the model, and the log has {}",
                    min_proposal_count, coverage.entry_count));
  }
  if (const std::vector<std::string> unlogged_moves = pairs.find_unlogged_moves();
      !unlogged_moves.empty() && pairs.is_sweep() && !pairs.get_options().is_partial) {
    return Verdict::make_undecided(
        fmt::format("the sweep's move {} is not in the log; to audit only the others, use --partial",
                    quote_text(unlogged_moves.front())));
  }
  if (coverage.has_integer_draws) {
    return Verdict::make_undecided(
        "a coordinate that the model draws continuously has only integer proposals, so either the states are rounded "
        "or the move is incorrect; write 17 significant digits");
  }
  if (result.rounding_error > std::max(0.5, std::min(result.sampling_error, 2.0)) ||
      2 * coverage.unresolved_count > static_cast<double>(coverage.entry_count)) {
    return Verdict::make_undecided(
        "the rounding errors of the states are comparable to the width of a move; write 17 significant digits, and "
        "keep --tolerance small");
  }
  const double detectable_change = result.sampling_error + result.rounding_error;
  return Verdict::make_no_fault_found(fmt::format(
      "{} proposals{}; {}", coverage.entry_count,
      pairs.uses_move_names()
          ? fmt::format(", {} of the rarest move", coverage.min_move_count.value_or(result.min_draw_count))
          : "",
      detectable_change < 0.9
          ? format_power(detectable_change, coverage.has_ranks
                                                ? "the probability between any two 16-quantiles of a move's draws, or "
                                                  "of its ranks among simulated proposals,"
                                                : "the probability between any two 16-quantiles of a move's draws")
          : "too few to state a detectable error"));
}

}  // namespace hastings
