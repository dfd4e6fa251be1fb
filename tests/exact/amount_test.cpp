#include <random>

#include "enclosure_matchers.hpp"
#include "support.hpp"

namespace hastings {
namespace {

TEST(Amount, ArithmeticEnclosesEachCombinationOfTrueValues) {
  std::mt19937_64 engine{1};
  const auto draw_number = [&] {
    const int numerator = std::uniform_int_distribution{-999, 999}(engine);
    const std::int64_t scale_index = std::uniform_int_distribution{-1, 1}(engine);
    return Rational{numerator, 7} * pow(Rational{10}, 400 * scale_index);
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::array values{draw_number(), draw_number()};
    const auto draw_enclosure = [&](const Rational& value) {
      const Rational radius = abs(value) * Rational{std::uniform_int_distribution{0, 9}(engine), 10};
      return Amount::from_bounds(value - radius, value + radius / 3, value + radius / 2);
    };
    const Amount a = draw_enclosure(values[0]);
    const Amount b = draw_enclosure(values[1]);
    EXPECT_THAT(a + b, Encloses(values[0] + values[1]));
    EXPECT_THAT(a - b, Encloses(values[0] - values[1]));
    EXPECT_THAT(a * b, Encloses(values[0] * values[1]));
    if (!values[1].is_zero()) {
      EXPECT_THAT(a / b, Encloses(values[0] / values[1]));
    }
  }
}

TEST(Amount, QuotientIsUnknownIfTheDivisorMayBeZero) {
  EXPECT_FALSE((1 / Amount::make_approximate(1e-3, 2e-3)).is_finite());
}

TEST(Amount, ErrorCoversUnderflow) {
  const Amount underflowing_amount = Amount::make_approximate(1, 1e-9) * parse_exact_number("1e-400");
  EXPECT_EQ(underflowing_amount.to_double(), 0);
  EXPECT_GT(underflowing_amount.get_absolute_error(), 0);
  EXPECT_EQ(underflowing_amount.to_string(), "about 1e-400");
}

TEST(Amount, TextRoundsBoundsOutwards) {
  EXPECT_EQ(Amount::from_bounds(Rational{1, 3}, Rational{1, 2}, Rational{2, 3}).to_string(),
            "about 0.5 (between 0.333 and 0.667)");
  EXPECT_EQ(clamp_probability(Amount::make_approximate(-1e-9, 0.25)).get_lower_bound(), 0);
  EXPECT_EQ(Amount::make_approximate(0.5, 1.01e-5).to_decimal_string(), "about 0.5 (+- 1.1e-05)");
}

}  // namespace
}  // namespace hastings
