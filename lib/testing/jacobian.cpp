#include "jacobian.hpp"

#include <Eigen/LU>
#include <boost/math/differentiation/finite_difference.hpp>
#include <map>

namespace hastings {
namespace {

constexpr int max_scale_count = 7;
constexpr double scale_ratio = 8;

using Map = std::function<Reals(const Reals&)>;

/// Boost's finite difference uses a fixed step size at 0, so it is applied to t -> map(point + t * scale * e_axis).
Eigen::VectorXd compute_partial_derivative(const Map& map, const Reals& point, std::size_t axis, double scale) {
  std::map<double, Reals> images;
  Eigen::VectorXd column(std::ssize(point));
  for (Eigen::Index row = 0; row < column.size(); ++row) {
    const auto evaluate_component = [&](double t) {
      const auto [image, is_new] = images.try_emplace(t);
      if (is_new) {
        Reals shifted_point = point;
        shifted_point[axis] += t * scale;
        try {
          image->second = map(shifted_point);
        } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): outside the domain of `map`
        }
      }
      return image->second.size() == point.size() ? image->second[static_cast<std::size_t>(row)] : std::nan("");
    };
    column[row] = boost::math::differentiation::finite_difference_derivative(evaluate_component, 0.0) / scale;
  }
  return column;
}

/// A derivative at two successive scales.
struct Column {
  Eigen::VectorXd coarse{};
  Eigen::VectorXd fine{};
  /// The relative difference of `coarse` and `fine`, plus the rounding error, because two estimates can agree by
  /// coincidence.
  double relative_error = std::numeric_limits<double>::infinity();
};

Column estimate_column(const Map& map, const Reals& point, std::size_t axis, double step_multiplier) {
  constexpr double rounding_error_per_step = 1e-13;
  const Reals image = map(point);
  const Eigen::ArrayXd magnitudes = Eigen::Map<const Eigen::ArrayXd>{image.data(), std::ssize(image)}.abs();
  Column best_column;
  // The scale of a coordinate is either its magnitude, or 1 if the coordinate is small only by coincidence.
  for (const double initial_scale : {std::abs(point[axis]), 1.0}) {
    double scale = step_multiplier * initial_scale;
    Eigen::VectorXd coarse = compute_partial_derivative(map, point, axis, scale);
    for (int scale_index = 0; scale_index < max_scale_count && best_column.relative_error > 1e-11; ++scale_index) {
      Eigen::VectorXd fine = compute_partial_derivative(map, point, axis, scale /= scale_ratio);
      const double rounding_error =
          (fine.array() != 0).select(magnitudes, 0).matrix().norm() * rounding_error_per_step / scale;
      if (const double relative_error = ((fine - coarse).norm() + rounding_error) / fine.norm();
          relative_error < best_column.relative_error) {
        best_column = {coarse, fine, relative_error};
      }
      coarse = std::move(fine);
    }
  }
  return best_column;
}

double compute_log_determinant(const Eigen::MatrixXd& matrix) {
  return matrix.size() == 0
             ? 0
             : Eigen::PartialPivLU<Eigen::MatrixXd>{matrix}.matrixLU().diagonal().array().abs().log().sum();
}

}  // namespace

std::optional<LogJacobian> compute_log_jacobian(const Map& map, const Reals& point, std::size_t leading_size,
                                                double tolerance, double step_multiplier) {
  Eigen::MatrixXd coarse(std::ssize(point), std::ssize(point));
  Eigen::MatrixXd fine = Eigen::MatrixXd::Zero(coarse.rows(), coarse.cols());
  for (Eigen::Index axis = 0; axis < coarse.cols(); ++axis) {
    const Column column = estimate_column(map, point, static_cast<std::size_t>(axis), step_multiplier);
    if (!(column.relative_error <= tolerance)) {
      return std::nullopt;
    }
    coarse.col(axis) = column.coarse;
    fine.col(axis) = column.fine;
  }
  const double value = compute_log_determinant(fine);
  const double error = std::abs(value - compute_log_determinant(coarse));
  const auto block_size = static_cast<Eigen::Index>(leading_size);
  return error <= tolerance ? std::optional{LogJacobian{
                                  value, error, compute_log_determinant(fine.topLeftCorner(block_size, block_size))}}
                            : std::nullopt;
}

}  // namespace hastings
