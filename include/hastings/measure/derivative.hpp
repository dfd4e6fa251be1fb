// The Lebesgue decomposition and the Radon-Nikodym derivative.
//
// A piece is absolutely continuous with respect to a base measure exactly where the base has a non-zero density on the
// same flat. The derivative is the quotient of the two densities there. At a point on a lower-dimensional flat of the
// base, it is the quotient on that flat, so it is 0 at an atom of only the base.
#pragma once

#include <hastings/measure/measure.hpp>

namespace hastings {

struct LebesgueDecomposition {
  Function density;
  /// density * base
  Measure continuous;
  Measure singular;
};

/// Splits `measure` as density * base + singular, with `singular` and `base` mutually singular.
/// The density is 0 wherever `base` has no mass.
LebesgueDecomposition decompose(const Measure& measure, const Measure& base);
/// These compute the `density` and the `singular` member of `decompose` separately.
Function compute_derivative(const Measure& measure, const Measure& base);
Measure compute_singular_part(const Measure& measure, const Measure& base);

/// The witness has positive mass under `measure` and none under `base`. The mass is that of the whole singular part.
Verdict is_absolutely_continuous(const Measure& measure, const Measure& base);

/// Throws InputError, with the witness, unless `measure` is absolutely continuous with respect to `base`.
Function radon_nikodym(const Measure& measure, const Measure& base);

/// The derivative at a point or on a cell: the quotient of the densities `measure` and `base` if they are on the same
/// flat, and otherwise 0.
Value divide_densities(const RankedValue& measure, const RankedValue& base);
/// Applies `divide_densities` pointwise.
Function divide_density_functions(const Function& density, const Function& base);
/// A Weighting that retains `measure` where `base` has no density on the same flat, and is 0 elsewhere.
Value get_singular_value(const RankedValue& measure, const RankedValue& base);

}  // namespace hastings
