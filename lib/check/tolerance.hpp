// The tolerance of a verdict that holds only within the rounding of its inputs.
#pragma once

#include <hastings/model/model.hpp>
#include <string>

namespace hastings {

/// For flows that balance within `rounding`, whose `inputs` must be non-empty. The verdict holds, with its tolerance as
/// the reason, if that is at most `rounding.max_tolerance`; otherwise it is undecided.
///
/// The tolerance is the largest relative error of a weight or a transition. A transition that was rounded to 0 has no
/// relative error, so its possible flow is compared with the widest path between its two states: it is negligible
/// inside a mode, but not between modes.
Verdict check_tolerance(const Kernel& kernel, const Measure& target, const Rounding& rounding);

/// The errors that apply to the flow of `model`'s kernel, with its accept steps.
Rounding get_flow_rounding(const Model& model);

/// Returns `verdict` for the check `check_name`, or an undecided verdict if it fails only because of zeros that may be
/// rounded.
Verdict adjust_for_rounded_zeros(Verdict verdict, const std::string& check_name, const Rounding& rounding);

}  // namespace hastings
