// Converts the entries of a log of a StepModel to the observations that ProposalLaw tests.
//
// The draws of a move are recovered from its inverse, and transformed by their distribution functions. A move without
// recoverable draws is tested by ranks among simulated proposals.
//
// The probability of an event, such as leaving the support, is its frequency in the logged proposal and the simulated
// ones together. They are exchangeable, so that is its exact probability given their set.
//
// An entry with x' = x determines neither its move nor its draws. So only the frequency of such entries is tested, and
// simulated ones replace them: those that precede the first other proposal from the x of each other entry.
#pragma once

#include "branch_matcher.hpp"
#include "proposal_law.hpp"
#include "simulated_ranks.hpp"

namespace hastings {

class StepDistribution {
 public:
  using Match = BranchMatcher::Match;
  /// The model's law at an entry's current state.
  struct Start {
    [[nodiscard]] bool has_proposals() const { return total_probability > 0; }

    /// The selection probability of each move of the model; 0 outside the entry's step.
    std::vector<double> probabilities{};
    /// A bound on the total variation of `probabilities` within the rounding of x. It is infinite near the boundary of
    /// the support.
    double error = 0;
    /// The total probability of the entry's moves.
    double total_probability = 0;
    /// Whether the entry proposes the current state, and the model can do so.
    bool is_stay = false;
  };

  explicit StepDistribution(BranchMatcher& matcher);

  Start evaluate_start(const Match& match);
  /// Requires `start.is_stay`, or that `match` has a piece.
  void add_entry(const Match& match, const Start& start);
  [[nodiscard]] Verdict make_verdict() const;

 private:
  /// The values that are tested for one move, or for the mixture of several.
  struct TestedValues {
    std::size_t group_index;
    /// Empty if the values are the transformed draws.
    std::optional<SimulatedRanks> ranks;
    std::size_t value_count;
  };
  /// The moves that the log does not distinguish.
  struct NamedMoves {
    std::string name;
    std::size_t step_index;
    std::vector<std::size_t> move_indices{};
    /// The moves among which the selection is tested: those of the step, or the logged ones for a partial log.
    std::vector<std::size_t> alternative_indices{};
    /// One for each move, or one for their mixture if the pair does not give the posterior probability of each move.
    std::vector<TestedValues> tested_values{};
    std::size_t entry_count = 0;
  };

  TestedValues declare_values(const std::string& name, const std::vector<std::size_t>& move_indices,
                              const std::string& suffix);
  [[nodiscard]] const NamedMoves& get_named_moves(std::size_t move_index) const;
  [[nodiscard]] bool has_integer_draws(const Match& match) const;

  void add_observations(const Match& match, const Start& start, const NamedMoves& moves);
  std::size_t select_move(const Start& start, const std::vector<std::size_t>& move_indices);
  void simulate_proposals(const Match& match, const Start& start, const std::vector<std::size_t>& move_indices);
  void add_stay_event(const Match& match, const Start& start, const NamedMoves& moves);
  void add_exit_event(const Match& match, const NamedMoves& moves);
  void add_simulated_stays(const Match& match, const Start& start, const NamedMoves& moves);
  /// Null if the rounding errors leave the move or the branch uncertain.
  const BranchPiece* select_piece(const Match& match);
  /// `move_index` is empty if it is unknown which of `moves` was selected.
  void add_selection(const Match& match, const Start& start, const NamedMoves& moves,
                     std::optional<std::size_t> move_index, bool is_name_known);
  void add_unknown_values(const Match& match, const TestedValues& tested);
  void add_draws(const Match& match, const BranchPiece& piece, const TestedValues& tested);
  void add_ranks(const Match& match, const TestedValues& tested);
  /// Appends the distribution functions of the loaded draws.
  void transform_draws(const StepMove& move, std::span<const double> uniforms, std::vector<double>& values);
  std::vector<double> draw_uniforms(std::size_t count);

  BranchMatcher& matcher_;
  const StepModel& model_;
  RoundedEvaluator evaluator_;
  ProposalSimulator simulator_;
  Random random_;
  std::map<std::string, NamedMoves> named_moves_;
  std::vector<SimulatedProposal> proposals_;
  std::size_t remaining_stay_count_;
  ProposalLaw law_;
  ProposalLaw::Coverage coverage_;
};

}  // namespace hastings
