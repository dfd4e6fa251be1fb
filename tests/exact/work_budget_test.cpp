#include "exact/work_budget.hpp"

#include <gtest/gtest.h>

#include <hastings/detail/exact/polynomial.hpp>
#include <tuple>

namespace hastings {
namespace {

TEST(WorkBudget, StopsTheScopeWithTheSmallestBudget) {
  bool has_inner_finished = true;
  EXPECT_TRUE(run_within_budget(100, [&] {
    has_inner_finished = run_within_budget(10, [] { charge_work(1000); });
    charge_work(100);
  }));
  EXPECT_FALSE(has_inner_finished);
  EXPECT_FALSE(run_within_budget(10, [] {
    std::ignore = run_within_budget(100, [] { charge_work(11); });
    ADD_FAILURE() << "the outer task continued";
  }));
}

TEST(WorkBudget, AddsInnerWorkToOuterScopes) {
  EXPECT_EQ(measure_work([] {
              charge_work(1);
              EXPECT_FALSE(run_within_budget(10, [] {
                charge_work(3, 2);
                charge_work(5);
              }));
            }),
            7);
}

TEST(WorkBudget, StaysExhaustedIfAHandlerCatchesTheException) {
  EXPECT_FALSE(run_within_budget(10, [] {
    EXPECT_ANY_THROW(charge_work(11));
    EXPECT_ANY_THROW(throw_if_task_stopped());
  }));
  EXPECT_NO_THROW(charge_work(1e300));
}

TEST(WorkBudget, CancellationStopsInnerBudgets) {
  int poll_count = 0;
  const auto charge_forever = [] {
    while (true) {
      charge_work(1000);
    }
  };
  EXPECT_FALSE(run_until_cancelled([&] { return ++poll_count == 5; },
                                   [&] {
                                     std::ignore = run_within_budget(work_per_second, charge_forever);
                                     ADD_FAILURE() << "the cancelled task continued";
                                   }));
}

TEST(WorkBudget, BoundsPolynomialArithmetic) {
  const Polynomial sum = Polynomial::make_variable(0) + Polynomial::make_variable(1) + Polynomial::make_variable(2) +
                         Polynomial::make_variable(3);
  EXPECT_FALSE(run_within_budget(1e5, [&] { std::ignore = pow(sum, 60); }));
}

}  // namespace
}  // namespace hastings
