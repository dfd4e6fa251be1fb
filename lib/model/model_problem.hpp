// A StepModel as the problem that the prover and the statistical tests take.
//
// The state space has one component for each flat of the target. Its integers are the index of the flat and then the
// finite coordinates, and its reals are the free coordinates.
#pragma once

#include <hastings/detail/prover/step_problem.hpp>

#include "step_evaluator.hpp"

namespace hastings {

enum class ProblemKind : std::uint8_t {
  /// Proposes a state, and returns its coded log factor, or 0 if there is none.
  proposal,
  /// Proposes a state, and returns 0.
  symmetric_proposal,
  /// Proposes a state, and returns the index of its move.
  indexed_proposal,
  /// The same, but any other state that it proposes is in a further component, whose reals are all the coordinates.
  unrestricted_proposal,
  /// Also accepts or rejects the proposal.
  whole_step,
  /// Applies each step of the model in turn.
  whole_sweep,
};

struct ProblemOptions {
  ProblemKind kind;
  std::size_t step_index = 0;
  /// For a whole step or sweep; as in `StepEvaluator::compute_acceptance`.
  Rule::Kind rule = Rule::Kind::metropolis;
  /// As in StepProblem.
  bool uses_only_support = false;
};

/// Draws from a SetMove on doubles, as `StepEvaluator::propose_state` requires.
using SetMoveSampler = std::function<bool(std::size_t move_index, StepEvaluator<double>&, StepEnvironment<double>&)>;

/// `model` must outlive the result. Without `set_sampler`, a SetMove has its law only in a trace, so the function on
/// doubles can replay a path but cannot be sampled.
StepProblem make_model_problem(const StepModel& model, const ProblemOptions& options,
                               const SetMoveSampler& set_sampler = {});

/// All coordinates of the state that `list_coordinates` lists as `values`.
std::vector<double> expand_problem_state(const StepModel& model, std::span<const double> values);

}  // namespace hastings
