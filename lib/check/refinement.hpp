// Numerical analysis of a kernel on one real coordinate: cells are bisected until the results converge.
#pragma once

#include <hastings/chain/analysis.hpp>
#include <hastings/check/balance.hpp>

namespace hastings {

/// The model is valid, but its efficiency cannot be computed.
class UnsupportedAnalysisError : public InputError {
 public:
  using InputError::InputError;
};

/// A quantity that does not converge is unknown. Throws UnsupportedAnalysisError if a cell has more than one real
/// coordinate, or if the chain has no stationary law that a mesh can approximate. `cached_balance` is that of `kernel`
/// for `start`; it is built if it is empty.
Analysis analyze_by_refinement(const Kernel& kernel, const Measure& initial_measure, const AnalysisOptions& options,
                               std::optional<BalanceChecker>& cached_balance);

}  // namespace hastings
