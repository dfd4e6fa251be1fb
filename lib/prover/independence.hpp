// Splits a term into factors that move disjoint groups of coordinates with disjoint groups of draws.
#pragma once

#include "prover/flow.hpp"

namespace hastings::prover {

/// Terms whose product is `term`, up to guards on coordinates that it does not change. They may share such coordinates.
/// Empty if `term` changes the stratum, or has fewer than two factors.
std::vector<FlowTerm> split_independent_factors(const FlowTerm& term);

}  // namespace hastings::prover
