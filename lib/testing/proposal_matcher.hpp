// Finds the pieces of a model's moves that can have produced each entry of a log, within its rounding.
#pragma once

#include <cstddef>
#include <vector>

#include "logged_pairs.hpp"
#include "proposal_index.hpp"

namespace hastings {

class ProposalMatcher : public LoggedPairs {
 public:
  /// An entry, with x assigned to one flat.
  struct Match {
    std::size_t entry_index = 0;
    RoundedPair pair;
    const OutgoingProposals* outgoing = nullptr;
    /// The pieces of `outgoing` with the minimum dimension among those that belong to the entry's move and contain
    /// `pair`.
    std::vector<const IndexedPiece*> pieces{};
  };

  using Piece = IndexedPiece;

  ProposalMatcher(ProposalIndex& proposal_index, const ProposalLog& log, const AuditOptions& options);

  [[nodiscard]] const ProposalIndex& get_proposal_index() const { return proposal_index_; }
  /// The moves of each distinct step.
  [[nodiscard]] std::vector<std::vector<const Move*>> list_steps() const;

  /// Assigns x to the smallest flat that it is near. Throws InputError on an invalid current state or move name.
  Match match_entry(std::size_t entry_index);
  /// The matches in which x or x' is a generic point that was rounded onto an atom or another flat.
  std::vector<Match> find_coincidences(const Match& match);
  /// Whether one of `match.pieces` contains the logged pair with no allowance for rounding.
  static bool is_supported_unrounded(const Match& match);
  /// Whether the unrounded x' may be outside the target's support.
  static bool can_leave_support(const Match& match) {
    return std::ranges::any_of(match.pieces, &IndexedPiece::leaves_support);
  }

 private:
  /// Selects the pieces of the minimum dimension that is at least `min_dimension`.
  [[nodiscard]] Match match_pieces(Match match, std::size_t min_dimension) const;

  ProposalIndex& proposal_index_;
  std::size_t state_size_;
};

}  // namespace hastings
