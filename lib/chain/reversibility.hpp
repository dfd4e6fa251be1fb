// Tests of detailed balance for an irreducible chain whose exact stationary law is not available.
#pragma once

#include "float_chain.hpp"

namespace hastings {

/// Kolmogorov's criterion modulo a 127-bit prime. It accepts a chain that is not reversible only if that prime divides
/// the imbalance of every cycle.
bool is_reversible_modulo_prime(const FiniteChain& chain);

/// Whether the two flows between each pair of states agree within the errors of the input and of `law`.
bool is_nearly_reversible(const FiniteChain& chain, const BoundedVector& law);

}  // namespace hastings
