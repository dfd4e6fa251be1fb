#include "lanczos.hpp"

#include <numeric>
#include <utility>

namespace hastings {
namespace {

/// The infimum, rounded up, of the shifts in [-8, 8] that satisfy a monotone `predicate`; 8 if none does.
template <class Predicate>
double bisect_shift(const Predicate& predicate) {
  constexpr int max_bisection_count = 100;
  double lower = -8;
  double upper = 8;
  for (int iteration = 0; iteration < max_bisection_count; ++iteration) {
    const double middle = std::midpoint(lower, upper);
    (predicate(middle) ? upper : lower) = middle;
  }
  return upper;
}

}  // namespace

Lanczos::Lanczos(Operator apply_operator, const Eigen::VectorXd& start_vector, double step_error)
    : apply_operator_{std::move(apply_operator)},
      start_vector_{start_vector.normalized()},
      step_error_{step_error},
      previous_vector_{Eigen::VectorXd::Zero(start_vector.size())},
      current_vector_{start_vector_} {}

bool Lanczos::extend_basis() {
  for (std::size_t remaining_step_count = 1 + diagonal_.size() / 16; remaining_step_count > 0; --remaining_step_count) {
    Eigen::VectorXd next_vector =
        apply_operator_(current_vector_) - (off_diagonal_.empty() ? 0 : off_diagonal_.back()) * previous_vector_;
    next_vector -= diagonal_.emplace_back(next_vector.dot(current_vector_)) * current_vector_;
    if (off_diagonal_.emplace_back(next_vector.norm()) <= step_error_) {
      return false;
    }
    previous_vector_ = std::exchange(current_vector_, next_vector / off_diagonal_.back());
  }
  return true;
}

std::optional<Eigen::VectorXd> Lanczos::solve_shifted(double shift) const {
  std::vector<double> pivots(diagonal_.size());
  for (std::size_t i = pivots.size(); i-- > 0;) {
    pivots[i] =
        shift - diagonal_[i] - (i + 1 < pivots.size() ? off_diagonal_[i] * off_diagonal_[i] / pivots[i + 1] : 0);
    if (pivots[i] <= 0) {
      return std::nullopt;
    }
  }
  Eigen::VectorXd y(pivots.size());
  double component = 1;
  for (std::size_t i = 0; i < pivots.size(); ++i) {
    y[static_cast<Eigen::Index>(i)] = component / pivots[i];
    component *= off_diagonal_[i] / pivots[i];
  }
  return y;
}

double Lanczos::compute_ritz_value() const {
  return bisect_shift([&](double shift) { return solve_shifted(shift).has_value(); });
}

bool Lanczos::converge_ritz_pair(double tolerance, std::size_t max_step_count) {
  while (extend_basis()) {
    if (diagonal_.size() > max_step_count) {
      return false;
    }
    const double ritz_value = compute_ritz_value();
    const Eigen::VectorXd y = solve_shifted(ritz_value).value();
    if (off_diagonal_.back() * y[y.size() - 1] <= tolerance * std::abs(ritz_value) * y.norm()) {
      break;
    }
  }
  return true;
}

double Lanczos::bound_max_eigenvalue(double min_component, std::size_t max_step_count) {
  for (;;) {
    const bool can_continue = extend_basis() && diagonal_.size() < max_step_count;
    const double bound = bisect_shift([&](double shift) {
      const std::optional<Eigen::VectorXd> y = solve_shifted(shift);
      return y && off_diagonal_.back() * (*y)[y->size() - 1] + step_error_ * y->sum() < min_component;
    });
    const Eigen::VectorXd y = solve_shifted(bound).value();
    if (!can_continue || off_diagonal_.back() * y[y.size() - 1] <= step_error_ * y.sum()) {
      return bound + step_error_;
    }
  }
}

Eigen::VectorXd Lanczos::compute_ritz_vector() const {
  const Eigen::VectorXd y = solve_shifted(compute_ritz_value()).value().normalized();
  Eigen::VectorXd previous_vector = Eigen::VectorXd::Zero(start_vector_.size());
  Eigen::VectorXd current_vector = start_vector_;
  Eigen::VectorXd sum = y[0] * current_vector;
  for (std::size_t i = 0; i + 1 < diagonal_.size(); ++i) {
    Eigen::VectorXd next_vector =
        apply_operator_(current_vector) - (i == 0 ? 0 : off_diagonal_[i - 1]) * previous_vector;
    next_vector -= diagonal_[i] * current_vector;
    previous_vector = std::exchange(current_vector, next_vector / off_diagonal_[i]);
    sum += y[static_cast<Eigen::Index>(i + 1)] * current_vector;
  }
  return sum;
}

}  // namespace hastings
