// The stationary law of a chain, and its rate of convergence.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/chain/finite_chain.hpp>
#include <hastings/detail/chain/lumping.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hastings {

/// `value` on the states that satisfy `conditions`, and 0 elsewhere.
struct StateFormula {
  Expression value = 1;
  Conditions conditions{};
};

struct AnalysisOptions {
  /// A function of the state: Function{space, expression}, or indicator(set).
  std::optional<Function> function{};
  /// The initial state. It replaces the initial measure in the weights of the closed classes, and enables the
  /// computation of the distance from stationarity after 0, ..., `steps` steps.
  std::optional<Point> start{};
  std::size_t steps = 0;
  /// The precision of the linear solves for a non-reversible chain, and of the asymptotic variance.
  Precision precision = Precision::exact_if_feasible;
  /// Replaces `function` for a model with `step_model`. It may be irrational, and its conditions nonlinear.
  std::optional<StateFormula> formula{};
};

/// The moments of a function under the stationary law.
struct Moments {
  Amount mean;
  Amount variance;
  /// The limit of n Var(average over n steps). Infinite if closed classes have different means, and unknown if the
  /// error bounds of the means do not determine whether they differ.
  Amount asymptotic_variance;
  /// variance / asymptotic_variance, which is 1 for independent draws.
  Amount efficiency;
};

struct Analysis {
  Space space;
  std::size_t closed_classes = 0;
  /// The least common multiple of the closed classes' periods.
  std::size_t period = 1;
  /// With several closed classes, each is weighted by its entry of `class_probabilities`. The relative error of
  /// `scale` bounds that of each probability.
  ScaledMeasure stationary{Measure{}};
  /// One for each closed class, if there are several.
  std::vector<ScaledMeasure> class_laws{};
  /// For each closed class, the probability of absorption into it.
  std::vector<Amount> class_probabilities{};
  /// Whether `class_probabilities` refers to `AnalysisOptions::start` instead of the initial measure.
  bool has_start_state = false;
  /// The stationary probability of leaving the current point.
  Amount move_rate{};
  /// For a reversible chain: 1 minus the supremum of the spectrum on functions of mean 0.
  std::optional<Amount> spectral_gap{};
  std::optional<Moments> moments{};
  /// Total variation from `stationary`, after each number of steps from `AnalysisOptions::start`.
  std::vector<Amount> distances{};
  std::vector<std::string> warnings{};
  /// The kernel that was built from a model, unless it depends on the options. `repeat_analysis` reuses it.
  std::optional<Kernel> kernel{};
};

/// Reversibility of a lumped chain that the caller has established, and that its rounded probabilities cannot prove.
enum class ReversibilityHint : std::uint8_t { none, reversible, reversible_for_base };

/// Returns `measure`, with an atom added at `options.start` if it has none there. A lumping for `options` must be built
/// from the result.
Measure add_start_atom(const Measure& measure, const AnalysisOptions& options);

/// For a rounded target: the true masses are within the factor exp(log_error) of the given ones.
struct TargetError {
  double log_error = 0;
  /// Whether the true chain is reversible for the true target, in which case `log_error` is the only error of its law.
  bool is_reversible = false;
};

/// `initial_measure` determines the weights of the closed classes, unless `options.start` is set.
Analysis analyze(const Lumping& lumping, const Measure& initial_measure, const AnalysisOptions& options,
                 ReversibilityHint reversibility_hint = ReversibilityHint::none, const TargetError& target_error = {});

/// Returns `variance` / `asymptotic_variance`: 0 if the denominator is infinite, and infinite if only the denominator
/// is 0.
Amount compute_efficiency(const Amount& variance, const Amount& asymptotic_variance);

}  // namespace hastings
