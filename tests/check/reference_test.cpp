// Existence, availability and agreement of reference measures.
#include "support.hpp"

namespace hastings {
namespace {

const Interval unit_interval = Interval::open(0, 1);

TEST(Candidate, IsDecidedWithoutRationalMarginal) {
  const JointMeasure joint = make_joint_density("1 < x < 2, 1 < x' < 2", "1/(x + x')");
  EXPECT_THAT(is_candidate(joint), Holds());
  EXPECT_THAT(is_candidate(joint + make_joint_density("1 < x < 2, x' = 3/2")), FailsWithin("x' = 3/2"));
}

TEST(Candidate, DoesNotHoldBeyondNonlinearSupportBoundary) {
  // The first marginal is supported on x < 0.707, and the second extends to 1.
  EXPECT_THAT(is_candidate(make_joint_density("0 < x < 1, 0 < x' < 1", "max(0, 1 - 2*x^2)")), testing::Not(Holds()));
}

TEST(ReferenceExists, ChecksExactlyTheStatesInSupport) {
  const Space plane = make_real_space({"u", "v"});
  const Measure square = make_density(plane, "0 < u < 1, 0 < v < 1");
  const auto make_shift_kernel = [&](std::string_view start) {
    return proposal(plane,
                    {{.from = parse_pair_conditions(plane, start), .to = parse_pair_conditions(plane, "v' = v + 1")}});
  };
  EXPECT_THAT(reference_exists(make_shift_kernel("u = 1/2"), square), FailsWithin("u = 1/2, v' = v + 1"));
  EXPECT_THAT(reference_exists(make_shift_kernel("u = 2"), square), Holds());
  EXPECT_THAT(reference_exists(make_shift_kernel("u = 2")), Fails());
  EXPECT_THAT(reference_exists(make_shift_kernel(""), dirac(plane, {0, 0})), Holds());
}

TEST(FindReference, ReturnsAvailableReference) {
  const Space line;
  const Measure target = dirac(0) + uniform(unit_interval);
  const Kernel moves =
      proposal(line, {{.from = parse_pair_conditions(line, "x = 0"), .to = parse_pair_conditions(line, "x' = x + 7")},
                      window(line, "x", 1).starting_in(parse_pair_conditions(line, "x > 0"))});
  EXPECT_THAT(is_available(find_reference(moves, target).value(), moves, target), Holds());
  EXPECT_FALSE(find_reference(make_joint_density("0 < x < 1, x' = x + 1")).has_value());
}

TEST(Available, FailsForEachUndominatedComponent) {
  const Space line;
  const Measure target = uniform(unit_interval);
  const Kernel random_walk = proposal(line, {window(line, "x", 1)});
  EXPECT_THAT(is_available(lebesgue(Interval::open(-1, 2)), random_walk, target), Holds());
  EXPECT_THAT(is_available(lebesgue(Interval::open(-1, 2)), random_walk), Fails());
  EXPECT_THAT(is_available(lebesgue(Interval::above(0)), random_walk, target), FailsWithin("x' < 0"));
  EXPECT_THAT(is_available(lebesgue(Interval{}), random_walk, target + dirac(3)), FailsWithin("x = 3"));
  const Kernel single_state_kernel =
      proposal(line, {{.from = parse_pair_conditions(line, "x = 1/2"), .to = parse_pair_conditions(line, "x' = 1/4")}});
  EXPECT_THAT(is_available(lebesgue(unit_interval), single_state_kernel, target), FailsWithin("x = 1/2, x' = 1/4"));
  EXPECT_THAT(get_input_error([&] { hastings_kernel(target, random_walk, lebesgue(unit_interval)); }),
              HasSubstr("not available"));
}

TEST(Agreement, FailsWithExactMassForPerturbedDensity) {
  const Space line;
  const Measure target = make_density(line, "0 < x < 1", "2*x");
  const Kernel proposal_kernel = independent_proposal(uniform(unit_interval));
  ReferenceDensities densities =
      compute_reference_densities(target, proposal_kernel, make_density(line, "0 < x < 1", "1 + x"));
  const Kernel baseline_kernel = hastings_kernel(target, proposal_kernel, lebesgue(unit_interval));
  ASSERT_THAT(agree_almost_everywhere(baseline_kernel, hastings_kernel(densities, proposal_kernel), target), Holds());

  // Doubling pi above 3/4 changes only the downward moves from x > 3/4, since upward moves are already accepted with
  // probability 1.
  densities.target =
      densities.target *
      radon_nikodym(lebesgue(unit_interval) + lebesgue(Interval::open(Rational{3, 4}, 1)), lebesgue(unit_interval));
  const Verdict verdict = agree_almost_everywhere(baseline_kernel, hastings_kernel(densities, proposal_kernel), target);
  EXPECT_THAT(verdict, FailsWithin("x > 3/4, x' < 3/4"));
  EXPECT_EQ(verdict.mass(), Rational(7, 16));
}

TEST(Agreement, HoldsForRandomReferencesOfWhichNeitherDominates) {
  RandomInstances random{9};
  int incomparable_count = 0;
  int atomic_count = 0;
  for (int i = 0; i < 24; ++i) {
    const Space space = Space::make_real(i % 3 == 0 ? 2 : 1);
    const Measure target = random.sample_measure(space, 2);
    const Kernel proposal_kernel = independent_proposal(normalised(random.sample_measure(space, 2)));
    const Measure minimal_reference = find_reference(proposal_kernel, target).value();
    const Measure first_reference = minimal_reference + random.sample_measure(space, 2);
    const Measure second_reference = 3 * minimal_reference + random.sample_measure(space, 2);
    const Kernel first_kernel = hastings_kernel(target, proposal_kernel, first_reference);
    ASSERT_THAT(agree_almost_everywhere({first_kernel, hastings_kernel(target, proposal_kernel, second_reference),
                                         hastings_kernel(target, proposal_kernel)},
                                        target),
                Holds());
    ASSERT_THAT(is_reversible(first_kernel, target), Holds());
    incomparable_count += is_absolutely_continuous(first_reference, second_reference).fails() &&
                                  is_absolutely_continuous(second_reference, first_reference).fails()
                              ? 1
                              : 0;
    atomic_count += first_reference.get_pieces().atoms.empty() || second_reference.get_pieces().atoms.empty() ? 0 : 1;
  }
  EXPECT_GE(std::min(incomparable_count, atomic_count), 5);
}

TEST(ExceptionalSet, ContainsExactlyTheStatesWithDifferentRows) {
  const Space plane = make_real_space({"u", "v"});
  const Measure target =
      make_density(plane, "0 < u < 1, 0 < v < 1/2", "3") + make_density(plane, "0 < u < 1, 1/2 <= v < 1");
  const Measure square = make_density(plane, "0 <= u <= 1, 0 <= v <= 1");
  const Kernel proposal_kernel = independent_proposal(square);
  const Kernel baseline_kernel = hastings_kernel(target, proposal_kernel, square);
  const Kernel with_line = hastings_kernel(target, proposal_kernel, square + make_density(plane, "0 < u < 1, v = u"));
  const Set exceptional_states = exceptional_set(baseline_kernel, with_line);
  for (int u = 0; u <= 4; ++u) {
    for (int v = 0; v <= 4; ++v) {
      const Point state{Rational{u, 4}, Rational{v, 4}};
      EXPECT_EQ(exceptional_states.contains(state), row(baseline_kernel, state).moves != row(with_line, state).moves)
          << u << ", " << v;
    }
  }
  EXPECT_TRUE(exceptional_states.contains(Point{Rational{1, 4}, Rational{1, 4}}));
}

TEST(ExceptionalSet, ContainsZeroOfReferenceDensity) {
  const Space line;
  const Measure target = make_density(line, "-1 < x < 1", "2 - x");
  const Kernel proposal_kernel = independent_proposal(uniform(Interval::open(-1, 1)));
  const Set exceptional_states =
      exceptional_set(hastings_kernel(target, proposal_kernel, lebesgue(Interval{})),
                      hastings_kernel(target, proposal_kernel, make_density(line, "", "x^2")));
  EXPECT_TRUE(exceptional_states.contains(Point{0}));
  EXPECT_EQ(target.mass(exceptional_states), 0);
}

}  // namespace
}  // namespace hastings
