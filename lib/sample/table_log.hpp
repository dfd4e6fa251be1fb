// A coarse logarithm from one table lookup, for comparisons that are repeated exactly when they are close.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace hastings {

/// The bits of 2^e (1 + m), as an integer, are 2^52 (1023 + e + m). So its logarithm is linear in them, up to
/// log(1 + m) - m log(2), which the table holds at the midpoint of each interval of m.
class TableLog {
 public:
  /// The correction has a slope below 0.35 in absolute value, and an interval has the half-width 2^-12.
  static constexpr double max_error = 0.35 * 0x1p-12;

  static const TableLog& get_instance() {
    static const TableLog instance;
    return instance;
  }

  /// NaN unless `value` is positive and normal.
  double operator()(double value) const {
    constexpr auto min_bits = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::min());
    constexpr auto max_bits = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::max());
    const auto bits = std::bit_cast<std::uint64_t>(value);
    if (bits - min_bits > max_bits - min_bits) [[unlikely]] {
      return std::numeric_limits<double>::quiet_NaN();
    }
    return static_cast<double>(static_cast<std::int64_t>(bits)) * (0x1p-52 * std::numbers::ln2) +
           corrections_[(bits >> (52 - index_bit_count)) % corrections_.size()];
  }

 private:
  static constexpr unsigned index_bit_count = 11;

  TableLog() {
    for (std::size_t i = 0; i < corrections_.size(); ++i) {
      const double midpoint = (static_cast<double>(i) + 0.5) / static_cast<double>(corrections_.size());
      corrections_[i] = std::log1p(midpoint) - (1023 + midpoint) * std::numbers::ln2;
    }
  }

  std::array<double, std::size_t{1} << index_bit_count> corrections_{};
};

}  // namespace hastings
