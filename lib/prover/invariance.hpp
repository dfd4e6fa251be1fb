// Proves that a traced step leaves the target invariant.
#pragma once

#include "prover/cancellation.hpp"
#include "prover/path.hpp"

namespace hastings::prover {

/// Whether the step is shown to be a composition or mixture of reversible steps, or to have equal inflow and outflow at
/// each state. Its paths must all end inside the support. The step itself is not tested for reversibility.
bool prove_invariance(const Trace& trace, ConstantTolerance& tolerance);

}  // namespace hastings::prover
