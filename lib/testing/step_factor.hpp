// The Hastings factor of a group of moves of a StepModel, as a function of the logged pair.
#pragma once

#include "branch_matcher.hpp"

namespace hastings {

class StepFactor {
 public:
  using Matcher = BranchMatcher;
  using MoveType = StepMove;

  /// The derived factor of the sum of `moves`, or the coded factor of one move.
  StepFactor(const Matcher& matcher, const std::vector<const StepMove*>& moves, bool is_coded);

  static bool has_coded_factor(const StepMove& move) { return move.log_factor.has_value(); }
  /// The verdict of `check` on the model's coded factors; empty if it has none.
  static std::optional<Verdict> judge_coded_factors(const Matcher& matcher);

  /// False if the derived factor is identically 0.
  [[nodiscard]] bool has_reverse_move() const;
  /// The function is NaN where x' is outside the support. It throws Undecidable if the pair does not determine the
  /// factor.
  const PairFunction& get_function(const BranchPiece& piece);

 private:
  static double compute_coded_log_factor(const BranchPiece& piece);
  double compute_derived_log_factor(const BranchPiece& piece);

  /// Its only step is the group.
  std::shared_ptr<const StepModel> model_;
  StepEvaluator<double> evaluator_;
  bool is_coded_;
  std::map<const BranchPiece*, PairFunction> functions_;
};

}  // namespace hastings
