// Projections, differences and simple interior points of regions.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/detail/geometry/region.hpp>
#include <vector>

namespace hastings {

/// The points that lie in `region` for some value of `variable` (Fourier-Motzkin elimination, exact on faces).
Region eliminate_variable(const Region& region, std::size_t variable);
/// The projection on the first `size` coordinates.
Region project_region(const Region& region, std::size_t size);
/// The values of the first `size` coordinates at which the section of `region` has the same dimension as that of its
/// flat.
Region project_full_sections(const Region& region, std::size_t size);

/// The projection of a set of pairs on x'.
Region project_onto_proposed(const Region& pairs);
/// The pairs with x in `current_states` and x' in `proposed_states`.
Region make_pair_region(const Region& current_states, const Region& proposed_states);

Region compute_closure(const Region& region);
/// The interior relative to the flat of `region`.
Region compute_relative_interior(const Region& region);

/// Disjoint regions whose union is `region` minus `subtrahend`.
std::vector<Region> subtract_region(const Region& region, const Region& subtrahend);

/// A point of the relative interior, with small denominators. Other values of `attempt` give pseudo-random other
/// points, so successive attempts soon leave any fixed hypersurface.
Point find_simple_point(const Region& region, std::size_t attempt = 0);

}  // namespace hastings
