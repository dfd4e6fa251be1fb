// Finds the branches of a StepModel's moves that can have produced each entry of a log, within its rounding.
#pragma once

#include "proposal_simulator.hpp"

namespace hastings {

/// A branch of a move's inverse. Without a branch, it stands for the proposals of the move that no branch describes.
struct BranchPiece {
  [[nodiscard]] std::size_t get_dimension() const {
    return manifold.branch != nullptr ? manifold.branch->free_variables.size() : 0;
  }
  /// NaN without a branch.
  [[nodiscard]] LogNumber compute_density(std::span<const double> pair) const;
  /// Whether the branch's conditions hold at every point within `errors` of `pair`.
  [[nodiscard]] bool contains_box(std::span<const double> pair, std::span<const double> errors) const;
  /// Whether the states differ and x' is in the target's support. It leaves the pair loaded.
  [[nodiscard]] bool needs_factor(std::span<const double> pair) const;

  const StepMove* move;
  std::size_t move_index;
  RoundedEvaluator::Manifold manifold;
  RoundedEvaluator* evaluator;
};

class BranchMatcher : public LoggedPairs {
 public:
  using Piece = BranchPiece;
  /// The pieces from one flat, for one value of the finite coordinates.
  struct Outgoing {
    /// They are numbered in order of first use.
    std::size_t index;
    std::size_t flat_index;
    std::vector<BranchPiece> pieces;
  };
  struct Match {
    [[nodiscard]] SimulationStart get_start() const { return {entry_index, outgoing->flat_index, pair}; }

    std::size_t entry_index = 0;
    /// Its x is in the support.
    RoundedPair pair;
    /// Null if no state within the errors of x is in the support.
    const Outgoing* outgoing = nullptr;
    /// The pieces of the entry's move that contain `pair`: the branches of the minimum dimension, and then the others.
    std::vector<const BranchPiece*> pieces{};
    /// Whether the logged x itself is outside the support.
    bool is_shifted = false;
  };

  /// `model` must have a `step_model`. Throws InputError if a move is invalid.
  BranchMatcher(const Model& model, const ProposalLog& log, const AuditOptions& options);

  [[nodiscard]] const Model& get_model() const { return model_; }
  [[nodiscard]] const StepModel& get_step_model() const { return *model_.step_model; }
  /// The moves of each distinct step.
  [[nodiscard]] std::vector<std::vector<const StepMove*>> list_steps() const;
  /// Null if the move has no derived inverse.
  [[nodiscard]] const std::vector<ProposalBranch>* find_branches(std::size_t move_index) const {
    return inverses_[move_index].branches;
  }

  /// Assigns x to the smallest flat that it is near. Throws InputError on an invalid current state or move name.
  Match match_entry(std::size_t entry_index);
  /// The matches in which x or x' is a generic point that was rounded onto an atom or another flat.
  std::vector<Match> find_coincidences(const Match& match);
  /// The branches of a higher dimension than those of `match` that contain its pair.
  std::vector<const BranchPiece*> find_larger_pieces(const Match& match);
  /// Whether the conditions of one of `match.pieces` hold with no allowance for rounding.
  bool is_supported_unrounded(const Match& match);
  /// Whether the unrounded x' may be outside the target's support.
  static bool can_leave_support(const Match& match);
  /// Whether the move can propose x' = x, or nothing.
  bool can_stay(const Match& match, std::size_t move_index);

 private:
  struct Inverse {
    /// Owns `branches`.
    std::shared_ptr<const StepModel> model{};
    const std::vector<ProposalBranch>* branches = nullptr;
    std::string error_message{};
    /// For a set move, compiled on first use.
    std::unique_ptr<ProposalIndex> set_index{};
    /// The number of searches for a proposal that have failed.
    std::size_t failed_search_count = 0;
  };

  [[nodiscard]] RoundedPair read_step_pair(std::size_t entry_index) const;
  const Outgoing& get_outgoing(const RoundedEvaluator::FlatPoint& point);
  Match make_match(std::size_t entry_index, RoundedPair pair, const RoundedEvaluator::FlatPoint& point);
  std::vector<const BranchPiece*> find_pieces(const Match& match, std::size_t min_dimension);
  bool is_in_branch(const RoundedPair& pair, const BranchPiece& piece);
  bool is_possible_without_branch(const Match& match, const BranchPiece& piece);
  bool is_in_set(const RoundedPair& pair, std::size_t move_index);
  bool search_proposal(const Match& match, std::size_t move_index,
                       const std::function<bool(std::span<const double>)>& predicate);

  const Model& model_;
  std::size_t state_size_;
  RoundedEvaluator evaluator_;
  ProposalSimulator simulator_;
  std::vector<Inverse> inverses_;
  /// The key is the finite coordinates, followed by the index of the flat.
  std::map<std::vector<std::int64_t>, Outgoing> outgoing_;
};

}  // namespace hastings
