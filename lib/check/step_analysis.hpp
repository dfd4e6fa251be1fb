// The analysis of a StepModel's chain on at most one real coordinate.
#pragma once

#include "target_profile.hpp"

namespace hastings {

struct StepAnalysis {
  Analysis analysis;
  /// The total variation between the target and the stationary law; unknown unless that is unique.
  Amount target_distance;
};

/// `rule` must be the model's, Metropolis or Barker. `is_balanced` asserts that each step is then reversible for the
/// target. A quantity that does not converge is unknown. Throws UnsupportedAnalysisError, naming the cause, if the
/// chain cannot be analysed.
StepAnalysis analyze_step_model(const StepModel& model, Rule::Kind rule, bool is_balanced,
                                const AnalysisOptions& options);

/// The same, for a target whose components are all atoms. Its errors are only those of rounding.
StepAnalysis analyze_finite_step_model(ComponentTarget& target, Rule::Kind rule, bool is_balanced,
                                       const AnalysisOptions& options);

/// The function of `options`, which must have one, at a state of the support. Throws InputError unless it is finite.
double evaluate_analysis_function(const AnalysisOptions& options, const ComponentTarget& target,
                                  const ComponentPoint& point);

}  // namespace hastings
