// The flow of a proposal from Lebesgue measure and its transpose, as densities on the same variables. Their ratio is
// the Hastings factor (Tierney 1998).
#pragma once

#include "prover/symmetry.hpp"

namespace hastings::prover {

/// exp(`log_weight`) where the guards hold. Each guard is valid where the earlier ones hold.
struct GuardedWeight {
  std::vector<Guard> guards;
  Form log_weight;
};

struct TransposedClass {
  /// Its first term has the strata, the outputs and the variables of all.
  FlowClass terms;
  /// Both states are in their components.
  GuardedRegion base{};
  /// They have no latent variable. If `terms` have one, they are only proportional to the two densities.
  std::vector<GuardedWeight> forward{};
  std::vector<GuardedWeight> backward{};
};

/// `terms` must have passed through `change_to_chart`, and outlive the result. Throws Unsupported unless each one is
/// either transposed into one class, or shown to have no reverse move.
std::vector<TransposedClass> transpose_flow(const std::vector<FlowTerm>& terms);

/// Whether the two densities were shown to be equal.
bool is_symmetric(const TransposedClass& flow_class);

/// Calls `visit(cell, log factor)` on disjoint cells that cover the forward density. The factor is empty where it is 0.
void for_each_factor_cell(const TransposedClass& flow_class,
                          const std::function<void(const GuardedRegion&, const std::optional<Form>&)>& visit);

}  // namespace hastings::prover
