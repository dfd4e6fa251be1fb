#include <algorithm>
#include <array>
#include <cmath>
#include <hastings/eigen.hpp>
#include <random>

#include "prover/numeric_environment.hpp"
#include "support.hpp"

namespace hastings {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

static_assert(RandomSource<StepSource<double>> && RandomSource<StepSource<Symbolic>> && RandomSource<ReplaySource>);
static_assert(!std::is_copy_constructible_v<StepSource<double>> && !std::is_move_constructible_v<StepSource<Symbolic>>);
static_assert(std::uniform_random_bit_generator<StepSource<Symbolic>>);

/// Runs a proposal once on doubles, through the adapters.
struct AdaptedRun {
  AdaptedRun(auto propose, const auto& space_or_target, FlatState<double> start, const std::vector<double>& script = {})
      : state{std::move(start)} {
    auto target = detail::make_target(space_or_target);
    run_problem(
        detail::make_step_problem<true>(StepProperty::hastings_ratio, propose, target.space, target.log_density),
        script);
  }
  void run_problem(const StepProblem& problem, const std::vector<double>& script) {
    Random random{1};
    const prover::Deadline deadline{std::chrono::seconds{0}};
    prover::NumericEnvironment environment{problem, {prover::Instance::Kind::linear, 1}, random, deadline};
    auto scripted = script.begin();
    log_ratio = environment.replay_step(state, records, [&](prover::DrawRecord<double>& draw) {
      for (double& value : draw.values) {
        value = scripted != script.end() ? *scripted++ : value;
      }
    });
    is_in_space = problem.space.contains(state);
    untraceable_reason = problem.untraceable_reason;
    EXPECT_EQ(static_cast<bool>(problem.symbolic.run_step), untraceable_reason.empty());
  }

