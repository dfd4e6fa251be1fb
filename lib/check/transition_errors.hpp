// Error bounds on the transitions of a model's chain, from the rounding of its input matrices.
#pragma once

#include <hastings/chain/analysis.hpp>
#include <hastings/model/model.hpp>

namespace hastings {

/// The chain of `lumping`, which is that of `model`, with a bound on the absolute error of each transition.
FiniteChain attach_transition_errors(const Model& model, const Lumping& lumping);

/// `kernel` must be the transition kernel of `model`, and `cells` its states.
TargetError bound_target_error(const Model& model, const Kernel& kernel, const StateCells& cells);

}  // namespace hastings
