#include <sys/resource.h>

#include <cstdlib>

#include "support.hpp"

namespace hastings {
namespace {

/// Runs `task` with 80 MB of data. Exits with status 0 if it throws std::bad_alloc and the library then still works.
[[noreturn]] void exhaust_memory_and_exit(const std::function<void()>& task) {
  const rlimit data_limit{80'000'000, 80'000'000};
  setrlimit(RLIMIT_DATA, &data_limit);
  try {
    task();
  } catch (const std::bad_alloc&) {
    std::_Exit(pow(Rational{3}, 100) / pow(Rational{3}, 99) == 3 ? 0 : 1);
  }
  std::_Exit(1);
}

void read_model_with_large_masses() {
  std::ignore = parse_model(R"(
    coordinates = ["k in 0..300000"]
    target = [{ density = "2^k" }]
    move = [{ to = "abs(k' - k) = 1" }])");
}

void copy_large_numbers() { std::ignore = std::vector<Rational>(100'000, pow(Rational{3}, 10'000)); }

void square_number_repeatedly() {
  for (Rational number = pow(Rational{2}, 300'000); !number.is_zero();) {
    number *= number;
  }
}

TEST(MemoryCap, ArithmeticThrowsBadAlloc) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exhaust_memory_and_exit(read_model_with_large_masses), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(exhaust_memory_and_exit(copy_large_numbers), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(exhaust_memory_and_exit(square_number_repeatedly), testing::ExitedWithCode(0), "");
}

TEST(MemoryCap, ArithmeticCallsTheHandler) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto copy_with_handler = [] {
    on_arithmetic_out_of_memory([] { std::_Exit(7); });
    copy_large_numbers();
  };
  EXPECT_EXIT(exhaust_memory_and_exit(copy_with_handler), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace hastings
