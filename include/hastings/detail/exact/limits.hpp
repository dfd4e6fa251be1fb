// Size limits. Input that exceeds one raises InputError. docs/limits.md lists them for users.
#pragma once

#include <cstddef>
#include <hastings/exact/error.hpp>
#include <string_view>

namespace hastings::limits {

class LimitError : public InputError {
 public:
  using InputError::InputError;
};

struct Limit {
  std::size_t max_count;
  std::string_view unit;
  std::string_view advice;

  /// Throws LimitError, naming the limit, if `count` exceeds `max_count`.
  void validate_count(std::size_t count) const {
    if (count > max_count) {
      throw_input_error();
    }
  }
  [[noreturn]] void throw_input_error() const;
};

inline constexpr Limit digits{100'000, "digits in a number", "round it, rescale, or use a smaller exponent"};
inline constexpr Limit degree{200, "for the degree of a polynomial",
                              "lower the exponents, or give only the target's support and check the factors"};
inline constexpr Limit terms{200'000, "terms in a polynomial", degree.advice};
inline constexpr Limit polynomial_digits{100'000'000, "digits in all the terms of a polynomial", degree.advice};
inline constexpr Limit branches{4'096, "cases of min, max and abs in one value", "write the cases as pieces"};
inline constexpr Limit nesting{200, "levels of nesting in an expression", "use fewer parentheses"};
inline constexpr Limit coordinates{64, "coordinates", "model only those that the move reads or changes"};
inline constexpr Limit faces{255, "faces of one convex piece", "split it into simpler pieces"};
inline constexpr Limit vertices{5'000, "vertices of one non-axis-aligned piece",
                                "use fewer coordinates in each constraint"};
inline constexpr Limit parts{4'096, "convex parts of one set",
                             "write the parts as pieces, or narrow a draw that is folded"};
inline constexpr Limit states{10'000'000, "states of the integer and label coordinates",
                              "use smaller ranges or narrower draws, or limit a move with `from`"};
inline constexpr Limit cells{2'000'000, "continuous pieces", "use fewer pieces, or smaller integer ranges"};
inline constexpr Limit atoms{100'000'000, "atoms or transitions", states.advice};
inline constexpr Limit steps{100'000, "steps of the distance from stationarity", "request fewer steps"};
inline constexpr Limit sweep{10'000, "moves in a sweep", "name each move once"};
inline constexpr Limit draws{256, "draws in one move", "split the move into a sweep"};
inline constexpr Limit symbols{256, "symbols", "give the others values in parameters"};
inline constexpr Limit chains{10'000, "chains in one run", "split the run, each part with its own first chain"};
inline constexpr Limit key_components{16, "components in a dotted key", "no key of a model has more than 3"};
inline constexpr Limit file_bytes{4'000'000'000, "bytes in a file", "use a sparse format, or a part of the log"};

/// The number of decimal digits in a number of `bit_count` bits, rounded down.
constexpr std::size_t estimate_digit_count(std::size_t bit_count) { return bit_count * 3 / 10; }

}  // namespace hastings::limits
