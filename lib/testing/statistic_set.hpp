// The statistics of a black box, with their bins. In order, they are:
//
//   coordinates   the elements of an observation, then its covariates, as many of each as any pilot draw has
//   products      of adjacent elements, for the default statistics only
//   aggregates    functions of the bins of all coordinates, which detect dependence among more than two
//
// Aggregates use bins because, on a simplex or a sphere, a sum of the values would vary only by rounding error.
#pragma once

#include <array>
#include <hastings/testing/statistical_tests.hpp>
#include <optional>
#include <span>

#include "partition.hpp"

namespace hastings {

/// The statistics of one state.
struct Measurement {
  /// The values of the coordinates and the products.
  std::vector<double> values;
  /// The bin indices of all statistics.
  std::vector<std::uint8_t> bins;
};

class StatisticSet {
 public:
  /// Takes the pilot draws. `box` must outlive the set. Throws InputError on invalid options.
  StatisticSet(const BlackBox& box, const TestOptions& options);

  [[nodiscard]] std::size_t get_element_count() const { return element_count_; }
  [[nodiscard]] std::size_t get_coordinate_count() const { return element_count_ + covariate_count_; }
  [[nodiscard]] std::size_t get_value_count() const { return get_coordinate_count() + product_count_; }
  [[nodiscard]] std::size_t get_statistic_count() const { return partitions_.size(); }
  [[nodiscard]] const Partition& get_partition(std::size_t index) const { return partitions_[index]; }

  /// Sets the values to those of a new exact draw, which becomes the box's state.
  void measure_draw(Measurement& measurement);
  /// Sets the values to those of the box's state.
  void measure_state(Measurement& measurement);
  /// Sets `measurement.bins` from its values. If a value equals that in `previous`, its bin is copied from there.
  void assign_bins(Measurement& measurement, const Measurement* previous = nullptr) const;

  /// Undecided if a measured state had NaN or infinity and no exact draw did, however rarely.
  [[nodiscard]] std::optional<Verdict> check_finiteness() const;
  /// Adds notes to `verdict` on the coverage of the statistics and its limits.
  void describe_coverage(Verdict& verdict) const;
  /// "x[0], x[1], x[2] and 7 more"
  [[nodiscard]] std::string format_names(std::span<const std::size_t> indices) const;

 private:
  static constexpr std::size_t aggregate_count = 3;

  /// Refreshes `observation_`, and returns the index of its first non-finite element, if any.
  std::optional<std::size_t> observe_state();
  void compute_values(const Observation& observation, std::vector<double>& values) const;
  [[nodiscard]] std::array<double, aggregate_count> compute_aggregates(std::span<const std::uint8_t> bins) const;
  void add_aggregates(std::vector<Measurement>& pilot);
  [[nodiscard]] std::string format_element(std::size_t index) const;
  [[nodiscard]] std::string format_value(std::size_t index) const;

  const BlackBox& box_;
  Observation observation_;
  std::size_t element_count_ = 0;
  std::size_t covariate_count_ = 0;
  std::size_t product_count_ = 0;
  std::vector<Partition> partitions_;
  /// Whether any observation had more elements or covariates than there are statistics for.
  bool has_truncated_state_ = false;
  bool has_non_finite_draw_ = false;
  /// "x[3] = nan", for the first state after a step that had such an element.
  std::string non_finite_example_;
};

}  // namespace hastings
