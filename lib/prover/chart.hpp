// Changes the variables of a term from draws to coordinates of the next state. Terms with the same outputs are then
// densities on the same variables, and can be added.
#pragma once

#include "prover/flow.hpp"

namespace hastings::prover {

/// A merged branch has the weight of all that it stands for, but the draws of only one.
enum class BranchPolicy : bool { merge, separate };

/// Replaces `term.draws` by outputs where that is possible, then by arguments of calls, and otherwise renames them as
/// latent variables. The results are the branches of the change of variables, whose sum is `term`.
std::vector<FlowTerm> change_to_chart(FlowTerm term, BranchPolicy policy = BranchPolicy::merge);

/// Adds the terms that differ only in their weights, such as the two sides of a reflection, or the rounds of a loop.
std::vector<FlowTerm> merge_terms(std::vector<FlowTerm> terms);

}  // namespace hastings::prover
