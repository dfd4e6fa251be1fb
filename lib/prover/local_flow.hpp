// Bounds on a flow and its transpose near one pair of states, as densities on the variables of a term.
#pragma once

#include "prover/evaluator.hpp"
#include "prover/symmetry.hpp"

namespace hastings::prover {

struct LocalTerm {
  const FlowTerm* term;
  /// The values of the term's variables.
  Assignment<Ball> point;
  /// With respect to the variables of the reference term.
  Ball log_weight;
  Ball log_ratio;
  /// For a reverse term: its variables in terms of the reference ones, and the log Jacobian of that map.
  Images reversal{};
  Form reversal_log_jacobian{};
};

struct LocalFlow {
  /// Their sum is at most the flow.
  std::vector<LocalTerm> forward_terms;
  /// Their sum is at least the transposed flow, on the part of the flow's support that has the same dimension.
  std::vector<LocalTerm> reverse_terms;
};

/// The values of the parameters, the current coordinates, and the draws of the term's path that were not integrated
/// out.
Assignment<Ball> convert_to_path_point(const LocalTerm& local, const Instance& instance);

/// Whether the terms change the same ones of the coordinates that both states have.
bool have_same_changes(const FlowTerm& a, const FlowTerm& b);

/// The current and next coordinates of the move back from `point` of `term`. `evaluator` is that of `point`.
Assignment<Ball> exchange_states(const FlowTerm& term, const Assignment<Ball>& point, Evaluator<Ball>& evaluator);

/// `point` has the variables of `flow_class`, which has no latent ones, and `terms` is the whole flow. Empty if no term
/// of the class contains the point, if the two states may be equal, or if a term cannot be bounded.
std::optional<LocalFlow> evaluate_local_flow(const FlowClass& flow_class, const std::vector<const FlowTerm*>& terms,
                                             const Assignment<Ball>& point, const Instance& instance,
                                             double uncertainty);

}  // namespace hastings::prover
