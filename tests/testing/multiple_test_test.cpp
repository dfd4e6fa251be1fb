#include "testing/multiple_test.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <hastings/random/random.hpp>
#include <string>

namespace hastings {
namespace {

TEST(MultipleTest, MultipliesTheMinimumByTheTestCount) {
  MultipleTest<int> tests;
  tests.add_test(0.5, [] { return 1; });
  tests.add_test(0.125, [] { return 2; });
  tests.add_test(0.125, [] { return 3; });
  tests.add_skipped_test();
  EXPECT_EQ(tests.get_finding(), 2);
  EXPECT_EQ(tests.get_adjusted_p_value(), 0.5);
  EXPECT_EQ(tests.get_test_level(0.5), 0.125);
  EXPECT_FALSE(tests.is_significant(0.5));
  EXPECT_TRUE(tests.is_significant(0.51));
}

TEST(MultipleTest, ConstructsFindingsOnlyForNewMinima) {
  MultipleTest<int> tests;
  int call_count = 0;
  for (const double p_value : {1.0, 1.0, 0.25, 0.5, 0.125}) {
    tests.add_test(p_value, [&] { return ++call_count; });
  }
  EXPECT_EQ(call_count, 3);
}

TEST(MultipleTest, IsNotSignificantWithoutValidPValues) {
  MultipleTest<int> tests;
  EXPECT_FALSE(tests.is_significant(0.99));
  tests.add_test(std::nan(""), [] { return 1; });
  EXPECT_FALSE(tests.is_significant(0.99));
  tests.add_test(0.25, [] { return 2; });
  EXPECT_EQ(tests.get_min_p_value(), 0.25);
}

TEST(MultipleTest, MergingAddsTestCounts) {
  MultipleTest<int> inner;
  inner.add_test(0.125, [] { return 7; });
  inner.add_skipped_test();
  MultipleTest<std::string> outer;
  outer.add_test(0.25, [] { return "outer"; });
  outer.merge_tests(inner, [](int finding) { return std::to_string(finding); });
  EXPECT_EQ(outer.get_finding(), "7");
  EXPECT_EQ(outer.get_adjusted_p_value(), 0.375);
}

TEST(MultipleTest, RejectsIndependentUniformPValuesAtTheExpectedRate) {
  constexpr int family_count = 10'000;
  Random random{1};
  int rejection_count = 0;
  for (int family = 0; family < family_count; ++family) {
    MultipleTest<int> tests;
    for (int i = 0; i < 10; ++i) {
      tests.add_test(random.uniform(), [&] { return i; });
    }
    rejection_count += tests.is_significant(0.1) ? 1 : 0;
  }
  // The standard deviation is 29.
  EXPECT_NEAR(rejection_count, family_count * (1 - std::pow(0.99, 10)), 120);
}

}  // namespace
}  // namespace hastings
