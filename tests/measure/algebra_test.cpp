#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

Space make_trial_space(int trial) { return Space::make_real(trial % 2 == 0 ? 1 : 2); }

/// The multiples of 1/8 in [-1/8, 9/8]^size, which include boundary points of the random sets.
std::vector<Point> list_grid_points(std::size_t size) {
  std::vector<Point> points{{}};
  for (std::size_t i = 0; i < size; ++i) {
    for (const Point& prefix : std::exchange(points, {})) {
      for (int numerator = -1; numerator <= 9; ++numerator) {
        points.emplace_back(prefix).emplace_back(numerator, 8);
      }
    }
  }
  return points;
}

Amount integrate_formula(std::string_view formula, const Measure& measure) {
  return compute_integral(parse_formula(measure.space(), formula), measure);
}

TEST(SetAlgebra, MatchesBooleanOperationsAtEveryGridPoint) {
  RandomInstances generator{1};
  for (int trial = 0; trial < 40; ++trial) {
    const Space space = make_trial_space(trial);
    const Set a = generator.sample_set(space);
    const Set b = generator.sample_set(space);
    const Set c = generator.sample_set(space);
    const Set result = ((a | b) - c) | (c & ~a);
    for (const Point& point : list_grid_points(space.size())) {
      const bool is_expected = c.contains(point) ? !a.contains(point) : a.contains(point) || b.contains(point);
      ASSERT_EQ(std::ranges::count_if(result.get_regions(), [&](const Region& r) { return r.contains(point); }),
                is_expected ? 1 : 0);
    }
    const Measure measure = generator.sample_measure(space, 3);
    EXPECT_EQ(measure.mass(a | b) + measure.mass(a & b), measure.mass(a) + measure.mass(b));
    EXPECT_EQ(measure.mass(a) + measure.mass(~a), measure.total_mass());
  }
}

TEST(SetAlgebra, ComplementCountsOnlyDeclaredStates) {
  const Space space{{Coordinate::parse("sky in {rain, cloud, sun}"), Coordinate::parse("k in 0..3")}};
  EXPECT_EQ(lebesgue(~(Set::parse(space, "sky = cloud") | Set::parse(space, "k >= 3"))).total_mass(), 6);
  EXPECT_TRUE((~Set{space}).get_regions().empty());
  EXPECT_THAT(get_input_error([&] { (void)(Set{space} & Interval::open(0, 1)); }), HasSubstr("different spaces"));
}

TEST(FunctionAlgebra, IsPointwiseAndLinearOnMixedMeasures) {
  RandomInstances generator{2};
  for (int trial = 0; trial < 30; ++trial) {
    const Space space = make_trial_space(trial);
    const Measure first = generator.sample_measure(space, 2);
    const Measure second = generator.sample_measure(space, 2);
    const Measure base = first + second + generator.sample_measure(space, 1);
    const Function f = first.get_density();
    const Function g = second.get_density();
    const Function combination = (2 - f * 3) / (g + 1) - -g / 2;
    for (const Point& point : list_grid_points(space.size())) {
      ASSERT_EQ(combination(point), (2 - f(point) * 3) / (g(point) + 1) + g(point) / 2);
    }
    EXPECT_EQ(with_density(base, f + g), with_density(base, f) + with_density(base, g));
    EXPECT_EQ(with_density(base, f * g), with_density(with_density(base, f), g));
    EXPECT_EQ(compute_integral(f - 2 * g, base),
              with_density(base, f).total_mass() - 2 * with_density(base, g).total_mass());
  }
}

TEST(FunctionAlgebra, DerivativesSatisfyTheSumChainAndQuotientRules) {
  RandomInstances generator{3};
  for (int trial = 0; trial < 20; ++trial) {
    const Space space = make_trial_space(trial);
    const Measure inner = generator.sample_measure(space, 2);
    const Measure middle = inner + generator.sample_measure(space, 1);
    const Measure outer = middle + generator.sample_measure(space, 2);
    const Function inner_density = radon_nikodym(inner, outer);
    const Function middle_density = radon_nikodym(middle, outer);
    EXPECT_EQ(with_density(outer, inner_density + middle_density), inner + middle);
    EXPECT_EQ(with_density(outer, radon_nikodym(inner, middle) * middle_density), inner);
    EXPECT_EQ(with_density(middle, inner_density / middle_density), inner);
    EXPECT_EQ(with_density(outer, 1 - inner_density) + inner, outer);
  }
}

TEST(FunctionAlgebra, DivisionByZeroThrowsOnlyWhereTheValueIsUsed) {
  const Function indicator = make_indicator(Interval::open(0, 1));
  const Function quotient = indicator / make_indicator(Interval::open(0, 1));
  const Measure base = lebesgue(Interval::closed(0, 1));
  EXPECT_EQ(with_density(base, quotient), base);
  EXPECT_THAT(get_input_error([&] { (void)quotient(1); }), HasSubstr("undefined"));
  EXPECT_THAT(get_input_error([&] { with_density(base + dirac(1), quotient); }), HasSubstr("undefined"));
  EXPECT_THAT(get_input_error([&] { (void)(indicator / 0); }), HasSubstr("must be non-zero, got 0"));
  const Function x{Space{}, Space{}["x"]};
  EXPECT_EQ((x * (1 / x))(0), 0);
  EXPECT_EQ(((1 / x) * x)(0), 0);
}

