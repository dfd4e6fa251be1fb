// Applies a low-dimensional move, verified once, to selected coordinates of a state of any size:
//
//   const CheckedMove flip{spike_and_slab};  // a model on one coordinate
//   CoordinateChain chain{std::vector(100, Element::fixed(0)), log_posterior, Random{seed}};
//   chain.step(flip, {j});
//
// Conditional on the other coordinates, the target is a density on the support of the move's model, and the Hastings
// factor depends on a target only through its support. So each step leaves the full target invariant, provided that the
// selection of the move and the coordinates does not depend on the state. docs/examples/spike_and_slab_regression.cpp
// is a complete program.
#pragma once

#include <cstddef>
#include <hastings/sample/sampler.hpp>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

/// A model whose moves are correct for every target with the same support. The model's density is ignored.
class CheckedMove {
 public:
  /// Throws InputError, with the explanation, if `model` has coded factors that are not proved correct; a rule other
  /// than Metropolis, Barker or delayed acceptance; or a support with a non-axis-aligned flat, which would couple
  /// coordinates.
  explicit CheckedMove(const Model& model);

  [[nodiscard]] const Sampler& get_sampler() const { return sampler_; }

 private:
  Sampler sampler_;
};

/// One coordinate of an initial state.
struct Element {
  /// A coordinate that is at a point mass, or is an integer or a label.
  static Element fixed(const Rational& value) { return {value.to_double(), value}; }
  /// A coordinate in which the target has a Lebesgue density.
  static Element free(double value) { return {value, std::nullopt}; }

  double value = 0;
  std::optional<Rational> exact_value;
};

class CoordinateChain {
 public:
  /// Throws InputError if `start` is outside the support.
  CoordinateChain(const std::vector<Element>& start, LogDensity log_density, Random random);
  CoordinateChain(CoordinateChain&& other) noexcept;
  CoordinateChain& operator=(CoordinateChain&& other) noexcept;
  ~CoordinateChain();

  /// Applies one step of `move`, whose coordinate i is `coordinate_indices[i]` of the state. Returns whether a proposal
  /// was accepted. Throws InputError unless the indices are distinct, and their values lie on a piece of the support of
  /// `move`.
  bool step(const CheckedMove& move, std::span<const std::size_t> coordinate_indices);
  bool step(const CheckedMove& move, std::initializer_list<std::size_t> coordinate_indices) {
    return step(move, std::span{coordinate_indices.begin(), coordinate_indices.size()});
  }

  [[nodiscard]] StateView state() const;
  [[nodiscard]] double log_density() const;
  /// The tallies of `move`, in the order of Sampler::get_move_names.
  [[nodiscard]] std::vector<Tally> tallies(const CheckedMove& move) const;
  /// The chain's random stream, which the caller can use to select coordinates.
  [[nodiscard]] Random& get_random();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace hastings
