// When the flows of a finite kernel balance: exactly, or within the rounding of the kernel and the target.
#pragma once

#include <hastings/model/model.hpp>

namespace hastings {

/// Whether `kernel` and `target` consist of atoms whose values are stored, not computed from a weight function.
bool has_only_stored_atoms(const Kernel& kernel, const Measure& target);
/// Whether `has_only_stored_atoms`, and the flow of each transition equals that of its reverse. No table of flows is
/// built.
bool are_atoms_balanced(const Kernel& kernel, const Measure& target);

/// The relative error of each flow; 0 unless `kernel` or `target` was given in floating point.
double get_flow_error(const Kernel& kernel, const Measure& target);
/// The rounding that gives that error to the flows from `selected_weights`, a restriction of `target`.
Rounding make_float_rounding(const Kernel& kernel, const Measure& target, const Measure& selected_weights,
                             double max_tolerance);

/// Bounds the decrease of the net flow from x to y that `rounding` can cause: flow(x, y) can decrease by its error, but
/// not below 0, and flow(y, x) can increase by its error. `flow_atoms` is the flow of `target` and `kernel`.
AtomTable compute_net_flow_tolerance(const Kernel& kernel, const Measure& target, const AtomTable& flow_atoms,
                                     const Rounding& rounding);

}  // namespace hastings
