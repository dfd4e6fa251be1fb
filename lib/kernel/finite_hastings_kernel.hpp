// The accept step of a finite proposal, in one pass over its atoms.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <hastings/kernel/rules.hpp>
#include <optional>

namespace hastings {

/// Returns the result of `hastings_kernel` with every probability evaluated. Returns nullopt unless `target` and
/// `proposal` have only atoms, and `rule` has no C++ formula, which may not be thread-safe. It also returns nullopt for
/// an invalid factor or parameter, which the general code reports. If `allows_rounding`, a Metropolis or Barker
/// probability whose exact value needs big integers may have a relative error of 2^-45.
std::optional<Kernel> try_build_finite_hastings_kernel(const Measure& target, const Kernel& proposal, const Rule& rule,
                                                       bool allows_rounding);

}  // namespace hastings
