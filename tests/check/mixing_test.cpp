#include "support.hpp"

namespace hastings {
namespace {

/// Returns the mixing verdicts of the Metropolis chain that selects uniformly among moves, one for each of
/// `destination_sets`.
MixingResult compute_metropolis_mixing(const Measure& target, const std::vector<std::string>& destination_sets) {
  std::vector<MoveDescription> moves;
  moves.reserve(destination_sets.size());
  for (const std::string& destination_set : destination_sets) {
    moves.push_back({.probability = Rational{1, destination_sets.size()},
                     .to = parse_pair_conditions(target.space(), destination_set)});
  }
  return check_mixing(hastings_kernel(target, proposal(target.space(), moves)), target);
}

TEST(Irreducible, RequiresWindowWiderThanSupportGap) {
  const Space line;
  const Measure disconnected_target = make_density(line, "0 < x < 1") + make_density(line, "2 < x < 3", "x");
  EXPECT_THAT(compute_metropolis_mixing(disconnected_target, {"x - 1 < x' < x + 1"}).irreducible, Fails());
  EXPECT_THAT(compute_metropolis_mixing(disconnected_target, {"x - 1.01 < x' < x + 1.01"}).irreducible, Holds());
}

TEST(Irreducible, IsDecidedForOverlappingAndSeparatedBoxes) {
  const Space space = make_real_space({"a", "b", "c"});
  const Measure boxes = make_density(space, "0 < a < 2, 0 < b < 2, 0 < c < 2") +
                        make_density(space, "1 < a < 3, 1 < b < 3, 1 < c < 3", "2") +
                        make_density(space, "2.5 < a < 4, 0.5 < b < 1.5, 2.5 < c < 4", "3");
  const std::vector<std::string> windows{"abs(a' - a) < 1/2", "abs(b' - b) < 1/2", "abs(c' - c) < 1/2"};
  const auto compute_mixing_with_box = [&](const std::string& box_text) {
    return compute_metropolis_mixing(boxes + make_density(space, box_text), windows);
  };
  EXPECT_THAT(compute_mixing_with_box("4.4 < a < 5, 1 < b < 2, 3 < c < 5").irreducible, Holds());
  EXPECT_THAT(compute_mixing_with_box("4.5 < a < 5, 1 < b < 2, 3 < c < 5").irreducible, Fails());
  EXPECT_THAT(compute_mixing_with_box("4.1 < a < 5, 1.5 < b < 2, 3 < c < 5").irreducible,
              Fails());  // within window range only diagonally
  EXPECT_THAT(compute_mixing_with_box("4.5 < a < 5, 1 < b < 2, 3 < c < 5").aperiodic, Holds());
}

TEST(Irreducible, IsNotImpliedByAConnectedSupport) {
  const Space plane = make_real_space({"a", "b"});
  const std::vector<std::string> updates{"0 < a' < 2", "0 < b' < 2"};
  const Measure adjacent_squares =
      make_density(plane, "0 <= a <= 1, 0 <= b <= 1") + make_density(plane, "1 <= a <= 2, 1 <= b <= 2");
  EXPECT_THAT(compute_metropolis_mixing(adjacent_squares, updates).irreducible, Fails());
  EXPECT_THAT(
      compute_metropolis_mixing(adjacent_squares + make_density(plane, "1 < a < 2, 0 < b < 1"), updates).irreducible,
      Holds());
  EXPECT_THAT(
      compute_metropolis_mixing(make_density(Space{}, "-1 < x < 1"), {"abs(x' - 5*x/4) < 3*abs(x)/4"}).irreducible,
      Fails());
}

TEST(Irreducible, FailsForConservedQuantityOrDeterministicMoves) {
  const Space plane = make_real_space({"a", "b"});
  const Measure square = make_density(plane, "0 < a < 1, 0 < b < 1");
  EXPECT_THAT(compute_metropolis_mixing(square, {"0 < a' < 1"}).irreducible.get_reason(), HasSubstr("changes b"));
  EXPECT_THAT(compute_metropolis_mixing(square, {"0 < a' < 1, a' + b' = a + b"}).irreducible.get_reason(),
              HasSubstr("changes a + b"));
  EXPECT_THAT(compute_metropolis_mixing(square, {"0 < a' < 1", "0 < a' < 1, a' + b' = a + b"}).irreducible, Holds());
  EXPECT_THAT(
      compute_metropolis_mixing(make_density(Space{}, "0 < x < 4"), {"x' = 2*x", "x' = x/2", "x' = 3*x", "x' = x/3"})
          .irreducible,
      Fails());
}

TEST(Irreducible, IsProvedThroughFullyReachableCells) {
  const Space line;
  EXPECT_THAT(
      compute_metropolis_mixing(make_density(line, "0 < x < 1"), {"x + 1/8 < x' < x + 3/8", "x - 3/8 < x' < x - 1/8"})
          .irreducible,
      Holds());
  const Measure spike_and_slab_measure = dirac(0) + make_density(line, "0 < x < 1");
  const Kernel jumps = proposal(line, {birth(line, "x", Interval::open(0, 1)), death(line, "x")});
  EXPECT_THAT(is_irreducible(jumps, spike_and_slab_measure), Holds());
  EXPECT_THAT(is_aperiodic(jumps, spike_and_slab_measure), Fails());
  EXPECT_THAT(
      is_aperiodic(hastings_kernel(dirac(0) + spike_and_slab_measure, jumps), dirac(0) + spike_and_slab_measure),
      Holds());
}

TEST(Irreducible, IsNotProvedByCellConnectivityAlone) {
  const Space plane = make_real_space({"a", "b"});
  // b shifts only by multiples of 1/997, so b mod 1/997 is conserved, although every cell is connected to its
  // neighbours.
  const MixingResult result = compute_metropolis_mixing(make_density(plane, "0 < a < 1, 0 < b < 1"),
                                                        {"0 < a' < 1", "b' = b + 1/997", "b' = b - 1/997"});
  EXPECT_THAT(result.irreducible, testing::Not(Holds()));
}

TEST(Mixing, IncludesPathsThroughNullState) {
  const Space line;
  const Kernel through_midpoint = proposal(
      line, {{.from = parse_pair_conditions(line, "x != 1/2"), .to = parse_pair_conditions(line, "x' = 1/2")},
             {.from = parse_pair_conditions(line, "x = 1/2"), .to = parse_pair_conditions(line, "0 < x' < 1")}});
  const MixingResult result = check_mixing(through_midpoint, uniform(Interval::open(0, 1)));
  EXPECT_THAT(result.irreducible, Holds());
  EXPECT_THAT(result.aperiodic, Fails());
}

TEST(Mixing, HoldsForSweepOfAperiodicMoves) {
  const Space plane = make_real_space({"a", "b"});
  const Measure square = make_density(plane, "0 < a < 1, 0 < b < 1");
  const auto make_sweep_step = [&](const MoveDescription& move) {
    return Sweep::Step{"", hastings_kernel(square, proposal(plane, {move}))};
  };
  const Sweep::Step first_update = make_sweep_step(update(plane, "a", Interval::open(0, 1)));
  const MixingResult gibbs =
      check_mixing(Sweep{{first_update, make_sweep_step(update(plane, "b", Interval::open(0, 1)))}}, square);
  EXPECT_THAT(gibbs.irreducible, Holds());
  EXPECT_THAT(gibbs.aperiodic, Holds());
  // Two consecutive swaps are the identity, although a mixture of swaps and updates would be irreducible.
  const Sweep::Step swap = make_sweep_step(affine_map(plane, {{"a", plane["b"]}, {"b", plane["a"]}}));
  EXPECT_THAT(check_mixing(Sweep{{first_update, swap, swap}}, square).irreducible, testing::Not(Holds()));
}

TEST(Aperiodic, HoldsWithPositiveStayingProbability) {
  EXPECT_THAT(compute_metropolis_mixing(make_density(Space{}, "0 < x < 1"), {"x' = 1 - x", "x' = x"}).aperiodic,
              Holds());
}

TEST(Aperiodic, FindsThePeriodOfFiniteAndCellUniformChains) {
  const Kernel cycle = matrix_kernel({{0, 1, 0}, {0, 0, 1}, {1, 0, 0}});
  EXPECT_THAT(is_aperiodic(cycle, discrete({1, 1, 1})).get_reason(), HasSubstr("multiple of 3"));
  const Rational half{1, 2};
  EXPECT_THAT(is_aperiodic(matrix_kernel({{0, 1, 0}, {half, 0, half}, {1, 0, 0}}), discrete({2, 2, 1})), Holds());
  const Space line;
  const Kernel alternating_kernel = proposal(
      line, {{.from = parse_pair_conditions(line, "x < 0"), .to = parse_pair_conditions(line, "0 < x' < 1")},
             {.from = parse_pair_conditions(line, "x > 0"), .to = parse_pair_conditions(line, "-1 < x' < 0")}});
  EXPECT_THAT(is_aperiodic(alternating_kernel, lebesgue(Interval::open(-1, 1))), Fails());
  EXPECT_THAT(compute_metropolis_mixing(make_density(line, "0 < x < 1"), {"x' = 1 - x"}).aperiodic, Fails());
}

}  // namespace
}  // namespace hastings
