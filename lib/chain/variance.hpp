// Means and variances, under the law of an irreducible chain, of a function whose values may be approximate.
#pragma once

#include <hastings/chain/finite_chain.hpp>

namespace hastings {

/// In this file, `values` must be finite.
Amount compute_mean(const StationaryLaw& law, std::span<const Amount> values);

/// Centres `values` on their mean, to avoid cancellation in an approximate result.
Amount compute_variance(const StationaryLaw& law, std::span<const Amount> values);

/// If `law` is exact and `law.is_reversible`, the flows of `chain` need balance only approximately: they are averaged.
Amount compute_asymptotic_variance(const FiniteChain& chain, const StationaryLaw& law, std::span<const Amount> values,
                                   Precision precision);

inline Amount compute_square(const Amount& value) { return clamp_below(value * value, 0); }

}  // namespace hastings
