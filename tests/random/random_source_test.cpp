#include <array>
#include <cmath>
#include <random>

#include "support.hpp"

namespace hastings {
namespace {

static_assert(!RandomSource<std::mt19937_64>);

/// Uses every draw, and returns 0, ..., 5 with the probabilities `expected_frequencies`.
int draw_outcome(RandomSource auto& random) {
  const auto uniform = random.uniform();
  if (uniform < Rational{1, 4}) {
    return static_cast<int>(random.choice({1, 0, 3}));
  }
  if (0.5 > uniform) {
    return random.integer(2, 3);
  }
  return log(uniform) < std::log(0.75) && random.bernoulli(Rational{1, 2}) ? 4 : 5;
}
constexpr std::array expected_frequencies{0.0625, 0.0, 0.3125, 0.125, 0.125, 0.375};

void expect_sampled_frequencies(RandomSource auto random) {
  constexpr int draw_count = 20'000;
  std::array<double, 6> frequencies{};
  for (int index = 0; index < draw_count; ++index) {
    frequencies.at(static_cast<std::size_t>(draw_outcome(random))) += 1.0 / draw_count;
  }
  EXPECT_THAT(frequencies, ::testing::Pointwise(::testing::DoubleNear(0.015), expected_frequencies));
  EXPECT_EQ(frequencies[1], 0);
}

TEST(RandomSource, GivesOneLawOnAllThreeSources) {
  std::mt19937_64 engine{1};
  expect_sampled_frequencies(EngineSource{engine});
  expect_sampled_frequencies(Random{1});
  BranchEnumerator enumerator;
  Branches branches{enumerator};
  std::array<double, 6> probabilities{};
  do {
    const auto outcome = static_cast<std::size_t>(draw_outcome(branches));
    probabilities.at(outcome) += enumerator.get_probability().to_double();
  } while (enumerator.advance_path());
  EXPECT_THAT(probabilities, ::testing::Pointwise(::testing::DoubleNear(1e-15), expected_frequencies));
}

template <class Error>
void expect_argument_errors(RandomSource auto random) {
  const auto expect_error = [](const std::function<void()>& draw, const std::string& message) {
    EXPECT_THAT(draw, ::testing::ThrowsMessage<Error>(::testing::StartsWith(message)));
  };
  const std::string weight_error = "choice: weights[1] must be finite and non-negative, got ";
  const std::string sum_error = "choice: weights must have a positive, finite sum, got ";
  expect_error([&] { random.integer(3, -2); }, "integer: last must be at least first = 3, got -2");
  expect_error([&] { random.choice({1.0, -0.1}); }, weight_error + "-0.1");
  expect_error([&] { random.choice({1.0, HUGE_VAL}); }, weight_error + "inf");
  expect_error([&] { random.choice({1.0, std::nan("")}); }, weight_error + "nan");
  expect_error([&] { random.choice({Rational{1}, Rational{-1, 3}}); }, weight_error + "-1/3");
  expect_error([&] { random.choice({0, 0}); }, sum_error + "0");
  expect_error([&] { random.choice(std::vector<double>{}); }, sum_error + "0");
  expect_error([&] { random.choice({1e308, 1e308}); }, sum_error + "inf");
}

TEST(RandomSource, GivesOneErrorMessageOnAllThreeSources) {
  std::mt19937_64 engine{1};
  expect_argument_errors<std::domain_error>(EngineSource{engine});
  expect_argument_errors<InputError>(Random{1});
  expect_argument_errors<InputError>(Branches::replaying({}));
}

TEST(RandomSource, EngineSourceReproducesTheStandardDistributions) {
  std::mt19937_64 engine{1};
  std::mt19937_64 reference{1};
  EngineSource random{engine};
  for (int index = 0; index < 100; ++index) {
    EXPECT_EQ(random.integer(-3, 9), std::uniform_int_distribution(-3, 9)(reference));
    EXPECT_EQ(random.bernoulli(0.3), std::uniform_real_distribution{}(reference) < 0.3);
  }
}

TEST(RandomSource, ComparesADoubleWithARationalExactly) {
  EXPECT_TRUE(0.1 > Rational(1, 10));
  EXPECT_TRUE(Rational(1, 3) > 1.0 / 3);
  EXPECT_TRUE(0.0 < parse_exact_number("1e-400"));
  EXPECT_TRUE(HUGE_VAL > parse_exact_number("1e400"));
  EXPECT_TRUE(std::is_eq(0.5 <=> Rational(1, 2)));
  EXPECT_EQ(std::nan("") <=> Rational{1}, std::partial_ordering::unordered);
}

}  // namespace
}  // namespace hastings
