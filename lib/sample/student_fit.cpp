#include "student_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace hastings {
namespace {

/// `addend` has the length of `sum`. Unlike GCC at -O2, Eigen vectorises the loop.
void add_scaled_vector(std::span<double> sum, double scale, const double* addend) {
  Eigen::Map<Eigen::VectorXd>{sum.data(), std::ssize(sum)} +=
      scale * Eigen::Map<const Eigen::VectorXd>{addend, std::ssize(sum)};
}

/// One slice-sampling update of `point` along `direction`. The interval doubles without Neal's acceptance test, since a
/// pilot run need not be exact.
void update_along_direction(const PointLogDensity& log_density, std::span<const double> direction,
                            std::vector<double>& point, double& point_log_density, Random& random) {
  constexpr int max_doubling_count = 40;
  constexpr int max_shrink_count = 100;
  std::vector<double> candidate(point.size());
  double candidate_log_density = 0;
  const double level = point_log_density - random.exponential();
  const auto is_in_slice = [&](double distance) {
    for (std::size_t i = 0; i < point.size(); ++i) {
      candidate[i] = point[i] + distance * direction[i];
    }
    candidate_log_density = log_density(candidate);
    return candidate_log_density >= level;
  };
  const auto find_end = [&](double distance) {
    for (int count = 0; count < max_doubling_count && is_in_slice(distance); ++count) {
      distance *= 2;
    }
    return distance;
  };
  double lower = find_end(-random.uniform(2, 4));
  double upper = find_end(random.uniform(2, 4));
  for (int count = 0; count < max_shrink_count; ++count) {
    const double distance = lower + random.uniform() * (upper - lower);
    if (is_in_slice(distance)) {
      point = candidate;
      point_log_density = candidate_log_density;
      return;
    }
    (distance < 0 ? lower : upper) = distance;
  }
}

}  // namespace

double exponentiate_weights(std::span<double> weights) {
  const double max_log_weight = std::ranges::max(weights);
  for (double& weight : weights) {
    weight = std::isfinite(max_log_weight) ? std::exp(weight - max_log_weight) : 0;
  }
  return max_log_weight;
}

double compute_effective_count(std::span<const double> weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  return sum > 0 ? sum * sum / std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) : 0;
}

std::optional<std::vector<double>> find_supported_point(const PointLogDensity& log_density, std::size_t dimension,
                                                        double initial_scale, Random& random) {
  constexpr std::size_t initial_attempt_count = 100;
  const std::size_t attempt_count = initial_attempt_count + 400'000 / (dimension + 1);
  std::vector<double> point(dimension);
  for (std::size_t attempt = 0; attempt < attempt_count; ++attempt) {
    const bool is_initial = attempt < initial_attempt_count;
    const double scale = is_initial ? initial_scale : std::pow(10, random.uniform(-4, 7));
    // A common offset reaches supports in which all coordinates have one sign.
    const double offset = is_initial || attempt % 2 == 0 ? 0 : 10 * random.normal();
    for (double& coordinate : point) {
      coordinate = scale * (offset + random.normal());
    }
    if (!is_initial && attempt % 4 == 3) {
      std::ranges::sort(point);
    }
    if (std::isfinite(log_density(point))) {
      return point;
    }
  }
  return std::nullopt;
}

// With these degrees of freedom, the weights of a Gaussian density are below 2.5 in every dimension.
StudentLaw::StudentLaw(std::vector<double> center)
    : center_{std::move(center)},
      factor_(center_.size() * center_.size()),
      degrees_of_freedom_{3 + std::round(static_cast<double>(center_.size()) / 4)} {
  for (std::size_t i = 0; i < center_.size(); ++i) {
    factor_[i * (center_.size() + 1)] = 1;
  }
  update_log_constant();
}

void StudentLaw::update_log_constant() {
  const auto dimension = static_cast<double>(center_.size());
  log_constant_ = std::lgamma((degrees_of_freedom_ + dimension) / 2) - std::lgamma(degrees_of_freedom_ / 2) -
                  dimension / 2 * std::log(degrees_of_freedom_ * std::numbers::pi);
  for (std::size_t i = 0; i < center_.size(); ++i) {
    log_constant_ -= std::log(factor_[i * (center_.size() + 1)]);
  }
}

double StudentLaw::compute_radial_log_density(double squared_radius) const {
  return log_constant_ - (degrees_of_freedom_ + static_cast<double>(center_.size())) / 2 *
                             std::log1p(squared_radius / degrees_of_freedom_);
}

double StudentLaw::draw_point(std::span<double> point, Random& random) const {
  const std::size_t dimension = center_.size();
  // A sum of squares is faster than a gamma draw.
  double chi_squared = 0;
  for (int i = 0; i < static_cast<int>(degrees_of_freedom_); ++i) {
    const double normal = random.normal();
    chi_squared += normal * normal;
  }
  const double scale = std::sqrt(degrees_of_freedom_ / chi_squared);
  std::ranges::copy(center_, point.begin());
  double squared_radius = 0;
  for (std::size_t column = 0; column < dimension; ++column) {
    const double whitened = scale * random.normal();
    squared_radius += whitened * whitened;
    add_scaled_vector(point.subspan(column), whitened, &factor_[column * (dimension + 1)]);
  }
  return compute_radial_log_density(squared_radius);
}

