// The Jacobian determinant of a map whose formulas may contain unknown functions.
#pragma once

#include "prover/region.hpp"

namespace hastings::prover {

/// log |det d(`images`) / d(`variables`)| on `region`. Empty unless the determinant is non-zero almost everywhere, and
/// independent of the derivatives of unknown functions, as for a leapfrog integrator.
std::optional<Form> compute_log_jacobian(const std::vector<Form>& images, const AtomSet& variables,
                                         const GuardedRegion& region);

}  // namespace hastings::prover
