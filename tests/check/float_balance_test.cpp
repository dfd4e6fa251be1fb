#include "check/float_balance.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "check/finite_flows.hpp"
#include "measure/rounded_matrix.hpp"
#include "support.hpp"

namespace hastings {
namespace {

using FloatRows = std::vector<std::vector<double>>;

Matrix convert_float_rows(const FloatRows& matrix, bool is_single_precision = false) {
  std::vector<PointId> rows;
  std::vector<PointId> columns;
  std::vector<double> values;
  for (PointId row = 0; row < matrix.size(); ++row) {
    for (PointId column = 0; column < matrix[row].size(); ++column) {
      rows.push_back(row);
      columns.push_back(column);
      values.push_back(is_single_precision ? static_cast<float>(matrix[row][column]) : matrix[row][column]);
    }
  }
  return convert_float_entries(matrix.size(), matrix.front().size(), {rows, columns, values, is_single_precision});
}

double sample_unit_double(RandomInstances& random) { return std::sqrt(random.sample_integer(1, 999'999) / 1e6); }

struct FloatProblem {
  Kernel kernel;
  Measure target;
};

/// A Metropolis matrix, perhaps with a defect whose size is near the tolerance or far from it.
FloatProblem sample_float_problem(RandomInstances& random) {
  const auto sample_element = [&](const std::vector<double>& values) {
    return values.at(static_cast<std::size_t>(random.sample_integer(0, static_cast<int>(values.size()) - 1)));
  };
  const bool is_single_precision = random.sample_integer(0, 3) == 0;
  const double max_energy = is_single_precision ? 88 : 709;
  const double energy_range = max_energy * sample_element({0.005, 0.005, 0.05, 1.1, 2});
  const double min_energy = max_energy * sample_element({0, 0, -1, 0.99});
  const int state_count = random.sample_integer(2, 5);
  const auto size = static_cast<std::size_t>(state_count);
  std::vector<double> energies(size, min_energy);
  std::generate(energies.begin() + 1, energies.end(),
                [&] { return min_energy + energy_range * sample_unit_double(random); });
  std::vector<double> weights(size);
  FloatRows matrix(size, std::vector<double>(size));
  for (std::size_t from = 0; from < size; ++from) {
    weights[from] = std::exp(-energies[from]) * 0.7;
    for (std::size_t to = 0; to < from; ++to) {
      const double proposal = sample_element({0, 1e-6, 1, 1, 1}) * sample_unit_double(random) / 10;
      matrix[from][to] = proposal * std::min(1.0, std::exp(energies[from] - energies[to]));
      matrix[to][from] = proposal * std::min(1.0, std::exp(energies[to] - energies[from]));
    }
  }
  // Two flows with the relative error 2e each may differ by a relative 4e.
  const double threshold = 4 * (is_single_precision ? 0x1p-20 : 1e-12);
  const double factor = 1 + threshold * sample_element({0.5, 0.99, 0.9995, 1, 1.0005, 1.01, 2, 1e4});
  const auto state = static_cast<std::size_t>(random.sample_integer(1, state_count - 1));
  switch (random.sample_integer(0, 7)) {
    case 0:
      weights[state] *= factor;
      break;
    case 1:
    case 2:
      matrix[state][0] *= factor;
      break;
    case 3:
      matrix[0][state] = 0;
      break;
    case 4:
      weights[state] = 0;
      break;
    case 5:
      matrix[0][state] = 1 - (1 - matrix[0][state]);
      break;
    case 6:  // a circulation, which preserves invariance
      for (std::size_t from = 0; from < size; ++from) {
        matrix[from][(from + 1) % size] += std::exp(energies[from] - std::ranges::max(energies)) / 10;
      }
      break;
    default:
      break;
  }
  for (std::size_t from = 0; from < size; ++from) {
    matrix[from][from] = 1 - std::accumulate(matrix[from].begin(), matrix[from].end(), 0.0);
  }
  return {matrix_kernel(convert_float_rows(matrix, is_single_precision)),
          discrete(RoundedVector{convert_float_rows({weights}, is_single_precision)})};
}

void expect_same_verdict(const Verdict& actual, const Verdict& expected) {
  ASSERT_EQ(actual.outcome(), expected.outcome()) << actual << expected;
  // BalanceChecker can also prove that flows which do not balance in pairs are exactly a circulation.
  if (!expected.is_exact()) {
    EXPECT_FALSE(actual.is_exact());
    EXPECT_EQ(actual.get_tolerance(), expected.get_tolerance());
  }
  if (actual.fails() && actual.mass().is_finite()) {
    EXPECT_LE(actual.mass().get_lower_bound(), expected.mass().exact());
    EXPECT_GE(actual.mass().get_upper_bound(), expected.mass().exact());
  }
}

TEST(FloatBalance, AgreesWithExactArithmetic) {
  RandomInstances random{17};
  std::map<Verdict::Outcome, int> reversibility_counts;
  std::map<Verdict::Outcome, int> invariance_counts;
  for (int trial = 0; trial < 1500; ++trial) {
    SCOPED_TRACE(trial);
    const auto [kernel, target] = sample_float_problem(random);
    if (get_flow_error(kernel, target) == 0) {
      continue;
    }
    const BalanceChecker exact_checker{kernel, target};
    const Verdict reversibility = check_float_reversibility(kernel, target, Rounding::default_max_tolerance);
    expect_same_verdict(reversibility, exact_checker.check_reversibility());
    ++reversibility_counts[reversibility.outcome()];
    if (const auto invariance = try_check_float_invariance(kernel, target, Rounding::default_max_tolerance)) {
      expect_same_verdict(*invariance, exact_checker.check_invariance());
      ++invariance_counts[invariance->outcome()];
    }
  }
  for (const Verdict::Outcome outcome :
       {Verdict::Outcome::holds, Verdict::Outcome::fails, Verdict::Outcome::undecided}) {
    EXPECT_GT(reversibility_counts[outcome], 20);
    EXPECT_GT(invariance_counts[outcome], 20);
  }
}

TEST(FloatBalance, LargeProposalWithoutDiagonalYieldsReversibleKernel) {
  constexpr std::size_t state_count = 40;
  RandomInstances random{3};
  FloatRows proposal_rows(state_count, std::vector<double>(state_count));
  std::vector<double> weights(state_count);
  for (std::size_t from = 0; from < state_count; ++from) {
    std::vector<double>& entries = proposal_rows[from];
    std::ranges::generate(entries, [&] { return sample_unit_double(random); });
    weights[from] = std::exchange(entries[from], 0);
    const double sum = std::accumulate(entries.begin(), entries.end(), 0.0);
    std::ranges::for_each(entries, [&](double& entry) { entry /= sum; });
  }
  const Kernel proposal_kernel = matrix_kernel(convert_float_rows(proposal_rows));
  const Measure target = discrete(RoundedVector{convert_float_rows({weights})});
  const AtomTable proposed = compute_atoms(proposal_kernel);
  for (const Rule& rule : {Rule::metropolis(), Rule::barker()}) {
    const Kernel kernel = build_rounded_hastings_kernel(target, proposal_kernel, rule);
    const AtomTable accepted = compute_atoms(kernel);
    const AtomTable expected = compute_atoms(hastings_kernel(target, proposal_kernel, rule));
    for (const auto& [from, to, probability] : proposed.get_atoms()) {
      ASSERT_EQ(proposed.compute_row_sum(from), 1);
      ASSERT_NEAR(probability.to_double() / proposal_rows[from][to], 1, 1e-12);
      ASSERT_LE(*accepted.find_value(from, to), probability);
      ASSERT_NEAR((*accepted.find_value(from, to) / *expected.find_value(from, to)).to_double(), 1, 0x1p-45);
    }
    EXPECT_THAT(is_reversible(kernel, target), Holds());
    EXPECT_THAT(is_invariant(kernel, target), Holds());
    const Measure wrong_target = target + Rational{1, 1'000'000} * dirac(target.space(), {7});
    EXPECT_THAT(is_reversible(kernel, wrong_target), FailsWithin("x = 7"));
    EXPECT_THAT(is_invariant(kernel, wrong_target), FailsWithin("x = 7"));
  }
}

TEST(FloatBalance, RefutesInvarianceAcrossRareTransitions) {
  const double probability = std::sqrt(0.1);
  const double rare_probability = 1e-15 * probability;
  FloatRows matrix{{0, probability, 0, 0},
                   {probability, 0, rare_probability, 0},
                   {0, 2 * rare_probability, 0, probability},
                   {0, 0, probability, 0}};
  for (std::size_t state = 0; state < matrix.size(); ++state) {
    matrix[state][state] = 1 - probability;
  }
  const std::optional<Verdict> verdict = try_check_float_invariance(
      matrix_kernel(convert_float_rows(matrix)), discrete({1, 1, 1, 1}), Rounding::default_max_tolerance);
  EXPECT_THAT(verdict, testing::Optional(FailsWithin("x = 1")));
}

TEST(FloatBalance, ConvertsDoublesExactlyAtEveryExponent) {
  for (int exponent = -1074; exponent < 1024; ++exponent) {
    for (const double significand : {1.0, 1.5, -1.1, 2 - 0x1p-52}) {
      const double value = std::ldexp(significand, exponent);
      if (exponent >= -1022) {  // Below that, ldexp rounds.
        ASSERT_EQ(Rational::from_double(value), Rational::from_double(significand) * pow(Rational{2}, exponent));
      }
      const double approximation = approximate_value(Rational::from_double(value));
      ASSERT_TRUE(std::isnormal(value) ? approximation == value : std::isnan(approximation)) << value;
    }
  }
}

}  // namespace
}  // namespace hastings
