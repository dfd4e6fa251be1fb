// Simulates the proposals of a StepModel from the current state of a log entry, with the effect of its rounding.
#pragma once

#include "logged_pairs.hpp"
#include "rounded_evaluator.hpp"
#include "sample/set_move_draws.hpp"

namespace hastings {

/// The current state of an entry. It is the first half of `pair`, whose other half the simulator does not use.
struct SimulationStart {
  std::size_t entry_index;
  std::size_t flat_index;
  const RoundedPair& pair;
};

struct SimulatedProposal {
  enum class Kind : std::uint8_t {
    /// The move proposes nothing.
    none,
    /// x' = x.
    stay,
    /// The log may be unable to distinguish x' from x.
    unresolved,
    distinct,
  };

  Kind kind = Kind::none;
  std::size_t move_index = 0;
  std::vector<double> state{};
  /// Bounds on the difference from the logged proposal that the same random numbers would give.
  std::vector<double> errors{};
  std::vector<double> draws{};
};

class ProposalSimulator {
 public:
  ProposalSimulator(const StepModel& model, const LoggedPairs& pairs, std::uint64_t stream)
      : model_{model},
        pairs_{pairs},
        evaluator_{model},
        set_moves_{model, true},
        random_{pairs.get_options().seed, stream} {}

  /// Throws InputError on an invalid parameter, and Undecidable if a set move cannot be drawn.
  void simulate_move(const SimulationStart& start, std::size_t move_index, SimulatedProposal& proposal);
  /// Searches the draws of a move, including their far tails, for a proposal that satisfies `predicate`. Its argument
  /// is a pair; x' = x if the move proposes nothing.
  bool find_proposal(const SimulationStart& start, std::size_t move_index, std::size_t attempt_count,
                     const std::function<bool(std::span<const double>)>& predicate);

 private:
  /// From the loaded x. Returns false if the move proposes nothing.
  bool propose_state(std::size_t move_index, Random& random);
  void propose_from_tails(const StepMove& move);

  const StepModel& model_;
  const LoggedPairs& pairs_;
  RoundedEvaluator evaluator_;
  SetMoveDraws set_moves_;
  Random random_;
};

}  // namespace hastings
