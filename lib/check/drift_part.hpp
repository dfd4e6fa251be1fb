// A set of states on which the drift, outflow minus inflow, is a formula plus integrals that have no closed form.
#pragma once

#include <hastings/detail/geometry/cell.hpp>
#include <hastings/exact/amount.hpp>
#include <vector>

namespace hastings {

struct DriftPart {
  /// Encloses the drift at a `state` in the region's interior. Unknown on a boundary between branches, where the drift
  /// may be discontinuous.
  [[nodiscard]] Amount enclose_drift_at(const Point& state, double evaluation_count) const;
  /// The integral of |drift|. That of s * drift is a lower bound for any signs s, and is the estimate when s follows
  /// the drift's sign at sample points. The upper bound takes absolute values inside the integrals.
  [[nodiscard]] Amount enclose_magnitude(double evaluation_count) const;

  Cell closed_form;
  /// Cells on S x S. Each is integrated over x', and projects onto the whole region of `closed_form`.
  std::vector<const Cell*> integrands;
};

}  // namespace hastings
