#include "built_in_target.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "prover/instance.hpp"

namespace hastings {
namespace {

/// The hyperbolic law has the log density skewness * r - steepness * sqrt(1 + r^2), minus the logarithm of
/// 2 steepness K_1(g) / g, for g^2 = steepness^2 - skewness^2.
constexpr double hyperbolic_steepness = 2.5;
constexpr double hyperbolic_skewness = 0.7;
constexpr double hyperbolic_log_normalizer = -1.746250411113855;
constexpr double hyperbolic_mean = 0.49;
constexpr double hyperbolic_standard_deviation = 0.87;

double compute_hyperbolic_exponent(double value) {
  return hyperbolic_skewness * value - hyperbolic_steepness * std::sqrt(1 + value * value);
}

/// Rejection from an asymmetric Laplace law, by sqrt(1 + r^2) >= 0.8 + 0.6 |r|.
double draw_hyperbolic(Random& random) {
  constexpr double upper_rate = 0.6 * hyperbolic_steepness - hyperbolic_skewness;
  constexpr double lower_rate = 0.6 * hyperbolic_steepness + hyperbolic_skewness;
  while (true) {
    const double exponent = random.exponential();
    const double value =
        random.uniform() < lower_rate / (lower_rate + upper_rate) ? exponent / upper_rate : -exponent / lower_rate;
    if (-random.exponential() < compute_hyperbolic_exponent(value) + 0.8 * hyperbolic_steepness + exponent) {
      return value;
    }
  }
}

double compute_logistic_cdf(double value) { return 1 / (1 + std::exp(-value)); }

/// The logarithm of the standard logistic law's mass on (lower, upper).
double compute_logistic_log_mass(double lower, double upper) {
  return std::min(upper, 0.0) - std::max(lower, 0.0) +
         std::log(-std::expm1(lower - upper) / ((1 + std::exp(-std::abs(lower))) * (1 + std::exp(-std::abs(upper)))));
}

/// Cannot overflow.
double subtract_integers(std::int64_t a, std::int64_t b) {
  const auto distance = static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  return a < b ? -static_cast<double>(distance) : static_cast<double>(distance);
}

/// Bounded, so that the next integer's law has its centre near its range.
double standardize_offset(double offset, double location, double width) {
  return std::clamp((offset - location) / width, -2.0, 2.0);
}

}  // namespace

std::string TargetShape::format_description() const {
  const char* const anchor_name = anchor == Anchor::interior ? "the interior"
                                  : anchor == Anchor::lower  ? "the lower bounds"
                                                             : "the upper bounds";
  return fmt::format("{}, correlation {}{}{}",
                     follows_gradient ? "the scale of the gradient" : fmt::format("scale {:.2g}", scale), correlation,
                     concentration > 1 ? fmt::format(", concentration {:.2g} at {}", concentration, anchor_name) : "",
                     has_plateau ? " and a plateau" : "");
}

BuiltInTarget::Term BuiltInTarget::make_term(const TargetShape& shape, bool is_first, Random& random) {
  const auto draw_sign = [&] { return random.bernoulli(0.5) ? 1.0 : -1.0; };
  const double correlation = is_first ? 0 : shape.correlation;
  return {random.uniform(-0.5, 0.5), random.uniform(0.75, 1.25), draw_sign() * correlation,
          draw_sign() * std::sqrt(1 - correlation * correlation)};
}

BuiltInTarget::IntegerTerm BuiltInTarget::make_integer_term(const TargetShape& shape, Term term,
                                                            const StateChart::IntegerRange& range) {
  constexpr double max_length = 1e6;
  const std::int64_t origin = shape.anchor == TargetShape::Anchor::lower   ? range.first
                              : shape.anchor == TargetShape::Anchor::upper ? range.last
                                                                           : std::midpoint(range.first, range.last);
  const double length = std::clamp(subtract_integers(range.last, range.first), 1.0, max_length);
  term.width *= std::max(length / (5 * shape.concentration), std::min(length / 2, 1.0));
  term.location *= term.width;
  return {term, origin, subtract_integers(range.first, origin), subtract_integers(range.last, origin)};
}

BuiltInTarget::Term BuiltInTarget::make_real_term(const TargetShape& shape, Term term,
                                                  StateChart::CoordinateKind kind) {
  if (kind == StateChart::CoordinateKind::identity) {
    term.location *= shape.scale;
    term.width *= shape.scale;
    return term;
  }
  if (kind == StateChart::CoordinateKind::log_gap) {
    term.location += std::log(shape.scale);
    term.width *= 0.7;
  }
  if (shape.anchor == TargetShape::Anchor::interior) {
    term.width /= shape.concentration;
  } else if (kind == StateChart::CoordinateKind::log_ratio) {
    term.location += (shape.anchor == TargetShape::Anchor::lower ? -1 : 1) * std::log(shape.concentration);
  }
  return term;
}

void BuiltInTarget::align_with_gradient(Component& component, std::size_t index, std::uint64_t seed) {
  const prover::Instance instance{prover::Instance::Kind::bounded, seed};
  const std::vector<StateChart::CoordinateKind>& kinds = component.chart.get_kinds();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == StateChart::CoordinateKind::identity) {
      // The element i is constant + linear[i] x_i, with a negative slope.
      const prover::InstanceFunction gradient = instance.make_function(
          {.kind = prover::FunctionId::Kind::gradient, .component = index, .element = i}, kinds.size());
      Term& term = component.real_terms[i];
      term.width = 1 / (hyperbolic_standard_deviation * std::sqrt(-gradient.linear[i]));
      term.location = -gradient.constant / gradient.linear[i] - term.width * term.deviation * hyperbolic_mean;
    }
  }
}

