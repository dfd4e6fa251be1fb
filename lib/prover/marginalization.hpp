// Integrates out a draw that occurs only in guards, such as the uniform of an accept/reject decision.
#pragma once

#include "prover/path.hpp"

namespace hastings::prover {

/// On `region`, the guards confine the draw to a set of probability exp(`log_mass`).
struct MarginalCase {
  GuardedRegion region;
  Form log_mass;
};

/// Empty unless each guard of `region` on the draw is linear in it, or in its logarithm.
std::optional<std::vector<MarginalCase>> integrate_draw(const PathDraw& draw, const GuardedRegion& region);

}  // namespace hastings::prover
