#include <boost/random/uniform_int_distribution.hpp>
#include <cmath>
#include <hastings/exact/error.hpp>
#include <hastings/random/random.hpp>
#include <random>

#include "ziggurat.hpp"

namespace hastings {

std::partial_ordering compare_exactly(double value, const Rational& rational) {
  if (!std::isfinite(value) || rational.is_zero()) {
    return value <=> 0.0;
  }
  // `rounded` is within 1 ulp of `rational`, so it decides the comparison unless `value` is very close to it.
  const double rounded = rational.to_double();
  if (std::isnormal(rounded) && std::abs(value - rounded) > 0x1p-50 * std::abs(rounded)) {
    return value <=> rounded;
  }
  return Rational::from_double(value) <=> rational;
}

Random::Random(std::uint64_t seed, std::uint64_t stream) {
  // The C++ standard specifies std::seed_seq, so a stream is the same on every platform. It reads the low 32 bits of
  // each element.
  std::seed_seq seed_sequence{seed, seed >> 32U, stream, stream >> 32U};
  std::array<std::uint32_t, 8> seed_words{};
  seed_sequence.generate(seed_words.begin(), seed_words.end());
  for (std::size_t i = 0; i < state_.size(); ++i) {
    state_[i] = result_type{seed_words[2 * i]} << 32U | seed_words[2 * i + 1];
  }
}

[[gnu::flatten]] double Random::normal() { return draw_normal(*this); }
[[gnu::flatten]] double Random::exponential() { return draw_exponential(*this); }

std::size_t Random::draw_index(std::size_t count) {
  if (count == 0) {
    throw InputError{"Random::draw_index: count must be positive, got 0"};
  }
  return boost::random::uniform_int_distribution<std::size_t>{0, count - 1}(*this);
}

}  // namespace hastings
