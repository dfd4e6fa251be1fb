// Identities on seeded random measures in 1 to 3 dimensions, which mix atoms, boxes and non-axis-aligned flats.
#include <thread>

#include "geometry/projection.hpp"
#include "support.hpp"

namespace hastings {
namespace {

class RandomMeasures : public testing::TestWithParam<std::size_t> {
 protected:
  static constexpr int trial_count = 25;

  Measure draw_measure(int piece_count = 3) { return add_boundary_atoms(random.sample_measure(space, piece_count)); }
  JointMeasure draw_joint() { return JointMeasure{add_boundary_atoms(random.sample_measure(space.pairs(), 3))}; }

  /// Checks that each test covered boundary atoms and non-axis-aligned flats.
  void TearDown() override {
    EXPECT_GT(boundary_atom_count_, 0);
    EXPECT_TRUE(non_axis_aligned_count_ > 0 || space.size() == 1);
  }

  RandomInstances random{GetParam()};
  Space space = Space::make_real(GetParam());

 private:
  /// Adds an atom on the boundary of each cell with probability 1/4, and counts the edge cases in `measure`.
  Measure add_boundary_atoms(Measure measure) {
    for (const Cell& cell : std::vector{measure.get_pieces().cells}) {
      const Flat& flat = cell.region.get_flat();
      for (std::size_t i = 0; i < flat.size(); ++i) {
        non_axis_aligned_count_ += !flat.is_free(i) && !flat.get_formula(i)->is_constant() ? 1 : 0;
      }
      if (random.sample_bernoulli(4)) {
        const Constraint face = cell.region.get_inequalities().front();
        const Point boundary_point = find_simple_point(
            compute_closure(cell.region).intersect_with(Constraint::make_equality(face.form)).value());
        measure = measure + dirac(measure.space(), boundary_point);
        boundary_atom_count_ += compute_relative_interior(cell.region).contains(boundary_point) ? 0 : 1;
      }
    }
    return measure;
  }

