// Square sparse linear systems whose leading minors do not vanish in any order, such as I - P without one state.
#pragma once

#include <cstddef>
#include <hastings/chain/finite_chain.hpp>
#include <hastings/detail/measure/atom_table.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

struct SparseSystem {
  Node size = 0;
  /// Each entry has row `from` and column `to`. No index pair occurs twice.
  std::vector<Atom> entries;
};

/// An elimination order that keeps the factors sparse, and its cost.
struct EliminationPlan {
  /// The step at which each unknown is eliminated.
  std::vector<Node> elimination_steps;
  /// The costs of one triangular factor. Both are infinite if counting stopped at its limit.
  double entry_count = 0;
  double multiplication_count = 0;
};
/// Plans the elimination of I - P and its principal submatrices, on the sparsity pattern of P + P^T.
EliminationPlan plan_elimination(const FiniteChain& chain);

struct ExactSolution {
  std::vector<Rational> numerators;
  Rational denominator = 1;
};

/// Requires integer entries and an integer `right_side`. Factors modulo one prime, lifts p-adically (Dixon), and
/// verifies the result over the integers. Returns nullopt if the solution size or the operation count exceeds its
/// limit.
std::optional<ExactSolution> solve_exactly(const SparseSystem& system, const EliminationPlan& plan,
                                           std::span<const Rational> right_side);

}  // namespace hastings
