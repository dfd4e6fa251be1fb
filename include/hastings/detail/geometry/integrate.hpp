// Integrals of densities over regions, one coordinate at a time between affine bounds.
#pragma once

#include <cstddef>
#include <hastings/detail/geometry/cell.hpp>
#include <hastings/exact/amount.hpp>
#include <optional>
#include <span>
#include <vector>

namespace hastings {

/// The integral of a density over its trailing coordinates, as a function of the leading ones.
struct PartialIntegral {
  [[nodiscard]] bool is_exact() const { return divergent_regions.empty() && non_rational_summands.empty(); }

  /// Summands in the leading coordinates only. They may overlap.
  std::vector<Cell> exact_summands;
  /// Values of the leading coordinates at which the integral diverges.
  std::vector<Region> divergent_regions;
  /// Summands, still in all coordinates, whose integrals are not rational because of logarithms or nonlinear branch
  /// tests.
  std::vector<Cell> non_rational_summands;
};

/// Integrates `cell` over the coordinates with index >= `retained_count`, almost everywhere in the retained ones, and
/// adds to `result`.
void integrate_out(const Cell& cell, std::size_t retained_count, PartialIntegral& result);
/// Like `integrate_out`, but valid at every value of the retained coordinates, so some summands may have a lower
/// dimension.
void integrate_out_pointwise(const Cell& cell, std::size_t retained_count, PartialIntegral& result);

/// A part of a cell on which each integrated coordinate is bounded by two affine functions of the preceding
/// coordinates.
struct IteratedIntegral {
  struct Stage {
    std::size_t variable = 0;
    /// nullopt for an unbounded side.
    std::optional<Affine> lower{};
    std::optional<Affine> upper{};
    /// The distribution function of `variable`, given the retained coordinates and the preceding stages; nullopt if it
    /// is uniform.
    std::optional<Value> distribution{};
  };
  /// The integral, as a function of the retained coordinates.
  Cell marginal;
  /// Ordered from outermost to innermost.
  std::vector<Stage> stages;
};
/// The summands of `integrate_out`, with their integration bounds. Returns nullopt unless the integral is exact.
std::optional<std::vector<IteratedIntegral>> compute_iterated_integrals(const Cell& cell, std::size_t retained_count);

/// The sum of the integrals of `cells`, each over its flat. A divergent integral is infinite regardless of its sign.
/// Non-rational integrals get proved bounds by quadrature, for about the cost of `evaluation_count` evaluations.
Amount integrate_cells(std::span<const Cell> cells, double evaluation_count = 4e6);

}  // namespace hastings
