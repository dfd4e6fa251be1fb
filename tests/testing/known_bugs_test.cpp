// Bugs from released samplers, each reproduced in double precision: the faulty implementation must fail with a
// diagnosis, and the correct one must pass.
#include <array>
#include <cmath>
#include <numeric>

#include "support.hpp"

namespace hastings {
namespace {

using namespace matchers;
using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::Pointwise;

enum class Implementation : bool { faulty, correct };

template <class Weight>
auto make_indexed_target(std::size_t state_count, Weight compute_weight) {
  std::vector<int> states(state_count);
  std::iota(states.begin(), states.end(), 0);
  return weighted(states, compute_weight);
}

/// Returns the stationary probabilities, indexed by state.
std::vector<double> compute_stationary_probabilities(const EnumeratedChain& chain) {
  const ScaledMeasure law = analyze(chain.model()).stationary;
  std::vector<double> probabilities;
  probabilities.reserve(chain.size());
  for (std::size_t state = 0; state < chain.size(); ++state) {
    probabilities.push_back((law.scale * law.measure.mass(Interval::point(state))).to_double());
  }
  return probabilities;
}

void expect_fault_detected(const EnumeratedChain& chain, const std::vector<double>& expected_law,
                           const std::string& expected_text) {
  EXPECT_THAT(is_invariant(chain), Fails());
  EXPECT_THAT(explain_verdict(is_invariant(chain)), AllOf(HasSubstr("Branches::replaying"), HasSubstr(expected_text)));
  EXPECT_THAT(compute_stationary_probabilities(chain), Pointwise(DoubleNear(1e-9), expected_law));
}

void expect_correct_chain(const EnumeratedChain& chain) {
  EXPECT_THAT(chain, AllOf(IsInvariant(), IsReversible(), IsIrreducible()));
}

EnumeratedChain enumerate_grow_and_prune(Implementation implementation) {
  const auto apply_step = [implementation](int& size, auto& random) {
    const double log_ratio =
        size == 0 ? std::log(3.0) : std::log((implementation == Implementation::correct ? 1.0 : 2.0) / 3);
    size = log(random.uniform()) < log_ratio ? 1 - size : size;
  };
  return enumerate(apply_step, make_indexed_target(2, [](int size) { return size == 0 ? 1.0 : 3.0; }));
}
TEST(GrowAndPrune, FaultyImplementationFails) {
  expect_fault_detected(enumerate_grow_and_prune(Implementation::faulty), {0.4, 0.6},
                        "goes to 0 with probability 0.6666666667");
}
TEST(GrowAndPrune, CorrectImplementationPasses) {
  expect_correct_chain(enumerate_grow_and_prune(Implementation::correct));
}

double compute_binomial_pmf(int k, int n, double p) {
  return std::exp(std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1)) * std::pow(p, k) *
         std::pow(1 - p, n - k);
}

EnumeratedChain enumerate_item_transfer(Implementation implementation) {
  const auto apply_step = [implementation](int& first_group_size, auto& random) {
    const bool is_from_first_group = random.bernoulli(0.5);
    const int source_size = is_from_first_group ? first_group_size : 2 - first_group_size;
    int moved_count = 0;
    for (int item = 0; item < source_size; ++item) {
      moved_count += random.bernoulli(1.0 / source_size) ? 1 : 0;
    }
    if (moved_count == 0) {
      return;
    }
    const int proposed = first_group_size + (is_from_first_group ? -moved_count : moved_count);
    const int destination_size = 2 - source_size + moved_count;
    const double reverse_probability =
        compute_binomial_pmf(moved_count, destination_size,
                             1.0 / (destination_size + (implementation == Implementation::correct ? 0 : moved_count)));
    const double ratio = compute_binomial_pmf(proposed, 2, 0.5) * reverse_probability /
                         (compute_binomial_pmf(first_group_size, 2, 0.5) *
                          compute_binomial_pmf(moved_count, source_size, 1.0 / source_size));
    first_group_size = log(random.uniform()) < std::log(ratio) ? proposed : first_group_size;
  };
  return enumerate(apply_step, make_indexed_target(3, [](int first_group_size) {
                     return compute_binomial_pmf(first_group_size, 2, 0.5);
                   }));
}
TEST(ItemTransfer, FaultyImplementationFails) {
  expect_fault_detected(enumerate_item_transfer(Implementation::faulty), {4.0 / 17, 9.0 / 17, 4.0 / 17}, "0.529412");
}
TEST(ItemTransfer, CorrectImplementationPasses) {
  expect_correct_chain(enumerate_item_transfer(Implementation::correct));
}

/// A trace is one Bernoulli draw, followed by a second if the first is 1.
EnumeratedChain enumerate_trace_resampling(Implementation implementation) {
  using Trace = std::vector<int>;
  const auto apply_step = [implementation](Trace& trace, auto& random) {
    Trace proposed = trace;
    proposed[random.integer(std::size_t{0}, trace.size() - 1)] = random.integer(0, 1);
    if (proposed[0] != trace[0]) {
      proposed = proposed[0] == 1 ? Trace{1, random.integer(0, 1)} : Trace{0};
    }
    const double sign = implementation == Implementation::correct ? -1 : 1;
    if (log(random.uniform()) < std::log(trace.size()) + sign * std::log(proposed.size())) {
      trace = proposed;
    }
  };
  return enumerate(apply_step, log_weighted(std::vector<Trace>{{0}, {1, 0}, {1, 1}}, [](const Trace& trace) {
                     return static_cast<double>(trace.size()) * std::log(0.5);
                   }));
}
TEST(TraceLength, FaultyImplementationFails) {
  expect_fault_detected(enumerate_trace_resampling(Implementation::faulty), {1.0 / 3, 1.0 / 3, 1.0 / 3}, "from (0)");
}
TEST(TraceLength, CorrectImplementationPasses) {
  expect_correct_chain(enumerate_trace_resampling(Implementation::correct));
}

EnumeratedChain enumerate_half_open_window(Implementation implementation) {
  const auto apply_step = [implementation](int& state, auto& random) {
    const int proposed = state + random.integer(-1, implementation == Implementation::correct ? 1 : 0);
    state = 0 <= proposed && proposed <= 2 ? proposed : state;
  };
  return enumerate(apply_step, make_indexed_target(3, [](int /*state*/) { return 1.0; }));
}
TEST(HalfOpenWindow, FaultyImplementationFails) {
  expect_fault_detected(enumerate_half_open_window(Implementation::faulty), {1, 0, 0}, "never goes to");
}
TEST(HalfOpenWindow, CorrectImplementationPasses) {
  expect_correct_chain(enumerate_half_open_window(Implementation::correct));
}

EnumeratedChain enumerate_nan_density(Implementation implementation) {
  const auto compute_log_density = [](int state) { return state == 2 ? std::nan("") : 0; };
  const auto apply_step = [=](int& state, auto& random) {
    const int proposed = state + (random.bernoulli(0.5) ? 1 : -1);
    if (proposed < 0 || proposed > 2) {
      return;
    }
    const double log_ratio = compute_log_density(proposed) - compute_log_density(state);
    const bool is_rejected = implementation == Implementation::correct ? !(log(random.uniform()) < log_ratio)
                                                                       : log(random.uniform()) > log_ratio;
    state = is_rejected ? state : proposed;
  };
  return enumerate(apply_step, log_weighted(std::array{0, 1, 2}, compute_log_density));
}
TEST(NotANumber, FaultyImplementationFails) {
  expect_fault_detected(enumerate_nan_density(Implementation::faulty), {1.0 / 3, 1.0 / 3, 1.0 / 3},
                        "compares a uniform with NaN");
}
TEST(NotANumber, CorrectImplementationPasses) { expect_correct_chain(enumerate_nan_density(Implementation::correct)); }

constexpr std::array<double, 3> cached_weights{3, 1, 0};

struct CachingSampler {
  template <class Source>
  void step(Source& random) {
    const std::size_t proposed = (state_index + random.integer(std::size_t{1}, 2)) % 3;
    const double previous_log_density = std::exchange(cached_log_density, std::log(cached_weights.at(proposed)));
    if (std::isinf(cached_log_density) && implementation == Implementation::faulty) {
      return;
    }
    if (log(random.uniform()) < cached_log_density - previous_log_density) {
      state_index = proposed;
    } else {
      cached_log_density = previous_log_density;
    }
  }
  [[nodiscard]] std::size_t state() const { return state_index; }
  auto operator<=>(const CachingSampler&) const = default;

