// Uses only the non-template interface, as language bindings do.
#include <cmath>
#include <hastings/detail/step/transition_enumeration.hpp>

#include "support.hpp"

namespace hastings {
namespace {

TEST(BranchEnumerator, GivesExactProbabilitiesForRationalArguments) {
  BranchEnumerator enumerator;
  std::vector<Rational> probabilities;
  do {
    const BranchEnumerator::UniformId id = enumerator.draw_uniform();
    if (std::is_lt(enumerator.compare_rational(id, {1, 3}))) {
      const std::vector<Rational> weights{1, 0, 4};
      enumerator.draw_choice(weights, compute_weight_hash(weights));
    } else if (std::is_lt(enumerator.compare_rational(id, {1, 2}))) {
      enumerator.draw_integer(-1, 0);
    }
    probabilities.push_back(enumerator.get_exact_probability());
  } while (enumerator.advance_path());
  EXPECT_EQ(probabilities, (std::vector<Rational>{{1, 15}, {4, 15}, {1, 12}, {1, 12}, {1, 2}}));
}

TEST(BranchEnumerator, SwitchesToRoundedProbabilitiesWithinARun) {
  BranchEnumerator enumerator;
  std::vector<double> probabilities;
  do {
    const BranchEnumerator::UniformId id = enumerator.draw_uniform();
    if (enumerator.draw_integer(0, 1) == 1 && std::is_gt(enumerator.compare_rational(id, {1, 4}))) {
      enumerator.compare_float(id, 0.375);
    }
    probabilities.push_back(enumerator.get_probability().to_double());
    EXPECT_EQ(enumerator.is_exact(), probabilities.size() <= 2);
    EXPECT_EQ(enumerator.is_exact(), enumerator.get_probability().relative_error == 0);
  } while (enumerator.advance_path());
  EXPECT_THAT(probabilities, ::testing::Pointwise(::testing::DoubleEq(), {0.5, 0.125, 0.0625, 0.3125}));
}

TEST(BranchEnumerator, ResolvesCloseRationalThresholdsAfterRounding) {
  BranchEnumerator enumerator;
  enumerator.start_enumeration({.scripted_outcomes = {{0, 1}}});
  const BranchEnumerator::UniformId id = enumerator.draw_uniform();
  enumerator.compare_rational(id, {1, 3});
  enumerator.compare_float(id, 0.25);  // certain, so the interval stays exact
  enumerator.compare_rational(id, Rational{1, 3} + parse_exact_number("1e-40"));
  EXPECT_DOUBLE_EQ(enumerator.get_probability().to_double(), 1e-40);
}

TEST(BranchEnumerator, ReportsOmittedOutcomesUntilTheNextStart) {
  BranchEnumerator enumerator;
  enumerator.compare_log(enumerator.draw_uniform(), -HUGE_VAL);
  EXPECT_THAT(enumerator.get_omitted_outcomes(), ::testing::FieldsAre(true, false, false));
  enumerator.compare_float(enumerator.draw_uniform(), 0);
  enumerator.compare_log(enumerator.draw_uniform(), 2 * min_log_probability);
  EXPECT_THAT(enumerator.get_omitted_outcomes(), ::testing::FieldsAre(true, true, true));
  enumerator.start_enumeration({});
  EXPECT_EQ(enumerator.compare_float(enumerator.draw_uniform(), std::nanl("")), std::partial_ordering::unordered);
  EXPECT_THAT(enumerator.get_omitted_outcomes(), ::testing::FieldsAre(false, true, false));
  EXPECT_THAT(enumerator.get_trace().format_replay(), HasSubstr("with NaN"));
}

TEST(BranchEnumerator, ThrowsOnAnInvalidIdRangeOrScriptedOutcome) {
  BranchEnumerator enumerator;
  EXPECT_THAT(get_input_error([&] { enumerator.compare_float(0, 0.5); }),
              HasSubstr("0 uniforms of the current run, got 0"));
  EXPECT_THAT(get_input_error([&] { enumerator.draw_unsigned(0, std::numeric_limits<std::uint64_t>::max()); }),
              HasSubstr("integer: last - first must be below 100000000"));
  enumerator.start_enumeration({.scripted_outcomes = {{7}}});
  EXPECT_THAT(get_input_error([&] { enumerator.draw_integer(1, 6); }),
              HasSubstr("outcomes[0] must be a possible outcome of its draw, got 7"));
}

/// Metropolis with a uniform proposal, for the weights 1, 2, 3. It is correct if `bias` is 1.
class IndependenceStep final : public IndexedStep {
 public:
  explicit IndependenceStep(int bias) : bias_{bias} {}
  PointId run_step(PointId from, BranchEnumerator& enumerator) override {
    const std::int64_t to = enumerator.draw_integer(0, 2);
    const Rational ratio{1 + to, 1 + from * bias_};
    return std::is_lt(enumerator.compare_rational(enumerator.draw_uniform(), ratio)) ? static_cast<PointId>(to) : from;
  }
  [[nodiscard]] std::size_t get_state_count() const override { return 3; }
  [[nodiscard]] std::string format_state(PointId id) const override { return "s" + std::to_string(id); }

 private:
  std::int64_t bias_;
};

TEST(IndexedStep, GetsAVerdictWithoutAStateType) {
  const Weights weights = Weights::from_values(std::vector<Rational>{1, 2, 3});
  EXPECT_THAT(is_reversible(enumerate_indexed_step(std::make_shared<IndependenceStep>(1), weights)),
              matchers::IsProved());
  const EnumeratedChain biased = enumerate_indexed_step(std::make_shared<IndependenceStep>(2), weights);
  EXPECT_THAT(is_reversible(biased), Fails());
  EXPECT_EQ(biased.format_replay(2, 0), "Branches::replaying({0, 1}): integer(0, 2) = 0, uniform < 0.2");
}

TEST(IndexedStep, ThrowsOnInvalidOptions) {
  IndependenceStep step{1};
  EXPECT_EQ(get_input_error([&] { enumerate_transitions(step, {.unexplored = 2}); }),
            "enumerate: options.unexplored must be in [0, 1), got 2");
  EXPECT_EQ(get_input_error([&] { enumerate_transitions(step, {.most_branches = 0}); }),
            "enumerate: options.most_branches must be positive, got 0");
}

}  // namespace
}  // namespace hastings
