// Generic proposals and steps, for the tests and the benchmark. The arguments of each factory select the correct
// variant or a faulty one, and all variants have one closure type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/testing/step_checks.hpp>
#include <numbers>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings::test_moves {

inline const Interval real_line{};
inline const Interval half_line = Interval::above(0);
inline const Interval unit_interval = Interval::open(0, 1);

template <class Source>
using ScalarOf = decltype(std::declval<Source&>().uniform());

auto square(const auto& x) { return x * x; }

template <class Scalar>
Scalar compute_squared_norm(const std::vector<Scalar>& x) {
  Scalar total = 0;
  for (const Scalar& coordinate : x) {
    total += coordinate * coordinate;
  }
  return total;
}

/// Returns x + `coefficient` * `direction`.
template <class Scalar>
std::vector<Scalar> add_multiple(std::vector<Scalar> x, const auto& coefficient, const std::vector<Scalar>& direction) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] += coefficient * direction[i];
  }
  return x;
}

auto draw_normal_vector(auto& random, std::size_t count) {
  std::vector<ScalarOf<decltype(random)>> result(count);
  for (auto& coordinate : result) {
    coordinate = random.normal();
  }
  return result;
}

/// The Metropolis-Hastings step of a proposal.
auto make_metropolis_step(auto propose) {
  return [=](auto& x, auto& random, const auto& log_density) {
    auto y = x;
    const auto log_ratio = [&] {
      if constexpr (requires { propose(y, random); }) {
        return propose(y, random);
      } else {
        return propose(y, random, log_density);
      }
    }();
    if (log(random.uniform()) < log_density(y) - log_density(x) + log_ratio) {
      x = y;
    }
  };
}

// Proposals, which return their log Hastings ratio.

inline auto make_gaussian_walk() {
  return [](auto& x, auto& random) {
    for (auto& coordinate : x) {
      coordinate += random.normal(0, 0.5);
    }
    return 0;
  };
}

inline auto make_walk_with_unknown_width() {
  return [width = Parameter{"width", half_line}](auto& x, auto& random) {
    x = add_multiple(x, width.get_value(random), draw_normal_vector(random, x.size()));
    return 0;
  };
}

/// Correct if `coefficient` is -2 `drift`.
inline auto make_drifting_walk(double drift, double coefficient) {
  return [=](auto& x, auto& random) {
    const auto increment = random.normal(drift, 1);
    x += increment;
    return coefficient * increment;
  };
}

/// Correct if `power` is 1.
inline auto make_log_normal_walk(int power) {
  return [=](auto& x, auto& random) {
    const auto previous = x;
    x *= exp(random.normal(0, 0.5));
    return power * log(x / previous);
  };
}

inline auto make_logit_walk(bool has_complement_term) {
  return [=](auto& p, auto& random) {
    const auto compute_log_derivative = [=](const auto& q) {
      return has_complement_term ? log(q) + log1p(-q) : log(q);
    };
    const auto previous = p;
    p = 1 / (1 + exp(-log(p / (1 - p)) - random.normal()));
    return compute_log_derivative(p) - compute_log_derivative(previous);
  };
}

/// Correct if `exponent` is the number of coordinates minus 2.
inline auto make_joint_scale_move(int exponent) {
  return [=](auto& x, auto& random) {
    const auto multiplier = random.uniform(0.5, 2);
    for (auto& coordinate : x) {
      coordinate *= multiplier;
    }
    return exponent * log(multiplier);
  };
}

inline auto make_state_dependent_walk(bool has_normalizer) {
  return [=](auto& x, auto& random) {
    const auto compute_log_q = [=](const auto& from, const auto& to) {
      const auto variance = 1 + from * from;
      return -square(to - from) / (2 * variance) - (has_normalizer ? log(variance) / 2 : 0);
    };
    const auto previous = std::exchange(x, random.normal(x, sqrt(1 + x * x)));
    return compute_log_q(x, previous) - compute_log_q(previous, x);
  };
}

inline auto make_gamma_proposal(bool has_normalizer) {
  return [=](auto& x, auto& random) {
    const auto compute_log_q = [=](const auto& from, const auto& to) {
      const auto shape = 4 * from;
      return (shape - 1) * log(to) - 4 * to + (has_normalizer ? shape * log(4.0) - lgamma(shape) : 0);
    };
    const auto previous = std::exchange(x, random.gamma(4 * x, 0.25));
    return compute_log_q(x, previous) - compute_log_q(previous, x);
  };
}