double StudentLaw::compute_log_density(std::span<const double> point) const {
  const std::size_t dimension = center_.size();
  std::vector<double> residual(dimension);
  std::ranges::transform(point, center_, residual.begin(), std::minus{});
  double squared_radius = 0;
  for (std::size_t column = 0; column < dimension; ++column) {
    const double whitened = residual[column] / factor_[column * (dimension + 1)];
    squared_radius += whitened * whitened;
    add_scaled_vector(std::span{residual}.subspan(column), -whitened, &factor_[column * (dimension + 1)]);
  }
  return compute_radial_log_density(squared_radius);
}

bool StudentLaw::is_similar(const StudentLaw& other) const {
  return std::abs(compute_log_density(other.center_) - other.log_constant_) < 1 &&
         std::abs(other.compute_log_density(center_) - log_constant_) < 1;
}

bool StudentLaw::match_moments(std::span<const double> points, std::span<const double> weights) {
  const Eigen::Index dimension = std::ssize(center_);
  Eigen::Map<Eigen::VectorXd> center{center_.data(), dimension};
  Eigen::Map<Eigen::MatrixXd> factor{factor_.data(), dimension, dimension};
  Eigen::VectorXd probabilities = Eigen::Map<const Eigen::VectorXd>{weights.data(), std::ssize(weights)};
  probabilities /= probabilities.sum();

  Eigen::MatrixXd whitened =
      Eigen::Map<const Eigen::MatrixXd>{points.data(), dimension, std::ssize(weights)}.colwise() - center;
  factor.triangularView<Eigen::Lower>().solveInPlace(whitened);
  const Eigen::VectorXd mean = whitened * probabilities;
  whitened = (whitened.colwise() - mean) * probabilities.cwiseSqrt().asDiagonal();
  Eigen::MatrixXd covariance = whitened * whitened.transpose();

  // Each sample correlation has a variance of at most 1 / (effective count) (Schaefer and Strimmer 2005).
  const Eigen::VectorXd variances = covariance.diagonal();
  const auto size = static_cast<double>(dimension);
  const double correlation_norm =
      (covariance.array().square() / (variances * variances.transpose()).array()).sum() - size;
  const double noise_norm = size * (size - 1) / compute_effective_count(weights);
  const double noise_fraction = dimension > 1 && correlation_norm > noise_norm ? noise_norm / correlation_norm : 1;
  covariance *= 1 - noise_fraction;
  covariance.diagonal() = variances;

  const Eigen::LLT<Eigen::MatrixXd> cholesky{covariance};
  const Eigen::MatrixXd correction = cholesky.matrixL();
  const Eigen::MatrixXd new_factor = factor * correction;
  if (cholesky.info() != Eigen::Success || !new_factor.allFinite() || !(new_factor.diagonal().minCoeff() > 0)) {
    return false;
  }
  center += factor * mean;
  factor = new_factor;
  update_log_constant();
  return noise_fraction > 0.4 && variances.minCoeff() > 0.4 && variances.maxCoeff() < 2.5 &&
         mean.cwiseAbs().maxCoeff() < 1;
}

void StudentLaw::fit_density(const PointLogDensity& log_density, Random& random) {
  const std::size_t dimension = center_.size();
  if (dimension == 0) {
    return;
  }
  const std::size_t sweep_count = std::clamp<std::size_t>(4 * dimension, 64, 200);
  const std::size_t max_slice_round_count = std::clamp<std::size_t>(800 / dimension, 5, 30);
  std::vector<double> point = center_;
  double point_log_density = log_density(point);
  std::vector<double> points;
  std::vector<double> weights(sweep_count, 1.0);
  for (std::size_t round = 0; round < max_slice_round_count; ++round) {
    points.clear();
    for (std::size_t sweep = 0; sweep < sweep_count; ++sweep) {
      for (std::size_t column = 0; column < dimension; ++column) {
        update_along_direction(log_density, std::span{factor_}.subspan(column * dimension, dimension), point,
                               point_log_density, random);
      }
      points.insert(points.end(), point.begin(), point.end());
    }
    if (match_moments(points, weights)) {
      break;
    }
  }

  constexpr int importance_round_count = 3;
  weights.resize(std::min<std::size_t>(1'000 + 200 * dimension, 16'000));
  points.resize(weights.size() * dimension);
  for (int round = 0; round < importance_round_count; ++round) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const std::span<double> drawn_point = std::span{points}.subspan(i * dimension, dimension);
      const double proposal_log_density = draw_point(drawn_point, random);
      weights[i] = log_density(drawn_point) - proposal_log_density;
    }
    exponentiate_weights(weights);
    if (compute_effective_count(weights) < static_cast<double>(sweep_count)) {
      return;
    }
    match_moments(points, weights);
  }
}

}  // namespace hastings