  FlatState<double> state;
  double log_ratio = 0;
  bool is_in_space = false;
  std::string untraceable_reason;
  std::vector<prover::DrawRecord<double>> records;
};

TEST(StepAdapter, ConvertsATupleState) {
  const AdaptedRun run{
      [](auto& state, auto& random, const auto& log_density) {
        auto& [scale, index, weights, labels] = state;
        scale *= random.lognormal(0, Rational{1, 2});
        index = static_cast<int>(random.choice({scale, 1, Rational{1, 3}}));
        weights = random.dirichlet(weights);
        labels[1] = random.integer(0, 5) + random.poisson(scale);
        return log_density(state);
      },
      Target{std::tuple{Interval::above(0), IntegerSpace{0, 2}, SimplexSpace{2}, IntegerVectorSpace{2, 0, 5}},
             [](const auto& state) { return -std::get<0>(state); }},
      {0, {0, 4, 4}, {3, 0.5, 0.5}},
      {2, 1, 0.25, 0.75, 3, 2}};
  EXPECT_THAT(run.state.integers, ElementsAre(1, 4, 5));
  EXPECT_THAT(run.state.reals, ElementsAre(6, 0.25, 0.75));
  EXPECT_EQ(run.log_ratio, -6);
  EXPECT_EQ(run.untraceable_reason, "");
  ASSERT_EQ(run.records.size(), 5U);
  EXPECT_THAT(run.records[1].parameters, ElementsAre(6, 1, DoubleNear(1.0 / 3, 1e-15)));
}

TEST(StepAdapter, FindsTheComponentByLengthAndIntegerRange) {
  const UnionSpace space{std::tuple{IntegerSpace{0, 0}, RealSpace{0}}, std::tuple{IntegerSpace{0, 0}, RealSpace{2}},
                         std::tuple{IntegerSpace{1, 2}, OrderedSpace{2}}};
  const auto jump_to = [&](int index, const std::vector<double>& values) {
    return AdaptedRun{[&](auto& state, auto& /*random*/, const auto& log_density) {
                        state = {index, {}};
                        std::get<1>(state).assign(values.begin(), values.end());
                        return log_density(state);
                      },
                      space,
                      {0, {0}, {}}};
  };
  EXPECT_EQ(jump_to(0, {}).state.component, 0U);
  EXPECT_EQ(jump_to(0, {2, 1}).state.component, 1U);
  EXPECT_EQ(jump_to(2, {1, 2}).state.component, 2U);
  EXPECT_EQ(jump_to(0, {1}).state.component, std::nullopt);
  EXPECT_TRUE(std::isfinite(jump_to(2, {1, 2}).log_ratio));
  for (const AdaptedRun& run : {jump_to(2, {1, 1}), jump_to(3, {1, 2}), jump_to(0, {1}), jump_to(0, {1, HUGE_VAL})}) {
    EXPECT_FALSE(run.is_in_space);
    EXPECT_EQ(run.log_ratio, -HUGE_VAL);
  }
}

TEST(StepAdapter, ComparesBoundsExactly) {
  const StateSpace space = detail::make_state_space(RealSpace{1, Interval::left_open(0, {1, 10})}.get_layout());
  EXPECT_FALSE(space.contains({0, {}, {0}}));
  EXPECT_FALSE(space.contains({0, {}, {0.1}}));
  EXPECT_TRUE(space.contains({0, {}, {std::nextafter(0.1, 0)}}));
}

TEST(StepAdapter, RejectsInvalidSpaces) {
  EXPECT_EQ(get_input_error([] { RealSpace{-1}; }), "RealSpace: count must be at least 0, got -1");
  EXPECT_EQ(get_input_error([] { SimplexSpace{0}; }), "SimplexSpace: count must be at least 1, got 0");
  EXPECT_EQ(get_input_error([] { IntegerSpace{2, 1}; }), "IntegerSpace: last must be at least first = 2, got 1");
  EXPECT_THAT(get_input_error([] { Target{Interval::point(1)}; }), HasSubstr("Interval: the upper bound"));
  EXPECT_THAT(get_input_error([] {
                UnionSpace{RealSpace{2}, RealSpace{1}, SimplexSpace{2}};
              }),
              HasSubstr("parts[0] and parts[2]"));
  EXPECT_THAT(get_input_error([] {
                UnionSpace{std::vector{IntegerSpace{0, 1}, IntegerSpace{1, 2}}};
              }),
              HasSubstr("parts[0] and parts[1]"));
  EXPECT_EQ(get_input_error([] { cast_space<std::array<double, 2>>(RealSpace{3}); }),
            "cast_space: field 0 of State must have size 3, got 2");
  EXPECT_THAT(get_input_error([] { cast_space<Eigen::VectorXi>(RealSpace{3}); }), HasSubstr("must hold double"));
  EXPECT_THAT(get_input_error([] { Parameter{"h", Interval::open(1, 1)}; }), HasSubstr("must not be empty"));
}

TEST(StepAdapter, InstantiatesUntraceableCodeOnlyOnDoubles) {
  const auto get_reason = [](auto propose, const auto& target) {
    return AdaptedRun{propose, target, {0, {}, {1}}}.untraceable_reason;
  };
  const Interval line;
  EXPECT_EQ(get_reason([](double& x, auto& random) { return std::log(x += random.uniform()); }, line),
            "the step accepts only doubles");
  EXPECT_THAT(get_reason([](auto& x, Random& random) { return std::log(x += random.uniform()); }, line),
              HasSubstr("random source"));
  EXPECT_THAT(
      get_reason([](auto& x, EngineSource<std::mt19937>& random) { return std::log(x += random.uniform()); }, line),
      HasSubstr("random source"));
  EXPECT_THAT(get_reason([sum = 0.0](auto& x, auto& /*random*/) mutable { return sum += x; }, line),
              HasSubstr("not const"));
  EXPECT_EQ(
      get_reason([](auto& x, auto& /*random*/) { return std::log(x[0]); },
                 Target{cast_space<Eigen::VectorXd>(RealSpace{1}), [](const Eigen::VectorXd& x) { return -x[0]; }}),
      "the log density accepts only doubles");
}

template <class Step>
bool is_source_copied(Step /*step*/) {
  using Source =
      typename decltype(detail::select_source<Step, double, StepSource<double>, Random, std::mt19937>())::type;
  return detail::CopiesSource<Step, double, Source>;
}

TEST(StepAdapter, DetectsASourceTakenByValue) {
  EXPECT_TRUE(is_source_copied([](auto& x, auto random) { x = random.normal(); }));
  EXPECT_TRUE(is_source_copied([](auto& /*x*/, auto /*random*/, const auto& /*log_density*/) {}));
  EXPECT_TRUE(is_source_copied([](auto& /*x*/, Random /*random*/) {}));
  EXPECT_TRUE(is_source_copied([](double& /*x*/, std::mt19937 /*engine*/) {}));
  EXPECT_FALSE(is_source_copied([](auto& /*x*/, auto&& /*random*/) {}));
  EXPECT_FALSE(is_source_copied([](auto& /*x*/, const auto& /*random*/) {}));
  EXPECT_FALSE(is_source_copied([](auto& /*x*/, Random& /*random*/) {}));
}

TEST(StepAdapter, SupportsStandardShuffle) {
  const AdaptedRun run{[](auto& x, auto& random) {
                         std::shuffle(x.begin(), x.end(), random);
                         return 0;
                       },
                       RealSpace{3},
                       {0, {}, {1, 2, 3}}};
  EXPECT_THAT(run.state.reals, ::testing::UnorderedElementsAre(1, 2, 3));
}

TEST(StepAdapter, SupportsEigenStates) {
  const Eigen::MatrixXd shear{{1, 2}, {0, 1}};
  const AdaptedRun run{[&](auto& x, auto& random, const auto& log_density) {
                         const auto start = x;
                         x = shear * x + random.normal() * Eigen::Vector2d{1, 0} + 0 * log_density.gradient(x);
                         x += 0.5 * (x - x).array().exp().matrix();
                         return x.dot(start) + x.squaredNorm() + shear.col(0).dot(x) + log_density(2 * start);
                       },
                       Target{cast_space<Eigen::VectorXd>(RealSpace{2}), [](const auto& x) { return -x.norm(); }},
                       {0, {}, {3, 4}},
                       {0.5}};
  EXPECT_THAT(run.state.reals, ElementsAre(12, 4.5));
  EXPECT_EQ(run.log_ratio, 54 + 164.25 + 12 - 10);
  EXPECT_EQ(run.untraceable_reason, "");
}

TEST(StepAdapter, EvaluatesUnknownsOnlyWithinACheck) {
  const Parameter width{"width", Interval::open(2, 3)};
  const UnknownFunction energy{"energy"};
  const AdaptedRun run{[&](auto& x, auto& random) {
                         static_assert(std::same_as<decltype(energy(1, random)), decltype(random.normal())>);
                         x = {width.get_value(x), energy(x, 1) - energy(std::tuple{x[0], x[1]}, random, 1)};
                         return std::normal_distribution{}(random);
                       },
                       cast_space<std::array<double, 2>>(RealSpace{2}),
                       {0, {}, {3, 4}}};
  EXPECT_THAT(run.state.reals, ElementsAre(DoubleNear(2.5, 0.499), 0));
  EXPECT_THAT(get_input_error([&] { return width.get_value(1.0); }), HasSubstr("only while a check runs"));
  EXPECT_THAT(get_input_error([&] { energy(1.0); }), HasSubstr("only while a check runs"));
}

TEST(StepAdapter, TimesOutInAnEndlessLoop) {
  const auto propose = [](double& x, auto& random) {
    while (x > 0) {
      x = random.uniform();
    }
    return 0;
  };
  EXPECT_THROW(AdaptedRun(propose, Interval{}, {0, {}, {1}}), prover::Timeout);
}

TEST(ReplaySource, ReturnsTheDrawsInOrder) {
  ReplaySource random{{1.5, 0.25, 2, 0.125, 0.875, 7}};
  EXPECT_EQ(random.normal(10, 2), 1.5);
  EXPECT_TRUE(random.bernoulli(Rational{1, 3}));
  EXPECT_EQ(random.choice({1, 1, 1}), 2U);
  EXPECT_THAT(random.dirichlet({1, 2}), ElementsAre(0.125, 0.875));
  EXPECT_EQ(get_input_error([&] { random.integer(0, 5); }),
            "ReplaySource: draws[5] must be an integer from 0 to 5, got 7");
  EXPECT_EQ(get_input_error([&] { random.uniform(); }),
            "ReplaySource: draws has 6 element(s), but the step needs more");
}

template <class Scalar>
std::vector<double> evaluate_scalar_functions(Scalar x) {
  const auto nan = std::numeric_limits<Scalar>::quiet_NaN();
  const auto infinity = std::numeric_limits<Scalar>::infinity();
  Scalar counter = x;
  const std::vector<RealArgument<Scalar>> values{-x,
                                                 log1p(x / 4),
                                                 expm1(x),
                                                 cbrt(x),
                                                 pow(x, 3),
                                                 fabs(x),
                                                 abs(x),
                                                 min(1, x),
                                                 max(x, 0),
                                                 min(x, nan),
                                                 min(nan, x),
                                                 max(nan, x),
                                                 fmin(nan, x),
                                                 fmax(x, nan),
                                                 clamp(x, -1, 0.25),
                                                 copysign(2, x),
                                                 tgamma(x),
                                                 erfc(x),
                                                 normal_cdf(x),
                                                 tan(x),
                                                 sinh(x),
                                                 cosh(x),
                                                 tanh(x),
                                                 asinh(x),
                                                 acosh(x),
                                                 atanh(x),
                                                 atan2(x, 2),
                                                 hypot(x, 2),
                                                 log2(x),
                                                 log10(x),
                                                 exp2(x),
                                                 floor(x),
                                                 ceil(x),
                                                 round(x),
                                                 trunc(x),
                                                 fmod(x, 0.75),
                                                 fmod(x, HUGE_VAL),
                                                 isnan(log(x)),
                                                 isinf(1 / (x - 0.5)),
                                                 isfinite(sqrt(x)),
                                                 x != nan,
                                                 x >= nan,
                                                 x <= Rational{1, 2},
                                                 0 > x,
                                                 std::is_lt(x <=> 0.5),
                                                 std::is_eq(0.5 <=> x),
                                                 std::is_gt(x <=> 0.5),
                                                 (x <=> nan) == std::partial_ordering::unordered,
                                                 counter++,
                                                 ++counter,
                                                 counter--,
                                                 --counter,
                                                 lround(x),
                                                 rint(x),
                                                 rint(x + 1),
                                                 nearbyint(x),
                                                 signbit(x),
                                                 fma(2, 3, x),
                                                 remainder(x, 1),
                                                 remainder(x, infinity),
                                                 hypot(-infinity, nan),
                                                 hypot(nan, x),
                                                 asinh(x * infinity)};
  std::vector<double> results(values.size());
  std::ranges::transform(values, results.begin(), [](const Scalar& value) { return static_cast<double>(value); });
  return results;
}

TEST(Symbolic, ComputesAsADoubleOutsideATrace) {
  for (const double x : {-2.5, -0.3, 0.5, 1.7}) {
    EXPECT_THAT(evaluate_scalar_functions<Symbolic>(x),
                Pointwise(::testing::NanSensitiveDoubleNear(1e-12), evaluate_scalar_functions(x)))
        << x;
  }
}

}  // namespace
}  // namespace hastings
