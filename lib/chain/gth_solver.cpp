// Eliminating a state k adds P(i, k) P(k, j) / (1 - P(k, k)) to P(i, j). The pivot 1 - P(k, k) is summed over row k,
// so each step is exact for a chain whose changed rows differ by a few roundings. The matrix-tree theorem turns the
// count of those rows into a componentwise error bound (see `bound_by_matrix_tree`).
#include <algorithm>
#include <memory>
#include <queue>

#include "exact/work_budget.hpp"
#include "grounded_solver.hpp"

namespace hastings {
namespace {

/// I - P = (I - lower) (pivots - upper), with states numbered by elimination step and the ground last.
class GthFactors {
 public:
  GthFactors(const SparseRows& rates, Node ground, std::span<const Node> elimination_steps)
      : step_of_state_(rates.size()), lower_(rates.size() - 1), upper_(rates.size() - 1) {
    const auto last_step = static_cast<Node>(lower_.size());
    std::vector<Node> state_of_step(rates.size());
    for (Node state = 0; state <= last_step; ++state) {
      step_of_state_[state] =
          state == ground ? last_step
                          : elimination_steps[state] - (elimination_steps[state] > elimination_steps[ground] ? 1 : 0);
      state_of_step[step_of_state_[state]] = state;
    }
    FloatVector accumulator(rates.size());
    double operation_count = 0;
    std::size_t max_row_length = 1;
    for (Node step = 0; step < last_step; ++step) {
      factor_row(step, rates[state_of_step[step]], accumulator);
      // An entry of `lower` counts twice as a changed row, and each entry and pivot counts in the substitutions.
      operation_count += static_cast<double>(3 * lower_[step].size() + upper_[step].size() + 2);
      max_row_length = std::max(max_row_length, upper_[step].size());
    }
    log_error_ = operation_count * (std::log2(static_cast<double>(max_row_length)) + 5) * epsilon / 2;
  }

  [[nodiscard]] BoundedVector solve_system(Side side, const FloatVector& right_side) const {
    FloatVector x(right_side.size());
    for (Node state = 0; state < x.size(); ++state) {
      x[step_of_state_[state]] = right_side[state];
    }
    x.back() = 0;
    const bool is_signed = std::ranges::any_of(x, &ExtendedFloat::is_negative);
    side == Side::right ? substitute_right(x) : substitute_left(x);
    x.back() = 0;
    BoundedVector solution;
    if (!is_signed) {
      solution.log_error = log_error_;
    }
    std::ranges::transform(step_of_state_, std::back_inserter(solution.values), [&](Node step) { return x[step]; });
    return solution;
  }

 private:
  /// `accumulator` is 0 before and after.
  void factor_row(Node step, std::span<const SparseEntry> rates, FloatVector& accumulator) {
    charge_work(rates.size(), 100);
    std::priority_queue<Node, std::vector<Node>, std::greater<>> lower_columns;
    std::vector<Node> upper_columns;
    const auto insert_column = [&](Node column) {
      if (column < step) {
        lower_columns.push(column);
      } else if (column > step) {
        upper_columns.push_back(column);
      }
    };
    for (const auto& [state, rate] : rates) {
      insert_column(step_of_state_[state]);
      accumulator[step_of_state_[state]] = rate;
    }
    while (!lower_columns.empty()) {
      const Node pivot = lower_columns.top();
      lower_columns.pop();
      const ExtendedFloat multiplier = std::exchange(accumulator[pivot], 0) / pivots_[pivot];
      lower_[step].push_back({pivot, multiplier});
      for (const auto& [column, value] : upper_[pivot]) {
        if (accumulator[column].is_zero()) {
          insert_column(column);
        }
        accumulator[column].add_product(multiplier, value);
      }
    }
    accumulator[step] = 0;
    std::ranges::sort(upper_columns);
    upper_[step].reserve(upper_columns.size());
    for (const Node column : upper_columns) {
      upper_[step].push_back({column, std::exchange(accumulator[column], 0)});
    }
    pivots_.push_back(compute_sum(upper_[step]));
  }

  void substitute_right(FloatVector& x) const {
    for (std::size_t step = 0; step < pivots_.size(); ++step) {
      for (const auto& [column, value] : lower_[step]) {
        x[step].add_product(value, x[column]);
      }
    }
    for (std::size_t step = pivots_.size(); step-- > 0;) {
      for (const auto& [column, value] : upper_[step]) {
        x[step].add_product(value, x[column]);
      }
      x[step] = x[step] / pivots_[step];
    }
  }

  void substitute_left(FloatVector& x) const {
    for (std::size_t step = 0; step < pivots_.size(); ++step) {
      x[step] = x[step] / pivots_[step];
      for (const auto& [column, value] : upper_[step]) {
        x[column].add_product(value, x[step]);
      }
    }
    for (std::size_t step = pivots_.size(); step-- > 0;) {
      for (const auto& [column, value] : lower_[step]) {
        x[column].add_product(value, x[step]);
      }
    }
  }

  std::vector<Node> step_of_state_;
  SparseRows lower_;
  SparseRows upper_;
  FloatVector pivots_;
  double log_error_ = 0;
};

}  // namespace

LinearSolver make_gth_solver(const SparseRows& rates, Node ground, std::span<const Node> elimination_steps) {
  return std::bind_front(&GthFactors::solve_system,
                         std::make_shared<const GthFactors>(rates, ground, elimination_steps));
}

}  // namespace hastings
