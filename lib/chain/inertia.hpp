// Proofs that the spectral gap of a reversible chain is above or below a number, by Sylvester's law of inertia.
#pragma once

#include "float_chain.hpp"

namespace hastings {

enum class BoundKind : bool { lower, upper };

/// True only if `bound` is such a bound on the gap. False if it is not, or is too near the gap for the rounding, whose
/// effect is relative to the gap. `chain` must be reversible for `law`. It costs one sparse symmetric elimination.
bool prove_gap_bound(const FloatChain& chain, const FloatVector& law, const ExtendedFloat& bound, BoundKind kind);

}  // namespace hastings
