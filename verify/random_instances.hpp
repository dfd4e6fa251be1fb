// Seeded random measures, with atoms, boxes and non-axis-aligned pieces on a small grid, so that their boundaries often
// coincide.
#pragma once

#include <cstdint>
#include <hastings/hastings.hpp>
#include <random>

namespace hastings::program {

/// The same seed gives the same instances on every platform.
class RandomInstances {
 public:
  explicit RandomInstances(std::uint64_t seed) : engine_{seed} {}

  /// An integer in [`min_value`, `max_value`].
  int sample_integer(int min_value, int max_value) {
    return min_value + static_cast<int>(engine_() % static_cast<std::uint64_t>(max_value - min_value + 1));
  }
  bool sample_bernoulli(int inverse_probability) { return sample_integer(1, inverse_probability) == 1; }
  /// A multiple of 1/4 in [0, 1].
  Rational sample_grid_value() { return {sample_integer(0, 4), 4}; }
  Rational sample_weight() { return {sample_integer(1, 6), sample_integer(1, 3)}; }

  /// A non-empty set: a box in the unit cube, intersected with non-axis-aligned half-spaces and flats, with open and
  /// closed boundaries.
  Set sample_set(const Space& space);
  /// A positive constant or polynomial on the unit cube.
  Expression sample_density(const Space& space);
  /// The sum of `piece_count` pieces, each an atom or a density on a random set.
  Measure sample_measure(const Space& space, int piece_count);

 private:
  std::mt19937_64 engine_;
};

}  // namespace hastings::program
