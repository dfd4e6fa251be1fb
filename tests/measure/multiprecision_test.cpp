#include <boost/multiprecision/cpp_bin_float.hpp>
#include <boost/multiprecision/cpp_dec_float.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <boost/multiprecision/eigen.hpp>
#include <boost/multiprecision/gmp.hpp>
#include <hastings/eigen.hpp>
#include <hastings/multiprecision.hpp>

#include "support.hpp"

namespace hastings {
namespace {

namespace mp = boost::multiprecision;

Rational sample_large_integer(RandomInstances& generator) {
  Rational result = generator.sample_integer(1, 9);
  for (int chunk_count = generator.sample_integer(0, 40); chunk_count > 0; --chunk_count) {
    result = result * 65'536 + (generator.sample_bernoulli(3) ? 0 : generator.sample_integer(0, 65'535));
  }
  return generator.sample_bernoulli(2) ? result : -result;
}

template <class Number>
void expect_exact_round_trip(const Rational& value) {
  const auto number = to_multiprecision<Number>(value);
  EXPECT_EQ(number.str(), value.to_string());
  EXPECT_EQ(to_rational(number), value);
  EXPECT_EQ(to_rational(number * number - 1), value * value - 1);
}

template <class Number>
void expect_non_finite_values_to_throw() {
  EXPECT_THAT(get_input_error([] { to_rational(std::numeric_limits<Number>::quiet_NaN()); }), HasSubstr("got nan"));
  EXPECT_THAT(get_input_error([] { to_rational(-std::numeric_limits<Number>::infinity()); }), HasSubstr("got -inf"));
}

TEST(Multiprecision, IntegersAndRationalsRoundTripAndMatchDecimalText) {
  RandomInstances generator{1};
  for (int trial = 0; trial < 100; ++trial) {
    const Rational integer = trial == 0 ? 0 : sample_large_integer(generator);
    const Rational fraction = integer / sample_large_integer(generator);
    expect_exact_round_trip<mp::cpp_int>(integer);
    expect_exact_round_trip<mp::mpz_int>(integer);
    expect_exact_round_trip<mp::cpp_rational>(fraction);
    expect_exact_round_trip<mp::mpq_rational>(fraction);
  }
}

TEST(Multiprecision, ThrowsOnNonIntegerOverflowAndNonFiniteValues) {
  const Rational bound = pow(Rational{2}, 128);
  EXPECT_EQ(to_multiprecision<mp::uint128_t>(bound - 1), std::numeric_limits<mp::uint128_t>::max());
  EXPECT_EQ(to_rational(to_multiprecision<mp::int128_t>(1 - bound)), 1 - bound);
  EXPECT_THROW(to_multiprecision<mp::int128_t>(bound), InputError);
  EXPECT_THROW(to_multiprecision<mp::checked_int256_t>(-bound * bound), InputError);
  EXPECT_THROW(to_multiprecision<mp::uint256_t>(-1), InputError);
  EXPECT_THAT(get_input_error([] { to_multiprecision<mp::cpp_int>({1, 3}); }), HasSubstr("1/3"));
  EXPECT_EQ(to_multiprecision<mp::cpp_bin_float_single>(bound - pow(Rational{2}, 104)),
            std::numeric_limits<float>::max());
  EXPECT_THROW(to_multiprecision<mp::cpp_bin_float_single>(bound - 1), InputError);
  EXPECT_THROW(to_multiprecision<mp::cpp_bin_float_single>(1 / bound), InputError);
  expect_non_finite_values_to_throw<mp::cpp_bin_float_50>();
}

TEST(Multiprecision, BinaryRoundingMatchesCorrectlyRoundedDivision) {
  RandomInstances generator{2};
  for (int trial = 0; trial < 100; ++trial) {
    const int numerator = generator.sample_integer(-1'000'000, 1'000'000);
    const int denominator = generator.sample_integer(1, 1'000'000);
    const Rational value{numerator, denominator};
    EXPECT_EQ(to_rational(to_multiprecision<mp::cpp_bin_float_double>(value)),
              Rational::from_double(static_cast<double>(numerator) / denominator));
    EXPECT_EQ(to_multiprecision<mp::cpp_bin_float_100>(value), mp::cpp_bin_float_100{numerator} / denominator);
  }
  const Rational power = pow(Rational{2}, 53);
  EXPECT_EQ(to_rational(to_multiprecision<mp::cpp_bin_float_double>(power + 1)), power);
  EXPECT_EQ(to_rational(to_multiprecision<mp::cpp_bin_float_double>(power + 3)), power + 4);
}

