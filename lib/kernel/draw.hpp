// The density of a draw from a set that depends on the current state.
#pragma once

#include <hastings/detail/geometry/cell.hpp>
#include <hastings/expression/expression.hpp>
#include <hastings/geometry/space.hpp>
#include <vector>

namespace hastings {

/// Error message suffix. A move must be a valid kernel at every state of `from`, independently of the target.
inline constexpr std::string_view domain_error_hint =
    R"(; if the move never reaches that point, exclude it with "from" or "to")";

/// Truncates `draws` to the declared range in each direction in which an integer coordinate is unbounded given x.
/// Throws InputError if a real coordinate is unbounded. Returns nullopt if the result is empty.
std::optional<Region> bound_draw_region(const Space& pair_space, const Region& draws);

/// Returns the conditional density, given x, of a draw proportional to `weight` from the union of `draws`. These are
/// disjoint sets of pairs whose finite coordinates are fixed. At each x, only the sections of maximum dimension have
/// mass.
std::vector<Cell> compute_draw_density(const Space& pair_space, const std::vector<Region>& draws,
                                       const Expression& weight);

}  // namespace hastings
