// clang-format off
#include <Eigen/SparseCore>
#include <Eigen/OrderingMethods>
// clang-format on
#include <limits>

#include "sparse_system.hpp"

namespace hastings {
namespace {

constexpr double max_counted_entries = 1e8;

Eigen::SparseMatrix<double> make_sparsity_pattern(const FiniteChain& chain) {
  std::vector<Eigen::Triplet<double>> triplets;
  for (Node state = 0; state < chain.size(); ++state) {
    triplets.emplace_back(state, state, 1);
    for (const Atom& move : chain.get_transitions().get_row(state)) {
      triplets.emplace_back(state, move.to, 1);
    }
  }
  Eigen::SparseMatrix<double> matrix(chain.size(), chain.size());
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

}  // namespace

EliminationPlan plan_elimination(const FiniteChain& chain) {
  Eigen::PermutationMatrix<Eigen::Dynamic> order;
  Eigen::AMDOrdering<int>{}(make_sparsity_pattern(chain), order);
  EliminationPlan plan{std::vector<Node>(chain.size())};
  for (Node step = 0; step < chain.size(); ++step) {
    plan.elimination_steps[static_cast<Node>(order.indices()[step])] = step;
  }
  std::vector<std::vector<Node>> lower_columns(chain.size());
  for (const Atom& entry : chain.get_transitions().get_atoms()) {
    const auto [min_step, max_step] = std::minmax(plan.elimination_steps[entry.from], plan.elimination_steps[entry.to]);
    lower_columns[max_step].push_back(min_step);
  }
  // The pattern of a row of the factor is the set of paths from its entries up the elimination tree.
  std::vector<Node> parent(chain.size(), no_point);
  std::vector<Node> last_visiting_row(chain.size(), no_point);
  std::vector<double> column_entry_counts(chain.size());
  for (Node row = 0; row < chain.size(); ++row) {
    last_visiting_row[row] = row;
    for (Node column : lower_columns[row]) {
      for (; last_visiting_row[column] != row; column = parent[column]) {
        parent[column] = parent[column] == no_point ? row : parent[column];
        last_visiting_row[column] = row;
        plan.entry_count += 1;
        plan.multiplication_count += 2 * column_entry_counts[column]++ + 1;
      }
    }
    if (plan.entry_count > max_counted_entries) {
      plan.entry_count = plan.multiplication_count = std::numeric_limits<double>::infinity();
      break;
    }
  }
  return plan;
}

}  // namespace hastings
