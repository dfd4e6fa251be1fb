// Reversibility and invariance of a large kernel or target that was given in floating point.
//
// One pass on doubles discards the pairs of states whose flows provably balance within the relative error. It decides
// nothing else: the exact code, with the tolerance of finite_flows.hpp and absolute_errors.hpp, compares the remaining
// flows and explains a failure. The outcome is therefore that of BalanceChecker.
#pragma once

#include <hastings/model/model.hpp>
#include <optional>

namespace hastings {

/// `kernel` and `target` must satisfy `has_only_stored_atoms`, and have a non-zero `get_flow_error`. The mass of a
/// failure is approximate.
Verdict check_float_reversibility(const Kernel& kernel, const Measure& target, double max_tolerance);
/// As above. Returns nullopt unless the flows balance in pairs, or invariance is refuted by the net flow
/// out of one state, or out of all states up to some index.
std::optional<Verdict> try_check_float_invariance(const Kernel& kernel, const Measure& target, double max_tolerance);

/// These use the functions above where they apply and `kernel` is large, and otherwise BalanceChecker.
Verdict decide_reversibility(const Kernel& kernel, const Measure& target, double max_tolerance);
Verdict decide_invariance(const Kernel& kernel, const Measure& target, double max_tolerance);

}  // namespace hastings
