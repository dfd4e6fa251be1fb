#include "rounded_pair.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hastings {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A larger change at a vertex of the enclosing cross-polytope is treated as a discontinuity.
double get_max_continuous_change(const RoundedPair::Estimate& center, double radius) {
  return 2 * radius * center.error;
}

}  // namespace

bool RoundedPair::is_on_diagonal() const {
  const std::size_t state_size = values.size() / 2;
  for (std::size_t i = 0; i < state_size; ++i) {
    if (!(std::abs(values[state_size + i] - values[i]) <= errors[i] + errors[state_size + i])) {
      return false;
    }
  }
  return true;
}

RoundedPair RoundedPair::project_to_diagonal() const {
  RoundedPair result = *this;
  std::copy_n(values.begin(), values.size() / 2, result.values.begin() + std::ssize(values) / 2);
  return result;
}

std::vector<double> RoundedPair::shift_coordinate(std::size_t index, double multiple) const {
  std::vector<double> result = values;
  result[index] += multiple * errors[index];
  return result;
}

double RoundedPair::get_enclosing_radius() const {
  return static_cast<double>(std::ranges::count_if(errors, [](double error) { return error > 0; }));
}

double RoundedPair::get_relative_error() const {
  const std::size_t state_size = values.size() / 2;
  double result = 0;
  for (std::size_t i = 0; i < state_size; ++i) {
    if (const double magnitude = std::max(std::abs(values[i]), std::abs(values[state_size + i])); magnitude > 0) {
      result = std::max(result, std::max(errors[i], errors[state_size + i]) / magnitude);
    }
  }
  return result;
}

bool RoundedPair::has_positive_density(const IndexedPiece& piece) const {
  if (!piece.compute_density(values).is_zero()) {
    return true;
  }
  if (!is_rounded) {
    return false;
  }
  // Several factors of the density can vanish at once, so each direction shifts every coordinate, by unequal amounts.
  return std::ranges::any_of(std::vector{-1.0, 1.0}, [&](double direction) {
    std::vector<double> shifted = values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      shifted[i] += direction * errors[i] / std::sqrt(static_cast<double>(values.size() - i));
    }
    return !piece.compute_density(shifted).is_zero();
  });
}

double RoundedPair::compute_box_probability(const IndexedPiece& piece) const {
  const std::size_t state_size = values.size() / 2;
  double probability = piece.get_dimension() > 0 ? piece.compute_density(values).to_double() : 0;
  for (std::size_t i = 0; i < state_size; ++i) {
    probability *= piece.cell.region.get_flat().is_free(state_size + i) ? 2 * (errors[i] + errors[state_size + i]) : 1;
  }
  return std::isfinite(probability) ? probability : 0;
}

double RoundedPair::compute_cdf_error(const IndexedPiece& piece, const std::vector<double>& cdf_values) const {
  double error = 0;
  for (std::size_t i = 0; i < values.size() && is_rounded && !cdf_values.empty(); ++i) {
    const double direction = i < values.size() / 2 || cdf_values.front() < 0.5 ? 1 : -1;
    std::vector<double> shifted = errors[i] > 0 ? piece.compute_cdf_values(shift_coordinate(i, direction)) : cdf_values;
    if (shifted.empty()) {  // the shifted x is outside the states from which `piece` is proposed
      shifted = piece.compute_cdf_values(shift_coordinate(i, -direction));
    }
    for (std::size_t k = 0; k < shifted.size(); ++k) {
      error += std::abs(shifted[k] - cdf_values[k]);
    }
  }
  return std::fmin(error, 1);
}

RoundedPair::Estimate RoundedPair::estimate_log_factor(const PairFunction& factor) const {
  const double value = factor(values).log();
  if (!std::isfinite(value)) {
    return {value, 0};
  }
  double sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto compute_change = [&](double multiple) {
      return std::fmin(std::abs(factor(shift_coordinate(i, multiple)).log() - value), infinity);
    };
    const double lower_change = compute_change(-1);
    const double upper_change = compute_change(1);
    const double smaller_change = std::min(lower_change, upper_change);
    const double larger_change = std::max(lower_change, upper_change);
    // A change on one side only is a kink if it continues at a similar slope, and otherwise a discontinuity.
    const bool is_continuous =
        larger_change <= 4 * smaller_change ||
        larger_change < 4 * (compute_change(upper_change > lower_change ? 2 : -2) - larger_change);
    sum += is_continuous ? larger_change : smaller_change;
  }
  // Relative changes of a linear factor that add up to `sum` change its logarithm by at most -log(1 - sum).
  return {value, sum < 0.5 ? -std::log1p(-sum) : infinity};
}

RoundedPair::Estimate RoundedPair::estimate_across_kinks(const PairFunction& factor) const {
  Estimate result = estimate_log_factor(factor);
  const double radius = get_enclosing_radius();
  const double max_change = get_max_continuous_change(result, radius);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double lower_change = factor(shift_coordinate(i, -radius)).log() - result.value;
    const double upper_change = factor(shift_coordinate(i, radius)).log() - result.value;
    // The second difference is the deviation from a linear function at the vertex that lies beyond a kink.
    if (std::abs(lower_change) <= max_change && std::abs(upper_change) <= max_change) {
      result.error += std::fmax(std::abs(lower_change + upper_change), 0);
    }
  }
  return result;
}

std::vector<RoundedPair::Estimate> RoundedPair::estimate_across_boundaries(const PairFunction& factor) const {
  const Estimate center = estimate_log_factor(factor);
  if (std::isnan(center.value)) {
    return {{0, infinity}};
  }
  const double radius = get_enclosing_radius();
  RoundedPair vertex = *this;
  std::ranges::transform(errors, vertex.errors.begin(), [&](double error) { return (radius + 1) * error; });
  std::vector<Estimate> result;
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (const double multiple : {-radius, radius}) {
      vertex.values = shift_coordinate(i, multiple);
      if (std::abs(factor(vertex.values).log() - center.value) > get_max_continuous_change(center, radius)) {
        result.push_back(vertex.estimate_log_factor(factor));
      }
    }
  }
  return result;
}

}  // namespace hastings
