#include "support.hpp"

namespace hastings {
namespace {

TEST(Rules, AgreeOnRationalsValuesAndDoubles) {
  const auto evaluate_all_rules = []<class Number>(const Number& a, const Number& b, const Number& k) {
    const RuleInputs<Number> inputs{a, b};
    const std::array<RuleInputs<Number>, 1> stages{{{k, b}}};
    return std::array<Number, 5>{metropolis(inputs), barker(inputs), hastings_form<Number>(inputs, 1 / k),
                                 delayed<Number>(inputs, stages), two_stage<Number>(1 / a, b, k)};
  };
  // a = 4, b = 2, k = 3
  const std::array<Rational, 5> expected{Rational{1, 2}, {1, 3}, {1, 9}, {1, 2}, {1, 2}};
  const std::array<Value, 5> symbolic =
      evaluate_all_rules(Value{Affine::make_variable(0)}, Value{Affine::make_variable(1)}, Value{3});
  EXPECT_EQ(evaluate_all_rules(Rational{4}, Rational{2}, Rational{3}), expected);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(symbolic.at(i)(Point{4, 2}).get_constant(), expected.at(i));
    EXPECT_DOUBLE_EQ(evaluate_all_rules(4.0, 2.0, 3.0).at(i), expected.at(i).to_double());
  }
}

TEST(RuleForms, HaveEqualAcceptanceProbability) {
  RandomInstances random{8};
  for (int i = 0; i < 200; ++i) {
    const Rational a = random.sample_weight();
    const Rational b = random.sample_weight();
    const Rational k = random.sample_weight();
    const Rational alpha = two_stage(1 / a, b, k);
    const auto [s, bound, m] = RuleForms<Rational>::from_k(a, b, k);
    ASSERT_EQ(hastings_form<Rational>({a, b}, s), alpha);
    ASSERT_EQ(accept_reject(b, bound), alpha);
    ASSERT_EQ(minorizing(1 / a, m), alpha);
  }
}

class ContinuousRules : public testing::Test {
 protected:
  [[nodiscard]] Verdict check_rule_reversibility(const Rule& rule) const {
    return is_reversible(hastings_kernel(target, moves, rule), target);
  }
  [[nodiscard]] Expression parse_pair_formula(std::string_view text) const { return parse_formula(line.pairs(), text); }

