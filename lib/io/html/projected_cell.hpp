// A density on a cell, integrated in doubles over the bins of one or two of its coordinates.
//
// The plotted coordinates are copied before the others, so that they are the first free coordinates of the canonical
// flat. Each free coordinate is then bounded by piecewise affine functions of the earlier ones, which maps the unit
// cube onto the preimage of a bin. Every bin uses the same Sobol points, so the error varies smoothly and adds no noise
// to a figure.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/detail/geometry/cell.hpp>
#include <span>
#include <vector>

#include "io/binning.hpp"
#include "numeric/numeric_value.hpp"

namespace hastings {

struct Range {
  [[nodiscard]] Range intersect_range(const Range& other) const {
    return {std::max(from, other.from), std::min(to, other.to)};
  }

  double from;
  double to;
};

/// The range of coordinate `coordinate_index` over `region`. An unbounded side is infinite.
Range compute_projected_range(const Region& region, std::size_t coordinate_index);

class ProjectedCell {
 public:
  ProjectedCell(const Cell& cell, std::span<const std::size_t> plotted_coordinates);

  /// The flat of the image.
  [[nodiscard]] const Flat& get_image() const { return image_; }

  /// Receives the bins of the image's free coordinates, the part of the first bin that the image covers, and a mass.
  /// The masses that one bin receives are to be summed.
  using Visitor = std::function<void(std::size_t, std::size_t, const Range&, double)>;
  /// Restricts the first free coordinate of the image to `clip_range`. `operation_budget` is the target number of
  /// multiplications. Returns the total visited mass and its rounding error.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Estimate integrate_bins(const Bins& bins, const Range& clip_range, double operation_budget,
                          const Visitor& visit) const;

 private:
  /// One free coordinate, and its bounds given the earlier ones.
  struct IntegrationAxis {
    [[nodiscard]] Range get_range(std::span<const double> point) const;

    std::size_t variable = 0;
    Range hull{};
    std::vector<NumericValue> lower_bounds{};
    std::vector<NumericValue> upper_bounds{};
  };

  explicit ProjectedCell(const Cell& lifted_cell, std::size_t plotted_count);
  [[nodiscard]] std::size_t compute_node_count(const Bins& bins, double operation_budget) const;
  /// Sets the unplotted coordinates of `point` from `node`, and returns the density at `point` times the Jacobian of
  /// that map.
  [[nodiscard]] Estimate evaluate_fibre_integrand(std::span<const double> node, std::vector<double>& point) const;

  Flat image_;
  std::size_t coordinate_count_;
  std::vector<IntegrationAxis> axes_;
  NumericValue density_;
  double evaluation_cost_;
  bool is_uniform_box_;
};

}  // namespace hastings
