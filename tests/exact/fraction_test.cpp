// Compares the machine-word fast paths with GMP, near their overflow boundaries.
#include "exact/fraction.hpp"

#include <gmpxx.h>

#include <random>

#include "support.hpp"

namespace hastings {
namespace {

mpq_class to_mpq(const Rational& value) { return mpq_class{value.to_string()}; }

/// Draws a positive fraction whose numerator and denominator are near powers of two, with products on both sides of
/// 2^62 and 2^63.
Rational draw_near_overflow(std::mt19937_64& random) {
  constexpr std::array<std::int64_t, 10> exponents{2, 3, 15, 16, 30, 31, 32, 61, 62, 63};
  const auto draw_integer = [&] {
    return pow(Rational{2}, exponents.at(random() % exponents.size())) + (static_cast<int>(random() % 5) - 2);
  };
  return draw_integer() / draw_integer();
}

TEST(Fraction, OverflowsOrMatchesGmp) {
  std::mt19937_64 random{1};
  int valid_count = 0;
  int overflow_count = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    const Rational a = draw_near_overflow(random) * (trial % 3 == 0 ? -1 : 1);
    const Rational b = draw_near_overflow(random);
    const mpq_class x = to_mpq(a);
    const mpq_class y = to_mpq(b);
    for (const auto& [actual, expected] :
         std::vector<std::pair<Fraction, mpq_class>>{{Fraction{a} * Fraction{b}, x * y},
                                                     {Fraction{a} / Fraction{b}, x / y},
                                                     {Fraction{a} + Fraction{b}, x + y},
                                                     {min(Fraction{a}, Fraction{b}), std::min(x, y)}}) {
      ++(actual.has_overflowed() ? overflow_count : valid_count);
      ASSERT_TRUE(actual.has_overflowed() || actual.to_rational().to_string() == expected.get_str()) << a << ", " << b;
    }
    ASSERT_TRUE(are_products_equal(a, b, b, a));
    const Rational c = draw_near_overflow(random);
    ASSERT_EQ(are_products_equal(a, b, a, c), y == to_mpq(c));
  }
  EXPECT_GT(std::min(valid_count, overflow_count), 10'000);
}

TEST(RunningSum, AgreesWithGmp) {
  std::mt19937_64 random{2};
  for (int trial = 0; trial < 2'000; ++trial) {
    RunningSum sum;
    mpq_class expected;
    for (int i = 0; i < 6; ++i) {
      const Rational term = draw_near_overflow(random) * (random() % 2 == 0 ? -1 : 1);
      sum.add_term(term);
      expected += to_mpq(term);
    }
    ASSERT_EQ(sum.get_total().to_string(), expected.get_str());
  }
}

TEST(FiniteKernel, AgreesWithGmpWhereWordsOverflow) {
  std::mt19937_64 random{3};
  const auto draw_probability = [&] {
    const Rational value = draw_near_overflow(random);
    return std::min(value, 1 / value);
  };
  for (int trial = 0; trial < 1'000; ++trial) {
    const std::vector<Rational> p{draw_near_overflow(random), draw_near_overflow(random)};
    const Rational forward_probability = draw_probability();
    const Rational reverse_probability = draw_probability();
    const Kernel proposal =
        matrix_kernel({{1 - forward_probability, forward_probability}, {reverse_probability, 1 - reverse_probability}});
    const mpq_class ratio = to_mpq(p[1]) * to_mpq(reverse_probability) / (to_mpq(p[0]) * to_mpq(forward_probability));
    for (const auto& [rule, acceptance_probability] :
         {std::pair{Rule::metropolis(), std::min(ratio, mpq_class{1})}, {Rule::barker(), ratio / (1 + ratio)}}) {
      const Kernel kernel = hastings_kernel(discrete(p), proposal, rule);
      ASSERT_EQ(row(kernel, {0}).moves.total_mass().to_string(),
                mpq_class{to_mpq(forward_probability) * acceptance_probability}.get_str());
      ASSERT_THAT(is_reversible(kernel, discrete(p)), Holds());
      ASSERT_THAT(is_reversible(kernel, discrete({p[0], p[1] + 1 / p[1].get_denominator()})), Fails());
    }
  }
}

TEST(FiniteKernel, EqualsGeneralKernel) {
  // Hastings' form with s = 1 equals Barker's rule, but its kernel is not precomputed.
  const std::string model = R"(coordinates = ["k in 0..5"]
    target = [3, 0, 1, 0, 7, 2]
    move = [{ to = "abs(k' - k) <= 2", weight = "k'^2", probability = "1/2" }, { to = "k' = k + 1", probability = "1/3" },
            { from = "k = 5", to = "k' = 0", probability = "1/6" }])";
  const Kernel general_kernel =
      build_transition_kernel(parse_model(model + "\naccept = { rule = \"hastings\", s = 1 }"));
  const Kernel finite_kernel = build_transition_kernel(parse_model(model, "model.toml", {.rule = "barker"}));
  EXPECT_THAT(agree_almost_everywhere(general_kernel, finite_kernel,
                                      discrete(general_kernel.get_state_space(), std::vector<Rational>(6, 1))),
              Holds());
}

}  // namespace
}  // namespace hastings
