#include <hastings/detail/step/path_enumerator.hpp>

#include "support.hpp"

namespace hastings {
namespace {

/// A conjunction of literals, in which "A" is the negation of "a". "0" is false.
struct PathCondition {
  [[nodiscard]] bool is_zero() const { return literals == "0"; }
  [[nodiscard]] double to_double() const { return is_zero() ? 0 : 0.5; }
  friend PathCondition operator*(const PathCondition& a, const PathCondition& b) { return {a.literals + b.literals}; }

  std::string literals;
};

/// Forks on a variable, and prunes the option that contradicts the path.
bool fork_on_variable(PathEnumerator<PathCondition>& paths, char variable) {
  const std::string literals{variable, static_cast<char>(variable - 'a' + 'A')};
  const auto compute_condition = [&](std::uint64_t option) {
    const bool is_feasible = paths.get_weight().literals.find(literals[1 - option]) == std::string::npos;
    return PathCondition{is_feasible ? literals.substr(option, 1) : "0"};
  };
  return paths.resolve_decision(Decision::make_choice(2, static_cast<std::uint64_t>(variable)), compute_condition) == 0;
}

TEST(PathEnumerator, AccumulatesPathConditionsAndPrunesInfeasiblePaths) {
  PathEnumerator paths{PathCondition{":"}};
  std::vector<std::string> conditions;
  do {
    if (fork_on_variable(paths, 'a') || fork_on_variable(paths, 'b')) {
      fork_on_variable(paths, 'a');
    }
    conditions.push_back(paths.get_weight().literals);
  } while (paths.advance_path());
  EXPECT_THAT(conditions, ::testing::ElementsAre(":aa", ":AbA", ":AB"));
}

/// Succeeds with probability 1/3.
template <class Weight>
bool draw_success(PathEnumerator<Weight>& paths, const std::function<Weight(Rational)>& convert = std::identity{}) {
  return paths.resolve_decision(Decision::make_choice(2), [&](std::uint64_t option) {
    return convert({1 + option, 3});
  }) == 0;
}

TEST(PathEnumerator, GivesAGeometricLawAndItsTailAtTheMaximumDepth) {
  PathEnumerator<Rational> paths{1};
  paths.start_enumeration({.max_depth = 3});
  std::vector<std::pair<bool, Rational>> weights;
  do {
    while (!draw_success(paths)) {
    }
    weights.emplace_back(paths.get_trace().is_truncated(), paths.get_weight());
  } while (paths.advance_path());
  EXPECT_EQ(weights, (std::vector<std::pair<bool, Rational>>{
                         {false, {1, 3}}, {false, {2, 9}}, {false, {4, 27}}, {true, {8, 27}}}));
}

TEST(PathEnumerator, ComputesEachWeightOnce) {
  PathEnumerator<Rational> paths{1};
  int call_count = 0;
  Rational total;
  do {
    paths.resolve_decision(Decision::make_integer(0, 4), [&](std::uint64_t) { return ++call_count, Rational{1, 5}; });
    paths.resolve_decision(Decision::make_choice(2), [&](std::uint64_t) { return ++call_count, Rational{1, 2}; });
    total += paths.get_weight();
  } while (paths.advance_path());
  EXPECT_EQ(total, 1);
  EXPECT_EQ(call_count, 1 + 5 * 2);
}

TEST(PathEnumerator, ContinuesWithConvertedWeights) {
  const auto convert = [](const Rational& weight) { return ExtendedFloat{weight}; };
  PathEnumerator<Rational> exact_paths{1};
  draw_success(exact_paths);
  PathEnumerator<ExtendedFloat> paths{std::move(exact_paths), convert};
  EXPECT_DOUBLE_EQ(paths.get_weight().to_double(), 1.0 / 3);
  ASSERT_TRUE(paths.advance_path());
  EXPECT_FALSE(draw_success<ExtendedFloat>(paths, convert));
  EXPECT_DOUBLE_EQ(paths.get_weight().to_double(), 2.0 / 3);
  EXPECT_FALSE(paths.advance_path());
}

TEST(PathEnumerator, ThrowsIfNoOptionIsPossible) {
  PathEnumerator<Rational> paths{1};
  EXPECT_THAT(get_input_error(
                  [&] { paths.resolve_decision(Decision::make_choice(2), [](std::uint64_t) { return Rational{}; }); }),
              HasSubstr("got 0 for all"));
}

}  // namespace
}  // namespace hastings
