#include "fraction.hpp"

#include <cmath>

namespace hastings {
namespace {

/// Adding it to a divisor changes no integer but 0.
constexpr double zero_substitute = 0x1p-60;

/// `a` minus the nearest multiple of `b`, or `a` if `b` is 0. It is exact for integers of magnitude below 2^50.
double compute_nearest_remainder(double a, double b) {
  constexpr double rounding_offset = 0x1.8p52;
  return a - (a / (b + zero_substitute) + rounding_offset - rounding_offset) * b;
}

}  // namespace

[[gnu::noinline]] void FractionReducer::assign_large_value(Rational& destination, Fraction value, bool is_changed) {
  if (is_changed) {
    destination = value.to_rational();
  }
}

void FractionReducer::flush_queue() {
#ifdef __FAST_MATH__  // the compiler would cancel `rounding_offset`, and approximate the quotients
  for (; count_ > 0; --count_) {
    *destinations_[count_ - 1] = {std::llround(numerators_[count_ - 1]), std::llround(denominators_[count_ - 1])};
  }
#endif
  if (count_ == 0) {
    return;
  }
  // Unused lanes are evaluated too, but their results are ignored.
  Lanes a = numerators_;
  Lanes b = denominators_;
  for (std::size_t finished_count = 0; finished_count < count_;) {
    // Each loop has enough independent divisions to hide their latency.
    for (std::size_t i = 0; i < lane_count; ++i) {
      a[i] = compute_nearest_remainder(a[i], b[i]);
    }
    for (std::size_t i = 0; i < lane_count; ++i) {
      b[i] = compute_nearest_remainder(b[i], a[i]);
    }
    while (finished_count < count_ && a[finished_count] * b[finished_count] == 0) {
      ++finished_count;
    }
  }
  for (std::size_t i = 0; i < lane_count; ++i) {
    const double gcd = std::abs(a[i] + b[i]) + zero_substitute;
    a[i] = numerators_[i] / gcd;
    b[i] = denominators_[i] / gcd;
  }
  for (std::size_t i = 0; i < count_; ++i) {
    *destinations_[i] = Fraction{static_cast<std::int64_t>(a[i]), static_cast<std::int64_t>(b[i])}.to_inline_rational();
  }
  count_ = 0;
}

bool are_large_products_equal(const Rational& a, const Rational& b, const Rational& c, const Rational& d) {
  return a * b == c * d;
}

}  // namespace hastings
