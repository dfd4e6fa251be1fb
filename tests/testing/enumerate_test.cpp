#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

using namespace matchers;
using ::testing::AllOf;
using ::testing::Not;

const auto uniform_three_states = weighted(std::array{0, 1, 2}, [](int /*state*/) { return 1; });

Amount get_transition_probability(const EnumeratedChain& chain, int from, int to) {
  return row(*chain.model().kernel, {from}).compute_probability(Interval::point(to));
}

/// Uses every type of draw, and compares one uniform twice through a copy.
const auto apply_mixed_draws = [](int& state, auto& random) {
  const auto uniform = random.uniform();
  const auto copy = uniform;
  if (uniform < Rational{1, 3}) {
    state = static_cast<int>(random.choice(std::array{1, 0, 4}));
  } else if (Rational{1, 2} > copy) {
    state = random.integer(1, 2);
  } else if (random.bernoulli(Rational{1, 7})) {
    state = 2;
  }
};

TEST(Enumerate, ReturnsExactEntriesForRationalDraws) {
  const EnumeratedChain chain = enumerate(apply_mixed_draws, uniform_three_states);
  EXPECT_TRUE(chain.is_exact());
  EXPECT_EQ(get_transition_probability(chain, 0, 1), Amount(Rational(1, 12)));
  EXPECT_EQ(get_transition_probability(chain, 0, 2), Amount(Rational(4, 15) + Rational(1, 12) + Rational(1, 14)));
  EXPECT_EQ(get_transition_probability(chain, 2, 0), Amount(Rational(1, 15)));
}

