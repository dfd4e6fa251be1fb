// Passes guards to Z3's solver for non-linear real arithmetic. A transcendental atom becomes a variable with some true
// axioms, so "unsatisfiable" is reliable, and a model is only a hint.
#pragma once

#include <span>

#include "prover/evaluator.hpp"
#include "prover/region.hpp"

namespace hastings::prover {

struct SolverResult {
  bool is_unsatisfiable = false;
  /// Empty if the guards are unsatisfiable, or if the solver reached its limit.
  Assignment<double> model{};
};

SolverResult solve_guards(std::span<const Guard> guards);

}  // namespace hastings::prover
