// Numerical integration, for integrals that are not rational.
#pragma once

#include <functional>
#include <hastings/detail/geometry/cell.hpp>
#include <hastings/exact/amount.hpp>
#include <span>

namespace hastings {

/// Proved bounds on the sum of the cells' integrals, for about the cost of `evaluation_count` evaluations of a short
/// formula. Unknown if an integrand could not be bounded, as when its integral diverges.
Amount enclose_integral(std::span<const Cell> cells, double evaluation_count);

/// Returns an estimator for the integral of the value of `cell` over small subregions, by one Gauss rule on each. There
/// is no error bound. The estimator throws Undecidable if an estimate is not finite.
std::function<Rational(const Region&)> make_integral_estimator(const Cell& cell);

}  // namespace hastings
