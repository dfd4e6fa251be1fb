#include "sample/set_move_draws.hpp"

#include "support.hpp"

namespace hastings {
namespace {

/// The fraction of the draws of the first move that propose a state, and the mean of each coordinate over those.
std::vector<double> estimate_set_move_means(const std::string& text, const std::vector<double>& current) {
  constexpr int draw_count = 20'000;
  const Model model = parse_model(text);
  const SetMoveDraws draws{*model.step_model};
  Random random{1};
  std::vector<double> proposed(current.size());
  std::vector<double> sums(current.size() + 1);
  for (int i = 0; i < draw_count; ++i) {
    if (draws.draw_proposal(0, current, proposed, random)) {
      ++sums[0];
      std::transform(proposed.begin(), proposed.end(), sums.begin() + 1, sums.begin() + 1, std::plus{});
    }
  }
  std::transform(sums.begin() + 1, sums.end(), sums.begin() + 1, [&](double sum) { return sum / sums[0]; });
  sums[0] /= draw_count;
  return sums;
}

auto are_near_means(const std::vector<double>& expected) {
  return testing::Pointwise(testing::DoubleNear(0.015), expected);
}

TEST(SetMoveDraws, DrawsInProportionToTheWeight) {
  const std::string model = R"(target = [{ on = "0 < x < 1", log_density = "x" }]
                               move = [{ to = "0 < x' < 1", weight = "x + x'" }])";
  // The integral of y (1/2 + y) over (0, 1) is 7/12.
  EXPECT_THAT(estimate_set_move_means(model, {0.5}), are_near_means({1, 7.0 / 12}));
}

TEST(SetMoveDraws, DistinguishesAnAtomFromTheSurroundingInterval) {
  const std::string model = R"(target = [{ on = "x = 1/3", mass = 1 }, { log_density = "-x^2" }]
                               move = [{ from = "x = 1/3", to = "0 < x' < 1", weight = "x'" }])";
  EXPECT_THAT(estimate_set_move_means(model, {1.0 / 3}), are_near_means({1, 2.0 / 3}));
  EXPECT_EQ(estimate_set_move_means(model, {0.3})[0], 0);
}

TEST(SetMoveDraws, ProposesNothingOutsideADeclaredRange) {
  const std::string model = R"(coordinates = ["k in 0..3", "x"]
                               target = [{ log_density = "-x^2 - k" }]
                               move = [{ to = "k - 2 <= k' <= k + 2, k' != k" }])";
  EXPECT_THAT(estimate_set_move_means(model, {0, 0.25}), are_near_means({0.5, 1.5, 0.25}));
}

TEST(SetMoveDraws, DrawsFromAPointOfASimplex) {
  const std::string model = R"(coordinates = ["a", "b", "c"]
      target = [{ on = "a > 0, b > 0, c > 0, a + b + c = 1", log_density = "a" }]
      move = [{ from = "a + b + c = 1", to = "a' > 0, b' > 0, a' + b' = a + b" }])";
  EXPECT_THAT(estimate_set_move_means(model, {0.1, 0.2, 0.7}), are_near_means({1, 0.15, 0.15, 0.7}));
}

}  // namespace
}  // namespace hastings
