// Composition of kernels: mixtures, sweeps, and products and powers of finite kernels.
#pragma once

#include <cstddef>
#include <hastings/kernel/kernel.hpp>
#include <string>
#include <utility>
#include <vector>

namespace hastings {

/// Selects one of `components` at random. Their probabilities must sum to at most 1; the remainder is staying
/// probability.
Kernel mixture(const std::vector<std::pair<Rational, Kernel>>& components);

/// One step of `first`, then one of `second`. Throws Undecidable unless both kernels are finite.
Kernel product(const Kernel& first, const Kernel& second);
Kernel power(const Kernel& kernel, std::size_t step_count);

/// Whether every transition is an atom, as on a finite space.
bool is_finite(const Kernel& kernel);

/// Kernels that are applied in sequence. They are stored as a list, because their product on a continuous space is not
/// representable as a Kernel.
struct Sweep {
  struct Step {
    std::string name;
    Kernel kernel;
  };
  /// Returns the kernel of a single step, or the product of finite steps. Throws Undecidable in any other case.
  [[nodiscard]] Kernel compose_steps() const;

  std::vector<Step> steps;
};

/// Collects the moves of all steps in one kernel, whose probabilities may sum to more than 1. The result is valid only
/// for queries about null sets.
Kernel concatenate_moves(const Sweep& sweep);

/// The law after one step, or one sweep. Throws Undecidable if its density is not rational.
Measure step(const Measure& law, const Kernel& kernel);
Measure step(const Measure& law, const Sweep& sweep);
Row row(const Sweep& sweep, const Point& from);

}  // namespace hastings
