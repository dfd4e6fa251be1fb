// Where a finite kernel violates detailed balance, and by how much. No table of flows is built.
//
// In each function, `kernel` and `target` must satisfy `has_only_stored_atoms`.
#pragma once

#include <hastings/kernel/kernel.hpp>

namespace hastings {

/// The flow of the first transition whose flow exceeds the reverse flow, and that reverse flow. It is 0 if there is
/// none.
JointMeasure find_first_unbalanced_flow(const Kernel& kernel, const Measure& target);
/// The sum of the positive net flows.
Rational compute_one_way_flow(const Kernel& kernel, const Measure& target);

/// The first state whose outflow exceeds its inflow; nullopt if one step leaves `target` invariant.
std::optional<Point> find_first_net_source(const Kernel& kernel, const Measure& target);
/// The sum of the positive net outflows of the states.
Rational compute_total_net_outflow(const Kernel& kernel, const Measure& target);

}  // namespace hastings
