// Quadrature over the draws of a model file.
#pragma once

#include <vector>

#include "model/draw_laws.hpp"

namespace hastings {

/// The 7-point Kronrod extension of the 4-point Lobatto rule on [-1, 1] (Gander and Gautschi). Since both rules include
/// the ends, their difference detects a jump anywhere in the interval.
struct LobattoKronrod {
  static constexpr std::size_t size = 7;
  static constexpr std::array<double, size> nodes{
      -1, -0.816496580927726, -0.4472135954999579, 0, 0.4472135954999579, 0.816496580927726, 1};
  static constexpr std::array<double, size> weights{11.0 / 210,  72.0 / 245, 125.0 / 294, 16.0 / 35,
                                                    125.0 / 294, 72.0 / 245, 11.0 / 210};
  static constexpr std::array<double, size> lobatto_weights{1.0 / 6, 0, 5.0 / 6, 0, 5.0 / 6, 0, 1.0 / 6};
};

struct WeightedDraw {
  double value;
  double log_probability;
};

/// A continuous law, as the image of a variable t whose density is smooth and unimodal and has light tails.
class ContinuousDraw {
 public:
  ContinuousDraw(Distribution distribution, const DrawParameters<double>& parameters);

  [[nodiscard]] double get_value(double t) const;
  [[nodiscard]] double compute_log_density(double t) const;
  /// The ends of intervals of t that resolve its density, and omit a probability of about exp(-60).
  [[nodiscard]] std::vector<double> list_panel_edges() const;
  /// A trapezoidal rule for the whole law, whose step decreases with `level`.
  [[nodiscard]] std::vector<WeightedDraw> list_nodes(int level) const;

 private:
  Distribution distribution_;
  /// The draw is `location_` + `scale_` * (a standard draw with the parameters `shapes_`), or its exponential.
  double location_ = 0;
  double scale_ = 1;
  DrawParameters<double> shapes_{1, 1};
  double log_normalizer_ = 0;
  /// Of t.
  double mode_ = 0;
  double width_ = 1;
};

/// The values of a discrete law. A Poisson law omits those whose log probability is below `min_log_probability`.
std::vector<WeightedDraw> list_discrete_values(Distribution distribution, const DrawParameters<double>& parameters,
                                               double min_log_probability);

}  // namespace hastings
