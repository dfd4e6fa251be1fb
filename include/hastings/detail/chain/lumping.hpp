// A kernel as a finite chain on cells.
//
// A kernel that is uniform between product cells lumps exactly. However, staying at a point differs from staying in its
// cell. With r the probability of staying at the point, each cell adds its mass times Var(f) (1 + r)/(1 - r) to an
// asymptotic variance, and adds r to the spectrum.
#pragma once

#include <hastings/chain/finite_chain.hpp>
#include <hastings/detail/chain/state_cells.hpp>
#include <hastings/kernel/compose.hpp>
#include <optional>
#include <vector>

namespace hastings {

struct Lumping {
  StateCells cells;
  /// Within a cell, the chain's law is assumed to be proportional to `base`.
  Measure base;
  std::vector<Rational> base_masses;
  FiniteChain chain;
  /// For each cell, the probability r of staying at the same point.
  std::vector<Rational> staying_probabilities;
  bool is_exact = true;
};

/// Lumps `kernel` on the states that are reachable from the support of `start`. Returns nullopt unless `kernel` is
/// uniform between cells.
std::optional<Lumping> lump_exactly(const Kernel& kernel, const Measure& start);

/// Returns the product of the steps of `sweep`, on the states that are reachable from the support of `start`.
/// Elsewhere, the staying probability is 1. Returns nullopt unless every step is uniform between cells.
std::optional<Kernel> compose_by_lumping(const Sweep& sweep, const Measure& start);

/// Averages `flow`, which is flow(base, kernel), over `cells` by quadrature. This is a Galerkin approximation, whose
/// error is of the order of the squared cell width. If `is_symmetric`, the flow between two continuous cells is equal
/// in both directions, and is computed once.
Lumping lump_numerically(const JointMeasure& flow, const Measure& base, StateCells cells, bool is_symmetric);

}  // namespace hastings
