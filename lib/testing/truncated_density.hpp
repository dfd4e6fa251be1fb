// Exact draws for a given density p, of which nothing is known.
//
// For a fitted mixture q of Student laws and a constant c, rejection sampling draws exactly from min(p, c q) = m p,
// where m = min(1, c q / p) is the retention probability. The quality of the fit affects only how much of p's mass is
// retained.
#pragma once

#include "sample/state_chart.hpp"
#include "sample/student_fit.hpp"
#include "step_runner.hpp"

namespace hastings {

class TruncatedDensity {
 public:
  /// `runner` evaluates p, and must outlive this object.
  TruncatedDensity(const StateSpace& space, StepRunner& runner, Random random);

  /// The fraction of the proposals that are accepted; 0 if no state of positive density was found.
  [[nodiscard]] double get_acceptance_rate() const { return acceptance_rate_; }
  /// An estimate of the mean of m under p, without the modes that the fit missed. It is 0 if the importance weights
  /// have too few effective draws for an estimate.
  [[nodiscard]] double get_retained_fraction() const { return retained_fraction_; }

  /// Requires a positive acceptance rate.
  void draw_state(EvaluatedState& draw);
  /// True with probability m(current).
  bool draw_retention(const EvaluatedState& current);

 private:
  struct MixtureTerm {
    std::size_t component;
    StudentLaw law;
  };

  void fit_component(std::size_t component);
  /// Sets the terms' probabilities in proportion to the mass of p that each covers.
  void fit_probabilities();
  void select_bound();
  /// Returns log(p / q) at a draw from the term `index`.
  double propose_state(std::size_t index, EvaluatedState& draw);
  /// At `point_`.
  [[nodiscard]] double compute_mixture_log_density(std::size_t component) const;

  StepRunner& runner_;
  Random random_;
  std::vector<StateChart> charts_;
  std::vector<MixtureTerm> terms_;
  std::vector<double> probabilities_;
  double log_bound_ = 0;
  double acceptance_rate_ = 0;
  double retained_fraction_ = 0;
  std::vector<double> point_;
};

}  // namespace hastings
