// Convergence diagnostics: rank-normalised split R-hat and effective sample sizes (Vehtari, Gelman, Simpson, Carpenter
// and Buerkner 2021), as the R package posterior computes them.
#pragma once

#include <limits>
#include <vector>

namespace hastings {

/// A statistic is NaN if it is undefined because the draws are constant, too few or not finite.
struct Summary {
  static constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

  double mean = undefined;
  double sd = undefined;
  /// The Monte Carlo standard error of the mean.
  double mcse = undefined;
  double ess_bulk = undefined;
  /// The minimum of the effective sample sizes of the 5% and 95% quantiles.
  double ess_tail = undefined;
  /// The maximum of the R-hat of the ranks and the R-hat of the ranks of the distances from the median. It is undefined
  /// if either is, and infinite if the chains are constant at different values.
  double rhat = undefined;
  /// The effective sample size of an antithetic chain is capped, as in posterior. A capped size is a lower bound, and
  /// a Monte Carlo error that is computed from one is an upper bound.
  bool is_mcse_capped = false;
  bool is_ess_bulk_capped = false;
  bool is_ess_tail_capped = false;
};

/// The draws of one quantity, indexed by chain and then by draw.
using Traces = std::vector<std::vector<double>>;

/// Throws InputError unless all `chains` have the same length.
Summary summarize(const Traces& chains);
/// Computes only `mean`, `sd` and `mcse`.
Summary summarize_mean(const Traces& chains);

}  // namespace hastings
