#include "prover/feasibility.hpp"

#include <algorithm>

#include "prover/partition.hpp"
#include "prover/smt.hpp"

namespace hastings::prover {
namespace {

/// The guards that share variables or calls, directly or through other guards. Those of the last guard come last.
std::vector<std::vector<Guard>> group_guards(const std::vector<Guard>& guards) {
  if (guards.empty()) {
    return {};
  }
  AtomPartition partition;
  std::vector<const Atom*> representatives;
  representatives.reserve(guards.size());
  for (const Guard& guard : guards) {
    AtomSet leaves = collect_leaves(guard);
    leaves.merge(guard.get_variables());
    leaves.insert(guard.factors[0].atom);
    partition.merge_atoms(leaves);
    representatives.push_back(guard.factors[0].atom);
  }
  charge_work(guards.size());
  std::map<std::size_t, std::vector<Guard>> groups;
  const std::size_t last_group = partition.find_group(representatives.back());
  for (std::size_t i = 0; i < guards.size(); ++i) {
    const std::size_t group = partition.find_group(representatives[i]);
    groups[group == last_group ? SIZE_MAX : group].push_back(guards[i]);
  }
  std::vector<std::vector<Guard>> result;
  result.reserve(groups.size());
  for (auto& [index, group] : groups) {
    result.push_back(std::move(group));
  }
  return result;
}

/// Searches for a point that balls confirm, since rounding can satisfy a guard that is false.
std::optional<Assignment<double>> search_witness(const std::vector<Guard>& guards, const PointSearch& search) {
  Random random{guards.size()};
  std::optional<Assignment<double>> point = search_point(guards, search, random);
  const Assignment<Ball> balls = convert_to_balls(point.value_or(Assignment<double>{}));
  Evaluator evaluator{balls};
  const auto is_confirmed = [&](const Guard& guard) { return evaluate_guard(guard, evaluator).value_or(false); };
  return point && std::ranges::all_of(guards, is_confirmed) ? point : std::nullopt;
}

Satisfiability compute_satisfiability(std::vector<Guard> guards) {
  if (std::optional<Assignment<double>> witness = search_witness(guards, {})) {
    return {false, std::move(witness)};
  }
  const SolverResult result = solve_guards(guards);
  if (result.is_unsatisfiable || result.model.empty()) {
    return {result.is_unsatisfiable};
  }
  // No search can hit a tie, or a set that weak inequalities reduce to one. The solver's word is taken for those.
  const auto may_tie = [](const Guard& guard) {
    return (guard.signs & zero) != 0 &&
           !std::ranges::all_of(guard.factors, [](const Power& factor) { return is_nonzero(*factor.atom); });
  };
  std::optional<Assignment<double>> witness = search_witness(guards, {.start = result.model});
  if (!witness && std::erase_if(guards, may_tie) > 0) {
    witness = search_witness(guards, {.start = result.model});
  }
  if (witness) {
    witness->insert(result.model.begin(), result.model.end());
  }
  return {false, std::move(witness)};
}

const Satisfiability& get_satisfiability(const std::vector<Guard>& guards) {
  std::vector<std::size_t> key;
  for (const Guard& guard : guards) {
    for (const auto& [atom, exponent] : guard.factors) {
      key.push_back(2 * atom->id + (exponent == 1 ? 0 : 1));
    }
    key.push_back(SIZE_MAX - guard.signs);
  }
  auto& cache = Workspace::get_current().satisfiabilities;
  const auto cached = cache.find(key);
  return cached != cache.end() ? cached->second
                               : cache.emplace(std::move(key), compute_satisfiability(guards)).first->second;
}

/// Only the guards that are related to `guard` are considered.
const Satisfiability& get_satisfiability(const Guard& guard, const GuardedRegion& region) {
  std::vector<Guard> guards = region.get_guards();
  guards.push_back(guard);
  return get_satisfiability(group_guards(guards).back());
}

}  // namespace

bool is_implied(const Guard& guard, const GuardedRegion& region) {
  if (const std::optional<bool> result = region.test_guard(guard)) {
    return *result;
  }
  return get_satisfiability(guard.make_complement(), region).is_unsatisfiable;
}

bool is_infeasible(const GuardedRegion& region) {
  return std::ranges::any_of(group_guards(region.get_guards()), [](const std::vector<Guard>& group) {
    return get_satisfiability(group).is_unsatisfiable;
  });
}

bool has_witness(const Guard& guard, const GuardedRegion& region) {
  return get_satisfiability(guard, region).witness.has_value();
}

Assignment<double> collect_witnesses(const GuardedRegion& region) {
  Assignment<double> point;
  for (const std::vector<Guard>& group : group_guards(region.get_guards())) {
    point.merge(get_satisfiability(group).witness.value_or(Assignment<double>{}));
  }
  return point;
}

std::optional<Assignment<double>> find_point(const GuardedRegion& region, PointSearch search, Random& random) {
  const std::vector<Guard>& guards = region.get_guards();

  if (std::optional<Assignment<double>> point = search_point(guards, search, random); point || !search.fixed.empty()) {
    return point;
  }
  search.start = solve_guards(guards).model;
  return search.start.empty() ? std::nullopt : search_point(guards, search, random);
}

}  // namespace hastings::prover
