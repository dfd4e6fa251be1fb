// Searches for a counterexample, certifies it in ball arithmetic, and confirms it by a replay on doubles.
#pragma once

#include <hastings/verdict/verdict.hpp>

#include "prover/balance.hpp"

namespace hastings::prover {

struct CounterexampleSearch {
  const StepProblem& problem;
  const Trace& trace;
  /// For the unknown functions of `trace`, or the one with which it was traced.
  const Instance& instance;
  /// The relative uncertainty of the coefficients. If it is positive, a rounded constant cannot cause a refutation.
  double uncertainty;
  Random& random;
};

/// A step that leaves the support, or a proposal whose log ratio is NaN.
std::optional<Verdict> refute_by_faulty_path(const CounterexampleSearch& search);

/// A neighbourhood of a pair of states on which the flow exceeds the sum over all reverse paths. `proof` is that of
/// `search.trace`.
std::optional<Verdict> refute_balance(const CounterexampleSearch& search, const BalanceProof& proof);

}  // namespace hastings::prover
