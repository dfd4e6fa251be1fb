// `analyze` and `compare` for a model with `Model::step_model`.
#pragma once

#include <hastings/check/comparison.hpp>

namespace hastings {

inline constexpr const char* non_invariance_warning =
    "the target is NOT INVARIANT, so these values are for a different stationary law; `hastings check` reports the "
    "cause";

Analysis analyze_step_chain(const Model& model, const AnalysisOptions& options);
/// The analysis under `rule`, without the model's warnings.
Analysis repeat_step_analysis(const StepModel& model, Rule::Kind rule, const AnalysisOptions& options);
/// `rules` may contain the model's rule, Metropolis and Barker.
Comparison compare_step_rules(const Model& model, const std::vector<Rule>& rules, const AnalysisOptions& options);

}  // namespace hastings
