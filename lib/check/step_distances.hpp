// The total variation between the law of a StepModel's chain after each step and its stationary law.
//
// The law is a list of atoms, at the start state and its images under deterministic moves, plus a density in the
// Galerkin space of Lebesgue measure.
#pragma once

#include "step_level.hpp"

namespace hastings {

/// Grades the cells of `profile` towards `start`, down to the length of a step.
void refine_near_start(TargetProfile& profile, const ComponentTarget& target, Rule::Kind rule,
                       const ComponentPoint& start);

/// The distances after 0, ..., `step_count` steps on one mesh. Their errors are only those that a change of the mesh
/// may not reveal.
std::vector<Amount> compute_level_distances(StepLevel& level, const ComponentPoint& start, std::size_t step_count);

}  // namespace hastings
