#include <hastings/hastings.hpp>

#include "support.hpp"

namespace hastings {
namespace {

// The exact proposal has 3^8 cells. The factor matters: without it, the variance of a coordinate is 0.068.
TEST(ManyCoordinates, SamplesARedrawInACubeWithoutItsExactProposal) {
  const std::string window = "(min(1, x{0} + 0.4) - max(0, x{0} - 0.4))/(min(1, x{0}' + 0.4) - max(0, x{0}' - 0.4))";
  const Model model = make_vector_model(8, join_pattern("0 < x{0} < 1", 8),
                                        "to = \"" + join_pattern("abs(x{0}' - x{0}) < 0.4, 0 < x{0}' < 1", 8) +
                                            "\", factor = \"" + join_pattern(window, 8, "*") + '"');
  const SampleReport report = sample(model, {.run = {.steps = 5'000}});
  EXPECT_EQ(report.outcome(), Verdict::Outcome::holds);
  for (const SampleReport::Quantity& coordinate : report.coordinates) {
    EXPECT_NEAR(coordinate.summary.mean, 0.5, 0.03);
    EXPECT_NEAR(coordinate.summary.sd * coordinate.summary.sd, 1.0 / 12, 0.006);
  }
}

}  // namespace
}  // namespace hastings
