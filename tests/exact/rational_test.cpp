#include <gmpxx.h>

#include <limits>

#include "support.hpp"

namespace hastings {
namespace {

/// Returns integers on both sides of each overflow boundary of a machine word.
std::vector<std::string> list_boundary_integers() {
  std::vector<std::string> result{"1", "2", "3", "6"};
  for (const unsigned bit_count : {31U, 32U, 61U, 62U, 63U, 64U, 124U}) {
    for (const int offset : {-1, 0, 1}) {
      result.push_back(mpz_class{(mpz_class{1} << bit_count) + offset}.get_str());
    }
  }
  return result;
}

TEST(Rational, AgreesWithGmpAtTheOverflowBoundary) {
  const std::vector<std::string> integers = list_boundary_integers();
  RandomInstances random{1};
  const auto draw_integer_text = [&] {
    return integers[static_cast<std::size_t>(random.sample_integer(0, static_cast<int>(integers.size()) - 1))];
  };
  const auto draw_fraction = [&] {
    std::string text = random.sample_bernoulli(2) ? "-" : "";
    text += draw_integer_text();
    text += "/" + (random.sample_bernoulli(3) ? "1" : draw_integer_text());
    mpq_class expected{text};
    expected.canonicalize();
    return std::pair{parse_exact_number(text), expected};
  };
  for (int i = 0; i < 20'000; ++i) {
    const auto [a, p] = draw_fraction();
    const auto [b, q] = draw_fraction();
    ASSERT_EQ((a + b).to_string(), mpq_class{p + q}.get_str());
    ASSERT_EQ((a - b).to_string(), mpq_class{p - q}.get_str());
    ASSERT_EQ((a * b).to_string(), mpq_class{p * q}.get_str());
    ASSERT_EQ((a / b).to_string(), mpq_class{p / q}.get_str());
    ASSERT_EQ(a < b, p < q);
    ASSERT_EQ(a == b, p == q);
    ASSERT_EQ(a + b - b, a);
    ASSERT_EQ((a * b / b).compute_hash(), a.compute_hash());
  }
}

TEST(Rational, RepresentsEveryMachineInteger) {
  EXPECT_EQ(Rational{std::numeric_limits<std::int64_t>::min()}.to_string(), "-9223372036854775808");
  EXPECT_EQ(Rational{std::numeric_limits<std::uint64_t>::max()}.to_string(), "18446744073709551615");
  EXPECT_EQ(Rational(6, -4).to_string(), "-3/2");
}

TEST(Rational, ReadsDecimalsExactly) {
  EXPECT_EQ(Rational::parse("0.1"), Rational(1, 10));
  EXPECT_EQ(Rational::parse("-.5"), Rational(-1, 2));
  EXPECT_EQ(Rational::parse("2.5e-3"), Rational(1, 400));
  EXPECT_EQ(Rational::parse("+1E2"), Rational{100});
  EXPECT_EQ(Rational::parse("6/4"), Rational(3, 2));
  for (const char* text : {"", ".", "1e", "1/", "1 2", "0x10", "--1", "+-1"}) {
    EXPECT_EQ(Rational::parse(text), std::nullopt) << text;
  }
}

TEST(Rational, PreservesBinaryValueOfDouble) {
  EXPECT_EQ(Rational::from_double(0.1), parse_exact_number("3602879701896397 / 2^55"));
  EXPECT_EQ(Rational::from_double(-0x1p-1074), -pow(Rational{2}, -1074));
  EXPECT_THROW(Rational::from_double(std::numeric_limits<double>::quiet_NaN()), InputError);
}

TEST(Rational, RejectsInputThatWouldAbortFlint) {
  EXPECT_THAT(get_input_error([] { (void)(Rational{1} / 0); }), HasSubstr("division by zero"));
  EXPECT_THAT(get_input_error([] { Rational::parse("1/0"); }), HasSubstr("division by zero"));
  EXPECT_THAT(get_input_error([] { pow(Rational{0}, -1); }), HasSubstr("division by zero"));
  EXPECT_THAT(get_input_error([] { Rational::parse("1e99999999999999999999"); }), HasSubstr("digits"));
}

TEST(Rational, FindsTheSimplestFractionInAnInterval) {
  EXPECT_EQ(find_simplest_fraction(parse_exact_number("0.33"), parse_exact_number("0.34")), Rational(1, 3));
  EXPECT_EQ(find_simplest_fraction(parse_exact_number("-7.5"), parse_exact_number("-2.5")), -3);
  EXPECT_EQ(find_simplest_fraction(-4, 9), 0);
}

}  // namespace
}  // namespace hastings