TEST(FunctionAlgebra, MinMaxAndAbsArePointwise) {
  const Function x{Space{}, Space{}["x"]};
  const Measure base = lebesgue(Interval::open(-1, 2)) + dirac(-3);
  EXPECT_EQ(compute_integral(min(1, x), base), -2);
  EXPECT_EQ(compute_integral(max(x, 0), base), 2);
  EXPECT_EQ(compute_integral(min(x, Function{Space{}, 0}), base), Rational(-7, 2));
  EXPECT_EQ(compute_integral(abs(x), base), Rational(11, 2));
}

TEST(SetAlgebra, EqualityComparesBoundariesAndOnlyDeclaredStates) {
  EXPECT_EQ(Interval::open(0, 1) | Interval::closed(1, 2), Set{Interval::left_open(0, 2)});
  EXPECT_NE(Set{Interval::open(0, 2)}, Set{Interval::left_open(0, 2)});
  const Space space{{Coordinate::parse("k in 0..3")}};
  EXPECT_EQ(~Set::parse(space, "k >= 1"), Set::parse(space, "k = 0"));
}

TEST(SetAlgebra, ContainsValidatesThePointSize) {
  const Set set = Set::parse(Space{}.pairs(), "x < x'");
  EXPECT_TRUE(set.contains({0, 1}));
  EXPECT_THAT(get_input_error([&] { (void)set.contains({0}); }), HasSubstr("must have 2 coordinates, got 1"));
}

TEST(MeasureAlgebra, DividesByAnExactAmount) {
  const JointMeasure joint = on_diagonal(lebesgue(Interval::open(0, 2)) + dirac(3));
  EXPECT_EQ(first_marginal(joint / joint.total_mass()).mass(Interval::above(2)), Rational(1, 3));
  EXPECT_THROW(joint / Amount::make_approximate(3, 1), Undecidable);
}

TEST(MeasureAlgebra, DivisionInvertsMultiplication) {
  const JointMeasure joint = make_joint_density("0 < x < 1, x' = 2*x") + on_diagonal(dirac(3));
  const JointMeasure half = joint * 3 / 6;
  EXPECT_EQ(half.total_mass(), 1);
  EXPECT_EQ(first_marginal(half) * 2, first_marginal(joint));
  EXPECT_THAT(get_input_error([&] { (void)(joint / 0); }), HasSubstr("must be positive, got 0"));
  EXPECT_THAT(get_input_error([] { (void)(dirac(0) / -2); }), HasSubstr("must be positive, got -2"));
}

TEST(Integral, MatchesClosedForms) {
  const Space line;
  EXPECT_EQ(integrate_formula("x^2 - 1", uniform(Interval::open(0, 1)) + 2 * dirac(3)), Rational(46, 3));
  EXPECT_EQ(integrate_formula("(x - 3)/x^3", lebesgue(Interval::above(1))), Rational(-1, 2));
  EXPECT_EQ(integrate_formula("(x^2 - 2)/x^4", lebesgue(Interval::above(1))), Rational(1, 3));
  EXPECT_EQ(integrate_formula("0", lebesgue(Set{line})), 0);
  const Space mixed_space{{Coordinate::parse("k in 0..2"), Coordinate::parse("x")}};
  EXPECT_EQ(integrate_formula("2^k * x", make_density(mixed_space, "0 < x < 1")), Rational(7, 2));
  const Amount logarithm = integrate_formula("-1/x", lebesgue(Interval::open(1, 2)));
  EXPECT_NEAR(logarithm.to_double(), -std::numbers::ln2, 1e-9);
}

TEST(Integral, NeverCancelsInfiniteParts) {
  const Space plane = make_real_space({"x", "y"});
  const Measure half_line = lebesgue(Interval::above(0));
  EXPECT_TRUE(integrate_formula("x - 5", half_line).is_infinite());
  EXPECT_THROW(integrate_formula("5 - x", half_line), Undecidable);
  EXPECT_THROW(integrate_formula("x", lebesgue(Set{Space{}})), InputError);
  EXPECT_THROW(integrate_formula("1/x", lebesgue(Interval::open(-1, 1))), InputError);
  // In both cases, an iterated integral is finite.
  EXPECT_THROW(integrate_formula("y", make_density(plane, "-1 < y < 1")), InputError);
  EXPECT_THROW(integrate_formula("(x - y)/(x + y)^3", make_density(plane, "0 < x < 1, 0 < y < 1")), InputError);
}

