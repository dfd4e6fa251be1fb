// The densities of a proposal's moves near single states, from their blocks.
#pragma once

#include <map>

#include "kernel/described_proposal.hpp"
#include "kernel/move_blocks.hpp"

namespace hastings {

struct BlockDensity {
  Subspace subspace;
  /// Given x. It includes the diagonal.
  std::shared_ptr<const PieceTable> table;
};

class MoveDensities {
 public:
  explicit MoveDensities(Space space) : space_{std::move(space)} {}

  /// The blocks of `move`, which are complete at every state with the finite coordinates of `state`. The coordinates
  /// of no block keep their values.
  const std::vector<BlockDensity>& get_blocks(const DescribedMove& move, std::span<const Rational> state);

  /// Overwrites x' in `pair` with a possible proposal of `move`, except on `fixed_coordinates`. If it can, each block
  /// keeps x' within `preferred_states`. `attempt` is as in `find_simple_point`. Returns false if there is no proposal.
  bool complete_proposal(const DescribedMove& move, const CoordinateSet& fixed_coordinates,
                         const Region& preferred_states, std::size_t attempt, Point& pair);

 private:
  Space space_;
  std::map<std::pair<const DescribedMove*, Point>, std::vector<BlockDensity>> blocks_;
};

/// The equations that give the first variables the `values`.
std::vector<Constraint> make_point_equations(std::span<const Rational> values);
/// The constraints of `states` on the coordinates outside `fixed_coordinates`, once those have their values in `state`.
std::vector<Constraint> fix_coordinates(const Region& states, const CoordinateSet& fixed_coordinates,
                                        std::span<const Rational> state);

}  // namespace hastings
