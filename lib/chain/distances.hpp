// The total variation between the law of a finite chain after each step and a fixed law.
#pragma once

#include <hastings/chain/finite_chain.hpp>
#include <hastings/exact/amount.hpp>
#include <vector>

namespace hastings {

/// Returns the distances after 0, ..., `step_count` steps from `start_state`. The fixed law is `scale` * `weights`, and
/// the relative error of `scale` bounds that of each probability. The distances are exact while the inputs are exact
/// and the fractions are within a bit limit.
std::vector<Amount> compute_distances(const FiniteChain& chain, Node start_state, std::vector<Rational> weights,
                                      const Amount& scale, std::size_t step_count);

}  // namespace hastings
