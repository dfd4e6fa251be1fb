// An explicit representation of a kernel at every state.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <optional>
#include <vector>

namespace hastings {

struct KernelReport {
  Space state_space;
  /// Conditional densities given x, on S x S. Entry k holds the transitions whose destination set has dimension k.
  std::vector<Pieces> move_densities;
  /// P(x, {x}), as disjoint pieces with zeros omitted; nullopt if it is not a ratio of polynomials.
  std::optional<Pieces> staying_probability;
};

/// Evaluates `kernel` at every state of the support of `domain`.
KernelReport build_kernel_report(const Kernel& kernel, const Measure& domain);

}  // namespace hastings
