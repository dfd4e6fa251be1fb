// Proves that a traced proposal has the correct ratio, or that a traced step is reversible.
#pragma once

#include "prover/symmetry.hpp"

namespace hastings::prover {

struct BalanceProof {
  [[nodiscard]] bool is_proved() const { return reason.empty(); }

  /// Why there is no proof; empty if there is one.
  std::string reason{};
  /// Bounds the probability of the truncated paths, from any state.
  double unexplored_probability = 0;
  /// The flow of the moving paths, without the terms that are symmetric by themselves. Empty unless it is complete.
  std::vector<FlowTerm> terms{};
  std::optional<Imbalance> imbalance{};
};

/// Whether a non-null `path` violates the property by itself.
bool is_faulty_path(const Trace& trace, const Path& path);

/// The result refers to `trace`.
BalanceProof prove_balance(const Trace& trace, ConstantTolerance& tolerance);

}  // namespace hastings::prover
