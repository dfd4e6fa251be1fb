// Converts the inequalities of a polyhedron to its vertices, rays and lines (Motzkin's double description method).
//
// Coordinates are homogeneous: entry 0 of a vector is 1 for a vertex and 0 for a direction, and entry 0 of a row is the
// constant term. Strictness is ignored, so the result describes the closure.
#pragma once

#include <bitset>
#include <cstddef>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/geometry/constraint.hpp>
#include <span>
#include <vector>

namespace hastings {

/// A set of rows. The last bit represents the face at infinity.
using RowSet = std::bitset<limits::faces.max_count + 1>;

struct Generator {
  [[nodiscard]] bool is_vertex() const { return !entries[0].is_zero(); }

  std::vector<Rational> entries;
  /// The rows that vanish on this generator.
  RowSet tight_rows;
};

struct Generators {
  /// The extreme rays of the homogenized cone, that is, the polyhedron's vertices and extreme rays. There is no vertex
  /// exactly when the polyhedron is empty.
  std::vector<Generator> extreme_rays;
  std::vector<Generator> lines;
};

/// `inequalities` must depend only on `variables`; entry i + 1 of each generator corresponds to `variables[i]`.
Generators compute_generators(std::span<const Constraint> inequalities, std::span<const std::size_t> variables);

}  // namespace hastings
