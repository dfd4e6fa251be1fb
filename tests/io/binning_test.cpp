#include "io/binning.hpp"

#include <cmath>
#include <numbers>

#include "support.hpp"

namespace hastings {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pair;

auto is_near(double value, double tolerance = 1e-4) { return DoubleNear(value, tolerance); }
PlotView make_unit_view(std::size_t bin_count, std::size_t coordinate_index = 0) {
  return {coordinate_index, Bins::make_uniform(0, 1, bin_count)};
}

TEST(Binning, IntegratesADensityOverEachBin) {
  EXPECT_THAT(bin_marginal({make_density(Space{}, "0 < x < 1", "3*x^2")}, make_unit_view(3)).masses,
              ElementsAre(is_near(1.0 / 27), is_near(7.0 / 27), is_near(19.0 / 27)));
}

TEST(Binning, SplitsTriangleAtBinEdges) {
  const BinnedJoint plane = bin_joint({make_joint_density("0 < x' < x < 1", "2")}, make_unit_view(2));
  EXPECT_THAT(plane.masses, ElementsAre(ElementsAre(is_near(0.25), 0), ElementsAre(is_near(0.5), is_near(0.25))));
  EXPECT_TRUE(plane.lines.empty() && plane.atoms.empty());
}

TEST(Binning, SeparatesAreasLinesAndAtoms) {
  const JointMeasure joint =
      make_joint_density("0 < x < 1/2, 0 < x' < 1/2", "4") + make_joint_density("0 < x < 1/2, x' = 2*x", "6") +
      make_joint_density("x = 1, 1/4 < x' < 1/2", "8") + make_joint_density("x = 1, x' = 0", "5");
  const BinnedJoint plane = bin_joint({joint}, make_unit_view(2));
  EXPECT_THAT(plane.masses, ElementsAre(ElementsAre(is_near(1), 0), ElementsAre(0, 0)));
  ASSERT_EQ(plane.lines.size(), 2);
  EXPECT_THAT(plane.lines.at({.slope = 2}).at(0), testing::FieldsAre(0, 0.5, is_near(3)));
  EXPECT_THAT(plane.lines.at({.is_vertical = true, .offset = 1}).at(0), testing::FieldsAre(0.25, 0.5, is_near(2)));
  EXPECT_THAT(plane.atoms, ElementsAre(Pair(Pair(1, 0), is_near(5))));
  // The diagonal line's mass of 3 covers twice the length in x', and the vertical line projects to an atom in x.
  EXPECT_THAT(bin_marginal({joint}, make_unit_view(2), Side::proposed).masses,
              ElementsAre(is_near(1 + 1.5 + 2), is_near(1.5)));
  EXPECT_THAT(bin_marginal({joint}, make_unit_view(2)).atoms, ElementsAre(Pair(1, is_near(2 + 5))));
}

TEST(Binning, ProjectsASimplexOnABetaLaw) {
  const Measure simplex = make_density(make_real_space({"x", "y", "z"}), "x > 0, y > 0, z > 0, x + y + z = 1", "2");
  for (std::size_t coordinate_index = 0; coordinate_index < 3; ++coordinate_index) {
    const PlotView view = compute_view(simplex, 1, coordinate_index);
    EXPECT_THAT(std::pair(view.bins.get_lower_edge(), view.bins.get_upper_edge()), Pair(0, 1));
    EXPECT_THAT(bin_marginal({simplex}, make_unit_view(2, coordinate_index)).masses,
                ElementsAre(is_near(0.75), is_near(0.25)));
  }
}

TEST(Binning, AppliesJacobianOfTwoDependentCoordinates) {
  // y = 2x and y' = 3x', so a mass of 1/6 is uniform on the unit square of y and y'.
  const Measure joint =
      make_density(make_real_space({"x", "y"}).pairs(), "0 < x < 1/2, y = 2*x, 0 < x' < 1/3, y' = 3*x'");
  EXPECT_THAT(bin_joint({joint}, make_unit_view(2, 1)).masses, testing::Each(testing::Each(is_near(1.0 / 24))));
}

TEST(Binning, IntegratesOutAnUnboundedCoordinate) {
  const Measure law = make_density(make_real_space({"x", "y"}), "0 < x < 1", "2*x/(1 + y^2)");
  EXPECT_THAT(bin_marginal({law}, make_unit_view(2)).masses,
              ElementsAre(is_near(std::numbers::pi / 4, 1e-3), is_near(3 * std::numbers::pi / 4, 1e-3)));
}

TEST(Binning, UsesPositivePartOfSignedPieces) {
  const JointMeasure joint = make_joint_density("0 < x < 1, 0 < x' < 1", "x");
  const Measure signed_measure{
      joint.space(), sum_pieces(add_scaled_pieces(joint.get_pieces(), -1, transpose_pieces(joint.get_pieces())))};
  EXPECT_THAT(bin_marginal({signed_measure}, make_unit_view(2)).masses,
              ElementsAre(is_near(1.0 / 48, 1e-3), is_near(7.0 / 48, 1e-3)));
}

TEST(Binning, GroupsIntegersExceptInDetailView) {
  const Space space{{Coordinate::integer("k", 1, 600)}};
  const Measure law = make_density(space, "k >= 1", "k");
  const PlotView view = compute_view(law, law.total_mass(), 0);
  const BinnedMarginal profile = bin_marginal({law}, view);
  ASSERT_EQ(profile.masses.size(), 60);
  EXPECT_THAT(profile.masses.front(), is_near(55));
  EXPECT_THAT(profile.masses.back(), is_near(5955));
  EXPECT_THAT(bin_marginal({law}, make_zoomed_view(space, view, {1}).value()).masses,
              ElementsAre(is_near(1), is_near(2), is_near(3), is_near(4), is_near(5), is_near(6)));
}

TEST(Binning, NormalisesMassesBeyondTheRangeOfDoubles) {
  const Measure law = parse_exact_number("1e400") * (dirac(0) + 3 * dirac(1));
  EXPECT_THAT(bin_marginal({law, compute_normalizer(law.total_mass())}, make_unit_view(2)).atoms,
              ElementsAre(Pair(0, is_near(0.25)), Pair(1, is_near(0.75))));
}

TEST(View, CoversCentralQuantilesOfTranslatedUnboundedLaw) {
  const Measure cauchy = make_density(Space{}, "", "1/(1 + (x - 1000)^2)");
  const PlotView view = compute_view(cauchy, cauchy.total_mass(), 0);
  const auto compute_tail_probability = [](double distance) { return 0.5 - std::atan(distance) / std::numbers::pi; };
  EXPECT_TRUE(view.is_clipped);
  EXPECT_THAT(compute_tail_probability(1000 - view.bins.get_lower_edge()), is_near(0.015, 0.006));
  EXPECT_THAT(compute_tail_probability(view.bins.get_upper_edge() - 1000), is_near(0.015, 0.006));
}

TEST(View, BoundsTheHiddenCoordinatesOfAnInfiniteMeasure) {
  const Measure infinite_measure = make_density(make_real_space({"x", "y"}), "0 < x < 1");
  const PlotView view = compute_view(infinite_measure, infinite_measure.total_mass(), 0);
  EXPECT_THAT(bin_marginal({infinite_measure}, view).get_total_mass(), is_near(8));  // -4 <= y <= 4
}

TEST(View, ThrowsOnRangeBelowDoubleResolution) {
  EXPECT_THROW(compute_view(make_density(Space{}, "1e20 < x < 1e20 + 1"), 1, 0), Undecidable);
}

}  // namespace
}  // namespace hastings
