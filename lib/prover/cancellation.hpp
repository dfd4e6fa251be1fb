// Proves that a signed sum of piecewise densities is 0, by splitting their domain into cells on which each is one
// formula.
#pragma once

#include "prover/region.hpp"

namespace hastings::prover {

/// sign * exp(log_weight) where the guards hold. Terms cancel only where their log ratios and labels are equal.
struct SignedTerm {
  int sign;
  /// Each guard is valid where the earlier ones hold.
  std::vector<Guard> guards;
  Form log_weight;
  Form log_ratio{};
  std::vector<Form> labels{};
};

/// Log weights and log ratios that differ by a constant up to `limit` count as equal. No other difference is tolerated,
/// since a small coefficient bounds nothing on an unbounded space.
struct ConstantTolerance {
  double limit = 0;
  /// The largest such difference so far.
  double used = 0;
};

/// Empty if the terms sum to 0 almost everywhere on `region`; otherwise a cell on which they may not.
std::optional<GuardedRegion> find_uncancelled_cell(std::vector<SignedTerm> terms, GuardedRegion region,
                                                   ConstantTolerance& tolerance);

}  // namespace hastings::prover
