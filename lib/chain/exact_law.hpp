// The exact paths of `stationary_law` and `asymptotic_variance`. Each function returns nullopt if its result would
// exceed a size limit.
#pragma once

#include <hastings/chain/finite_chain.hpp>
#include <optional>

namespace hastings {

/// Returns nullopt unless `chain` is reversible. The input errors of `chain` are ignored.
std::optional<StationaryLaw> find_reversible_law(const FiniteChain& chain);

/// Returns nullopt if `chain` has input errors, or if `precision` is Precision::floating and `chain` is not reversible.
std::optional<StationaryLaw> find_exact_law(const FiniteChain& chain, Precision precision);

/// `law` must be exact.
std::optional<Rational> find_exact_asymptotic_variance(const FiniteChain& chain, const StationaryLaw& law,
                                                       std::span<const Rational> f);

}  // namespace hastings