inline auto make_rejection_loop(bool has_correction) {
  return [=](auto& x, auto& random) {
    const auto previous = x;
    x = random.normal(previous, 1);
    while (x <= 0) {
      x = random.normal(previous, 1);
    }
    return has_correction ? log(normal_cdf(previous) / normal_cdf(x)) : 0;
  };
}

/// Correct if `drift` is 0.
inline auto make_reflected_walk(double drift) {
  return [=](auto& x, auto& random) {
    for (auto& coordinate : x) {
      coordinate = abs(coordinate + random.normal(drift, 1));
    }
    return 0;
  };
}

inline auto make_dirichlet_proposal(bool has_normalizer) {
  return [=](auto& x, auto& random) {
    const auto compute_log_q = [=](const auto& from, const auto& to) {
      ScalarOf<decltype(random)> total = 0;
      for (std::size_t i = 0; i < from.size(); ++i) {
        total += 8 * from[i] * log(to[i]) - (has_normalizer ? lgamma(1 + 8 * from[i]) : 0);
      }
      return total;
    };
    auto concentrations = x;
    for (auto& concentration : concentrations) {
      concentration = 1 + 8 * concentration;
    }
    const auto previous = std::exchange(x, random.dirichlet(concentrations));
    return compute_log_q(x, previous) - compute_log_q(previous, x);
  };
}

/// Between 1 and 2 coordinates.
inline auto make_birth_and_death(bool has_normalizer) {
  return [constant = has_normalizer ? log(2 * std::numbers::pi) / 2 : 0](auto& x, auto& random) {
    if (x.size() == 1) {
      x.push_back(random.normal());
      return square(x[1]) / 2 + constant;
    }
    const auto removed = x[1];
    x.pop_back();
    return -square(removed) / 2 - constant;
  };
}

/// Splits a positive height into two with that geometric mean, or merges them. Correct if `power` is 2.
inline auto make_geometric_split(int power) {
  return [=](auto& heights, auto& random) {
    const auto compute_log_jacobian = [=](const auto& parts) {
      return power * log(parts[0] + parts[1]) - log(parts[0] * parts[1]) / 2;
    };
    const auto previous = heights;
    if (previous.size() == 2) {
      heights = {sqrt(previous[0] * previous[1])};
      return -compute_log_jacobian(previous);
    }
    const auto u = random.uniform();
    heights = {previous[0] * sqrt(u / (1 - u)), previous[0] * sqrt((1 - u) / u)};
    return compute_log_jacobian(heights);
  };
}

template <class StepSize = Parameter>
auto make_langevin_proposal(bool is_gradient_stale, const StepSize& step_size = Parameter{"h", half_line}) {
  return [=](auto& x, auto& random, const auto& log_density) {
    const auto h = step_size.get_value(random);
    const auto previous = x;
    const auto forward_mean = add_multiple(x, h, log_density.gradient(x));
    x = add_multiple(forward_mean, sqrt(2 * h), draw_normal_vector(random, x.size()));
    const auto reverse_mean = add_multiple(x, h, log_density.gradient(is_gradient_stale ? previous : x));
    return (compute_squared_norm(add_multiple(x, -1, forward_mean)) -
            compute_squared_norm(add_multiple(previous, -1, reverse_mean))) /
           (4 * h);
  };
}

/// Five leapfrog steps of size 1/2. Correct if `final_step_size`, of the momentum, is 1/4.
inline auto make_hamiltonian_proposal(double final_step_size) {
  return [=](auto& x, auto& random, const auto& log_density) {
    const auto initial_momentum = draw_normal_vector(random, x.size());
    auto momentum = add_multiple(initial_momentum, 0.25, log_density.gradient(x));
    for (int i = 0; i < 5; ++i) {
      x = add_multiple(x, 0.5, momentum);
      momentum = add_multiple(momentum, i < 4 ? 0.5 : final_step_size, log_density.gradient(x));
    }
    return (compute_squared_norm(initial_momentum) - compute_squared_norm(momentum)) / 2;
  };
}

