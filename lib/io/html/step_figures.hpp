// The figures of a model that has `step_model`.
#pragma once

#include "figures.hpp"
#include "plotted_target.hpp"

namespace hastings {

/// Adds the formulas of the correct factor, the target, and the proposal and the kernel of each step.
void add_step_check_figures(HtmlPage& page, const StepModel& model, const CheckReport& report);
/// Overlays the target and `laws`, which are probability measures.
void add_step_law_figures(HtmlPage& page, const StepModel& model, const NamedMeasures& laws,
                          const std::string& caption);

}  // namespace hastings
