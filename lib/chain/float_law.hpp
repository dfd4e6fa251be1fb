// The stationary law of an irreducible chain in floating point, with a componentwise error bound.
#pragma once

#include <hastings/chain/finite_chain.hpp>

#include "float_chain.hpp"

namespace hastings {

/// Throws Undecidable if no solver proves a bound for the stored rates. Input errors may leave it unbounded.
BoundedVector compute_float_law(const FiniteChain& chain);

/// Normalises `law`, which must be that of `chain`. It is recomputed if a probability was stored as 0.
BoundedVector to_float_law(const FiniteChain& chain, const StationaryLaw& law);
StationaryLaw to_stationary_law(const BoundedVector& law);

/// `to_stationary_law` stores smaller probabilities as 0, since their denominators could exhaust the memory.
ExtendedFloat get_underflow_threshold(std::size_t state_count);

/// A positive number within the factor 1 + relative_error of `value`. An infinite error gives the factor 2^4096.
Amount widen_by_factor(const Rational& value, double relative_error);

}  // namespace hastings