/// Goodman and Weare's move with a = 2, of the walker (x[0], x[1]) about (x[2], x[3]). Correct if `exponent` is 1.
inline auto make_stretch_move(int exponent) {
  return [=](auto& x, auto& random) {
    const double a = 2;
    const auto z = square((a - 1) * random.uniform() + 1) / a;
    for (std::size_t i = 0; i < 2; ++i) {
      x[i] = x[i + 2] + z * (x[i] - x[i + 2]);
    }
    return exponent * log(z);
  };
}

/// An independence proposal from Beta(2, 2). Correct if `sign` is -1.
inline auto make_prior_proposal(int sign) {
  return [=](auto& x, auto& random) {
    const auto previous = std::exchange(x, random.beta(2, 2));
    return sign * log(x * (1 - x) / (previous * (1 - previous)));
  };
}

inline auto make_simplex_exchange() {
  return [](auto& x, auto& random) {
    const auto source = random.integer(std::size_t{0}, x.size() - 1);
    const auto destination = (source + random.integer(std::size_t{1}, x.size() - 1)) % x.size();
    const auto delta = random.uniform(0, 0.125);
    x[source] -= delta;
    x[destination] += delta;
    return 0;
  };
}

// Steps, which include the accept/reject decision.

enum class AcceptanceRule : std::uint8_t { logarithm, short_circuit, minimum, barker, missing_logarithm, inverted };

template <class Scalar>
bool is_accepted(AcceptanceRule rule, const Scalar& u, const Scalar& log_ratio) {
  switch (rule) {
    case AcceptanceRule::logarithm:
      return log(u) < log_ratio;
    case AcceptanceRule::short_circuit:
      return log_ratio >= 0 || u < exp(log_ratio);
    case AcceptanceRule::minimum:
      return u < min(1, exp(log_ratio));
    case AcceptanceRule::barker:
      return u < 1 / (1 + exp(-log_ratio));
    case AcceptanceRule::missing_logarithm:
      return u < log_ratio;
    default:
      return log(u) > log_ratio;
  }
}

inline auto make_walk_step(AcceptanceRule rule) {
  return [=](auto& x, auto& random, const auto& log_density) {
    const auto y = x + random.normal();
    if (is_accepted(rule, random.uniform(), log_density(y) - log_density(x))) {
      x = y;
    }
  };
}

/// On integers from 0, which always proposes 1.
inline auto make_integer_walk_step(bool has_correction) {
  return [=](auto& k, auto& random, const auto& log_density) {
    const int j = k == 0 || random.uniform() < 0.5 ? k + 1 : k - 1;
    const double factor = has_correction ? (j == 0 ? 2.0 : 1.0) / (k == 0 ? 2.0 : 1.0) : 1.0;
    if (random.uniform() < factor * exp(log_density(j) - log_density(k))) {
      k = j;
    }
  };
}

inline auto make_log_normal_step(bool has_correction) {
  return [=](auto& x, auto& random, const auto& log_density) {
    const double sd = 0.3;
    const auto compute_log_q = [=](const auto& from, const auto& to) {
      return -square(log(to / from)) / (2 * sd * sd) - log(sd * to * sqrt(2 * std::numbers::pi));
    };
    const auto y = random.lognormal(log(x), sd);
    const auto log_ratio = has_correction ? compute_log_q(y, x) - compute_log_q(x, y) : 0;
    if (log(random.uniform()) < log_density(y) - log_density(x) + log_ratio) {
      x = y;
    }
  };
}

inline auto make_delayed_acceptance_step(bool has_correction) {
  return [=, surrogate = UnknownFunction{"surrogate"}](auto& x, auto& random, const auto& log_density) {
    const auto y = x + random.normal();
    const auto first_log_ratio = surrogate(y) - surrogate(x);
    if (log(random.uniform()) >= first_log_ratio) {
      return;
    }
    if (log(random.uniform()) < log_density(y) - log_density(x) - (has_correction ? first_log_ratio : 0)) {
      x = y;
    }
  };
}

inline const UnknownFunction log_likelihood{"log_likelihood"};

inline auto make_gaussian_prior_target() {
  return Target{RealSpace{2}, [](const auto& x) { return log_likelihood(x) - compute_squared_norm(x) / 2; }};
}

