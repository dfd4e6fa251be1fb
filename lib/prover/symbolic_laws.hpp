// The laws of the draws as functions of Symbolic, for a binding that traces a library's densities.
#pragma once

#include <hastings/detail/prover/symbolic_core.hpp>
#include <hastings/detail/step/step_environment.hpp>

namespace hastings::prover {

/// The log density of a continuous `distribution` at `values`, which has one element unless the law is Dirichlet. It is
/// -infinity outside the support. An invalid parameter, a NaN, or a value on the boundary of the support prevents a
/// proof, since libraries differ there. The result is NaN unless this thread has a run that is not stopped.
Symbolic compute_law_log_density(Distribution distribution, std::span<const Symbolic> parameters,
                                 std::span<const Symbolic> values);

}  // namespace hastings::prover