  int non_axis_aligned_count_ = 0;
  int boundary_atom_count_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Dimension, RandomMeasures, testing::Values(1, 2, 3), testing::PrintToStringParamName());

TEST_P(RandomMeasures, DerivativeIntegratesBackToTheMeasure) {
  for (int i = 0; i < trial_count; ++i) {
    const Measure measure = draw_measure();
    const Measure base = measure + draw_measure();
    ASSERT_THAT(are_equal(with_density(base, radon_nikodym(measure, base)), measure), Holds());
  }
}

TEST_P(RandomMeasures, DerivativesObeyTheChainRule) {
  for (int i = 0; i < trial_count; ++i) {
    const Measure a = draw_measure(2);
    const Measure b = a + draw_measure(2);
    const Measure c = b + draw_measure(2);
    ASSERT_THAT(
        are_equal(with_density(c, radon_nikodym(a, b) * radon_nikodym(b, c)), with_density(c, radon_nikodym(a, c))),
        Holds());
  }
}

TEST_P(RandomMeasures, DecompositionSumsToMeasure) {
  int singular_count = 0;
  for (int i = 0; i < trial_count; ++i) {
    const Measure common_part = draw_measure(1);
    const Measure measure = draw_measure() + common_part;
    const Measure base = draw_measure() + common_part;
    const auto [density, continuous, singular] = decompose(measure, base);
    ASSERT_THAT(are_equal(with_density(base, density) + singular, measure), Holds());
    ASSERT_THAT(is_absolutely_continuous(continuous, base), Holds());
    ASSERT_THAT(are_equal(compute_singular_part(base, singular), base), Holds());
    const Verdict verdict = is_absolutely_continuous(measure, base);
    ASSERT_EQ(verdict.mass(), measure.total_mass() - continuous.total_mass());
    if (verdict.fails()) {
      // Lower-dimensional flats of `base` may intersect the witness, so it is a null set of `base` only on the
      // witness's flat.
      const Measure witness = lebesgue(Set::from_regions(space, {verdict.witness().get_region()}));
      ASSERT_GT(decompose(measure, witness).continuous.total_mass().exact(), 0);
      ASSERT_EQ(decompose(base, witness).continuous.total_mass(), 0);
      ++singular_count;
    }
  }
  EXPECT_GT(singular_count, 5);
}

TEST_P(RandomMeasures, TransposeIsInvolution) {
  for (int i = 0; i < trial_count; ++i) {
    const JointMeasure joint = draw_joint();
    ASSERT_THAT(are_equal(transpose(transpose(joint)), joint), Holds());
    ASSERT_EQ(transpose(joint).total_mass(), joint.total_mass());
    ASSERT_THAT(is_symmetric(joint + transpose(joint)), Holds());
  }
}

TEST_P(RandomMeasures, MarginalsEqualMassOfCylinderSets) {
  for (int i = 0; i < trial_count; ++i) {
    const JointMeasure joint = draw_joint();
    const Region set = random.sample_set(space).get_regions().front();
    const auto make_strip = [&](std::size_t offset) {
      return Set::from_regions(space.pairs(), {set.embed_in_space(2 * space.size(), offset)});
    };
    ASSERT_EQ(first_marginal(joint).mass(Set::from_regions(space, {set})), joint.mass(make_strip(0)));
    ASSERT_EQ(second_marginal(joint).mass(Set::from_regions(space, {set})), joint.mass(make_strip(space.size())));
  }
}

TEST_P(RandomMeasures, LazyProductEqualsMaterializedProduct) {
  for (int i = 0; i < trial_count; ++i) {
    const Measure a = draw_measure(2);
    const Measure b = draw_measure(2);
    const JointMeasure joint = draw_joint() + product(a, a);
    const JointMeasure materialized{space.pairs(), product(a, b).get_pieces()};
    ASSERT_EQ(materialized.total_mass(), a.total_mass() * b.total_mass());
    ASSERT_THAT(are_equal(compute_singular_part(joint, product(a, b)), compute_singular_part(joint, materialized)),
                Holds());
  }
}

TEST_P(RandomMeasures, ResultsAreIndependentOfPartitionAndOrder) {
  for (int i = 0; i < trial_count; ++i) {
    const Measure first = draw_measure(2);
    const Measure second = draw_measure(2);
    const Measure base = draw_measure();
    const Expression linear_form =
        Expression::make_variable(0) + random.sample_integer(0, 2) * Expression::make_variable(space.size() - 1);
    const Rational threshold = random.sample_grid_value();
    const auto restrict_to_half_space = [&](const Measure& measure, const Condition& half_space) {
      return restrict(measure, Set{space, {half_space}});
    };
    const Measure sum = first + second;
    const Measure repartitioned = restrict_to_half_space(second, linear_form >= threshold) +
                                  restrict_to_half_space(first, linear_form <= threshold) +
                                  restrict_to_half_space(second, linear_form < threshold) +
                                  restrict_to_half_space(first, linear_form > threshold);
    ASSERT_THAT(are_equal(repartitioned, sum), Holds());
    ASSERT_EQ(is_absolutely_continuous(repartitioned, base).mass(), is_absolutely_continuous(sum, base).mass());
    ASSERT_EQ(is_absolutely_continuous(base, repartitioned).mass(), is_absolutely_continuous(base, sum).mass());
    ASSERT_THAT(are_equal(repartitioned + draw_measure(1), sum), Fails());
  }
}

TEST(Transpose, IncludesGreenJacobian) {
  // Unit density along x' = 3x over 0 < x < 1 is density 1/3 along x' = x/3 over 0 < x < 3.
  EXPECT_EQ(transpose(make_joint_density("0 < x < 1, x' = 3*x")), make_joint_density("0 < x < 3, x' = x/3", "1/3"));
  EXPECT_THAT(is_symmetric(make_joint_density("0 < x < 1, x' = 3*x") + make_joint_density("0 < x < 3, x' = x/3")),
              Fails());
}

TEST(RadonNikodym, IsZeroAtAtomOfBaseOnly) {
  const Interval unit_interval = Interval::open(0, 1);
  const Function density = radon_nikodym(3 * uniform(unit_interval), lebesgue(unit_interval) + dirac(Rational{1, 2}));
  EXPECT_EQ(density(Rational{1, 2}), 0);
  EXPECT_EQ(density(Rational{1, 3}), 3);
  EXPECT_THAT(get_input_error([&] {
                radon_nikodym(dirac(Rational{1, 2}), lebesgue(unit_interval));
              }),
              HasSubstr("x = 1/2"));
}

TEST(AbsoluteContinuity, DetectsNullSetWithNonlinearBoundary) {
  const Space plane = make_real_space({"x", "y"});
  const Measure square = make_density(plane, "0 < x < 1, 0 < y < 1");
  const Verdict verdict =
      is_absolutely_continuous(square, make_density(plane, "0 < x < 1, 0 < y < 1", "max(0, 1 - x^2 - y^2)"));
  ASSERT_THAT(verdict, Fails());
  EXPECT_GT(parse_formula(plane, "x^2 + y^2")(verdict.witness().point).get_constant(), 1);
  EXPECT_THAT(is_absolutely_continuous(square, make_density(plane, "0 < x < 1, 0 < y < 1", "max(0, 2 - x^2 - y^2)")),
              Holds());
}

TEST(MeasureArguments, ErrorsNameTheFunctionTheParameterAndTheValue) {
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[] { MeasureBuilder{Space{}}.add_atom({0}, -2); }, "add_atom: mass must be non-negative, got -2"},
      {[] {
         dirac(Space{}, {0, 1});
       },
       "dirac: point: a state must have 1 coordinates, got 2"},
      {[] {
         discrete({1, -3});
       },
       "discrete: weights: the entry for x = 1 must be non-negative, got -3"},
      {[] { with_density(Interval::point(1), -2); }, "with_density: density: must be non-negative, got -2 at x = 1"},
      {[] { normalised(Measure{}); }, "normalised: the total mass of measure must be positive and finite, got 0"},
      {[] {
         (void)Matrix{{1, 2}, {3}};
       },
       "Matrix: values[1] must have 2 entries, like values[0], got 1"},
      {[] { (void)JointMeasure{dirac(0)}; }, "JointMeasure: measure must be on S x S, got a measure on (x)"}};
  for (const auto& [action, expected_message] : cases) {
    EXPECT_THAT(get_input_error(action), HasSubstr(expected_message));
  }
}

