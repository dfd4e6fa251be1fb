// Whether coded Hastings factors are correct for every target with a given support.
//
// Balance for one target is insufficient: for a uniform target, any factor of at least 1 leads to acceptance. At a
// pair, let move m have density q_m and factor f_m, let stars mark the reversed pair, and let t = p(x') / p(x), which
// may be any positive number. Balance for all t holds exactly when, for each f > 0, f times the density of the moves
// coded f equals the reversed density of the moves coded 1/f. By partial fractions, that is one identity in t:
//
//   sum of q_m f_m / (1 + t f_m)  =  sum of q*_m f*_m / (t + f*_m).
//
// Therefore overlapping moves that each balance their reverse move are correct, and so is the factor of their sum.
#pragma once

#include <hastings/kernel/kernel.hpp>
#include <vector>

namespace hastings {

class FactorChecker {
 public:
  /// Throws InputError unless every move has a coded factor.
  FactorChecker(const Kernel& proposal, const Measure& target);

  /// A failure names the move, both factors and the likely cause.
  [[nodiscard]] Verdict check_factors() const;
  /// Adds the same diagnosis to `verdict`, whose witness is a set of pairs, if a factor is incorrect there.
  void add_diagnosis(Verdict& verdict) const;
  /// Whether `move` has a transition from or to `state`, within the target's support.
  [[nodiscard]] bool has_transition_at(const Verdict::MoveId& move, const Point& state) const;

 private:
  [[nodiscard]] std::optional<Witness> find_unbalanced_atom() const;

  Kernel proposal_;
  Measure target_;
  /// For each move, its proposal flow within the target's support.
  std::vector<JointMeasure> proposal_flows_;
};

Verdict has_right_factors(const Kernel& proposal, const Measure& target);

}  // namespace hastings
