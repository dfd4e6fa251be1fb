#include "support.hpp"

namespace hastings {
namespace {

Measure compute_proposal_law(const Space& space, const MoveDescription& move, const Point& state) {
  return row(proposal(space, {move}), state).moves;
}

MoveDescription make_uniform_move(const Space& space, std::string_view set) {
  return {.to = parse_pair_conditions(space, set)};
}

TEST(Move, IsUniformOnDestinationSetOfAnyDimension) {
  const Space line;
  const MoveDescription variable_width_move = make_uniform_move(line, "1 <= x' <= 1 + x");
  EXPECT_EQ(compute_proposal_law(line, variable_width_move, {2}), uniform(Interval::open(1, 3)));
  EXPECT_EQ(compute_proposal_law(line, variable_width_move, {0}), dirac(1));
  EXPECT_EQ(row(proposal(line, {variable_width_move}), {-1}).stay, 1);
}

TEST(Move, PreservesUnconstrainedCoordinates) {
  const Space plane = make_real_space({"a", "b"});
  EXPECT_EQ(compute_proposal_law(plane, update(plane, "b", Interval::open(0, 2)), {7, 1}),
            uniform(Set::parse(plane, "a = 7, 0 < b < 2")));
}

TEST(Move, StaysAtAFixedPointOfItsMap) {
  const Space line;
  const Kernel doubling_kernel = proposal(line, {affine_map(line, {{"x", 2 * line["x"]}})});
  EXPECT_EQ(row(doubling_kernel, {0}).stay, 1);
  EXPECT_EQ(row(doubling_kernel, {3}).moves, dirac(6));
}

TEST(Move, DrawsInProportionToItsWeight) {
  const Space line;
  EXPECT_EQ(compute_proposal_law(line, make_uniform_move(line, "0 < x' < x").with_weight(line["x'"]), {2}),
            make_density(line, "0 < x < 2", "x/2"));
}

TEST(Move, FoldsRepeatedlyIntoRange) {
  const Space line;
  const Interval unit_interval = Interval::open(0, 1);
  const Rational half_width{5, 4};
  // From 1/4 the window is (-1, 3/2), which covers (1/2, 1) three times when reflected, and (0, 1/2) when wrapped.
  EXPECT_EQ(compute_proposal_law(line, window(line, "x", half_width, Edge::reflect, unit_interval), {Rational{1, 4}}),
            make_density(line, "0 < x < 1/2", "4/5") + make_density(line, "1/2 < x < 1", "6/5"));
  EXPECT_EQ(compute_proposal_law(line, window(line, "x", half_width, Edge::wrap, unit_interval), {Rational{1, 4}}),
            make_density(line, "0 < x < 1/2", "6/5") + make_density(line, "1/2 < x < 1", "4/5"));
  EXPECT_EQ(compute_proposal_law(line, window(line, "x", 1, Edge::reflect, Interval::above(0)), {Rational{1, 2}}),
            make_density(line, "0 < x < 1/2") + make_density(line, "1/2 < x < 3/2", "1/2"));
}

TEST(Move, RejectsRedrawsOrWrapsAtADeclaredRange) {
  const Space ring = make_finite_space(5);
  const Interval full_range = Interval::closed(0, 4);
  const Rational half{1, 2};
  EXPECT_EQ(compute_proposal_law(ring, window(ring, "x", 1), {0}), discrete({0, half, 0, 0, 0}));
  EXPECT_EQ(compute_proposal_law(ring, window(ring, "x", 1, Edge::redraw, full_range), {0}), discrete({0, 1, 0, 0, 0}));
  EXPECT_EQ(compute_proposal_law(ring, window(ring, "x", 1, Edge::wrap, full_range), {0}),
            discrete({0, half, 0, 0, half}));
  EXPECT_EQ(compute_proposal_law(ring, window(ring, "x", 1, Edge::reflect, full_range), {0}),
            discrete({0, 1, 0, 0, 0}));
  EXPECT_EQ(compute_proposal_law(ring, make_uniform_move(ring, "x' > x"), {2}), discrete({0, 0, 0, half, half}));
  EXPECT_EQ(row(proposal(ring, {make_uniform_move(ring, "x' = x/2")}), {3}).stay, 1);
}

TEST(Move, RejectsInvalidKernel) {
  const Space line;
  const auto get_proposal_error = [&](const std::vector<MoveDescription>& moves) {
    return get_input_error([&] { proposal(line, moves); });
  };
  EXPECT_THAT(get_proposal_error({make_uniform_move(line, "x' > x")}), HasSubstr("no upper bound"));
  EXPECT_THAT(get_proposal_error({update(line, "x", {})}), HasSubstr("no lower bound"));
  EXPECT_THAT(get_proposal_error({window(line, "x", 1).with_weight(line["x'"])}), HasSubstr("negative"));
  EXPECT_THAT(get_proposal_error({window(line, "x", 1).chosen_with(line["x"] * line["x"])}), HasSubstr("more than 1"));
  EXPECT_THAT(get_proposal_error({window(line, "x", 1).starting_in(parse_pair_conditions(line, "x >= 0")),
                                  window(line, "x", 2).starting_in(parse_pair_conditions(line, "x <= 0"))}),
              HasSubstr("sum to 2 at x = 0"));
}

TEST(HastingsFactor, IncludesJacobianAndSelectionProbabilities) {
  const Space plane = make_real_space({"a", "b"});
  const Measure target = make_density(plane, "b = 0") + make_density(plane, "");
  const HastingsFactor factor{target, proposal(plane, {split(plane, "a", "b", 3).chosen_with(Rational{1, 5}),
                                                       merge(plane, "a", "b").chosen_with(Rational{1, 2})})};
  // (1/2) / (1/5 * 1/6) * |d(a + u, a - u) / d(a, u)|
  EXPECT_EQ(factor({1, 0, 3, -1}), 30);
  EXPECT_EQ(factor({3, -1, 1, 0}), Rational(1, 30));
  EXPECT_EQ(factor({9, -1, 4, 0}), 0);
}

TEST(HastingsFactor, MatchesClosedFormForEachNamedMove) {
  const Space plane = make_real_space({"a", "b"});
  const Expression a = plane["a"];
  const Expression proposed = plane["a'"];
  const Measure quadrant = make_density(plane, "a > 0, b > 0");
  const auto check_move_factors = [&](const std::vector<MoveDescription>& moves, const Measure& target) {
    return has_right_factors(proposal(plane, moves), target);
  };
  EXPECT_THAT(check_move_factors({window(plane, "a", 1).with_factor(1)}, quadrant), Holds());
  EXPECT_THAT(check_move_factors({scale(plane, "a", 3).with_factor(a / proposed)}, quadrant), Holds());
  EXPECT_THAT(check_move_factors({exchange(plane, "a", "b", 1, 5).with_factor(1)}, quadrant), Holds());
  EXPECT_THAT(check_move_factors({window(plane, "a", 1, Edge::redraw, Interval::above(0))
                                      .with_factor((1 + min(a, 1)) / (1 + min(proposed, 1)))},
                                 quadrant),
              Holds());
  EXPECT_THAT(
      check_move_factors({update(plane, "a", Interval::open(0, 1)).with_weight(proposed).with_factor(a / proposed)},
                         make_density(plane, "0 < a < 1")),
      Holds());
  EXPECT_THAT(check_move_factors({affine_map(plane, {{"a", 2 * plane["b"]}, {"b", a / 2}}).with_factor(1)}, quadrant),
              Holds());
  EXPECT_THAT(check_move_factors({birth(plane, "a", Interval::open(0, 4)).with_factor(4),
                                  death(plane, "a").with_factor(Rational{1, 4})},
                                 make_density(plane, "a = 0") + make_density(plane, "0 < a < 4")),
              Holds());
  // A window of half-width a/2 does not always have a reverse move.
  EXPECT_THAT(check_move_factors({window(plane, "a", a / 2).with_factor(a / proposed)}, quadrant), Fails());
}

TEST(HastingsKernel, MatchesPointwiseFormulaOnBoundaries) {
  const Space line;
  const Measure target = make_density(line, "0 <= x <= 1/2", "3") + make_density(line, "1/2 < x <= 1");
  const Kernel kernel = hastings_kernel(
      target, proposal(line, {window(line, "x", Rational{1, 2}, Edge::redraw, Interval::closed(0, 1))}));
  // From 1/2, the forward density is 1 and the reverse density q is at least 1. So an upward move is accepted with
  // probability q/3 = 1/(3 (3/2 - x')).
  EXPECT_EQ(row(kernel, {Rational{1, 2}}).moves,
            make_density(line, "0 < x < 1/2") + make_density(line, "1/2 < x < 1", "1/(3*(3/2 - x))"));
  EXPECT_EQ(row(kernel, {0}).moves, make_density(line, "0 < x < 1/2", "1/(1/2 + x)"));
}

TEST(HastingsKernel, AcceptsSymmetricFoldFromBoundary) {
  const Space line;
  const Interval closed_interval = Interval::closed(0, 1);
  for (const Edge edge : {Edge::reflect, Edge::wrap}) {
    const Kernel kernel = hastings_kernel(uniform(closed_interval),
                                          proposal(line, {window(line, "x", Rational{1, 4}, edge, closed_interval)}));
    EXPECT_EQ(row(kernel, {0}).stay, 0);
    EXPECT_EQ(row(kernel, {1}).stay, 0);
  }
}

TEST(HastingsKernel, IncludesMoveFromSingleNullState) {
  const Space line;
  const Measure uniform_target = uniform(Interval::open(0, 1));
  const MoveDescription uniform_update = update(line, "x", Interval::open(0, 1)).chosen_with(Rational{1, 2});
  // From 1/2, the forward proposal density is 1 and the reverse density is 1/2.
  EXPECT_EQ(row(hastings_kernel(uniform_target,
                                proposal(line, {uniform_update,
                                                uniform_update.starting_in(parse_pair_conditions(line, "x = 1/2"))})),
                {Rational{1, 2}})
                .moves,
            Rational(1, 2) * uniform_target);
}

TEST(HastingsKernel, MovesFromNullStateOnlyIntoSupport) {
  const Space line;
  const Kernel kernel = hastings_kernel(make_density(line, "0 <= x < 1", "x"), proposal(line, {window(line, "x", 1)}));
  EXPECT_EQ(row(kernel, {0}).moves, make_density(line, "0 < x < 1", "1/2"));
  EXPECT_EQ(row(kernel, {5}).stay, 1);
}

TEST(ConditionalKernel, ReconstructsJointMeasure) {
  RandomInstances random{7};
  for (int i = 0; i < 30; ++i) {
    const JointMeasure joint{random.sample_measure(Space::make_real(1 + static_cast<std::size_t>(i % 2)).pairs(), 3)};
    ASSERT_THAT(are_equal(flow(first_marginal(joint), conditional_kernel(joint)), split_diagonal(joint).off_diagonal),
                Holds());
  }
}

TEST(ConditionalKernel, StaysWhereOnlyTargetHasMass) {
  const Measure target = uniform(Interval::open(0, 1)) + dirac(Rational{1, 2});
  const Kernel kernel = conditional_kernel(make_joint_density("0 < x < 1, 0 < x' < 1"), target);
  EXPECT_EQ(row(kernel, {Rational{1, 2}}).stay, 1);
  EXPECT_EQ(row(kernel, {Rational{1, 3}}).stay, 0);
}

}  // namespace
}  // namespace hastings