  Implementation implementation;
  std::size_t state_index;
  double cached_log_density = std::log(cached_weights.at(state_index));
};

EnumeratedChain enumerate_caching_sampler(Implementation implementation, std::size_t step_count) {
  return enumerate(followed(
                       [implementation](std::size_t state_index) {
                         return CachingSampler{implementation, state_index};
                       },
                       step_count),
                   weighted(std::array<std::size_t, 2>{0, 1},
                            [](std::size_t state_index) { return cached_weights.at(state_index); }));
}
TEST(StaleCache, FaultyImplementationFails) {
  EXPECT_THAT(enumerate_caching_sampler(Implementation::faulty, 1), IsInvariant())
      << "rebuilding the sampler at each step hides it";
  EXPECT_THAT(explain_verdict(is_invariant(enumerate_caching_sampler(Implementation::faulty, 2))),
              AllOf(HasSubstr("fails"), HasSubstr("Branches::replaying")));

  // With the cache as part of the state, enumeration yields the sampler's stationary law.
  const auto apply_step = [](CachingSampler& sampler, auto& random) { sampler.step(random); };
  const std::vector<CachingSampler> sampler_states =
      reachable_states(apply_step, CachingSampler{Implementation::faulty, 0});
  const std::vector<double> law = compute_stationary_probabilities(
      enumerate(apply_step, weighted(sampler_states, [](const CachingSampler& /*unused*/) { return 1; })));
  double first_state_probability = 0;
  for (std::size_t i = 0; i < sampler_states.size(); ++i) {
    first_state_probability += sampler_states[i].state_index == 0 ? law[i] : 0;
  }
  EXPECT_NEAR(first_state_probability, 3.0 / 5, 1e-9);
}
TEST(StaleCache, CorrectImplementationPasses) {
  expect_correct_chain(enumerate_caching_sampler(Implementation::correct, 3));
}

/// One step comprises all proposals between two recorded states.
EnumeratedChain enumerate_recorded_states(Implementation implementation) {
  const auto compute_weight = [](int state) { return 1.0 + 2 * state; };
  const auto apply_step = [=](int& state, auto& random) {
    bool is_accepted = false;
    do {
      is_accepted = log(random.uniform()) < std::log(compute_weight(1 - state) / compute_weight(state));
    } while (!is_accepted && implementation == Implementation::faulty);
    state = is_accepted ? 1 - state : state;
  };
  return enumerate(apply_step, make_indexed_target(2, compute_weight));
}
TEST(OnlyAcceptedStates, FaultyImplementationFails) {
  expect_fault_detected(enumerate_recorded_states(Implementation::faulty), {0.5, 0.5}, "unexplored");
}
TEST(OnlyAcceptedStates, CorrectImplementationPasses) {
  expect_correct_chain(enumerate_recorded_states(Implementation::correct));
}

constexpr double log_zero = -std::numeric_limits<double>::infinity();

Reals draw_uniform_state(Random& random) { return {random.uniform(1, 2)}; }

/// Returns a step of the involution `move`, for the uniform target on (1, 2).
auto make_involution_step(const AuxiliaryMove& move) {
  return [move](Reals& x, Random& random) {
    const Extended from{x, move.draw(x, random)};
    const Reals proposed = move.map(from).state;
    x = 1 < proposed[0] && proposed[0] < 2 && std::log(random.uniform()) < move.log_factor(from) ? proposed : x;
  };
}

AuxiliaryMove make_log_space_move(Implementation implementation) {
  return {.draw = [](const Reals& /*x*/, Random& random) { return Reals{random.normal()}; },
          .log_density = [](const Extended& point) { return -point.auxiliary[0] * point.auxiliary[0] / 2; },
          .map =
              [](const Extended& point) {
                return Extended{{point.state[0] * std::exp(point.auxiliary[0])}, {-point.auxiliary[0]}};
              },
          .log_factor =
              [implementation](const Extended& point) {
                return implementation == Implementation::correct ? point.auxiliary[0] : 0;
              }};
}
TEST(LogSpaceWalk, FaultyImplementationFails) {
  EXPECT_THAT(explain_verdict(check_map(make_log_space_move(Implementation::faulty), draw_uniform_state)),
              HasSubstr("the Jacobian is missing"));
  EXPECT_THAT(explain_verdict(two_sample_test(make_involution_step(make_log_space_move(Implementation::faulty)),
                                              draw_uniform_state, {.draws = 20'000})),
              HasSubstr("do not leave the target"));
}
TEST(LogSpaceWalk, CorrectImplementationPasses) {
  EXPECT_THAT(make_log_space_move(Implementation::correct), PassesMapCheck(&draw_uniform_state));
  EXPECT_THAT(two_sample_test(make_involution_step(make_log_space_move(Implementation::correct)), draw_uniform_state,
                              {.draws = 20'000}),
              Holds());
}

AuxiliaryMove make_scaling_move(std::function<double(Random&)> draw, double density_exponent, double factor_exponent) {
  return {.draw = [draw = std::move(draw)](const Reals& /*x*/, Random& random) { return Reals{draw(random)}; },
          .log_density =
              [=](const Extended& point) {
                return 0.5 < point.auxiliary[0] && point.auxiliary[0] < 2
                           ? density_exponent * std::log(point.auxiliary[0])
                           : log_zero;
              },
          .map =
              [](Extended point) {
                for (double& x : point.state) {
                  x *= point.auxiliary[0];
                }
                return Extended{point.state, {1 / point.auxiliary[0]}};
              },
          .log_factor = [=](const Extended& point) { return factor_exponent * std::log(point.auxiliary[0]); }};
}

AuxiliaryMove make_stretch_move(Implementation implementation) {
  return make_scaling_move([](Random& random) { return std::pow(1 + random.uniform(), 2) / 2; }, -0.5,
                           implementation == Implementation::correct ? 0 : 2);
}
TEST(Stretch, FaultyImplementationFails) {
  EXPECT_THAT(explain_verdict(check_map(make_stretch_move(Implementation::faulty), draw_uniform_state)),
              HasSubstr("expected 1\n"));
  EXPECT_THAT(
      rank_test(make_involution_step(make_stretch_move(Implementation::faulty)), draw_uniform_state, {.draws = 20'000}),
      Fails());
}
TEST(Stretch, CorrectImplementationPasses) {
  EXPECT_THAT(make_stretch_move(Implementation::correct), PassesMapCheck(&draw_uniform_state));
  EXPECT_THAT(rank_test(make_involution_step(make_stretch_move(Implementation::correct)), draw_uniform_state,
                        {.draws = 20'000}),
              Holds());
}

Verdict check_common_scale_move(Implementation implementation) {
  return check_map(make_scaling_move([](Random& random) { return random.uniform(0.5, 2); }, 0,
                                     implementation == Implementation::correct ? 3 - 2 : 3),
                   [](Random& random) {
                     return Reals{random.exponential(), 1e6 * random.exponential(), 1e-6 * random.normal()};
                   });
}
TEST(CommonScale, FaultyImplementationFails) {
  EXPECT_THAT(explain_verdict(check_common_scale_move(Implementation::faulty)),
              HasSubstr("the Jacobian is of the state alone"));
}
TEST(CommonScale, CorrectImplementationPasses) {
  EXPECT_THAT(check_common_scale_move(Implementation::correct), Holds());
}

Verdict check_height_split(Implementation implementation, const std::function<double(Random&)>& draw_height,
                           const std::function<double(Random&)>& draw_fraction) {
  const auto split_heights = [](const Extended& point) {
    const double root = std::sqrt((1 - point.auxiliary[0]) / point.auxiliary[0]);
    return Extended{{point.state[0] / root, point.state[0] * root}};
  };
  const AuxiliaryMove split{
      .draw = [&](const Reals& /*h*/, Random& random) { return Reals{draw_fraction(random)}; },
      .log_density =
          [](const Extended& point) { return 0 < point.auxiliary[0] && point.auxiliary[0] < 1 ? 0 : log_zero; },
      .map = split_heights,
      .log_factor =
          [&](const Extended& point) {
            const Reals h = split_heights(point).state;
            return (implementation == Implementation::correct ? 2 : 1) * std::log(h[0] + h[1]) -
                   std::log(point.state[0]);
          }};
  const AuxiliaryMove merge{.map = [](const Extended& point) {
    return Extended{{std::sqrt(point.state[0] * point.state[1])}, {point.state[0] / (point.state[0] + point.state[1])}};
  }};
  return check_map(split, merge, [&](Random& random) { return Reals{draw_height(random)}; });
}
TEST(SplitJacobian, FaultyImplementationFails) {
  EXPECT_THAT(
      explain_verdict(check_height_split(
          Implementation::faulty, [](Random& /*unused*/) { return 2; }, [](Random& /*unused*/) { return 0.2; })),
      HasSubstr("factor is 2.5, expected 12.5"));
}
TEST(SplitJacobian, CorrectImplementationPasses) {
  EXPECT_THAT(check_height_split(
                  Implementation::correct, [](Random& random) { return random.exponential(); },
                  [](Random& random) { return random.uniform(); }),
              Holds());
}

}  // namespace
}  // namespace hastings
