// The samplers' random numbers: xoshiro256++ (Blackman and Vigna), with Boost.Random's ziggurats.
#pragma once

// Unlike <cmath>, it declares every overload globally, so an unqualified abs(0.5) does not select abs(int).
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <hastings/detail/random/sampled_draws.hpp>
#include <hastings/exact/error.hpp>
#include <limits>

namespace hastings {

/// A RandomSource. It is also a standard engine, so the distributions of <random> accept it.
class Random : public SampledDraws<Random, InputError> {
 public:
  using result_type = std::uint64_t;

  /// Each pair (`seed`, `stream`) selects a separate stream.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0);

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() {
    auto& [a, b, c, d] = state_;
    const result_type result = std::rotl(a + d, 23) + a;
    const result_type shifted = b << 17U;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = std::rotl(d, 45);
    return result;
  }

  using SampledDraws::exponential;
  using SampledDraws::normal;
  using SampledDraws::uniform;
  /// An odd multiple of 2^-53 in (0, 1), so it never equals an endpoint or a fraction with a small denominator.
  double uniform() { return static_cast<double>(static_cast<std::int64_t>((*this)() >> 11U | 1U)) * 0x1p-53; }
  /// A normal draw with mean 0 and variance 1.
  double normal();
  /// An exponential draw with mean 1.
  double exponential();
  /// A uniform draw from 0, ..., `count` - 1. Throws InputError if `count` is 0.
  std::size_t draw_index(std::size_t count);

 private:
  friend SampledDraws<Random, InputError>;

  Random& get_engine() { return *this; }
  /// Nothing is cached, so `state_` determines the stream.
  template <class Distribution>
  static Distribution get_distribution() {
    return {};
  }

  std::array<result_type, 4> state_{};
};

static_assert(RandomSource<Random>);

}  // namespace hastings
