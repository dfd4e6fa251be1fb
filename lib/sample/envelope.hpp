// Upper bounds with rational integrals, for rejection sampling from a density whose integral is not rational.
#pragma once

#include <hastings/detail/geometry/cell.hpp>
#include <vector>

namespace hastings {

struct Envelope {
  /// A subset of the density's region.
  Region region;
  /// An upper bound on the density in `region`, defined on a superset of `region`.
  Cell bound;
  bool is_proved = false;
};

/// Bisects the region whose bound has the largest mass, until the rejection rate is low enough or the limit on parts is
/// reached.
std::vector<Envelope> compute_envelopes(const Cell& density);

}  // namespace hastings