TEST(Integral, ThrowsIfUndefinedOnASetOfPositiveMeasure) {
  EXPECT_THAT(get_input_error([] { integrate_formula("1/x", dirac(0)); }), HasSubstr("undefined"));
  EXPECT_THAT(get_input_error([] { integrate_formula("1/max(0, x^2 - 2)", lebesgue(Interval::open(0, 2))); }),
              HasSubstr("undefined"));
}

TEST(Pushforward, MatchesMassesOfPreimagesAndChangeOfVariables) {
  RandomInstances generator{4};
  for (std::size_t trial = 0; trial < 90; ++trial) {
    const Space space = Space::make_real(1 + trial % 3);
    const Space image_space = Space::make_real(1 + trial / 3 % 3);
    const Measure measure = generator.sample_measure(space, 3);
    std::vector<Expression> map;
    Conditions image_conditions;
    Conditions preimage_conditions;
    for (std::size_t i = 0; i < image_space.size(); ++i) {
      Expression component = generator.sample_grid_value();
      for (std::size_t j = 0; j < space.size(); ++j) {
        component = component + Rational{generator.sample_integer(-3, 3), 2} * Expression::make_variable(j);
      }
      const Rational bound = generator.sample_grid_value();
      image_conditions.push_back(Expression::make_variable(i) <= bound);
      preimage_conditions.push_back(component <= bound);
      map.push_back(component);
    }
    const Measure image = compute_pushforward(measure, image_space, map);
    EXPECT_EQ(image.total_mass(), measure.total_mass());
    EXPECT_EQ(image.mass(Set{image_space, image_conditions}), measure.mass(Set{space, preimage_conditions}));
    EXPECT_EQ(compute_integral(Expression::make_variable(0) * Expression::make_variable(map.size() - 1), image),
              compute_integral(map.front() * map.back(), measure));
  }
}

TEST(Pushforward, ReproducesTransposeMarginalAndDiagonal) {
  RandomInstances generator{5};
  const Space line;
  const Expression x = line["x"];
  const Expression proposed_x = line["x'"];
  for (int trial = 0; trial < 20; ++trial) {
    const JointMeasure joint{generator.sample_measure(line.pairs(), 3)};
    const Measure marginal = second_marginal(joint);
    EXPECT_EQ(compute_pushforward(joint, {proposed_x, x}), transpose(joint));
    EXPECT_EQ(compute_pushforward(joint, line, {proposed_x}), marginal);
    EXPECT_EQ(compute_pushforward(marginal, line.pairs(), {x, x}), on_diagonal(marginal));
  }
}

TEST(Pushforward, AppliesNoJacobianToIntegerCoordinates) {
  const Space space{{Coordinate::parse("k in 0..2"), Coordinate::parse("x")}};
  const Expression k = space["k"];
  const Expression x = space["x"];
  const Measure measure = make_density(space, "0 < x < 1");
  EXPECT_EQ(compute_pushforward(measure, make_finite_space(5), {2 * k}), discrete({1, 0, 1, 0, 1}));
  EXPECT_EQ(compute_pushforward(measure, Space{}, {k * x}),
            dirac(0) + uniform(Interval::open(0, 1)) + uniform(Interval::open(0, 2)));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(measure, {k + 1, x}); }), HasSubstr("k = 3"));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(measure, {x, k}); }), HasSubstr("only integer values"));
}

TEST(Pushforward, AcceptsAMapThatIsAffineOnEachPiece) {
  const Measure measure = lebesgue(Interval::open(-1, 0)) + lebesgue(Interval::open(0, 1)) + dirac(-2);
  EXPECT_EQ(compute_pushforward(measure, {abs(Space{}["x"])}), 2 * lebesgue(Interval::open(0, 1)) + dirac(2));
}

TEST(Pushforward, ThrowsIfNotAffineNotSigmaFiniteOrNotRational) {
  const Space line;
  const Expression x = line["x"];
  const Measure half_line = lebesgue(Interval::above(0));
  EXPECT_EQ(compute_pushforward(half_line, {1 - 2 * x}), lebesgue(Interval::below(1)) / 2);
  EXPECT_THAT(get_input_error([&] { compute_pushforward(half_line, {x * x}); }),
              HasSubstr("compute_pushforward: map[0] must be affine, got x^2"));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(half_line, {abs(x - 1)}); }), HasSubstr("must be affine"));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(half_line, {x, x}); }), HasSubstr("must have 1 formulas"));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(half_line, {line["x'"]}); }), HasSubstr("index 1"));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(half_line, {3}); }), HasSubstr("not sigma-finite"));
  EXPECT_THAT(get_input_error([&] { compute_pushforward(product(half_line, half_line), line, {x - line["x'"]}); }),
              HasSubstr("not sigma-finite"));
  EXPECT_EQ(compute_pushforward(product(half_line, half_line), line, {x + line["x'"]}),
            with_density(Interval::above(0), x));
  EXPECT_THROW(compute_pushforward(make_joint_density("1 < x < 2, 0 < x' < x", "1/x"), line, {line["x'"]}),
               Undecidable);
}

}  // namespace
}  // namespace hastings
