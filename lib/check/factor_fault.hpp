// Identifies the move whose factor is incorrect at a pair of states, the expected factor, and the likely cause.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <span>

namespace hastings {

inline constexpr const char* incorrect_factor_reason =
    "a coded factor is incorrect, so detailed balance fails for some target with this support";
inline constexpr const char* excess_flow_reason = "the flow exceeds the reverse flow";

/// Whether the witness may be replaced by its transpose when the incorrect factor is that of the reverse move.
enum class WitnessPolicy : bool { keep, allow_transpose };

/// Adds a diagnosis to `verdict`, whose witness is a set of pairs, if a factor is incorrect there. `proposal_flows`
/// has, for each move, its proposal flow within the target's support.
void diagnose_incorrect_factor(Verdict& verdict, const Kernel& proposal, std::span<const JointMeasure> proposal_flows,
                               const Measure& target, WitnessPolicy witness_policy);

/// One move in a neighbourhood of a pair, as functions of that pair.
struct MoveTerm {
  Verdict::MoveId move;
  Value density;
  Value factor;
  Value probability;
};

Witness transpose_witness(const Witness& witness);

/// The same diagnosis at one generic pair, from the moves at it and at its transpose. Returns false if every factor
/// is correct there.
bool diagnose_move_terms(Verdict& verdict, const Witness& forward_witness, const std::vector<MoveTerm>& forward_moves,
                         const std::vector<MoveTerm>& reverse_moves, const Measure& target,
                         WitnessPolicy witness_policy);

}  // namespace hastings
