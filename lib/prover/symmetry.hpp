// Proves that a flow equals its transpose (Tierney 1998).
//
// For a proposal, the measure is that of (x, y, log ratio) under the Lebesgue measure of x. Metropolis-Hastings is
// reversible for every target if exp(log ratio) times this measure is its image under (x, y, r) -> (y, x, -r). A whole
// step is the case r = 0, with the target as the measure of x.
#pragma once

#include "prover/cancellation.hpp"
#include "prover/flow.hpp"

namespace hastings::prover {

/// Terms with the same strata, variables and outputs, so that their weights are densities on one space.
using FlowClass = std::vector<const FlowTerm*>;

/// The terms must have passed through `change_to_chart`.
std::vector<FlowClass> classify_terms(const std::vector<FlowTerm>& terms);

/// A cell, in the variables of `term`, on which the flow was not shown to equal its transpose.
struct Imbalance {
  const FlowTerm* term;
  GuardedRegion cell;
};

/// Empty if the sum of the classes is symmetric. Each term is transposed into exactly one class, and each class must
/// cancel the terms that it receives.
std::optional<Imbalance> find_imbalance(const std::vector<FlowClass>& classes, ConstantTolerance& tolerance);

/// Whether `term`, before `change_to_chart`, is a product of several symmetric factors on disjoint groups of
/// coordinates. That takes linear time, where the branches of the whole term would multiply.
bool is_product_of_symmetric_factors(const FlowTerm& term, ConstantTolerance& tolerance);

}  // namespace hastings::prover
