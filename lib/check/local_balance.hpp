// Decides factors and balance on the coordinates that each move uses, without the transitions on the whole space.
#pragma once

#include <hastings/kernel/compose.hpp>
#include <hastings/kernel/rules.hpp>

namespace hastings {

/// Both are functions g of the ratio with g(r) = r g(1/r), so a correct factor makes them reversible.
inline bool is_balancing_rule(Rule::Kind rule) { return rule == Rule::Kind::metropolis || rule == Rule::Kind::barker; }

/// Either may be undecided where the checks on the whole space are not.
struct BalanceVerdicts {
  /// It holds if the factors are derived.
  Verdict factor;
  /// Whether every step is reversible.
  Verdict balance;
};

/// `proposals` are the steps before their accept step. A failure has no mass.
BalanceVerdicts check_balance_locally(const Sweep& proposals, const Measure& target, Rule::Kind rule);

}  // namespace hastings
