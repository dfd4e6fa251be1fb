// The probability of the truncated paths of a step.
#pragma once

#include "prover/flow.hpp"

namespace hastings::prover {

class UnexploredMass {
 public:
  /// Throws Unsupported unless the probability of the paths so far is shown to be negligible.
  void add_path(const Trace& trace, const Path& path);

  /// An upper bound, over all states.
  [[nodiscard]] double get_bound() const;

  /// Conditions each term on the step not being truncated, if that probability has one formula in each stratum. This
  /// changes the kernel by at most `get_bound`. For a redraw loop, it gives the sum of the whole geometric series.
  /// Returns whether it did.
  bool normalize_terms(std::vector<FlowTerm>& terms) const;

 private:
  struct Mass {
    double bound = 0;
    Form formula{};
  };

  std::map<Stratum, Mass> masses_;
  bool has_formulas_ = true;
};

}  // namespace hastings::prover
