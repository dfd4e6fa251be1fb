// Phase 2 of the checks of an exact model: the checks that are still pending, the extent of a failure, and the
// listings.
#pragma once

#include "exact_checks.hpp"

namespace hastings {

/// Each part builds what it needs within its own budget, so phase 1 may have left the kernel and the flow absent.
/// `was_too_large` tells whether the required checks exceeded their budget on the whole space.
void compute_optional_parts(const Model& model, ExactChecks& checks, CheckRunner& runner, bool was_too_large);

}  // namespace hastings
