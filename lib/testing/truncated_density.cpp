#include "truncated_density.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace hastings {
namespace {

/// Of drawing from a Student law or evaluating it, and of the chart, in the unit of MeteredEnvironment.
std::size_t estimate_student_cost(std::size_t dimension) { return 12 + 3 * dimension + dimension * dimension / 24; }

}  // namespace

TruncatedDensity::TruncatedDensity(const StateSpace& space, StepRunner& runner, Random random)
    : runner_{runner}, random_{random} {
  for (std::size_t component = 0; component < space.components.size(); ++component) {
    charts_.emplace_back(space, component);
    fit_component(component);
  }
  if (!terms_.empty()) {
    fit_probabilities();
    select_bound();
  }
}

void TruncatedDensity::fit_component(std::size_t component) {
  const StateChart& chart = charts_[component];
  FlatState<double> state;
  const PointLogDensity log_density = [&](std::span<const double> point) {
    const double log_jacobian = chart.map_to_state(point, state);
    const double sum = runner_.compute_log_density(state) + log_jacobian;
    return std::isfinite(sum) ? sum : -std::numeric_limits<double>::infinity();
  };
  // Different starting points can find different modes.
  const int start_count = chart.get_dimension() <= 6 ? 4 : 1;
  for (int start = 0; start < start_count; ++start) {
    std::optional<std::vector<double>> point =
        find_supported_point(log_density, chart.get_dimension(), std::pow(2, start), random_);
    if (!point) {
      return;
    }
    StudentLaw law{std::move(*point)};
    law.fit_density(log_density, random_);
    if (std::ranges::none_of(
            terms_, [&](const MixtureTerm& term) { return term.component == component && term.law.is_similar(law); })) {
      terms_.push_back({component, std::move(law)});
    }
  }
}

double TruncatedDensity::compute_mixture_log_density(std::size_t component) const {
  double max_log_term = std::numeric_limits<double>::lowest();
  double relative_sum = 0;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    if (terms_[i].component == component) {
      runner_.add_cost(estimate_student_cost(point_.size()));
      const double log_term = terms_[i].law.compute_log_density(point_);
      if (log_term > max_log_term) {
        relative_sum = relative_sum * std::exp(max_log_term - log_term) + probabilities_[i];
        max_log_term = log_term;
      } else {
        relative_sum += probabilities_[i] * std::exp(log_term - max_log_term);
      }
    }
  }
  return max_log_term + std::log(relative_sum);
}

double TruncatedDensity::propose_state(std::size_t index, EvaluatedState& draw) {
  const auto& [component, law] = terms_[index];
  point_.resize(law.get_dimension());
  runner_.add_cost(estimate_student_cost(point_.size()));
  const double term_log_density = law.draw_point(point_, random_);
  const double log_jacobian = charts_[component].map_to_state(point_, draw.state);
  draw.log_density = runner_.compute_log_density(draw.state);
  const double log_weight = draw.log_density + log_jacobian -
                            (terms_.size() == 1 ? term_log_density : compute_mixture_log_density(component));
  return std::isfinite(log_weight) ? log_weight : -std::numeric_limits<double>::infinity();
}

void TruncatedDensity::fit_probabilities() {
  constexpr std::size_t draws_per_term = 512;
  const double uniform_probability = 1 / static_cast<double>(terms_.size());
  probabilities_.assign(terms_.size(), uniform_probability);
  EvaluatedState draw;
  std::vector<double> weights(terms_.size() * draws_per_term);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = propose_state(i / draws_per_term, draw);
  }
  exponentiate_weights(weights);
  const double weight_sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (weight_sum > 0) {
    probabilities_.assign(terms_.size(), 0.1 * uniform_probability);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      probabilities_[i / draws_per_term] += 0.9 * weights[i] / weight_sum;
    }
  }
}

void TruncatedDensity::select_bound() {
  constexpr std::size_t proposal_count = 8'192;
  constexpr double min_effective_count = 30;
  EvaluatedState draw;
  std::vector<double> log_weights(proposal_count);
  for (double& log_weight : log_weights) {
    log_weight = propose_state(random_.choice(probabilities_), draw);
  }
  std::erase_if(log_weights, [](double log_weight) { return std::isinf(log_weight); });
  if (log_weights.empty()) {
    return;
  }
  std::ranges::sort(log_weights, std::greater{});
  std::vector<double> weights = log_weights;
  exponentiate_weights(weights);
  const double weight_sum = std::accumulate(weights.begin(), weights.end(), 0.0);

  // The bound decreases from the largest weight, while the time that this saves is worth the mass that it loses.
  for (std::size_t rank = 0; rank < log_weights.size(); rank += 1 + rank / 4) {
    log_bound_ = log_weights[rank];
    double accepted_count = 0;
    for (const double log_weight : log_weights) {
      accepted_count += std::exp(std::min(log_weight - log_bound_, 0.0));
    }
    acceptance_rate_ = accepted_count / proposal_count;
    retained_fraction_ = accepted_count * weights[rank] / weight_sum;
    const double sufficient_rate = retained_fraction_ > 0.98 ? 0.4 : retained_fraction_ > 0.9 ? 0.1 : 0.03;
    if (acceptance_rate_ >= sufficient_rate) {
      break;
    }
  }
  if (compute_effective_count(weights) < min_effective_count) {
    retained_fraction_ = 0;
  }
}

void TruncatedDensity::draw_state(EvaluatedState& draw) {
  double log_weight = -std::numeric_limits<double>::infinity();
  while (!(-random_.exponential() < log_weight - log_bound_)) {
    log_weight = propose_state(random_.choice(probabilities_), draw);
  }
}

bool TruncatedDensity::draw_retention(const EvaluatedState& current) {
  const std::size_t component = current.state.component.value();
  point_.resize(charts_[component].get_dimension());
  const double log_jacobian = charts_[component].map_from_state(current.state, point_, random_);
  const double log_weight = current.log_density + log_jacobian - compute_mixture_log_density(component);
  // The weight is NaN on a closed bound, which is a null set.
  return !(log_weight - log_bound_ > random_.exponential());
}

}  // namespace hastings
