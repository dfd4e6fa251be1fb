// Reversibility and invariance.
//
// With flow = target(dx) P(x, dx') off the diagonal, P is reversible when the flow equals its transpose, and it leaves
// the target invariant when their difference has a zero marginal. Neither check depends on how the kernel was built.
#pragma once

#include <functional>
#include <hastings/kernel/compose.hpp>
#include <hastings/kernel/kernel.hpp>
#include <hastings/model/model.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

/// A verdict without its mass, which can take far longer to compute.
struct DeferredVerdict {
  /// Computes the mass, if the verdict has one, and sets it in `destination`.
  void copy_mass_to(Verdict& destination) const;
  [[nodiscard]] Verdict compute_verdict_with_mass() const;

  Verdict verdict;
  /// Empty if there is no mass. It owns its inputs.
  std::function<Amount()> compute_mass{};
  Verdict::MassKind mass_kind{};
};

/// Checks reversibility and invariance from one computed flow.
class BalanceChecker {
 public:
  /// A difference within `rounding` is not a failure, but makes the verdict inexact. If `rounding` has no errors, the
  /// relative errors of `kernel` and `target` apply.
  BalanceChecker(const Kernel& kernel, const Measure& target, const Rounding& rounding = {});

  [[nodiscard]] JointMeasure get_flow() const;
  /// The verdict's mass is the net flow per step as a fraction of the target: the positive part of (flow - transpose).
  [[nodiscard]] Verdict check_reversibility() const;
  /// The verdict's mass is the total variation between the normalised target and its image after one step.
  [[nodiscard]] Verdict check_invariance() const;
  /// The same verdicts, with their masses deferred.
  [[nodiscard]] DeferredVerdict decide_reversibility() const;
  [[nodiscard]] DeferredVerdict decide_invariance() const;

 private:
  /// Returns the verdict for flows that balance exactly, if `is_exact`, or else within the rounding error.
  [[nodiscard]] Verdict make_balanced_verdict(bool is_exact) const;

  Kernel kernel_;
  Measure target_;
  Rounding rounding_;
  bool is_balanced_;
  /// Zero if `is_balanced_`, that is, if one pass over the atoms proved detailed balance. For any other exact finite
  /// kernel, it has only the first unbalanced pair.
  JointMeasure flow_;
  /// flow - transpose, as disjoint pieces.
  Pieces net_flow_;
  /// A bound on the change of `net_flow_` that rounding can cause.
  std::optional<AtomTable> net_flow_tolerance_;
};

Verdict is_reversible(const Kernel& kernel, const Measure& target);
Verdict is_invariant(const Kernel& kernel, const Measure& target);

/// A sweep of invariant kernels is invariant. Otherwise a later step may compensate for an earlier one, so the whole
/// sweep is applied to `target`; if the result has no exact form, the verdict is undecided. A failed or undecided
/// verdict names the non-invariant step.
Verdict is_invariant(const Sweep& sweep, const Measure& target);
/// Decided for finite kernels, and proved for a palindromic sequence of reversible kernels.
Verdict is_reversible(const Sweep& sweep, const Measure& target);

/// One for each step. The overloads that take them as `step_balances` do not rebuild the steps' flows.
std::vector<BalanceChecker> make_step_balances(const Sweep& sweep, const Measure& target);
Verdict is_invariant(const Sweep& sweep, const Measure& target, std::span<const BalanceChecker> step_balances);
DeferredVerdict decide_sweep_invariance(const Sweep& sweep, const Measure& target,
                                        std::span<const BalanceChecker> step_balances);
Verdict is_reversible(const Sweep& sweep, const Measure& target, std::span<const BalanceChecker> step_balances);

// The law for which an incorrect kernel is reversible.
//
// If the kernel is reversible for h * target, then h(x') / h(x) is the derivative of the flow with respect to its
// transpose. A candidate for h is derived from the factors of that derivative on each cell. It is returned only after
// detailed balance has been proved for it.

/// The result has the support of `target`, and gives each class of cells that the flow connects the same fraction of
/// mass as `target` does. It is normalised if its mass is finite. Returns nullopt if no such law exists or none was
/// found.
std::optional<ScaledMeasure> reversible_law(const Kernel& kernel, const Measure& target);
/// `moved` is flow(target, kernel).
std::optional<ScaledMeasure> reversible_law(const Kernel& kernel, const Measure& target,
                                            const JointMeasure& target_flow);

/// Whether `law` provably gives every closed class, however small, the same probability as `target` does. Steps
/// preserve those probabilities, so it suffices that `law` is an affine combination of the first few images of
/// `target`.
bool has_target_class_masses(const ScaledMeasure& law, const Kernel& kernel, const Measure& target);

/// How `law` differs from `target`.
Verdict::Effect compute_effect(const ScaledMeasure& law, const Measure& target);

}  // namespace hastings
