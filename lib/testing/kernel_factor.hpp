// The Hastings factor of a group of moves of an exact kernel, as a function of doubles.
#pragma once

#include <hastings/kernel/hastings_kernel.hpp>

#include "proposal_matcher.hpp"

namespace hastings {

class KernelFactor {
 public:
  using Matcher = ProposalMatcher;
  using MoveType = Move;

  /// The derived factor of the sum of `moves`, or the coded factor of one move.
  KernelFactor(const Matcher& matcher, std::vector<const Move*> moves, bool is_coded)
      : proposal_index_{matcher.get_proposal_index()}, moves_{std::move(moves)}, is_coded_{is_coded} {}

  static bool has_coded_factor(const Move& move) { return move.factor.has_value(); }
  /// The most severe verdict on the model's coded factors; empty if it has none.
  static std::optional<Verdict> judge_coded_factors(const Matcher& matcher);

  /// False if the derived factor is identically 0.
  bool has_reverse_move();
  const PairFunction& get_function(const IndexedPiece& piece);

 private:
  const HastingsFactor& get_derived_factor();

  const ProposalIndex& proposal_index_;
  std::vector<const Move*> moves_;
  bool is_coded_;
  std::optional<HastingsFactor> derived_factor_;
  std::optional<bool> has_reverse_move_;
  std::map<const IndexedPiece*, PairFunction> functions_;
};

}  // namespace hastings
