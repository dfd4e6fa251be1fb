// The rank of a logged proposal among proposals that are simulated from the same state. They are exchangeable under the
// model, so the rank of any symmetric function is uniform if ties are broken at random.
#pragma once

#include "proposal_simulator.hpp"
#include "uniformity.hpp"

namespace hastings {

/// Ranks each coordinate, and the product of the deviations from the median of each pair of nearby coordinates.
class SimulatedRanks {
 public:
  SimulatedRanks(const Space& space, const std::vector<std::size_t>& coordinates);

  [[nodiscard]] const std::vector<std::string>& get_names() const { return names_; }
  /// One value for each name, which is uniform on (0, 1) under the model.
  std::vector<UniformRange> compute_ranks(const RoundedPair& pair, std::span<const SimulatedProposal* const> proposals,
                                          Random& random) const;

 private:
  std::vector<std::size_t> coordinates_;
  /// Indices into `coordinates_`.
  std::vector<std::pair<std::size_t, std::size_t>> products_;
  std::vector<std::string> names_;
};

}  // namespace hastings
