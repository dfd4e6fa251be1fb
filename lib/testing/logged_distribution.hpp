// Converts matched log entries to the observations that ProposalLaw tests, with their rounding errors.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proposal_law.hpp"
#include "proposal_matcher.hpp"

namespace hastings {

class LoggedDistribution {
 public:
  /// The model's law at an entry's current state.
  struct Start {
    [[nodiscard]] bool has_proposals() const { return total_probability != 0; }

    /// The probability of each piece of the outgoing proposals.
    std::vector<double> probabilities{};
    /// A bound on the total variation of `probabilities` within the rounding of x.
    double error = 0;
    /// The total probability of the pieces of the entry's move.
    double total_probability = 0;
    /// A step that selects no move may be logged as x' = x or omitted, so this probability is an interval.
    double min_stay_probability = 0;
    double max_stay_probability = 0;
    /// Whether the entry proposes the current state, and the model can do so.
    bool is_stay = false;
  };

  explicit LoggedDistribution(const ProposalMatcher& matcher)
      : matcher_{matcher}, options_{matcher.get_options()}, random_{options_.seed} {}

  [[nodiscard]] Start evaluate_start(const ProposalMatcher::Match& match) const;
  /// Requires `start.is_stay`, or that `logged_match` has a piece.
  void add_entry(const ProposalMatcher::Match& logged_match, const Start& start);
  [[nodiscard]] Verdict make_verdict() const { return law_.make_verdict(matcher_, coverage_); }

 private:
  using Match = ProposalMatcher::Match;

  void add_stay_event(const Match& match, const Start& start);
  void add_move_selection(const Match& match, const Start& start);
  void add_draw(const Match& match, const Start& start);

  const ProposalMatcher& matcher_;
  const AuditOptions& options_;
  Random random_;
  ProposalLaw law_;
  ProposalLaw::Coverage coverage_;
};

}  // namespace hastings