// In Boost 1.74, cpp_dec_float has an out-of-range enumerator in a constant expression, which recent Clang rejects.
#if BOOST_VERSION > 107400 || __clang_major__ < 16
TEST(Multiprecision, DecimalConversionRoundsToNearestAndReadsGuardDigits) {
  const Rational scale = pow(Rational{10}, 50);
  EXPECT_EQ(to_rational(to_multiprecision<mp::cpp_dec_float_50>({-2, 3})), -(2 * scale + 1) / 3 / scale);
  EXPECT_EQ(to_rational(mp::cpp_dec_float_50{"-0.1"}), Rational(-1, 10));
  EXPECT_EQ(to_rational(mp::cpp_dec_float_50{}), 0);
  EXPECT_EQ(to_rational(1 + mp::cpp_dec_float_50{"1e-70"}), 1 + pow(Rational{10}, -70));
  expect_non_finite_values_to_throw<mp::cpp_dec_float_50>();
}
#endif

TEST(Multiprecision, GmpFloatsMatchTheConversionsOfGmp) {
  RandomInstances generator{3};
  for (int trial = 0; trial < 100; ++trial) {
    const Rational numerator = trial == 0 ? 0 : sample_large_integer(generator);
    const Rational value = numerator / sample_large_integer(generator);
    const mp::mpf_float truncated_value{to_multiprecision<mp::mpq_rational>(value)};
    mp::mpq_rational expected;
    mpq_set_f(expected.backend().data(), truncated_value.backend().data());
    const Rational exact_value = to_rational(truncated_value);
    EXPECT_EQ(exact_value, to_rational(expected));
    EXPECT_EQ(to_multiprecision<mp::mpf_float>(exact_value), truncated_value);
    EXPECT_LE(abs(to_rational(to_multiprecision<mp::mpf_float>(value)) - value), abs(exact_value - value));
    EXPECT_LE(abs(to_rational(to_multiprecision<mp::mpf_float_100>(value)) - value),
              abs(value) / pow(Rational{10}, 100));
  }
}

TEST(Multiprecision, EigenMatricesAndVectorsConvertExactly) {
  Eigen::Matrix<mp::cpp_rational, 2, 2> dense;
  dense << mp::cpp_rational{1, 6}, mp::cpp_rational{1, 3}, mp::cpp_rational{1, 3}, mp::cpp_rational{1, 6};
  EXPECT_THAT(is_candidate(discrete_joint(to_matrix(dense))), Holds());
  Eigen::SparseMatrix<mp::mpq_rational> sparse(2, 2);
  sparse.insert(1, 0) = mp::mpq_rational{2, 7};
  EXPECT_EQ(discrete_joint(to_matrix(sparse)), discrete_joint({{0, 0}, {Rational{2, 7}, 0}}));
  Eigen::SparseVector<mp::cpp_int> sparse_vector(3);
  sparse_vector.insert(2) = mp::cpp_int{1} << 100;
  EXPECT_EQ(discrete(to_vector(sparse_vector)), discrete({0, 0, pow(Rational{2}, 100)}));
  Eigen::Matrix<mp::cpp_bin_float_50, 1, 1> dense_vector;
  dense_vector << mp::cpp_bin_float_50{0.375};
  EXPECT_EQ(to_vector(dense_vector).at(0), Rational(3, 8));
}

TEST(Multiprecision, ConvertedNumbersCombineWithDensitiesAndSets) {
  const Rational third = to_rational(mp::cpp_rational{1, 3});
  const Measure base = lebesgue(Interval::open(0, 1));
  const Function density = radon_nikodym((base + 2 * lebesgue(Interval::open(0, third))) / 2, base);
  EXPECT_EQ((density + density)(Rational{1, 4}), 3);
  EXPECT_EQ((density / density)(Rational{1, 2}), 1);
  const Set outer_thirds = Set{Interval::open(0, third)} | Set{Interval::open(2 * third, 1)};
  EXPECT_EQ(to_multiprecision<mp::cpp_rational>(base.mass(outer_thirds).exact()), mp::cpp_rational(2, 3));
}

}  // namespace
}  // namespace hastings
