// The checks of steps that accept only doubles. They use the type-erased interface, which compiles quickly.
#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

using DoubleState = FlatState<double>;
using NumericSource = StepSource<double>;
using DensityFunction = std::function<double(const DoubleState&)>;
using NumericStep = std::function<double(DoubleState&, NumericSource&, const DensityFunction&)>;
using BlockKind = StateBlock::Kind;

StateSpace make_block_space(std::size_t size, const Interval& range = {}, BlockKind kind = BlockKind::real) {
  return {{{{kind, size, range}}}};
}

Verdict check_numeric_step(StepProperty property, const StateSpace& space, const NumericStep& step,
                           const DensityFunction& log_density = {},
                           const StepOptions& options = {.draw_count = 12'000}) {
  const auto run_step = [&](DoubleState& state, StepEnvironment<double>& environment) {
    NumericSource random{environment};
    return step(state, random, [&](const DoubleState& point) { return environment.compute_log_density(point); });
  };
  return check_step({property, space, {run_step, log_density}, {}, "the step accepts only doubles"}, options);
}

NumericStep make_drifting_proposal(double scale, double drift) {
  return [=](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
    for (double& value : state.reals) {
      value += scale * random.normal(drift, 1);
    }
    return 0.0;
  };
}

NumericStep make_systematic_scan(double scale, bool updates_cache) {
  return [=](DoubleState& state, NumericSource& random, const DensityFunction& log_density) {
    double cached = log_density(state);
    for (double& value : state.reals) {
      const double previous = std::exchange(value, random.normal(value, scale));
      if (const double proposed = log_density(state); std::log(random.uniform()) >= proposed - cached) {
        value = previous;
      } else if (updates_cache) {
        cached = proposed;
      }
    }
    return 0.0;
  };
}

std::vector<std::string> list_power_notes(const Verdict& verdict) {
  std::vector<std::string> texts;
  for (const auto& [topic, text] : verdict.get_notes()) {
    if (topic == Verdict::Note::Topic::power) {
      texts.push_back(text);
    }
  }
  return texts;
}

TEST(StatisticalFallback, StatesItsTargetsItsPowerAndWhyThereIsNoProof) {
  const Verdict verdict =
      check_numeric_step(StepProperty::hastings_ratio, make_block_space(1), make_drifting_proposal(1, 0));
  EXPECT_THAT(verdict, Holds());
  EXPECT_EQ(verdict.get_evidence(), Evidence::statistical);
  EXPECT_THAT(explain_verdict(verdict),
              testing::AllOf(testing::StartsWith("no fault found\n  no proof   the step accepts only doubles\n"),
                             HasSubstr("on the built-in targets with scale")));
  // The targets have 3,000 draws each.
  EXPECT_THAT(list_power_notes(verdict),
              testing::ElementsAre(
                  testing::AllOf(HasSubstr("each of 3000 exact draws"), HasSubstr("is detected with probability"))));
}

TEST(StatisticalFallback, StatesThePowerOfFewerDrawsForACostlyStep) {
  const auto make_proposal = [](double drift) {
    return [=](DoubleState& state, NumericSource& random, const DensityFunction& log_density) {
      for (int i = 0; i < 200; ++i) {
        log_density(state);
      }
      return make_drifting_proposal(1, drift)(state, random, log_density);
    };
  };
  EXPECT_THAT(list_power_notes(check_numeric_step(StepProperty::hastings_ratio, make_block_space(1), make_proposal(0))),
              testing::ElementsAre(HasSubstr("each of 600 exact draws")));
  EXPECT_THAT(check_numeric_step(StepProperty::hastings_ratio, make_block_space(1), make_proposal(1)), Fails());
}

TEST(StatisticalFallback, AdaptsTheTargetToTheStepSize) {
  for (const double scale : {1e-6, 1e5}) {
    const StateSpace space = make_block_space(2);
    EXPECT_THAT(check_numeric_step(StepProperty::hastings_ratio, space, make_drifting_proposal(scale, 0)), Holds());
    const Verdict verdict =
        check_numeric_step(StepProperty::hastings_ratio, space, make_drifting_proposal(scale, 0.25));
    EXPECT_THAT(verdict, Fails());
    EXPECT_THAT(explain_verdict(verdict), HasSubstr("the built-in target with scale"));
  }
}

// A symmetric proposal is reversible only if the sampler and the log density of each target agree, and so does the
// chart's Jacobian.
TEST(StatisticalFallback, SamplesEveryKindOfBlockExactly) {
  const NumericStep propose = [](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
    const double increment = random.normal(0, 0.3);
    state.reals[0] += increment;
    state.reals[1] -= increment;
    state.integers[0] += random.integer(-1, 1);
    return 0.0;
  };
  for (const StateBlock& block : {StateBlock{BlockKind::real, 2, Interval::open(-1, 2)},
                                  {BlockKind::simplex, 3},
                                  {BlockKind::ordered, 2},
                                  {BlockKind::ordered, 2, Interval::below(1)},
                                  {BlockKind::ordered, 2, Interval::open(0, 3)}}) {
    const StateSpace space{{{block, {BlockKind::integer, 1, Interval::closed(-2, 3)}}}};
    EXPECT_THAT(check_numeric_step(StepProperty::hastings_ratio, space, propose), Holds());
  }
}

TEST(StatisticalFallback, DetectsAMissingConstantInAJumpBetweenDimensions) {
  const StateSpace space{{{{BlockKind::real, 0}}, {{BlockKind::real, 1}}}};
  const DensityFunction laplace = [](const DoubleState& state) {
    return state.reals.empty() ? 0 : -std::abs(state.reals[0]);
  };
  for (const double constant : {std::log(2 * std::numbers::pi) / 2, 0.0}) {
    const NumericStep jump = [&](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
      const bool is_birth = state.reals.empty();
      const double value = is_birth ? random.normal() : state.reals[0];
      state = is_birth ? DoubleState{1, {}, {value}} : DoubleState{0};
      return (is_birth ? 1 : -1) * (value * value / 2 + constant);
    };
    for (const DensityFunction& log_density : {DensityFunction{}, laplace}) {
      const Verdict verdict = check_numeric_step(StepProperty::hastings_ratio, space, jump, log_density);
      EXPECT_TRUE(constant > 0 ? verdict.holds() : verdict.fails()) << verdict;
    }
  }
}

TEST(StatisticalFallback, DistinguishesInvarianceFromReversibility) {
  const StateSpace space = make_block_space(3);
  EXPECT_THAT(check_numeric_step(StepProperty::invariance, space, make_systematic_scan(1, true)), Holds());
  EXPECT_THAT(check_numeric_step(StepProperty::invariance, space, make_systematic_scan(1, false)), Fails());
  EXPECT_THAT(check_numeric_step(StepProperty::detailed_balance, space, make_systematic_scan(1, true), {}, {}),
              Fails());
}

TEST(StatisticalFallback, DetectsTheOrderOfALongSweep) {
  const StateSpace space = make_block_space(20);
  const NumericStep scan = make_systematic_scan(1, true);
  const Verdict verdict = check_numeric_step(StepProperty::detailed_balance, space, scan, {}, {});
  EXPECT_THAT(verdict, Fails());
  EXPECT_THAT(explain_verdict(verdict), HasSubstr("a sweep in a fixed order"));

  // A sweep in a random direction is reversible.
  const NumericStep symmetric_scan = [&](DoubleState& state, NumericSource& random,
                                         const DensityFunction& log_density) {
    if (random.bernoulli(0.5)) {
      return scan(state, random, log_density);
    }
    std::ranges::reverse(state.reals);
    scan(state, random, [&](DoubleState point) {
      std::ranges::reverse(point.reals);
      return log_density(point);
    });
    std::ranges::reverse(state.reals);
    return 0.0;
  };
  EXPECT_THAT(check_numeric_step(StepProperty::detailed_balance, space, symmetric_scan), Holds());
}

TEST(StatisticalFallback, DetectsAnAsymmetricTieRule) {
  const NumericStep step = [](DoubleState& state, NumericSource& random, const DensityFunction& log_density) {
    const DoubleState next{0, {}, {random.normal(state.reals[0], 1)}};
    const double log_ratio = log_density(next) - log_density(state);
    if (log_ratio == 0 ? next.reals > state.reals : std::log(random.uniform()) < log_ratio) {
      state = next;
    }
    return 0.0;
  };
  const Verdict verdict = check_numeric_step(StepProperty::detailed_balance, make_block_space(1), step);
  EXPECT_THAT(verdict, Fails());
  EXPECT_THAT(explain_verdict(verdict), HasSubstr("plateau"));
}

TEST(StatisticalFallback, IgnoresRoundingErrorsOfTheState) {
  const NumericStep propose = [](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
    state.reals = {random.normal(state.reals[0], 1), state.reals[1] * 0.1 * 10};
    return 0.0;
  };
  EXPECT_THAT(check_numeric_step(StepProperty::hastings_ratio, make_block_space(2), propose), Holds());
}

TEST(StatisticalFallback, FindsANarrowCorrelatedDensityFarFromTheOrigin) {
  const DensityFunction log_density = [](const DoubleState& state) {
    const double along = (state.reals[0] - 1e4) / 1e-3;
    const double across = (state.reals[1] - state.reals[0]) / 1e-4;
    return -(along * along + across * across) / 2 - 1e5;
  };
  const StateSpace space = make_block_space(2);
  EXPECT_THAT(check_numeric_step(StepProperty::invariance, space, make_systematic_scan(2e-4, true), log_density),
              Holds());
  EXPECT_THAT(check_numeric_step(StepProperty::hastings_ratio, space, make_drifting_proposal(1e-4, 0.25), log_density),
              Fails());
}

TEST(StatisticalFallback, PreservesItsFalseAlarmRateWhereTheWeightsAreUnbounded) {
  const DensityFunction log_density = [](const DoubleState& state) {
    return -0.75 * std::log1p(state.reals[0] * state.reals[0]);
  };
  // The exact sampler of Student's law with 1/2 degree of freedom moves between the centre and the far tails.
  const NumericStep redraw = [](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
    state.reals[0] = random.student_t(0.5) * std::numbers::sqrt2;
    return 0.0;
  };
  for (const StepProperty property : {StepProperty::detailed_balance, StepProperty::invariance}) {
    EXPECT_THAT(check_numeric_step(property, make_block_space(1), redraw, log_density), testing::Not(Fails()));
  }
}

TEST(StatisticalFallback, ReplaysAStepThatLeavesTheSupport) {
  const Verdict verdict = check_numeric_step(StepProperty::invariance, make_block_space(1, Interval::above(0)),
                                             make_drifting_proposal(1, 0));
  ASSERT_THAT(verdict, Fails());
  const Witness::Replay& replay = verdict.witness().replay.value();
  ASSERT_EQ(replay.draws.size(), 1U);
  EXPECT_THAT(replay.next_state, testing::ElementsAre(replay.state.at(0) + replay.draws[0]));
  EXPECT_LT(replay.next_state.at(0), 0);
}

TEST(StatisticalFallback, FailsOnANanRatioOnlyWithinTheSupport) {
  const auto check_above = [](double lower) {
    return check_numeric_step(StepProperty::hastings_ratio, make_block_space(1, Interval::above(0)),
                              [=](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
                                state.reals[0] += random.normal();
                                return 0 * std::sqrt(state.reals[0] - lower);
                              });
  };
  EXPECT_THAT(check_above(0), Holds());
  EXPECT_THAT(check_above(0.5).get_reason(), HasSubstr("ratio is NaN"));
}

TEST(StatisticalFallback, DistinguishesUnderflowFromClamping) {
  const StateSpace space = make_block_space(1, Interval::above(0));
  const auto make_gamma_density = [](double shape) {
    return [=](const DoubleState& state) { return (shape - 1) * std::log(state.reals[0]) - state.reals[0]; };
  };
  const NumericStep redraw = [](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
    state.reals[0] = random.gamma(0.005, 1);
    return 0.0;
  };
  const Verdict underflow =
      check_numeric_step(StepProperty::detailed_balance, space, redraw, make_gamma_density(0.005));
  EXPECT_THAT(underflow, Holds());
  EXPECT_THAT(explain_verdict(underflow), HasSubstr("within rounding of the support's boundary"));

  const NumericStep clamp = [](DoubleState& state, NumericSource& random, const DensityFunction& /*log_density*/) {
    const double next = std::max(random.normal(state.reals[0], 1), 0.0);
    state.reals[0] = random.bernoulli(std::exp(state.reals[0] - next)) ? next : state.reals[0];
    return 0.0;
  };
  EXPECT_THAT(check_numeric_step(StepProperty::detailed_balance, space, clamp, make_gamma_density(1)), Fails());
}

TEST(StatisticalFallback, IsUndecidedWithoutPower) {
  const StateSpace space = make_block_space(1);
  EXPECT_THAT(check_numeric_step(StepProperty::invariance, space, make_drifting_proposal(0, 0)), IsUndecided());
  const Verdict empty = check_numeric_step(StepProperty::invariance, make_block_space(20), make_drifting_proposal(1, 0),
                                           [](const DoubleState& /*state*/) { return -HUGE_VAL; });
  EXPECT_THAT(empty, IsUndecided());
  EXPECT_THAT(empty.get_reason(), HasSubstr("found no state"));
}

TEST(StatisticalFallback, IsUndecidedAfterTheTimeout) {
  const NumericStep loop = [](DoubleState& /*state*/, NumericSource& random, const DensityFunction& /*log_density*/) {
    while (random.uniform() < 2) {
    }
    return 0.0;
  };
  const Verdict verdict = check_numeric_step(StepProperty::invariance, make_block_space(1), loop, {},
                                             {.timeout = std::chrono::milliseconds{20}});
  EXPECT_THAT(verdict, IsUndecided());
  EXPECT_EQ(verdict.get_reason(), "the check exceeded its timeout of 0.02 s");
}

TEST(StatisticalFallback, PropagatesExceptionsAndRejectsInvalidOptions) {
  const auto check_with = [](const StepOptions& options) {
    return check_numeric_step(
        StepProperty::invariance, make_block_space(1),
        [](DoubleState& /*state*/, NumericSource& /*random*/, const DensityFunction& /*log_density*/) -> double {
          throw std::range_error{"step"};
        },
        {}, options);
  };
  EXPECT_THROW(check_with({}), std::range_error);
  EXPECT_EQ(get_input_error([&] { check_with({.draw_count = 0}); }), "StepOptions: draw_count must be positive, got 0");
  EXPECT_EQ(get_input_error([&] { check_with({.false_alarm_rate = 1}); }),
            "StepOptions: false_alarm_rate must be in (0, 1), got 1");
  EXPECT_EQ(get_input_error([&] { check_with({.timeout = std::chrono::seconds{-1}}); }),
            "StepOptions: timeout must be non-negative, got -1 s");
}

}  // namespace
}  // namespace hastings
