// Decides whether a region is empty. A sampled point shows cheaply that it is not; only Z3 shows that it is. Every
// caller stays sound if an empty region is taken to be non-empty.
#pragma once

#include "prover/point_search.hpp"

namespace hastings::prover {

/// True only if `guard` holds almost everywhere on `region`.
bool is_implied(const Guard& guard, const GuardedRegion& region);
/// True only if `region` has measure 0.
bool is_infeasible(const GuardedRegion& region);

/// Whether some point is known that satisfies `guard`, and the guards of `region` that are related to it.
bool has_witness(const Guard& guard, const GuardedRegion& region);
/// Values of the variables and calls of the guards that satisfy them, as far as such values are found.
Assignment<double> collect_witnesses(const GuardedRegion& region);

/// Like `search_point`, but starts from a model of the solver if that fails.
std::optional<Assignment<double>> find_point(const GuardedRegion& region, PointSearch search, Random& random);

}  // namespace hastings::prover
