// The quantities of a kernel's analysis on successively refined meshes, and their limits.
//
// For a reversible kernel, a mesh overstates the spectral gap and understates the asymptotic variance. Their changes
// between levels measure that, except in three cases, each of which gets its own error term:
// - cells wider than the steps, which overstate the diffusion;
// - deterministic moves, whose slow modes can oscillate within a cell;
// - an open end, towards which the slowest mode can spread without limit.
#pragma once

#include <hastings/chain/analysis.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

struct MeshProblem {
  /// The measure that each cell is averaged over, and the flow from it.
  Measure base;
  JointMeasure flow;
  /// Determines the weights of the closed classes.
  Measure initial_measure;
  AnalysisOptions options;
  ReversibilityHint reversibility_hint = ReversibilityHint::none;
  /// Whether the flow between two continuous cells is equal in both directions.
  bool is_symmetric = false;
};

struct MeshLevel {
  Lumping lumping;
  /// Its `distances` are not computed.
  Analysis analysis;
  /// The analysis with the flow between adjacent cells reduced to its diffusion limit. Empty unless some cells are
  /// wider than the steps, and the flow is symmetric.
  std::optional<Analysis> corrected_analysis{};
};

/// Refines the mesh until the quantities converge or it exceeds a size limit. Returns at least three levels.
std::vector<MeshLevel> analyze_levels(const MeshProblem& problem);
/// Returns the last level's analysis, with each quantity replaced by its limit.
Analysis extrapolate_analysis(const MeshProblem& problem, std::span<const MeshLevel> levels);

}  // namespace hastings
