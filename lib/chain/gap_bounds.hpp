// Bounds on the spectral gap of a chain whose stationary law is known.
#pragma once

#include <hastings/chain/finite_chain.hpp>

namespace hastings {

/// Equivalent to `spectral_gap`. If the flows under `law` balance only approximately, they are averaged.
Amount bound_spectral_gap(const FiniteChain& chain, const StationaryLaw& law);

}  // namespace hastings
