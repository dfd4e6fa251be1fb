// The stationary moments of a function of a lumped chain's state.
#pragma once

#include <hastings/chain/analysis.hpp>

#include "closed_class.hpp"

namespace hastings {

/// Computes the moments under the mixture of the laws of `classes`. Throws InputError if the square of `f` has no
/// finite integral on a cell.
Moments compute_moments(const Lumping& lumping, std::span<const ClosedClass> classes, const Function& f,
                        Precision precision);

}  // namespace hastings