/// For `make_gaussian_prior_target`. The proposal preserves the prior, so the correct ratio omits it.
inline auto make_crank_nicolson_step(bool is_prior_in_ratio) {
  return [=, step_size = Parameter{"beta", unit_interval}](auto& x, auto& random, const auto& log_density) {
    const auto beta = step_size.get_value(random);
    auto y = x;
    for (auto& coordinate : y) {
      coordinate = sqrt(1 - beta * beta) * coordinate + beta * random.normal();
    }
    if (log(random.uniform()) <
        (is_prior_in_ratio ? log_density(y) - log_density(x) : log_likelihood(y) - log_likelihood(x))) {
      x = y;
    }
  };
}

/// Two replicas, with inverse temperatures 1 and 1/4.
inline auto make_tempered_target() {
  return Target{RealSpace{2}, [](const auto& x) {
                  return log_likelihood(x[0]) + log_likelihood(x[1]) / 4 - compute_squared_norm(x) / 2;
                }};
}

/// For `make_tempered_target`. Correct if `sign` is 1.
inline auto make_replica_exchange_step(int sign) {
  return [=](auto& x, auto& random) {
    if (log(random.uniform()) < sign * 0.75 * (log_likelihood(x[1]) - log_likelihood(x[0]))) {
      std::swap(x[0], x[1]);
    }
  };
}

inline auto make_normal_gamma_target() {
  return Target{std::tuple{real_line, half_line}, [](const auto& state) {
                  const auto& [mean, precision] = state;
                  return 1.5 * log(precision) - precision * (1 + mean * mean / 2);
                }};
}

/// For `make_normal_gamma_target`.
inline auto make_precision_gibbs_step(bool passes_rate_as_scale) {
  return [=](auto& state, auto& random) {
    auto& [mean, precision] = state;
    const auto rate = 1 + mean * mean / 2;
    precision = random.gamma(2.5, passes_rate_as_scale ? rate : 1 / rate);
  };
}

inline auto make_systematic_scan(bool updates_cache) {
  return [=](auto& x, auto& random, const auto& log_density) {
    auto cached_log_density = log_density(x);
    for (std::size_t i = 0; i < x.size(); ++i) {
      auto y = x;
      y[i] += random.normal();
      const auto proposed_log_density = log_density(y);
      if (log(random.uniform()) < proposed_log_density - cached_log_density) {
        x = y;
        cached_log_density = updates_cache ? proposed_log_density : cached_log_density;
      }
    }
  };
}

inline auto make_multiple_try_step(bool is_state_in_reference_set) {
  return [=](auto& x, auto& random, const auto& log_density) {
    const std::vector candidates{x + random.normal(), x + random.normal()};
    const std::vector weights{exp(log_density(candidates[0])), exp(log_density(candidates[1]))};
    const auto total_weight = weights[0] + weights[1];
    const auto y = candidates[random.uniform() * total_weight < weights[0] ? 0 : 1];
    const std::vector references{y + random.normal(), is_state_in_reference_set ? x : y + random.normal()};
    if (random.uniform() < total_weight / (exp(log_density(references[0])) + exp(log_density(references[1])))) {
      x = y;
    }
  };
}

/// The prior is N(1, 1), and the log likelihood is -x^2 / 2.
inline auto make_shifted_prior_target() {
  return Target{real_line, [](const auto& x) { return -square(x - 1) / 2 - x * x / 2; }};
}

/// For `make_shifted_prior_target`. Correct if `centre` is the prior mean.
inline auto make_elliptical_slice_step(double centre) {
  return [=](auto& x, auto& random) {
    const auto auxiliary = random.normal(1, 1);
    const auto threshold = -x * x / 2 - random.exponential();
    auto angle = random.uniform(0, 2 * std::numbers::pi);
    auto lower = angle - 2 * std::numbers::pi;
    auto upper = angle;
    while (true) {
      const auto y = centre + (x - centre) * cos(angle) + (auxiliary - centre) * sin(angle);
      if (-y * y / 2 > threshold) {
        x = y;
        return;
      }
      (angle < 0 ? lower : upper) = angle;
      angle = random.uniform(lower, upper);
    }
  };
}

}  // namespace hastings::test_moves
