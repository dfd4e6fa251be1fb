// What the prover derives from one step of a StepModel: the density of its proposal, and its Hastings factor. The
// formulas have the variables of StepModel, but no draws.
#pragma once

#include <hastings/model/model.hpp>
#include <hastings/verdict/verdict.hpp>
#include <map>
#include <set>
#include <variant>

#include "expression/compiled_expression.hpp"

namespace hastings {

struct VariableAssignment {
  std::size_t variable;
  CompiledExpression value;
};

/// One branch of the inverse of a move, from one flat of the target. The branches sum to the law of x' given x, for
/// almost every x in the support. They include the proposals that leave the support or a declared range, except those
/// of a SetMove outside a declared range. They exclude proposals of x itself, and those that are not finite.
struct ProposalBranch {
  std::size_t move_index;
  std::size_t flat_index;
  /// The finite coordinates of x.
  std::vector<std::int64_t> integers;
  /// The variables of x' that parametrise the branch; none for an atom.
  std::vector<std::size_t> free_variables;
  /// Each other variable of x', including the finite and the unchanged ones, in terms of x and `free_variables`.
  std::vector<VariableAssignment> assignments;
  /// On x and `free_variables`.
  CompiledConditions conditions;
  /// With respect to the Lebesgue measure of `free_variables`. It includes the probability of selecting the move.
  CompiledExpression log_density;
  /// The value of each of `StepMove::draws`; empty for a continuous draw that x' does not depend on.
  std::vector<std::optional<CompiledExpression>> draws;
};

/// The transitions on one manifold of pairs. The Hastings factor there is the sum of `backward_terms` divided by that
/// of `forward_terms`.
struct FactorClass {
  /// exp(`log_weight`) where the conditions hold.
  struct Term {
    CompiledConditions conditions;
    CompiledExpression log_weight;
    /// Bounds the terms of `log_weight`, which is an expanded sum that may cancel.
    CompiledExpression magnitude;
  };

  /// The moves that make such transitions.
  std::vector<std::size_t> move_indices{};
  /// The number of free coordinates of x' given x.
  std::size_t dimension = 0;
  /// The free coordinates of the flat of x' that may differ from those of x, if the two flats are the same.
  std::vector<std::size_t> changed_coordinates{};
  /// Whether the reverse of some of them is proposed.
  bool has_reverse = false;
  /// Whether the changed coordinates have a positive density on their whole box, in both directions.
  bool redraws_coordinates = false;
  /// They distinguish the manifold from the others of the same moves, if there are any.
  CompiledConditions equations{};
  /// Both are empty if the factor is 1 throughout.
  std::vector<Term> forward_terms{};
  std::vector<Term> backward_terms{};
  /// The terms times exp(`log_scale`) are the densities q(x -> x') and q(x' -> x).
  CompiledExpression log_scale{};
};

struct DerivedFactor {
  /// The indices of the flats of x and x', and then the finite coordinates of both.
  using Key = std::vector<std::int64_t>;

  /// In increasing order of dimension.
  std::map<Key, std::vector<FactorClass>> classes{};
  /// Disjoint pieces for display; empty if there are too many.
  std::vector<FactorFormula> formulas{};
  /// Whether the factor is 1 everywhere, and was proved without listing the classes.
  bool is_symmetric = false;
  /// Whether the classes lack the improbable tail of a Poisson draw.
  bool is_truncated = false;
  /// The index of the flat and the finite coordinates, wherever the target has mass.
  std::set<std::vector<std::int64_t>> strata{};
};

// These throw Undecidable if the prover cannot trace or invert the step, and InputError if the step is invalid.

DerivedFactor derive_factor(const StepModel& model, std::size_t step_index);
/// Also throws Undecidable if the two states do not determine the continuous draws, as in x' = x + y + z.
std::vector<ProposalBranch> derive_proposal_branches(const StepModel& model, std::size_t step_index);
/// Whether one sigma-finite measure dominates the proposal away from x, for almost every x in the support.
Verdict decide_reference_existence(const StepModel& model, std::size_t step_index);

}  // namespace hastings
