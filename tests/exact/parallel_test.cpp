#include "exact/parallel.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <stdexcept>

#include "exact/fraction.hpp"
#include "exact/work_budget.hpp"

namespace hastings {
namespace {

TEST(ParallelBlocks, VisitEachIndexOnce) {
  for (const std::size_t count : {0U, 1U, 8192U, 8193U, 300'001U}) {
    std::vector<int> visit_counts(count);
    for_each_block(BlockPartition{count}, [&](const IndexBlock& block) {
      for (int& visit_count : block.select_elements(std::span{visit_counts})) {
        ++visit_count;
      }
    });
    EXPECT_EQ(visit_counts, std::vector<int>(count, 1));
  }
}

TEST(ParallelBlocks, RethrowTheExceptionOfTheFirstBlock) {
  for (std::size_t first_index = 0; first_index < 20; ++first_index) {
    try {
      for_each_block(BlockPartition{1'000'000}, [&](const IndexBlock& block) {
        if (block.index >= first_index) {
          throw std::runtime_error{std::to_string(block.index)};
        }
      });
      ADD_FAILURE() << "no exception for first_index = " << first_index;
    } catch (const std::runtime_error& error) {
      EXPECT_EQ(error.what(), std::to_string(first_index));
    }
  }
}

TEST(ParallelBlocks, ChargeTheWorkOfAllThreadsToTheCaller) {
  const auto run_loop = [] {
    for_each_block(BlockPartition{1'000'000}, [](const IndexBlock& block) {
      for (std::size_t i = block.begin; i < block.end; ++i) {
        charge_work(3);
      }
    });
  };
  EXPECT_EQ(measure_work(run_loop), 3e6);
  EXPECT_FALSE(run_within_budget(3e6 - 1, run_loop));
}

TEST(FractionReducer, GivesTheLowestTermsOfProducts) {
  std::mt19937_64 random{1};
  const auto draw_integer = [&] { return static_cast<std::int64_t>(random() >> (24 + random() % 40)); };
  std::vector<std::pair<Rational, Rational>> factors;
  for (int i = 0; i < 5000; ++i) {
    const std::int64_t common_factor = 1 + draw_integer();
    factors.emplace_back(Rational{draw_integer() * (i % 3 == 0 ? -1 : 1), common_factor},
                         Rational{common_factor, 1 + draw_integer()});
  }
  // Consecutive Fibonacci and Pell numbers take the most steps of Euclid's algorithm.
  for (const std::int64_t quotient : {1, 2}) {
    for (std::int64_t a = 1, b = 1; b < std::int64_t{1} << 60; b = std::exchange(a, b) + quotient * b) {
      factors.emplace_back(Rational{a, 3}, Rational{3, b});
    }
  }
  std::vector<Rational> products(factors.size());
  FractionReducer reducer;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    reducer.assign_product(products[i], factors[i].first, factors[i].second);
  }
  reducer.flush_queue();
  for (std::size_t i = 0; i < factors.size(); ++i) {
    ASSERT_EQ(products[i], factors[i].first * factors[i].second);
  }
}

}  // namespace
}  // namespace hastings
