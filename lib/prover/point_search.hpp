// A randomised local search, on doubles, for a point that satisfies some guards strictly.
#pragma once

#include <hastings/random/random.hpp>
#include <span>

#include "prover/evaluator.hpp"
#include "prover/region.hpp"

namespace hastings::prover {

struct PointSearch {
  /// Further variables that need a value.
  AtomSet variables{};
  /// Gives the values of calls. Without it, each call is a variable.
  const Instance* instance = nullptr;
  /// Initial values, which the search may change.
  Assignment<double> start{};
  Assignment<double> fixed{};
  /// Multiplies the typical distance of the initial values from 0, or from their bounds.
  double scale = 1;
};

/// Prefers values of moderate size with few digits.
std::optional<Assignment<double>> search_point(std::span<const Guard> guards, const PointSearch& search,
                                               Random& random);

/// Empty if the sign of a factor is 0 or unknown.
template <class Number>
std::optional<bool> evaluate_guard(const Guard& guard, Evaluator<Number>& evaluator) {
  int sign = 1;
  for (const auto& [atom, exponent] : guard.factors) {
    const int factor_sign = atom->kind == Atom::Kind::exp ? 1 : get_strict_sign(evaluator.evaluate_atom(*atom));
    sign *= exponent == 1 ? factor_sign : factor_sign * factor_sign;
  }
  return sign == 0 ? std::nullopt : std::optional{(guard.signs & (sign > 0 ? positive : negative)) != 0};
}

/// The calls in `atoms`, and the variables outside their arguments.
AtomSet collect_leaves(std::vector<const Atom*> atoms);
AtomSet collect_leaves(const Guard& guard);

}  // namespace hastings::prover