TEST(Enumerate, AgreesWithTheSameStepOnAnEngine) {
  const EnumeratedChain chain = enumerate(apply_mixed_draws, uniform_three_states);
  std::mt19937 engine{1};
  EngineSource source{engine};
  const StepFunction apply_step = [&](const ModelState& /*from*/, std::span<double> values, Random& /*unused*/) {
    auto state = static_cast<int>(values[0]);
    apply_mixed_draws(state, source);
    values[0] = state;
  };
  EXPECT_THAT(matches_kernel(apply_step, *chain.model().kernel, *chain.model().target, {.steps = 100'000}), Holds());
}

template <class Number>
EnumeratedChain enumerate_perturbed_chain(const Number& error) {
  const auto apply_step = [error](int& state, auto& random) {
    state = random.bernoulli(state == 0 ? Number{1} : Number{1} / 3 + error) ? 1 - state : state;
  };
  return enumerate(apply_step, weighted(std::array{0, 1}, [](int state) { return 1 + 2 * state; }));
}

TEST(Enumerate, IsExactForRationalsAndStatesItsToleranceForDoubles) {
  EXPECT_THAT(is_reversible(enumerate_perturbed_chain(Rational{0})), IsProved());
  EXPECT_THAT(is_reversible(enumerate_perturbed_chain(parse_exact_number("1e-40"))), Fails());
  EXPECT_THAT(is_reversible(enumerate_perturbed_chain(0.0)), AllOf(Holds(), Not(IsProved())));
  EXPECT_THAT(explain_verdict(is_reversible(enumerate_perturbed_chain(0.0))), HasSubstr("a relative 1e-09"));
  EXPECT_THAT(is_reversible(enumerate_perturbed_chain(1e-8)), Fails());
  EXPECT_THAT(is_invariant(enumerate_perturbed_chain(1e-8)), Fails());
  EXPECT_EQ(check(enumerate_perturbed_chain(0.0).model()).outcome(), Verdict::Outcome::holds);
}

TEST(Enumerate, HoldsForCorrectStepWithUnderflowingProbabilities) {
  const auto compute_log_density = [](int state) { return -900.0 * state; };
  const auto apply_step = [&](int& state, auto& random) {
    const int proposed = random.integer(0, 2);
    state = log(random.uniform()) < compute_log_density(proposed) - compute_log_density(state) ? proposed : state;
  };
  EXPECT_THAT(enumerate(apply_step, log_weighted(std::array{0, 1, 2}, compute_log_density)),
              AllOf(IsReversible(), IsInvariant()));
}

TEST(Enumerate, HoldsForCorrectStepsOnExtremeTargets) {
  for (const std::vector<double>& log_densities :
       std::vector<std::vector<double>>{{0, -37}, {0, -25'001, -25'002}, {0, -4'999, -5'000.5, -5'003}}) {
    const auto compute_log_density = [&](std::size_t state) {
      return state < log_densities.size() ? log_densities[state] : -HUGE_VAL;
    };
    const auto apply_step = [&](std::size_t& state, auto& random) {
      const std::size_t proposed = random.choice({1.0, 1.0}) == 0 ? state + 1 : state - 1;
      state = log(random.uniform()) < compute_log_density(proposed) - compute_log_density(state) ? proposed : state;
    };
    const EnumeratedChain chain = enumerate(
        apply_step, log_weighted(reachable_states(apply_step, log_densities.size() - 1), compute_log_density));
    EXPECT_THAT(chain, AllOf(IsReversible(), IsInvariant()));
    EXPECT_THAT(chain, IsIrreducible());
  }
}

enum class Acceptance : std::uint8_t { log_ratio, ratio, log_complement, barker };

/// Enumerates a random walk on a path, without a Hastings factor. It is correct if `left_probability`, which state 1
/// uses, is 1/2.
EnumeratedChain enumerate_path(const std::vector<double>& log_densities, double left_probability,
                               Acceptance acceptance = Acceptance::log_ratio) {
  const auto apply_step = [=](std::size_t& state, auto& random) {
    const std::size_t proposed = random.bernoulli(state == 1 ? left_probability : 0.5) ? state - 1 : state + 1;
    if (proposed >= log_densities.size()) {
      return;
    }
    const double log_ratio = log_densities[proposed] - log_densities[state];
    const auto uniform = random.uniform();
    const bool is_accepted = acceptance == Acceptance::log_ratio ? log(uniform) < log_ratio
                             : acceptance == Acceptance::ratio   ? uniform < std::exp(log_ratio)
                             : acceptance == Acceptance::barker  ? uniform > 1 / (1 + std::exp(log_ratio))
                                                                 : log(uniform) > -std::log1p(std::exp(log_ratio));
    state = is_accepted ? proposed : state;
  };
  std::vector<std::size_t> states(log_densities.size());
  std::iota(states.begin(), states.end(), 0);
  return enumerate(apply_step, log_weighted(states, [&](std::size_t state) { return log_densities[state]; }));
}

double get_stationary_probability(const EnumeratedChain& chain, int state) {
  const ScaledMeasure law = analyze(chain.model()).stationary;
  return (law.measure.mass(Interval::point(state)) * law.scale).to_double();
}

TEST(Enumerate, CountsRareTransitionsBetweenModes) {
  for (const double barrier : {-36.0, -50.0, -700.0, -800.0, -6'000.0, -50'000.0}) {
    SCOPED_TRACE(barrier);
    const EnumeratedChain biased_chain = enumerate_path({0, barrier, 0}, 0.9);
    EXPECT_THAT(is_invariant(biased_chain), Fails());
    EXPECT_THAT(is_reversible(biased_chain), Fails());
    EXPECT_EQ(check(biased_chain.model()).outcome(), Verdict::Outcome::fails);
    EXPECT_NEAR(get_stationary_probability(biased_chain, 0), 0.9, 1e-9);
    const EnumeratedChain correct_chain = enumerate_path({0, barrier, -3}, 0.5);
    EXPECT_THAT(correct_chain, AllOf(IsInvariant(), IsReversible(), IsIrreducible()));
    EXPECT_EQ(check(correct_chain.model()).outcome(), Verdict::Outcome::holds);
    EXPECT_NEAR(get_stationary_probability(correct_chain, 0), 1 / (1 + std::exp(-3)), 1e-9);
  }
}

TEST(Enumerate, ChecksRandomPathsOfAnyScale) {
  Random random{3};
  for (int trial = 0; trial < 60; ++trial) {
    const auto acceptance = static_cast<Acceptance>(trial % 4);
    const double scale = std::pow(10, random.uniform(0, 4));
    std::vector<double> log_densities(5);
    std::ranges::generate(log_densities, [&] { return -scale * random.uniform(); });
    SCOPED_TRACE(::testing::PrintToString(log_densities));
    const bool is_resolved =
        acceptance == Acceptance::log_ratio || scale < (acceptance == Acceptance::barker ? 30 : 700);
    const Verdict correct_verdict = is_invariant(enumerate_path(log_densities, 0.5, acceptance));
    const Verdict biased_verdict = is_invariant(enumerate_path(log_densities, 0.6, acceptance));
    EXPECT_TRUE(is_resolved ? correct_verdict.holds() : !correct_verdict.fails()) << trial << correct_verdict;
    EXPECT_TRUE(is_resolved ? biased_verdict.fails() : !biased_verdict.holds()) << trial << biased_verdict;
  }
}

TEST(Enumerate, DetectsRareImbalanceBetweenFastMixingModes) {
  const auto enumerate_modes = [](double reverse_probability) {
    const auto apply_step = [=](int& state, auto& random) {
      if ((state == 1 && random.bernoulli(1e-30)) || (state == 2 && random.bernoulli(reverse_probability))) {
        state = 3 - state;
      } else if (random.bernoulli(0.3)) {
        state ^= 1;
      }
    };
    return enumerate(apply_step, weighted(std::array{0, 1, 2, 3}, [](int /*state*/) { return 1.0; }));
  };
  EXPECT_THAT(enumerate_modes(1e-30), IsInvariant());
  EXPECT_THAT(is_invariant(enumerate_modes(1.000001e-30)), Fails());
  EXPECT_THAT(explain_verdict(is_invariant(enumerate_modes(9e-30))), HasSubstr("goes to 1 with probability 9e-30"));
}

TEST(Enumerate, IsUndecidedOnProbabilitiesThatItCannotResolve) {
  for (const double left_probability : {0.5, 0.9}) {
    for (const EnumeratedChain& chain : {enumerate_path({0, -800, 0}, left_probability, Acceptance::ratio),
                                         enumerate_path({0, -50, 0}, left_probability, Acceptance::barker),
                                         enumerate_path({0, -1e6, 0}, left_probability)}) {
      EXPECT_THAT(is_invariant(chain), IsUndecided());
      EXPECT_THAT(is_reversible(chain).get_reason(), HasSubstr("too improbable to judge"));
      EXPECT_THROW(check(chain.model()), Undecidable);
    }
  }
  const auto apply_step = [](int& state, auto& random) {
    state = log(random.uniform()) < (state == 0 ? -800 : 0) ? 1 - state : state;
  };
  EXPECT_THAT(
      is_invariant(enumerate(apply_step, weighted(std::array{0, 1}, [](int state) { return std::exp(-800 * state); }))),
      IsUndecided());
}

template <class Step>
EnumeratedChain enumerate_with_weights(Step apply_step, const std::vector<double>& weights) {
  std::vector<std::size_t> states(weights.size());
  std::iota(states.begin(), states.end(), 0);
  return enumerate(apply_step, weighted(states, [&](std::size_t state) { return weights[state]; }));
}

TEST(Enumerate, IsUndecidedIfRoundedZerosCanJoinClosedClasses) {
  const std::vector<double> weights{1, std::exp(-800), 1};
  const auto enumerate_biased_path = [&](bool uses_logarithm) {
    const auto apply_step = [&weights, uses_logarithm](std::size_t& state, auto& random) {
      const std::size_t proposed = random.bernoulli(state == 1 ? 0.9 : 0.5) ? state - 1 : state + 1;
      const double ratio = proposed < 3 ? weights[proposed] / weights[state] : -1;
      state = (uses_logarithm ? log(random.uniform()) < std::log(ratio) : random.uniform() < ratio) ? proposed : state;
    };
    return enumerate_with_weights(apply_step, weights);
  };
  // The two modes are {0, 1} and {2, 3}, and their stationary masses have the ratio 9 : 1.
  const auto get_complement = [](std::size_t state) { return 1 - (state < 2 ? 1e-18 : 9e-18); };
  const auto flip_or_switch_mode = [&](std::size_t& state, auto& random) {
    state ^= random.bernoulli(get_complement(state)) ? 1U : 2U;
  };
  const auto redraw_or_switch_mode = [&](std::size_t& state, auto& random) {
    state ^= random.bernoulli(get_complement(state)) ? random.integer(0U, 1U) : 2U;
  };
  const auto choose_next_state = [](std::size_t& state, auto& random) {
    state ^= random.choice({1.0, 1.0, (state < 2 ? 1 : 9) * std::exp(-800)});
  };
  const std::vector<double> uniform_weights(4, 1);
  for (const EnumeratedChain& chain : {enumerate_biased_path(false), enumerate_biased_path(true),
                                       enumerate_with_weights(flip_or_switch_mode, uniform_weights),
                                       enumerate_with_weights(redraw_or_switch_mode, uniform_weights),
                                       enumerate_with_weights(choose_next_state, uniform_weights)}) {
    EXPECT_THAT(is_invariant(chain), IsUndecided());
    EXPECT_THAT(is_reversible(chain).get_reason(), HasSubstr("the chain is reducible"));
    EXPECT_THROW(check(chain.model()), Undecidable);
  }
}

TEST(Enumerate, HoldsIfZeroProbabilitiesCannotJoinClosedClasses) {
  const std::vector<double> weights{1, 0, 1, 3};
  const auto propose_any_state = [&](std::size_t& state, auto& random) {
    const std::size_t proposed = random.integer(std::size_t{0}, 3);
    state = random.uniform() < weights[proposed] / weights[state] ? proposed : state;
  };
  EXPECT_THAT(enumerate_with_weights(propose_any_state, weights), AllOf(IsInvariant(), IsIrreducible()));

  // An update of one coordinate is reducible, and accepts with probability exactly 1.
  const std::vector<double> positive_weights{1, 1, 2, 3};
  const auto update_low_bit = [&](std::size_t& state, auto& random) {
    const std::size_t proposed = state ^ random.integer(0U, 1U);
    state = random.bernoulli(std::min(1.0, positive_weights[proposed] / positive_weights[state])) ? proposed : state;
  };
  EXPECT_THAT(enumerate_with_weights(update_low_bit, positive_weights), IsInvariant());
  const auto update_with_logarithm = [&](std::size_t& state, auto& random) {
    state ^= log(random.uniform()) < std::log(weights[state ^ 1U] / weights[state]) ? 1U : 0U;
  };
  EXPECT_THAT(enumerate_with_weights(update_with_logarithm, weights), IsInvariant());
}

TEST(Enumerate, IsUndecidedIfDifferentProbabilitiesRoundToTheSameValue) {
  const Rational width = parse_exact_number("1e-36");
  const auto compare_rationals = [&](std::size_t& state, auto& random) {
    const auto uniform = random.uniform();
    state ^= uniform > 0.25 && uniform < Rational{1, 2} && uniform > Rational{1, 2} - width * (state + 1) ? 1U : 0U;
  };
  const auto compare_complement = [](std::size_t& state, auto& random) {
    state ^= random.bernoulli(1 - (state == 0 ? 0.8e-16 : 1.6e-16)) ? 0U : 1U;
  };
  // The two modes are {0, 1} and {2, 3}.
  const auto switch_mode_or_flip = [](std::size_t& state, auto& random) {
    state ^= random.bernoulli(1 - (state < 2 ? 0.8e-16 : 1.6e-16)) ? 1U : 2U;
  };
  for (const EnumeratedChain& chain :
       {enumerate_with_weights(compare_rationals, {1, 1}), enumerate_with_weights(compare_complement, {1, 1}),
        enumerate_with_weights(switch_mode_or_flip, {1, 1, 1, 1})}) {
    EXPECT_THAT(is_invariant(chain), IsUndecided());
    EXPECT_THAT(is_reversible(chain), IsUndecided());
    EXPECT_THAT(is_invariant(chain).get_reason(), HasSubstr("by more than 1%"));
    EXPECT_THROW(check(chain.model()), Undecidable);
  }
}

TEST(Enumerate, IsInvariantIfAccurateFlowsDominateAnImpreciseTransition) {
  // The log densities differ only by rounding, so the sweep rejects an update with a probability near 1e-16.
  const auto get_log_density = [](unsigned state) { return state == 0 ? 0.1 + 0.2 : 0.3; };
  const auto apply_sweep = [&](unsigned& state, auto& random) {
    for (const unsigned mask : {1U, 2U}) {
      const unsigned proposed = mask == 2 && random.bernoulli(0.5) ? state : state ^ mask;
      state = log(random.uniform()) < get_log_density(proposed) - get_log_density(state) ? proposed : state;
    }
  };
  const EnumeratedChain chain = enumerate(apply_sweep, log_weighted(std::array{0U, 1U, 2U, 3U}, get_log_density));
  EXPECT_THAT(chain, IsInvariant());
  EXPECT_THAT(is_reversible(chain), IsUndecided());
}

TEST(Enumerate, StatesTheToleranceOfACancelledProbability) {
  EXPECT_THAT(explain_verdict(is_invariant(enumerate_path({0, -25, 0}, 0.5, Acceptance::barker))),
              AllOf(HasSubstr("holds"), HasSubstr("lost digits to cancellation")));
}

TEST(Enumerate, AllowsForSinglePrecision) {
  const std::array states{0U, 1U, 2U, 3U};
  const auto get_log_density = [](unsigned state) { return -0.37F * static_cast<float>(state * state); };
  const auto get_weight = [&](unsigned state) { return std::exp(get_log_density(state)); };
  const auto double_target = log_weighted(states, [](unsigned state) { return -0.37 * state * state; });
  for (const float bias : {1.0F, 1.001F}) {
    const auto compare_ratio = [&](unsigned& state, auto& random) {
      const unsigned proposed = random.integer(0U, 3U);
      state = random.uniform() < bias * get_weight(proposed) / get_weight(state) ? proposed : state;
    };
    const auto compare_logarithm = [&](unsigned& state, auto& random) {
      const unsigned proposed = random.integer(0U, 3U);
      state = log(random.uniform()) < bias * (get_log_density(proposed) - get_log_density(state)) ? proposed : state;
    };
    const auto choose_state = [&](unsigned& state, auto& random) {
      state = states.at(random.choice({bias * get_weight(0), get_weight(1), get_weight(2), get_weight(3)}));
    };
    for (const auto& target : {weighted(states, get_weight), log_weighted(states, get_log_density), double_target}) {
      for (const EnumeratedChain& chain :
           {enumerate(compare_ratio, target), enumerate(compare_logarithm, target), enumerate(choose_state, target)}) {
        const Verdict verdict = is_invariant(chain);
        EXPECT_TRUE(bias == 1 ? verdict.holds() : verdict.fails()) << verdict;
        EXPECT_THAT(explain_verdict(verdict), HasSubstr("single precision"));
        EXPECT_EQ(check(chain.model()).outcome(), verdict.outcome());
      }
    }
  }
}

TEST(Enumerate, ScalesTheErrorOfAWeightWithItsLogDensity) {
  const auto check_tempered_chain = [](double offset, double inverse_temperature) {
    const auto get_energy = [=](int state) { return offset + 1.37 * state; };
    const auto apply_step = [=](int& state, auto& random) {
      const int proposed = random.integer(0, 3);
      state =
          log(random.uniform()) < inverse_temperature * (get_energy(state) - get_energy(proposed)) ? proposed : state;
    };
    return is_invariant(enumerate(
        apply_step, log_weighted(std::array{0, 1, 2, 3}, [=](int state) { return -0.7 * get_energy(state); })));
  };
  EXPECT_THAT(explain_verdict(check_tempered_chain(1e8, 0.7)),
              AllOf(HasSubstr("holds"), HasSubstr("a large log density")));
  EXPECT_THAT(check_tempered_chain(1e8, 0.70001), Fails());
  EXPECT_THAT(check_tempered_chain(1e14, 0.7), IsUndecided());
  EXPECT_THAT(check_tempered_chain(1e14, 0.71), IsUndecided());
}

TEST(Enumerate, AttachesRelativeErrorsToTheKernelAndTheTarget) {
  for (const double left_probability : {0.5, 0.500001}) {
    const Model model = enumerate_path({0, -0.6, -1.7}, left_probability).model();
    const Verdict verdict = is_invariant(*model.kernel, *model.target);
    EXPECT_TRUE(left_probability == 0.5 ? verdict.holds() : verdict.fails()) << verdict;
    EXPECT_FALSE(verdict.is_exact());
  }
}

TEST(Enumerate, PreservesProductsAndWeightsBelowDoubleRange) {
  const auto enumerate_rare_sequence = [](double last_weight) {
    const auto apply_step = [=](int& state, auto& random) {
      for (int draw_index = 0; draw_index < 20; ++draw_index) {
        if (!random.bernoulli(1e-100)) {
          return;
        }
      }
      state = random.choice({state == 0 ? last_weight : 1e-200, 1e200}) == 0 ? 1 - state : state;
    };
    return enumerate(apply_step, weighted(std::array{0, 1}, [](int /*state*/) { return 1; }));
  };
  EXPECT_THAT(enumerate_rare_sequence(1e-200), AllOf(IsInvariant(), IsIrreducible()));
  EXPECT_THAT(is_invariant(enumerate_rare_sequence(2e-200)), Fails());
}

TEST(Enumerate, IsUndecidedIfRetryFallbackChangesState) {
  const auto enumerate_retries = [](int fallback) {
    const auto apply_step = [=](int& state, auto& random) {
      for (int attempt = 0; attempt < 1'000; ++attempt) {
        if (const int proposed = random.integer(0, 7); proposed < 6) {
          state = state == 2 ? 2 : proposed % 2;
          return;
        }
      }
      state = fallback < 0 ? state : fallback;
    };
    return enumerate(apply_step, uniform_three_states);
  };
  EXPECT_THAT(enumerate_retries(-1), IsInvariant());
  const Verdict verdict = is_invariant(enumerate_retries(2));
  EXPECT_THAT(verdict, IsUndecided());
  EXPECT_THAT(verdict.get_reason(), HasSubstr("a loop from state 0 ends in state 2"));
}

TEST(Enumerate, MixesRationalsAndDoubles) {
  const auto apply_step = [](int& state, auto& random) {
    const auto uniform = random.uniform();
    const int proposed = (state + (uniform < Rational{1, 3} ? 0 : uniform < Rational{2, 3} ? 1 : 2)) % 3;
    state = proposed != state && random.uniform() < 0.5 ? proposed : state;
  };
  EXPECT_THAT(enumerate(apply_step, uniform_three_states), IsReversible());
}

TEST(Enumerate, DoesNotHoldForRareStateBiasAfterRedrawLoop) {
  const auto get_weight = [](int state) { return state == 0 ? 1 : 1e-7; };
  const auto enumerate_with_exponent = [&](double exponent) {
    return enumerate(
        [=](int& state, auto& random) {
          int proposed = 3;
          while (proposed > 2) {
            proposed = random.integer(0, 4);
          }
          state = random.uniform() < std::pow(get_weight(proposed) / get_weight(state), exponent) ? proposed : state;
        },
        weighted(std::array{0, 1, 2}, get_weight));
  };
  EXPECT_THAT(enumerate_with_exponent(1), IsInvariant());
  EXPECT_THAT(enumerate_with_exponent(2), Not(IsInvariant()));
}

TEST(Enumerate, EnumeratesARareBranchCompletely) {
  const auto apply_step = [](int& state, auto& random) {
    for (int remaining_draws = random.bernoulli(parse_exact_number("1e-20")) ? 12 : 0; remaining_draws > 0;
         --remaining_draws) {
      state = random.integer(0, 1);
    }
  };
  EXPECT_THAT(is_invariant(enumerate(apply_step, uniform_three_states)), Fails());
}

/// Enumerates a step that redraws until the proposal is within `max_distance` of the state, on a ring or on a path.
auto enumerate_redraw_chain(int state_count, int max_distance, bool is_ring) {
  std::vector<int> states(static_cast<std::size_t>(state_count));
  std::iota(states.begin(), states.end(), 0);
  return enumerate(
      [=](int& state, auto& random) {
        int proposed = state;
        for (int distance = 0; distance == 0 || distance > max_distance;) {
          proposed = random.integer(0, state_count - 1);
          distance = std::abs(proposed - state);
          distance = is_ring ? std::min(distance, state_count - distance) : distance;
        }
        state = proposed;
      },
      weighted(states, [](int /*state*/) { return 1; }), {.most_branches = 1'000'000});
}

TEST(Enumerate, TruncatesRedrawLoopsAndReportsUnexploredMass) {
  const EnumeratedChain chain = enumerate_redraw_chain(6, 2, true);
  EXPECT_THAT(chain.unexplored(), AllOf(::testing::Gt(0), ::testing::Le(1e-6)));
  EXPECT_THAT(explain_verdict(is_invariant(chain)), AllOf(HasSubstr("holds (inexact)"), HasSubstr("is unexplored")));
  EXPECT_NEAR(get_transition_probability(chain, 0, 1).to_double(), 0.25, 1e-6);
  EXPECT_THAT(is_invariant(enumerate_redraw_chain(4, 2, false)), Fails());
  EXPECT_THAT(is_aperiodic(enumerate_redraw_chain(2, 1, true)), Not(Holds()));
}

TEST(Enumerate, IsUndecidedIfUnexploredMassExceedsTolerance) {
  const EnumeratedChain chain = enumerate_redraw_chain(20, 1, true);
  EXPECT_THAT(is_invariant(chain), IsUndecided());
  EXPECT_THAT(chain, Not(IsInvariant()));
  EXPECT_THROW(check(chain.model()), Undecidable);
}

TEST(Enumerate, EnumeratesADeepStepCompletely) {
  const auto apply_step = [](int& state, auto& random) {
    state = 0;
    for (int draw_index = 0; draw_index < 12; ++draw_index) {
      state += random.integer(0, 1);
    }
  };
  const auto compute_binomial_coefficient = [](int success_count) {
    return std::llround(std::exp(std::lgamma(13) - std::lgamma(success_count + 1) - std::lgamma(13 - success_count)));
  };
  EXPECT_THAT(
      is_reversible(enumerate(apply_step, weighted(reachable_states(apply_step, 0), compute_binomial_coefficient))),
      IsProved());
}

TEST(Enumerate, PrintsDrawsThatReplayAFailure) {
  const auto apply_step = [](int& state, auto& random) {
    state = random.integer(5, 6) == 6 && !random.bernoulli(0.25) ? 7 : state;
  };
  const EnumeratedChain chain = enumerate(apply_step, weighted(std::array{0}, [](int /*state*/) { return 1; }));
  EXPECT_THAT(explain_verdict(is_invariant(chain)),
              HasSubstr("from 0, Branches::replaying({6, 0}): integer(5, 6) = 6, uniform > 0.25"));
  int state = 0;
  Branches replay = Branches::replaying({6, 0});
  apply_step(state, replay);
  EXPECT_EQ(state, 7);
}

TEST(Enumerate, PrintsAnUnsignedRangeAsUnsigned) {
  const auto apply_step = [](std::size_t& state, auto& random) {
    state = random.integer(UINT64_MAX - 1, UINT64_MAX) == UINT64_MAX ? 1 : 0;
  };
  EXPECT_THAT(enumerate_with_weights(apply_step, {1, 1}).format_replay(0, 1),
              HasSubstr("integer(18446744073709551614, 18446744073709551615) = 18446744073709551615"));
}

TEST(Enumerate, PrintsALargeFlowRatioAsAFactor) {
  EXPECT_THAT(explain_verdict(is_reversible(enumerate_path({0, 0, 0}, 0.25))), HasSubstr("2 times as large"));
}

TEST(Enumerate, ThrowsIfTheWeightsOfAChoiceDifferOnReplay) {
  const auto expect_input_error = [](auto first_weight, auto replayed_weight) {
    const auto apply_step = [=, call_count = 0](int& state, auto& random) mutable {
      state = static_cast<int>(random.choice({first_weight, call_count++ % 2 == 0 ? first_weight : replayed_weight}));
    };
    EXPECT_THAT(get_input_error([&] { enumerate(apply_step, uniform_three_states); }),
                HasSubstr("depends on more than its state"));
  };
  expect_input_error(1, 2);
  expect_input_error(1.0, -1.0);
  expect_input_error(1.0L, 2.0L);
  expect_input_error(Rational{1, 2}, Rational{1, 3});
}

TEST(Enumerate, ThrowsOnAStepThatItCannotEnumerate) {
  const auto get_enumeration_error = [](auto apply_step) {
    return get_input_error([&] { enumerate(apply_step, uniform_three_states); });
  };
  EXPECT_THAT(get_enumeration_error([call_count = 0](int& state, auto& random) mutable {
                state = random.integer(0, 1 + ++call_count % 2);
              }),
              HasSubstr("depends on more than its state"));
  EXPECT_THAT(
      get_enumeration_error([call_count = 0](int& state, auto& /*random*/) mutable { state = ++call_count % 3; }),
      HasSubstr("depends on more than its state"));
  EXPECT_THAT(get_enumeration_error([](int& state, auto& random) {
                random.choice(std::array{1.0, 1.0 - state});
              }),
              HasSubstr("from the state 2: choice"));
  EXPECT_THAT(get_enumeration_error([](int& /*state*/, auto& random) {
                while (random.integer(0, 1) < 2) {
                }
              }),
              HasSubstr("has not terminated"));
  EXPECT_THAT(get_input_error([] {
                enumerate(apply_mixed_draws, weighted(std::array{0, 1, 1}, [](int /*state*/) { return 1; }));
              }),
              HasSubstr("listed twice: 1"));
}

}  // namespace
}  // namespace hastings
