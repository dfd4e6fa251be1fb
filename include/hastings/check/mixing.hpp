// Irreducibility and aperiodicity, on the target's support and up to its null sets.
//
// The support is split into cells, which the flow links into a graph. A disconnected graph refutes irreducibility, and
// a periodic graph refutes aperiodicity. A connected graph is a proof only if each cell is also known to mix
// internally, either by windows that span its directions or by being reached as a whole. If neither is established, the
// verdict is undecided.
#pragma once

#include <hastings/check/balance.hpp>
#include <hastings/kernel/compose.hpp>

namespace hastings {

struct MixingResult {
  Verdict irreducible;
  /// Whether every closed class is aperiodic.
  Verdict aperiodic;
  /// Whether some cell provably splits into smaller closed classes, for example uncountably many if a quantity is
  /// conserved.
  bool has_classes_within_cells = false;
};

/// `flow` is flow(target, kernel). Paths through null states of `target` are included.
MixingResult check_mixing(const Kernel& kernel, const Measure& target, const JointMeasure& flow);
MixingResult check_mixing(const Kernel& kernel, const Measure& target);

/// For a sweep that cannot be composed. A set that is closed under every step refutes irreducibility. If each step is
/// reversible and aperiodic, the sweep preserves the norm of only such sets, so it mixes whenever the union of its
/// steps does.
MixingResult check_mixing(const Sweep& sweep, const Measure& target);
MixingResult check_mixing(const Sweep& sweep, const Measure& target, std::span<const BalanceChecker> step_balances);

Verdict is_irreducible(const Kernel& kernel, const Measure& target);
Verdict is_aperiodic(const Kernel& kernel, const Measure& target);

}  // namespace hastings
