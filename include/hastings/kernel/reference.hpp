// The Metropolis-Hastings kernel with respect to a reference measure mu (Chen 1997, formula (1)).
//
// With pi = d target / d mu and q(x, .) = d Q(x, .) / d mu on x' != x, a move is accepted with probability min(1,
// pi(x') q(x', x) / (pi(x) q(x, x'))), and with probability 1 where that denominator is 0.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <optional>

namespace hastings {

/// Whether `reference` dominates Q(x, .) on x' != x, at every state x.
Verdict is_available(const Measure& reference, const Kernel& proposal);
/// Whether `reference` dominates `target`, and Q(x, .) on x' != x at every state of the target's support.
Verdict is_available(const Measure& reference, const Kernel& proposal, const Measure& target);

/// Returns q, the density of Q(x, .) on x' != x. Any part that is singular to `reference` is omitted.
Function compute_proposal_density(const Kernel& proposal, const Measure& reference);

/// The inputs of formula (1).
struct ReferenceDensities {
  Measure reference;
  Function target;
  Function proposal;
};

/// Throws InputError, with the witness, unless the reference is available.
ReferenceDensities compute_reference_densities(const Measure& target, const Kernel& proposal, const Measure& reference);

/// P(x, dx') = q(x, x') alpha(x, x') mu(dx'). `proposal` supplies only the support of q and the names of the moves.
Kernel hastings_kernel(const ReferenceDensities& densities, const Kernel& proposal);
Kernel hastings_kernel(const Measure& target, const Kernel& proposal, const Measure& reference);

// Existence of one sigma-finite measure that dominates Q(x, .) on x' != x, for every x (Chen 1997, Example 3.1).
//
// Such a measure charges only countably many parallel flats. Therefore it exists if and only if each flat of
// transitions is a product of two flats, that is, the flat of destinations does not depend on x.

/// The reason reported when a flat that is not a product rules out a reference measure.
inline constexpr const char* state_dependent_flat_reason =
    "each state leads into a different set of lower dimension, and no sigma-finite measure has positive mass on all of "
    "them";

/// Whether a cell of S x S lies on a product of two flats.
inline bool is_on_product_flat(const Cell& cell) { return cell.region.get_flat().is_product(cell.region.size() / 2); }

/// Checks every state.
Verdict reference_exists(const Kernel& proposal);
/// Checks every state in the support of `target`.
Verdict reference_exists(const Kernel& proposal, const Measure& target);

/// Returns a reference measure, if one exists: Lebesgue or counting measure on each required flat.
std::optional<Measure> find_reference(const Kernel& proposal);
/// As above, and the result also dominates `target`.
std::optional<Measure> find_reference(const Kernel& proposal, const Measure& target);

}  // namespace hastings
