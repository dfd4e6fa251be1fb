// Fits a multivariate Student t law to an unnormalised density on R^n.
#pragma once

#include <functional>
#include <hastings/random/random.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

/// -infinity where the density is 0, and otherwise finite.
using PointLogDensity = std::function<double(std::span<const double>)>;

class StudentLaw {
 public:
  /// The scale matrix is the identity.
  explicit StudentLaw(std::vector<double> center);

  [[nodiscard]] std::size_t get_dimension() const { return center_.size(); }
  /// Returns the log density at the drawn point.
  double draw_point(std::span<double> point, Random& random) const;
  [[nodiscard]] double compute_log_density(std::span<const double> point) const;
  /// Whether the two densities are within a small factor at both centres.
  [[nodiscard]] bool is_similar(const StudentLaw& other) const;

  /// Adapts the centre and the scale matrix to the moments of `log_density`: first by slice sampling from the centre,
  /// where it must be finite, and then by importance sampling.
  void fit_density(const PointLogDensity& log_density, Random& random);

 private:
  [[nodiscard]] double compute_radial_log_density(double squared_radius) const;
  /// Matches the weighted moments of `points`, which are concatenated, with correlations shrunk by their sampling
  /// error. Returns whether the change is about as small as that error.
  bool match_moments(std::span<const double> points, std::span<const double> weights);
  void update_log_constant();

  std::vector<double> center_;
  /// The lower Cholesky factor of the scale matrix, in column-major order.
  std::vector<double> factor_;
  /// An integer.
  double degrees_of_freedom_;
  double log_constant_ = 0;
};

/// Searches for a point of positive density: first at distances of about `initial_scale`, and then at many scales.
std::optional<std::vector<double>> find_supported_point(const PointLogDensity& log_density, std::size_t dimension,
                                                        double initial_scale, Random& random);

/// Replaces log weights by weights with the maximum 1, or by zeros, and returns the logarithm of their divisor.
double exponentiate_weights(std::span<double> weights);
/// (sum w)^2 / sum w^2, or 0.
double compute_effective_count(std::span<const double> weights);

}  // namespace hastings