BuiltInTarget::BuiltInTarget(const StateSpace& space, const TargetShape& shape, std::uint64_t seed)
    : has_plateau_{shape.has_plateau} {
  Random random{seed};
  for (std::size_t index = 0; index < space.components.size(); ++index) {
    Component component{StateChart{space, index}};
    component_weights_.push_back(random.uniform(1, 2));
    component.log_constant = std::log(component_weights_.back());
    // All components have the same terms, so that a jump that keeps some coordinates is often accepted.
    Random term_random{seed, 1};
    for (const StateChart::IntegerRange& range : component.chart.get_integer_ranges()) {
      const Term term = make_term(shape, component.integer_terms.empty(), term_random);
      component.integer_terms.push_back(make_integer_term(shape, term, range));
    }
    for (const StateChart::CoordinateKind kind : component.chart.get_kinds()) {
      const bool is_first = component.integer_terms.empty() && component.real_terms.empty();
      component.real_terms.push_back(make_real_term(shape, make_term(shape, is_first, term_random), kind));
    }
    if (shape.follows_gradient) {
      align_with_gradient(component, index, seed);
    }
    for (const Term& term : component.real_terms) {
      component.log_constant -= hyperbolic_log_normalizer + std::log(std::abs(term.width * term.deviation));
    }
    point_.resize(std::max(point_.size(), component.real_terms.size()));
    components_.push_back(std::move(component));
  }
  std::vector<double> log_densities(63);
  FlatState<double> state;
  for (double& log_density : log_densities) {
    draw_untruncated_state(state, random);
    log_density = compute_untruncated_log_density(state);
  }
  std::ranges::sort(log_densities);
  log_offset_ = log_densities[log_densities.size() / 2];
  for (std::size_t index = 0; index < components_.size(); ++index) {
    draw_from_component(index, state, random);
    components_[index].tail_level = std::min(compute_untruncated_log_density(state), 0.0) - 200 -
                                    3 * static_cast<double>(components_[index].chart.get_dimension());
  }
}

void BuiltInTarget::draw_untruncated_state(FlatState<double>& state, Random& random) {
  draw_from_component(random.choice(component_weights_), state, random);
}

void BuiltInTarget::draw_from_component(std::size_t index, FlatState<double>& state, Random& random) {
  state.component = index;
  const Component& component = components_[index];
  state.integers.clear();
  double previous = 0;
  for (const IntegerTerm& integer : component.integer_terms) {
    const Term& term = integer.term;
    const double center = term.location + term.width * term.correlation * previous;
    const double lower = compute_logistic_cdf((integer.first - 0.5 - center) / term.width);
    const double upper = compute_logistic_cdf((integer.last + 0.5 - center) / term.width);
    const double level = std::min(lower + random.uniform() * (upper - lower), 1 - 0x1p-53);
    const double offset =
        std::clamp(std::round(center + term.width * std::log(level / (1 - level))), integer.first, integer.last);
    state.integers.push_back(integer.origin + static_cast<std::int64_t>(offset));
    previous = standardize_offset(offset, term.location, term.width);
  }
  for (std::size_t i = 0; i < component.real_terms.size(); ++i) {
    const Term& term = component.real_terms[i];
    previous = term.correlation * previous + term.deviation * draw_hyperbolic(random);
    point_[i] = term.location + term.width * previous;
  }
  component.chart.map_to_reals(point_, state.reals);
}

double BuiltInTarget::IntegerTerm::compute_log_mass(double offset, double center) {
  if (offset != cached_offset || center != cached_center) {
    cached_offset = offset;
    cached_center = center;
    cached_log_mass =
        compute_logistic_log_mass((offset - 0.5 - center) / term.width, (offset + 0.5 - center) / term.width) -
        compute_logistic_log_mass((first - 0.5 - center) / term.width, (last + 0.5 - center) / term.width);
  }
  return cached_log_mass;
}

double BuiltInTarget::compute_untruncated_log_density(const FlatState<double>& state) {
  Component& component = components_[state.component.value()];
  const double log_jacobian = component.chart.map_from_reals(state.reals, point_);
  if (!std::isfinite(log_jacobian)) {
    // A closed bound is a null set. With a typical density there, a step that reaches it stays long enough to be seen.
    return 0;
  }
  double log_density = component.log_constant - log_jacobian - log_offset_;
  double previous = 0;
  for (std::size_t i = 0; i < state.integers.size(); ++i) {
    IntegerTerm& integer = component.integer_terms[i];
    const Term& term = integer.term;
    const double offset = subtract_integers(state.integers[i], integer.origin);
    log_density += integer.compute_log_mass(offset, term.location + term.width * term.correlation * previous);
    previous = standardize_offset(offset, term.location, term.width);
  }
  for (std::size_t i = 0; i < component.real_terms.size(); ++i) {
    const Term& term = component.real_terms[i];
    const double standardized = (point_[i] - term.location) / term.width;
    log_density += compute_hyperbolic_exponent((standardized - term.correlation * previous) / term.deviation);
    previous = standardized;
  }
  return log_density;
}

void BuiltInTarget::draw_state(FlatState<double>& state, Random& random) {
  draw_untruncated_state(state, random);
  while (has_plateau_ && random.exponential() < compute_untruncated_log_density(state)) {
    draw_untruncated_state(state, random);
  }
}

double BuiltInTarget::compute_log_density(const FlatState<double>& state) {
  const double log_density = compute_untruncated_log_density(state);
  if (const double tail_level = components_[state.component.value()].tail_level; log_density < tail_level) {
    return tail_level - std::log(log_density / tail_level);
  }
  return has_plateau_ ? std::min(log_density, 0.0) : log_density;
}

}  // namespace hastings
