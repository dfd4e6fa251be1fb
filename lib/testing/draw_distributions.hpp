// The distribution functions and quantiles of the draws of a model file.
#pragma once

#include "model/draw_laws.hpp"

namespace hastings {

/// P(X < `value`) + `uniform` * P(X = `value`), which is uniform on (0, 1) if `value` has the law of X and `uniform` is
/// an independent uniform number. The parameters must be valid.
double compute_draw_cdf(Distribution distribution, const DrawParameters<double>& parameters, double value,
                        double uniform);

/// Requires 0 < `probability` < 1.
double compute_draw_quantile(Distribution distribution, const DrawParameters<double>& parameters, double probability);

}  // namespace hastings
