// A kernel with exact draws of a law, for which it is reversible or invariant if the user's step is for its target.
#pragma once

#include <functional>
#include <memory>

#include "built_in_target.hpp"
#include "step_runner.hpp"

namespace hastings {

struct SampledKernel {
  std::unique_ptr<StepRunner> runner;
  /// Empty if no state of positive density was found.
  std::function<void(EvaluatedState&)> draw_state{};
  std::function<void(EvaluatedState&)> apply_step{};
  /// See TruncatedDensity.
  double retained_fraction = 1;
};

/// The user's step on a built-in target. `seed` selects the draws.
SampledKernel make_built_in_kernel(const StepTrial& trial, const TargetShape& shape, std::uint64_t seed);

/// The law is that of a TruncatedDensity, m p. A step to y is retained with probability m(y). Otherwise:
///
///  - for reversibility it is undone, which gives the flow p(x) m(x) K(x, y) m(y);
///  - for invariance the chain continues until a state is retained. That is the chain induced on {u < m(x)}, for a
///    uniform u, which preserves the restriction of any finite invariant measure (Kac 1947).
SampledKernel make_truncated_kernel(const StepTrial& trial, std::uint64_t seed);

/// Adapts the scale and the concentration of `shape`, so that the steps move far relative to the target's width. A
/// shape with an interior anchor can instead be replaced by one that follows the gradient.
TargetShape tune_shape(const StepTrial& trial, TargetShape shape, std::uint64_t seed);

/// The interquartile range of each coordinate, in the order of `list_coordinates`, from a few draws.
std::vector<double> estimate_spreads(const StateSpace& space, const SampledKernel& kernel);

}  // namespace hastings
