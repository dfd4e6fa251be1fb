// Searches for the set on which a value has a given sign. This finds witnesses, and validates densities and
// probabilities.
//
// The region is split exactly at linear factors. For other factors it is subdivided into products of simplices (cones,
// where it is unbounded), and a polynomial whose Bernstein coefficients on one share a sign has that sign there. Every
// result is proved; if the subdivision exceeds its budget, the result is undecided.
#pragma once

#include <cstdint>
#include <hastings/detail/geometry/cell.hpp>
#include <optional>

namespace hastings {

enum class Sign : std::uint8_t { positive, negative, non_zero, undefined };

/// `value` must be a constant or undefined.
bool has_sign(const Value& value, Sign sign);

struct SignSearchResult {
  struct Occurrence {
    /// Has the dimension of the cell. The value has the requested sign almost everywhere on it.
    Region region;
    /// A point in the relative interior of `region` at which the value has the requested sign.
    Point point;
  };

  /// Whether the value provably has the requested sign at most on a null set of the cell's flat.
  [[nodiscard]] bool is_proved_absent() const { return !occurrence && is_decided; }

  std::optional<Occurrence> occurrence;
  bool is_decided = true;
};

/// The returned point does not satisfy `is_excluded`, which may be true only on a null set.
SignSearchResult find_sign(const Cell& cell, Sign sign, const std::function<bool(const Point&)>& is_excluded = {});

/// Removes the branches that provably apply at most on a null set of `cell`.
Value prune_dead_branches(const Cell& cell);

}  // namespace hastings
