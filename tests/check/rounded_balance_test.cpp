#include "support.hpp"

namespace hastings {
namespace {

/// Returns the balance for the uniform target, with the error `relative_error` on each of the off-diagonal
/// `transitions`.
BalanceChecker make_balance(const Matrix& transitions, const Rational& relative_error) {
  const Space pairs = make_finite_space(transitions.row_count).pairs();
  const JointMeasure values = discrete_joint(transitions);
  return {Kernel::from_pieces(pairs, values.get_pieces()), discrete(std::vector<Rational>(transitions.row_count, 1)),
          Rounding{.target = {}, .kernel = Kernel::from_pieces(pairs, (relative_error * values).get_pieces())}};
}

/// Tests Hoffman's circulation condition by enumerating all sets of states.
bool are_all_cuts_balanced(const Matrix& transitions, const Rational& relative_error) {
  for (unsigned subset_mask = 0; subset_mask < 1U << transitions.row_count; ++subset_mask) {
    Rational min_net_outflow;
    for (const Atom& entry : transitions.entries) {
      const int direction =
          static_cast<int>(subset_mask >> entry.from & 1U) - static_cast<int>(subset_mask >> entry.to & 1U);
      min_net_outflow += entry.value * (direction - std::abs(direction) * relative_error);
    }
    if (min_net_outflow > 0) {
      return false;
    }
  }
  return true;
}

TEST(RoundedBalance, DetectsImbalanceOfRareTransitionsBetweenModes) {
  const auto make_modes = [](const Rational& reverse_probability) {
    const Rational half{1, 2};
    return Matrix{
        {0, half, 0, 0}, {half, 0, parse_exact_number("1e-9"), 0}, {0, reverse_probability, 0, half}, {0, 0, half, 0}};
  };
  const Verdict verdict =
      make_balance(make_modes(parse_exact_number("2e-9")), parse_exact_number("1e-6")).check_invariance();
  EXPECT_THAT(verdict, FailsWithin("x = 2"));
  EXPECT_THAT(
      make_balance(make_modes(parse_exact_number("1.000001e-9")), parse_exact_number("1e-6")).check_invariance(),
      Holds());
}

TEST(RoundedBalance, AgreesWithEnumerationOfAllCuts) {
  RandomInstances random{5};
  std::array<int, 2> outcome_counts{};
  for (int trial = 0; trial < 300; ++trial) {
    const auto state_count = static_cast<std::size_t>(random.sample_integer(2, 6));
    Matrix transitions(state_count, state_count);
    for (std::size_t from = 0; from < state_count; ++from) {
      for (std::size_t to = 0; to < state_count; ++to) {
        transitions.add_entry(from, to, from == to ? 0 : Rational{std::max(0, random.sample_integer(-4, 9)), 100});
      }
    }
    const Rational relative_error{random.sample_integer(1, 9), 10};
    const bool expected = are_all_cuts_balanced(transitions, relative_error);
    ++outcome_counts.at(expected ? 1 : 0);
    ASSERT_EQ(make_balance(transitions, relative_error).check_invariance().holds(), expected) << trial;
  }
  EXPECT_GT(std::ranges::min(outcome_counts), 50);
}

}  // namespace
}  // namespace hastings
