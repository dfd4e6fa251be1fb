#include <algorithm>
#include <hastings/chain/finite_chain.hpp>
#include <mutex>

#include "sparse_system.hpp"

namespace hastings {
namespace {

AtomTable make_off_diagonal_table(Node state_count, std::vector<Atom> transitions) {
  std::vector<Rational> states;
  states.reserve(state_count);
  for (Node state = 0; state < state_count; ++state) {
    states.emplace_back(state);
  }
  return AtomTable{std::make_shared<const PointTable>(1, std::move(states)), true, std::move(transitions)}
      .remove_diagonal();
}

/// The entries between `members`, which are sorted, renumbered by their indices.
std::vector<Atom> extract_submatrix(const AtomTable& table, std::span<const Node> members) {
  std::vector<Atom> entries;
  for (Node from = 0; from < members.size(); ++from) {
    for (const Atom& entry : table.get_row(members[from])) {
      if (const auto to = std::ranges::lower_bound(members, entry.to); to != members.end() && *to == entry.to) {
        entries.push_back({from, static_cast<Node>(to - members.begin()), entry.value});
      }
    }
  }
  return entries;
}

}  // namespace

struct FiniteChain::PlanCache {
  std::once_flag is_computed;
  EliminationPlan plan;
};

FiniteChain::FiniteChain(Node state_count, std::vector<Atom> transitions, std::vector<Atom> errors)
    : transitions_{make_off_diagonal_table(state_count, std::move(transitions))},
      errors_{transitions_.with_atoms(std::move(errors)).remove_diagonal()},
      exit_probabilities_(state_count),
      plan_cache_{std::make_shared<PlanCache>()} {
  const AtomTable row_sums = transitions_.compute_first_marginal();
  for (const Atom& row_sum : row_sums.get_atoms()) {
    exit_probabilities_[row_sum.from] = row_sum.value;
  }
}

CommunicatingClasses FiniteChain::compute_classes() const {
  std::vector<Arc> arcs;
  std::ranges::transform(transitions_.get_atoms(), std::back_inserter(arcs), [](const Atom& move) {
    return Arc{move.from, move.to};
  });
  for (Node state = 0; state < size(); ++state) {
    if (exit_probabilities_[state] < 1) {
      arcs.emplace_back(state, state);
    }
  }
  return {size(), arcs};
}

FiniteChain FiniteChain::restrict_to_class(std::span<const Node> members) const {
  if (members.size() == size()) {
    return *this;
  }
  return {static_cast<Node>(members.size()), extract_submatrix(transitions_, members),
          extract_submatrix(errors_, members)};
}

const EliminationPlan& FiniteChain::get_elimination_plan() const {
  std::call_once(plan_cache_->is_computed, [&] { plan_cache_->plan = plan_elimination(*this); });
  return plan_cache_->plan;
}

std::vector<Rational> FiniteChain::apply_step(std::span<const Rational> law) const {
  std::vector<Rational> next_law(size());
  for (Node from = 0; from < size(); ++from) {
    if (!law[from].is_zero()) {
      next_law[from] += law[from] * (1 - exit_probabilities_[from]);
      for (const Atom& move : transitions_.get_row(from)) {
        next_law[move.to] += law[from] * move.value;
      }
    }
  }
  return next_law;
}

}  // namespace hastings
