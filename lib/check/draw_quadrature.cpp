#include "draw_quadrature.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "refinement.hpp"

namespace hastings {

ContinuousDraw::ContinuousDraw(Distribution distribution, const DrawParameters<double>& parameters)
    : distribution_{distribution} {
  const auto [first, second] = parameters;
  auto& [a, b] = shapes_;
  switch (distribution) {
    case Distribution::uniform:
      location_ = std::midpoint(first, second);
      scale_ = (second - first) / 2;
      log_normalizer_ = std::numbers::ln2;
      break;
    case Distribution::normal:
    case Distribution::lognormal:
      location_ = first;
      scale_ = second;
      log_normalizer_ = std::log(2 * std::numbers::pi) / 2;
      break;
    case Distribution::exponential:
    case Distribution::gamma:
      a = distribution == Distribution::gamma ? first : 1;
      scale_ = distribution == Distribution::gamma ? second : first;
      distribution_ = Distribution::gamma;
      log_normalizer_ = std::lgamma(a);
      mode_ = std::log(a);
      width_ = std::min(1 / std::sqrt(a), 1.0);
      break;
    case Distribution::beta:
      shapes_ = parameters;
      log_normalizer_ = std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b);
      mode_ = std::log(a / b);
      width_ = std::min(std::sqrt(1 / a + 1 / b), 1.0);
      break;
    default:
      if (distribution == Distribution::cauchy) {
        location_ = first;
        scale_ = second;
      } else {
        a = first;
      }
      distribution_ = Distribution::student_t;
      log_normalizer_ = std::log(a * std::numbers::pi) / 2 + std::lgamma(a / 2) - std::lgamma((a + 1) / 2);
      width_ = 0.6;
  }
}

double ContinuousDraw::get_value(double t) const {
  switch (distribution_) {
    case Distribution::lognormal:
      return std::exp(location_ + scale_ * t);
    case Distribution::gamma:
      return scale_ * std::exp(t);
    case Distribution::beta:
      return 1 / (1 + std::exp(-t));
    case Distribution::student_t:
      return location_ + scale_ * std::sinh(t);
    default:
      return location_ + scale_ * t;
  }
}

double ContinuousDraw::compute_log_density(double t) const {
  const auto [a, b] = shapes_;
  switch (distribution_) {
    case Distribution::uniform:
      return -log_normalizer_;
    case Distribution::gamma:
      return a * t - std::exp(t) - log_normalizer_;
    case Distribution::beta:
      return (t < 0 ? a * t : -b * t) - (a + b) * std::log1p(std::exp(-std::abs(t))) - log_normalizer_;
    case Distribution::student_t: {
      const double square = std::pow(std::sinh(t), 2);
      return (std::log1p(square) - (a + 1) * std::log1p(square / a)) / 2 - log_normalizer_;
    }
    default:
      return -t * t / 2 - log_normalizer_;
  }
}

std::vector<double> ContinuousDraw::list_panel_edges() const {
  constexpr double min_log_density = -60;
  constexpr double max_offset = 240;
  if (distribution_ == Distribution::uniform) {
    return {-1, 0, 1};
  }
  std::vector<double> edges{mode_};
  for (const double direction : {-1.0, 1.0}) {
    for (double offset = 0; offset < max_offset && compute_log_density(mode_ + direction * offset) > min_log_density;) {
      offset += std::max(1.5 * width_, 0.45 * offset);
      edges.push_back(mode_ + direction * offset);
    }
  }
  std::ranges::sort(edges);
  return edges;
}

std::vector<WeightedDraw> ContinuousDraw::list_nodes(int level) const {
  constexpr double min_log_probability = -16;
  const bool is_uniform = distribution_ == Distribution::uniform;
  const ContinuousDraw law = is_uniform ? ContinuousDraw{Distribution::beta, {1, 1}} : *this;
  // t = mode + scale * sinh(u), with equal steps in u.
  const double step = 0.45 * std::pow(0.7, level);
  const double scale = 2 * law.width_;
  std::vector<WeightedDraw> nodes;
  double total = 0;
  for (const double direction : {-1.0, 1.0}) {
    for (int i = 0;; ++i) {
      const double u = direction * (i + 0.5) * step;
      const double t = law.mode_ + scale * std::sinh(u);
      const double log_probability = law.compute_log_density(t) + std::log(step * scale * std::cosh(u));
      if (!(log_probability > min_log_probability)) {
        break;
      }
      nodes.push_back({is_uniform ? get_value(2 * law.get_value(t) - 1) : get_value(t), log_probability});
      total += std::exp(log_probability);
    }
  }
  for (WeightedDraw& node : nodes) {
    node.log_probability -= std::log(total);
  }
  return nodes;
}

std::vector<WeightedDraw> list_discrete_values(Distribution distribution, const DrawParameters<double>& parameters,
                                               double min_log_probability) {
  constexpr double max_value_count = 1e6;
  const auto [first, second] = parameters;
  if ((distribution == Distribution::integer ? second - first : first) > max_value_count) {
    throw UnsupportedAnalysisError{
        "a discrete draw has more than 1000000 values, so the efficiency cannot be computed; \"hastings sample\" "
        "estimates it"};
  }
  std::vector<WeightedDraw> values;
  if (distribution == Distribution::integer) {
    for (int i = 0; i <= second - first; ++i) {
      values.push_back({first + i, -std::log(second - first + 1)});
    }
  } else if (distribution == Distribution::choice || first == 0) {
    values = {{0, std::log1p(-first)}, {1, std::log(first)}};
    std::erase_if(values, [](const WeightedDraw& draw) { return draw.log_probability == -HUGE_VAL; });
  } else {
    for (const int direction : {-1, 1}) {
      for (int k = static_cast<int>(first) + std::max(direction, 0); k >= 0; k += direction) {
        const double log_probability = k * std::log(first) - first - std::lgamma(k + 1);
        if (log_probability < min_log_probability) {
          break;
        }
        values.push_back({static_cast<double>(k), log_probability});
      }
    }
  }
  return values;
}

}  // namespace hastings
