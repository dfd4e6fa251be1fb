// Expresses the transpose of one term in the variables of another.
#pragma once

#include "prover/flow.hpp"

namespace hastings::prover {

/// A guess at how the reverse move uses the latent variables.
struct LatentMap {
  /// The reverse move makes call i with the arguments of the forward move's call `call_order[i]`.
  std::vector<std::size_t> call_order{};
  /// Bit i reflects the i-th latent variable that is no argument of a call. The last bit applies to all further ones.
  unsigned reflections = 0;
  /// Whether the reverse move instead makes the same draws in the opposite order, as for a difference of two draws.
  bool reverses_draws = false;
};

/// The plausible maps, the likeliest first.
std::vector<LatentMap> list_latent_maps(const FlowTerm& term);

/// The variables of `reverse` for the move from the next state of `forward` to its current state, in terms of the
/// variables of `forward`. Unchanged coordinates are omitted. Empty if the latent variables do not correspond.
std::optional<Images> make_reversal(const FlowTerm& forward, const FlowTerm& reverse, const LatentMap& map);

/// log |det| of `reversal`, on a region of the variables of `forward`.
std::optional<Form> compute_reversal_log_jacobian(const FlowTerm& forward, const FlowTerm& reverse,
                                                  const Images& reversal, const GuardedRegion& region);

struct TransposedTerm {
  GuardedRegion region;
  Form log_weight;
  Form log_ratio;
};

/// The whole of `reverse`, with its two states exchanged, as a density on the variables of `forward`. Empty unless the
/// reversal is verified to be a bijection onto the region of `reverse`. `base` states that both states are in the
/// support.
std::optional<TransposedTerm> transpose_term(const FlowTerm& reverse, const FlowTerm& forward, const LatentMap& map,
                                             const GuardedRegion& base);

}  // namespace hastings::prover
