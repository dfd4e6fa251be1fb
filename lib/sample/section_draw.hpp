// Draws the later coordinates of an iterated integral, in proportion to its integrand, given the earlier ones.
#pragma once

#include <hastings/detail/geometry/integrate.hpp>
#include <hastings/random/random.hpp>
#include <memory>
#include <span>
#include <vector>

#include "numeric_region.hpp"

namespace hastings {

class SectionDraw {
 public:
  struct Law;
  struct Stage {
    std::size_t variable;
    /// For a half-line, `lower` is the endpoint and `width` is the direction, 1 or -1. For the whole line, they are 0
    /// and 1.
    NumericAffine lower;
    NumericAffine width;
    /// Null if the conditional law is uniform.
    std::shared_ptr<const Law> law;
  };

  /// `region` is the region of the cell that `integral` belongs to.
  SectionDraw(const IteratedIntegral& integral, const Region& region);

  void operator()(std::span<double> point, Random& random) const {
    for (const Stage& stage : stages_) {
      const double probability = random.uniform();
      point[stage.variable] = stage.law ? compute_quantile(stage, probability, point)
                                        : stage.lower(point) + probability * stage.width(point);
    }
  }

  [[nodiscard]] const std::vector<Stage>& get_stages() const { return stages_; }

  struct CdfValues {
    /// The conditional distribution function of each coordinate in turn, which is the uniform number that maps to that
    /// coordinate.
    std::vector<double> values;
    /// The sum of the distances of the coordinates from their ranges, each relative to the range's width.
    double excess = 0;
  };
  [[nodiscard]] CdfValues compute_cdf_values(std::span<const double> point) const;

 private:
  static double compute_quantile(const Stage& stage, double probability, std::span<double> point);

  std::vector<Stage> stages_;
};

}  // namespace hastings
