#include <hastings/kernel/moves.hpp>

#include "described_proposal.hpp"
#include "selection_probabilities.hpp"

namespace hastings {

Location SourceOrigin::get_key_location(const std::string& key) const {
  const auto entry = key_lines.find(key);
  return {location.file, entry == key_lines.end() ? location.line : entry->second};
}

Kernel proposal(const Space& space, const std::vector<MoveDescription>& moves, const std::optional<Box>& start_bounds) {
  DescribedProposal::Descriptions descriptions;
  for (const MoveDescription& move : moves) {
    descriptions.push_back(std::make_shared<const DescribedMove>(space, move, start_bounds));
  }
  validate_selection_probabilities(space, moves);
  return {std::make_shared<const DescribedProposal>(std::move(descriptions)), space};
}

}  // namespace hastings
