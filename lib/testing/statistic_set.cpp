#include "statistic_set.hpp"

#include <fmt/format.h>

#include <cmath>

#include "frequency.hpp"

namespace hastings {
namespace {

constexpr std::size_t pilot_draw_count = 2'048;

/// Copies `source` to `destination`, truncated or padded with absent_value.
void copy_padded(std::span<const double> source, std::span<double> destination) {
  const std::size_t count = std::min(source.size(), destination.size());
  std::ranges::copy(source.first(count), destination.begin());
  std::ranges::fill(destination.subspan(count), absent_value);
}

}  // namespace

StatisticSet::StatisticSet(const BlackBox& box, const TestOptions& options) : box_{box} {
  validate_false_alarm_rate(options.false_alarm_rate);
  if (options.draws == 0) {
    throw InputError{"TestOptions: draws must be positive, got 0"};
  }
  if (options.steps == 0) {
    throw InputError{"TestOptions: steps must be positive, got 0"};
  }
  std::vector<Observation> observations;
  for (std::size_t draw = 0; draw < pilot_draw_count; ++draw) {
    box.draw();
    has_non_finite_draw_ = observe_state().has_value() || has_non_finite_draw_;
    element_count_ = std::max(element_count_, observation_.elements.size());
    covariate_count_ = std::max(covariate_count_, observation_.covariates.size());
    observations.push_back(observation_);
  }
  product_count_ = box.statistic_names.empty() && element_count_ > 0 ? element_count_ - 1 : 0;
  std::vector<Measurement> pilot(pilot_draw_count);
  for (std::size_t draw = 0; draw < pilot_draw_count; ++draw) {
    compute_values(std::exchange(observations[draw], {}), pilot[draw].values);
  }
  std::vector<double> sample(pilot_draw_count);
  for (std::size_t i = 0; i < get_value_count(); ++i) {
    std::ranges::transform(pilot, sample.begin(), [&](const Measurement& draw) { return draw.values[i]; });
    partitions_.emplace_back(format_value(i), sample);
  }
  if (element_count_ > 2) {
    add_aggregates(pilot);
  }
}

void StatisticSet::add_aggregates(std::vector<Measurement>& pilot) {
  std::array<std::vector<double>, aggregate_count> samples;
  for (Measurement& draw : pilot) {
    assign_bins(draw);
    const auto aggregates = compute_aggregates(draw.bins);
    for (std::size_t i = 0; i < aggregate_count; ++i) {
      samples[i].push_back(aggregates[i]);
    }
  }
  partitions_.emplace_back("the sum of the elements' bin indices", samples[0]);
  partitions_.emplace_back("the sum of the elements' distances in bins from their medians", samples[1]);
  partitions_.emplace_back("the parity of the number of elements above their medians", samples[2]);
}

std::optional<std::size_t> StatisticSet::observe_state() {
  observation_.elements.clear();
  observation_.covariates.clear();
  box_.observe(observation_);
  const auto& elements = observation_.elements;
  const auto non_finite = std::ranges::find_if(elements, [](double value) { return !std::isfinite(value); });
  return non_finite == elements.end() ? std::nullopt
                                      : std::optional{static_cast<std::size_t>(non_finite - elements.begin())};
}

void StatisticSet::compute_values(const Observation& observation, std::vector<double>& values) const {
  values.resize(get_value_count());
  copy_padded(observation.elements, std::span{values}.first(element_count_));
  copy_padded(observation.covariates, std::span{values}.subspan(element_count_, covariate_count_));
  for (std::size_t i = 0; i < product_count_; ++i) {
    values[get_coordinate_count() + i] = i + 1 < observation.elements.size() ? values[i] * values[i + 1] : absent_value;
  }
}

std::array<double, StatisticSet::aggregate_count> StatisticSet::compute_aggregates(
    std::span<const std::uint8_t> bins) const {
  std::size_t bin_sum = 0;
  std::size_t distance_sum = 0;
  std::size_t upper_count = 0;
  for (std::size_t i = 0; i < element_count_; ++i) {
    const std::size_t bin = bins[i];
    const std::size_t median = partitions_[i].get_median_bin();
    bin_sum += bin;
    distance_sum += bin >= median ? bin - median : median - 1 - bin;
    upper_count += bin >= median ? 1U : 0U;
  }
  return {static_cast<double>(bin_sum), static_cast<double>(distance_sum), static_cast<double>(upper_count % 2)};
}

void StatisticSet::measure_draw(Measurement& measurement) {
  box_.draw();
  has_non_finite_draw_ = observe_state().has_value() || has_non_finite_draw_;
  compute_values(observation_, measurement.values);
}

void StatisticSet::measure_state(Measurement& measurement) {
  if (const std::optional<std::size_t> index = observe_state(); index && non_finite_example_.empty()) {
    non_finite_example_ = fmt::format("{} = {}", format_element(*index), observation_.elements[*index]);
  }
  has_truncated_state_ = has_truncated_state_ || observation_.elements.size() > element_count_ ||
                         observation_.covariates.size() > covariate_count_;
  compute_values(observation_, measurement.values);
}

void StatisticSet::assign_bins(Measurement& measurement, const Measurement* previous) const {
  auto& [values, bins] = measurement;
  bins.resize(partitions_.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    bins[i] = previous != nullptr && previous->values[i] == values[i] ? previous->bins[i]
                                                                      : partitions_[i].find_bin(values[i]);
  }
  if (partitions_.size() > values.size()) {
    std::size_t index = values.size();
    for (const double aggregate : compute_aggregates(bins)) {
      bins[index] = partitions_[index].find_bin(aggregate);
      ++index;
    }
  }
}

std::optional<Verdict> StatisticSet::check_finiteness() const {
  if (has_non_finite_draw_ || non_finite_example_.empty()) {
    return std::nullopt;
  }
  return Verdict::make_undecided(
      fmt::format("a step produced {}, and every exact draw was finite; it occurred too rarely to be significant",
                  non_finite_example_));
}

void StatisticSet::describe_coverage(Verdict& verdict) const {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < get_coordinate_count(); ++i) {
    if (i < element_count_ || partitions_[i].get_median_bin() > 0) {
      indices.push_back(i);
    }
  }
  verdict.add_note(
      Verdict::Note::Topic::coverage,
      fmt::format("ranges between quantiles of {}{}{}", indices.empty() ? "the length" : format_names(indices),
                  indices.size() > 1 ? "; pair events, which determine the joint quartiles of every pair" : "",
                  indices.size() > 2 ? "; dependence among three or more only in part" : ""));
  if (has_truncated_state_) {
    verdict.add_note(Verdict::Note::Topic::caution,
                     fmt::format("some states are longer than all {} pilot draws; elements from {} on are "
                                 "checked only for being finite",
                                 pilot_draw_count, format_element(element_count_)));
  }
}