  Space line;
  Measure target = make_density(line, "0 < x < 1", "1 + x") + dirac(0);
  Kernel moves =
      proposal(line, {update(line, "x", Interval::open(0, 1)).with_weight(2 - line["x'"]).chosen_with(Rational{1, 2}),
                      death(line, "x").chosen_with(Rational{1, 2})});
};

TEST_F(ContinuousRules, AreReversibleUnderTheoremHypotheses) {
  // For this target and proposal, a and b range from 3/2 to 6.
  for (const Rule& rule :
       {Rule::barker(), Rule::hastings(parse_pair_formula("(1 + x*x')/2")),
        Rule::delayed({parse_pair_formula("1 + x"), parse_pair_formula("3 - x")}),
        Rule::two_stage(parse_pair_formula("2 + x + x'")), Rule::accept_reject(6), Rule::minorizing(Rational{3, 2})}) {
    EXPECT_THAT(check_rule_reversibility(rule), Holds()) << rule.name();
    EXPECT_THAT(dominates(hastings_kernel(target, moves), hastings_kernel(target, moves, rule), target), Holds())
        << rule.name();
    EXPECT_THAT(dominates(hastings_kernel(target, moves, rule), hastings_kernel(target, moves), target), Fails())
        << rule.name();
  }
}

TEST_F(ContinuousRules, FailIfHypothesesAreViolated) {
  for (const Rule& rule :
       {Rule::hastings(parse_pair_formula("(1 + x)/2")), Rule::two_stage(parse_pair_formula("1 + x")),
        Rule::accept_reject(5), Rule::minorizing(2), Rule::custom(parse_pair_formula("1/2"))}) {
    EXPECT_THAT(check_rule_reversibility(rule), Fails()) << rule.name();
  }
}

TEST_F(ContinuousRules, RejectAcceptanceOutsideUnitInterval) {
  EXPECT_THAT(get_input_error([&] { (void)check_rule_reversibility(Rule::accept_reject(-1)); }),
              HasSubstr("M: must be non-negative"));
  EXPECT_THAT(get_input_error([&] { (void)check_rule_reversibility(Rule::hastings(2)); }), HasSubstr("at most 1"));
  EXPECT_THAT(get_input_error([&] { (void)check_rule_reversibility(Rule::custom(parse_pair_formula("x' - 1/2"))); }),
              HasSubstr("negative"));
}

TEST(Rules, DensityRulesRequireReferenceAndNoFactor) {
  const Space line;
  const Measure target = uniform(Interval::open(0, 1));
  const auto get_two_stage_error = [&](const MoveDescription& move) {
    return get_input_error([&] { hastings_kernel(target, proposal(line, {move}), Rule::two_stage()); });
  };
  EXPECT_THAT(get_two_stage_error(affine_map(line, {{"x", 1 - line["x"]}})), HasSubstr("requires a reference"));
  EXPECT_THAT(get_two_stage_error(window(line, "x", 1).with_factor(1)), HasSubstr("no factor"));
}

TEST(Compose, PowersFollowTheTwoStateFormula) {
  // P^n(0, 0) = b/(a + b) + a/(a + b) (1 - a - b)^n
  const Rational a{1, 3};
  const Rational b{1, 5};
  const Kernel kernel = matrix_kernel({{1 - a, a}, {b, 1 - b}});
  for (const std::int64_t n : {0, 1, 2, 7, 20}) {
    EXPECT_EQ(row(power(kernel, static_cast<std::size_t>(n)), {0}).stay, (b + a * pow(1 - a - b, n)) / (a + b));
  }
}

TEST(Compose, ProductsAndMixturesPreserveOrderAndWeights) {
  const Kernel cycle = matrix_kernel({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  const Kernel swap = matrix_kernel({{0, 1, 0}, {1, 0, 0}, {0, 0, 1}});
  EXPECT_EQ(row(product(cycle, swap), {1}).moves, discrete({0, 0, 1}));
  EXPECT_EQ(row(product(swap, cycle), {1}).stay, 1);
  EXPECT_EQ(row(mixture({{Rational{1, 4}, cycle}, {Rational{1, 2}, swap}}), {1}).moves,
            discrete({Rational{1, 2}, 0, Rational{1, 4}}));
  EXPECT_THROW(mixture({{1, cycle}, {1, swap}}), InputError);
}

TEST(Sweep, ReportsNonInvariantMoveUnlessLaterMoveRestoresTarget) {
  const Space line;
  const Measure target = uniform(Interval::open(0, 1));
  const Sweep::Step halve{"halve", proposal(line, {affine_map(line, {{"x", line["x"] / 2}})})};
  const Sweep::Step redraw{"redraw", independent_proposal(target)};
  const Sweep::Step shrink{"shrink", proposal(line, {{.to = parse_pair_conditions(line, "0 < x' < x")}})};
  EXPECT_THAT(is_invariant(Sweep{{halve, redraw}}, target), Holds());
  const Verdict failing_verdict = is_invariant(Sweep{{redraw, halve}}, target);
  EXPECT_THAT(failing_verdict, Fails());
  EXPECT_THAT(failing_verdict.get_reason(), HasSubstr("\"halve\""));
  EXPECT_EQ(failing_verdict.mass(), Rational(1, 2));
  // After "shrink" the density is -log x.
  const Verdict undecided_verdict = is_invariant(Sweep{{shrink, redraw}}, target);
  EXPECT_THAT(undecided_verdict, IsUndecided());
  EXPECT_THAT(undecided_verdict.get_reason(), HasSubstr("\"shrink\""));
}

TEST(Sweep, IsProvedReversibleOnlyIfPalindromic) {
  const Space plane = make_real_space({"a", "b"});
  const Measure target = make_density(plane, "0 < a < 1, 0 < b < 1", "a + b");
  const auto make_sweep_step = [&](const char* name) {
    return Sweep::Step{name, hastings_kernel(target, proposal(plane, {update(plane, name, Interval::open(0, 1))}))};
  };
  EXPECT_THAT(is_invariant(Sweep{{make_sweep_step("a"), make_sweep_step("b")}}, target), Holds());
  EXPECT_THAT(is_reversible(Sweep{{make_sweep_step("a"), make_sweep_step("b")}}, target), IsUndecided());
  EXPECT_THAT(is_reversible(Sweep{{make_sweep_step("a"), make_sweep_step("b"), make_sweep_step("a")}}, target),
              Holds());
}

}  // namespace
}  // namespace hastings