TEST(Marginal, ThrowsIfNotRationalOrNotSigmaFinite) {
  EXPECT_THROW(second_marginal(make_joint_density("1 < x < 2, 0 < x' < x", "1/x")), Undecidable);
  EXPECT_THAT(get_input_error([] { first_marginal(make_joint_density("0 < x < 1")); }), HasSubstr("not sigma-finite"));
}

TEST(Builders, UseCountingMeasureOnIntegersAndLabels) {
  const Space space{
      {Coordinate::integer("k", 0, 3), Coordinate::labelled("sky", {"rain", "sun", "snow"}), Coordinate::real("x")}};
  EXPECT_EQ(make_density(space, "sky != rain, 0 < x < k", "2^k").total_mass(), 2 * (2 * 1 + 4 * 2 + 8 * 3));
  EXPECT_EQ(uniform(Set::parse(space, "1/2 < k < 3, x = 0"))
                .mass(Set{space, {space["sky"] == space.get_label_index("sky", "sun")}}),
            Rational(1, 3));
}

TEST(Builders, RejectInvalidMeasures) {
  const Space line;
  EXPECT_THAT(get_input_error([] { uniform(Interval::above(0)); }), HasSubstr("infinite"));
  EXPECT_THAT(get_input_error([] { uniform(Interval::open(1, 1)); }), HasSubstr("empty"));
  EXPECT_THAT(get_input_error([&] { make_density(line, "0 < x < 2", "1 - x^2"); }), HasSubstr("negative"));
  EXPECT_THAT(get_input_error([&] { make_density(line, "x = 0", "1/x"); }), HasSubstr("undefined"));
  EXPECT_THAT(get_input_error([] { (void)(-1 * dirac(0)); }), HasSubstr("negative"));
  EXPECT_THAT(get_input_error([] { (void)(dirac(make_real_space({"a"}), {0}) + dirac(make_real_space({"b"}), {0})); }),
              HasSubstr("different spaces"));
  EXPECT_THAT(get_input_error([] { dirac(make_finite_space(2), {2}); }), HasSubstr("range"));
  EXPECT_THAT(get_input_error([] { lebesgue(Set{make_finite_space(1'000'000'000)}); }), HasSubstr("limit"));
}

TEST(Measure, CanBeSharedBetweenThreads) {
  const JointMeasure joint = make_joint_density("0 < x < 1, 0 < x' < 2*x", "x + x'");
  std::array<Amount, 4> masses;
  {
    std::vector<std::jthread> threads;
    threads.reserve(masses.size());
    for (Amount& mass : masses) {
      threads.emplace_back([&] { mass = is_candidate(joint).mass(); });
    }
  }
  // The part with x' > 1 has mass 13/24 of 4/3.
  EXPECT_THAT(masses, testing::Each(Rational{13, 32}));
}

}  // namespace
}  // namespace hastings