std::string StatisticSet::format_names(std::span<const std::size_t> indices) const {
  constexpr std::size_t max_name_count = 3;
  std::vector<std::string> names;
  for (const std::size_t index : indices.first(std::min(indices.size(), max_name_count))) {
    names.push_back(partitions_[index].get_name());
  }
  return fmt::format("{}{}", fmt::join(names, ", "),
                     indices.size() > names.size() ? fmt::format(" and {} more", indices.size() - names.size()) : "");
}

std::string StatisticSet::format_element(std::size_t index) const {
  if (!box_.statistic_names.empty()) {
    return box_.statistic_names[index];
  }
  return get_coordinate_count() == 1 && element_count_ == 1 ? box_.elements_name
                                                            : fmt::format("{}[{}]", box_.elements_name, index);
}

std::string StatisticSet::format_value(std::size_t index) const {
  if (index < element_count_) {
    return format_element(index);
  }
  if (index < get_coordinate_count()) {
    return covariate_count_ == 1 ? box_.covariates_name
                                 : fmt::format("{}[{}]", box_.covariates_name, index - element_count_);
  }
  const std::size_t first_factor_index = index - get_coordinate_count();
  return format_element(first_factor_index) + " * " + format_element(first_factor_index + 1);
}

}  // namespace hastings
