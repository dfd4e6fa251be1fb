// A Markov chain on the states 0, ..., n - 1, with exact probabilities.
#pragma once

#include <hastings/detail/chain/classes.hpp>
#include <hastings/detail/measure/atom_table.hpp>
#include <hastings/exact/amount.hpp>
#include <memory>
#include <span>
#include <vector>

namespace hastings {

struct EliminationPlan;

class FiniteChain {
 public:
  /// Diagonal entries of `transitions` are ignored: the staying probability is 1 minus the off-diagonal row sum. For
  /// rounded input, `errors` bounds the absolute error of each transition, and the error bounds of all results include
  /// it.
  FiniteChain(Node state_count, std::vector<Atom> transitions, std::vector<Atom> errors = {});

  [[nodiscard]] Node size() const { return transitions_.get_points()->size(); }
  /// The transitions between different states.
  [[nodiscard]] const AtomTable& get_transitions() const { return transitions_; }
  [[nodiscard]] const AtomTable& get_errors() const { return errors_; }
  [[nodiscard]] bool is_exact() const { return errors_.empty(); }
  /// 1 - P(i, i)
  [[nodiscard]] const Rational& get_exit_probability(Node state) const { return exit_probabilities_[state]; }

  [[nodiscard]] CommunicatingClasses compute_classes() const;
  /// Returns the chain on a closed class. `members` must be sorted.
  [[nodiscard]] FiniteChain restrict_to_class(std::span<const Node> members) const;
  /// Returns the row vector `law` times P.
  [[nodiscard]] std::vector<Rational> apply_step(std::span<const Rational> law) const;
  /// Used by the library's solvers. The plan is computed on the first call and cached.
  [[nodiscard]] const EliminationPlan& get_elimination_plan() const;

 private:
  struct PlanCache;

  AtomTable transitions_;
  AtomTable errors_;
  std::vector<Rational> exit_probabilities_;
  std::shared_ptr<PlanCache> plan_cache_;
};

// The stationary law of an irreducible finite chain, and the asymptotic variance of an average along it.
//
// A reversible chain requires one pass over a spanning tree. Any other chain requires a sparse solve, which is exact
// unless the solution or the elimination exceeds a size limit; it is then in floating point, with an error bound.

enum class Precision : bool { exact_if_feasible, floating };

/// The law is `weights` / `total`. The common denominator is stored separately, because reducing n long fractions costs
/// more than computing them.
struct StationaryLaw {
  /// The sum of law(i) * values[i].
  [[nodiscard]] Amount compute_expectation(std::span<const Rational> values) const;
  /// 1 / total, with the relative error of the law.
  [[nodiscard]] Amount get_scale() const;

  std::vector<Rational> weights;
  Rational total;
  /// Each true probability is within the factor 1 + error of its value, which also bounds the total variation; 0 if
  /// the law is exact. In floating point, a probability below 2^-4096 may be stored as 0.
  double error = 0;
  bool is_reversible = false;
};

/// Throws Undecidable if the chain is too large to eliminate and the iterative solvers prove no bound.
StationaryLaw stationary_law(const FiniteChain& chain, Precision precision = Precision::exact_if_feasible);

/// The limit of n Var(mean of f over n steps), by Poisson's equation. The chain may be periodic. Unknown if no
/// bound is proved.
Amount asymptotic_variance(const FiniteChain& chain, const StationaryLaw& law, std::span<const Rational> f,
                           Precision precision = Precision::exact_if_feasible);

// The spectrum of a reversible, irreducible finite chain, in floating point.

/// 1 minus the second largest eigenvalue. The chain needs two states or more.
///
/// Where sparse elimination is affordable, both bounds are proved and have a small relative distance, however small
/// the gap. Otherwise the lower bound comes from random start vectors, and is wrong with probability at most 1e-6.
Amount spectral_gap(const FiniteChain& chain);

/// Every eigenvalue, largest first, by a dense backward stable solver. The absolute error of each is a small multiple
/// of 1e-16 times the number of states, so only `spectral_gap` resolves the distance from 1 of a metastable chain.
std::vector<double> eigenvalues(const FiniteChain& chain);

}  // namespace hastings
