// Computes the exact values to which the estimates of a run converge.
#pragma once

#include <hastings/sample/sampler.hpp>
#include <hastings/testing/sample_report.hpp>

namespace hastings {

/// Adds the means and variances under `target`, whose total `mass` must be finite.
void add_exact_moments(SampleReport& report, const Measure& target, const Amount& mass);
/// Adds the move rate, acceptance rates and Monte Carlo errors of a stationary chain. `exact_sweep` must leave the
/// target invariant.
void add_exact_rates(SampleReport& report, const Model& model, const Sampler& sampler, const Sweep& exact_sweep,
                     const Amount& mass);

/// The fraction of `mass` that `measure` has on pieces of dimension `dimension`.
Amount compute_dimension_fraction(const Measure& measure, const Amount& mass, std::size_t dimension);

}  // namespace hastings
