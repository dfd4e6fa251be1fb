// The stationary law of a kernel, its mixing rate, and comparisons between kernels.
#pragma once

#include <hastings/chain/analysis.hpp>
#include <hastings/kernel/kernel.hpp>
#include <hastings/model/model.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hastings {

// Equality of kernels almost everywhere (Chen 1997, Theorem 2.1).
//
// P1(x, .) = P2(x, .) for almost every x under a measure exactly when the two flows from that measure are equal.

/// The witness is a set of pairs to which the kernels give different mass. The verdict's mass is the fraction of
/// `measure` on the states at which they differ, which is 0 if they agree.
Verdict agree_almost_everywhere(const Kernel& a, const Kernel& b, const Measure& measure);
/// Whether all of `kernels` agree.
Verdict agree_almost_everywhere(const std::vector<Kernel>& kernels, const Measure& measure);

/// Returns the states x at which a(x, .) and b(x, .) differ, including null sets. The result is exact where the
/// densities differ by constants. Otherwise it may be inexact at the zeros of a polynomial, and it includes the whole
/// of any piece on which they differ only on one side of a curve.
Set exceptional_set(const Kernel& a, const Kernel& b);
/// Returns the states at which at least two of `kernels` differ.
Set exceptional_set(const std::vector<Kernel>& kernels);

/// Analyses the chain on the states that are reachable from the support of `initial_measure`, which is usually the
/// target.
///
/// The result is exact for a kernel that is finite, or uniform between cells. For other kernels it is computed
/// numerically by mesh refinement, if no cell has more than one real coordinate. Otherwise throws InputError.
Analysis analyze(const Kernel& kernel, const Measure& initial_measure, const AnalysisOptions& options = {});
/// Analyses a finite `kernel` on all its states.
Analysis analyze(const Kernel& kernel, const AnalysisOptions& options = {});
Analysis analyze(const Model& model, const AnalysisOptions& options = {});
/// The figures of analyze(model, options), with the kernel of `previous`, an analysis of the same model.
Analysis repeat_analysis(const Model& model, const Analysis& previous, const AnalysisOptions& options);

/// Peskun's order: whether, off the diagonal, `dominating_kernel` gives every set at least the probability that
/// `dominated_kernel` does, from almost every state. If both are reversible for `target`, the asymptotic variance of
/// `dominating_kernel` is then no larger.
Verdict dominates(const Kernel& dominating_kernel, const Kernel& dominated_kernel, const Measure& target);

struct Comparison {
  struct Entry {
    std::string rule;
    /// Whether the rule's chain leaves the target invariant. If not, `analysis` refers to a different stationary law.
    Verdict invariant;
    /// Empty if `analyze` cannot analyse the chain.
    std::optional<Analysis> analysis;
  };
  struct Order {
    std::string better;
    std::string worse;
    Verdict verdict;
  };
  std::vector<Entry> rules;
  /// One entry for each ordered pair of distinct rules.
  std::vector<Order> orders;
  std::vector<std::string> warnings;
};

/// Compares the rule of `model` with the Metropolis and Barker rules.
Comparison compare(const Model& model, const AnalysisOptions& options = {});
/// `comparison`, which is of `model`, with each of its analyses repeated for `options`.
Comparison repeat_analyses(const Model& model, Comparison comparison, const AnalysisOptions& options);

}  // namespace hastings
