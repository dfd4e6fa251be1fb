// Refutes invariance by a state near which one step increases the target's density.
//
// After the step, the density at y is the mass that stays at y plus the mass that arrives. Both are integrals of
// non-negative functions, so lower Riemann sums in ball arithmetic bound them from below, with no bound on any tail.
#pragma once

#include "prover/path.hpp"

namespace hastings::prover {

struct DensityIncrease {
  Stratum stratum;
  /// The free coordinates.
  std::vector<double> reals;
  /// The names and values of the parameters.
  std::map<std::string, double> parameters;
};

/// `trace` is that of a whole step with a given density, no unknown function and no log weight. Only the terms with at
/// most one variable of integration contribute.
std::optional<DensityIncrease> find_density_increase(const Trace& trace);

}  // namespace hastings::prover
