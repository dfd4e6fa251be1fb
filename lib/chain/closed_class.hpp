// The closed classes of a finite chain, and their absorption probabilities.
#pragma once

#include <hastings/chain/finite_chain.hpp>
#include <vector>

namespace hastings {

struct ClosedClass {
  /// Returns the entries of `values` at the indices in `members`.
  template <class Number>
  [[nodiscard]] std::vector<Number> select_values(const std::vector<Number>& values) const {
    std::vector<Number> result;
    std::ranges::transform(members, std::back_inserter(result), [&](Node node) { return values[node]; });
    return result;
  }

  std::vector<Node> members;
  /// The restricted chain. Its states are indices into `members`.
  FiniteChain chain;
  StationaryLaw law;
  /// The probability of absorption into this class.
  Amount probability = 1;
};

/// The initial state is drawn in proportion to `initial_masses`. An unreachable class has probability exactly 0, and a
/// class that is the only reachable one has exactly 1.
std::vector<Amount> compute_absorption_probabilities(const FiniteChain& chain, std::span<const ClosedClass> classes,
                                                     std::span<const Amount> initial_masses, Precision precision);

}  // namespace hastings
