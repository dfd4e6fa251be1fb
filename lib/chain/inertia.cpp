// The gap exceeds s if K = law (I - P - s) has only one eigenvalue that is not positive. K is stored as a graph
// Laplacian minus a diagonal of masses. Eliminating a state whose pivot (degree - mass) is positive keeps the count and
// that form, and only adds to weights and masses. Rounding weights down and masses up can only raise the count, and the
// reverse can only lower it, so each direction gives a proof. States without a positive pivot are deferred. They form
// a small dense matrix whose norm is moderate, once it is scaled by the masses.
#include "inertia.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>

#include "sparse_system.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_deferred_count = 4'096;

/// States are numbered by elimination step.
class InertiaCounter {
 public:
  InertiaCounter(const FloatChain& chain, const FloatVector& law, const ExtendedFloat& shift, BoundKind kind)
      : chain_{chain},
        law_{law},
        shift_{shift},
        is_upper_{kind == BoundKind::upper},
        elimination_steps_{chain.source.get_elimination_plan().elimination_steps},
        state_of_step_(chain.size()),
        eliminated_rows_(chain.size()),
        updating_rows_(chain.size()),
        accumulator_(chain.size()) {
    for (Node state = 0; state < chain.size(); ++state) {
      state_of_step_[elimination_steps_[state]] = state;
    }
  }

  bool prove_bound() && {
    std::vector<bool> is_negative(chain_.size());
    std::ptrdiff_t negative_count = 0;
    for (Node step = 0; step < chain_.size() && deferred_steps_.size() < max_deferred_count; ++step) {
      Row row = assemble_row(step);
      const ExtendedFloat degree = compute_sum(row.weights);
      const ExtendedFloat min_pivot = bound_below(degree, summation_error) - row.mass;
      const ExtendedFloat max_pivot = bound_above(degree, summation_error) - row.mass;
      if (min_pivot > 0 && !is_unstable(row, min_pivot)) {
        eliminate_row(step, std::move(row), min_pivot, max_pivot);
        continue;
      }
      deferred_steps_.push_back(step);
      if (max_pivot.is_negative()) {
        // Two negative diagonal entries of states that are not adjacent give two negative eigenvalues.
        if (std::ranges::count_if(row.weights, [&](const SparseEntry& entry) { return is_negative[entry.column]; }) <
            negative_count++) {
          return is_upper_;
        }
        is_negative[step] = true;
      }
    }
    // A principal submatrix suffices for an upper bound.
    return (is_upper_ || deferred_steps_.size() < max_deferred_count) && test_deferred_states();
  }

 private:
  struct Row {
    /// The weights to states that are not eliminated, in decreasing column order.
    std::vector<SparseEntry> weights;
    ExtendedFloat mass;
  };
  struct EliminatedRow {
    std::vector<SparseEntry> weights;
    ExtendedFloat pivot;
    ExtendedFloat mass_over_pivot;
  };

  static auto find_weight(std::vector<SparseEntry>& weights, Node column) {
    return std::ranges::find(weights.rbegin(), weights.rend(), column, &SparseEntry::column);
  }

  /// Eliminating a row adds mass^2 / pivot to the total mass, which starts at the shift. That growth amplifies
  /// rounding, so such rows are deferred too, while the dense matrix costs no more than the elimination.
  [[nodiscard]] bool is_unstable(const Row& row, const ExtendedFloat& pivot) const {
    constexpr std::size_t min_deferred_count = 16;
    constexpr double min_pivot_ratio = 1e-3;
    const auto deferred_count = static_cast<double>(deferred_steps_.size());
    if (deferred_steps_.size() < min_deferred_count && pivot < row.mass * min_pivot_ratio) {
      return true;
    }
    return deferred_count * deferred_count < 4 * chain_.source.get_elimination_plan().entry_count &&
           row.mass * row.mass * static_cast<double>(row.weights.size()) > pivot * shift_;
  }

  /// The row of the current Schur complement, with directed rounding.
  Row assemble_row(Node step) {
    const Node state = state_of_step_[step];
    Row row{{}, law_[state] * shift_};
    std::vector<Node> columns;
    const auto add_weight = [&](Node column, const ExtendedFloat& a, const ExtendedFloat& b) {
      if (accumulator_[column].is_zero()) {
        columns.push_back(column);
      }
      accumulator_[column].add_product(a, b);
    };
    for (const auto& [to, rate] : chain_.rates[state]) {
      if (eliminated_rows_[elimination_steps_[to]].pivot.is_zero()) {
        add_weight(elimination_steps_[to], law_[state], rate);
      }
    }
    for (const Node updating_row : updating_rows_[step]) {
      EliminatedRow& source = eliminated_rows_[updating_row];
      const ExtendedFloat weight = find_weight(source.weights, step)->value;
      row.mass.add_product(weight, source.mass_over_pivot);
      const ExtendedFloat multiplier = weight / source.pivot;
      for (const auto& [column, value] : source.weights) {
        add_weight(column, multiplier, value);
      }
    }
    const double rounding_error = chain_.rate_error + (static_cast<double>(updating_rows_[step].size()) + 6) * epsilon;
    max_rounding_error_ = std::max(max_rounding_error_, rounding_error);
    const ExtendedFloat factor = is_upper_ ? 1 + rounding_error : 1 - rounding_error;
    std::ranges::sort(columns, std::greater{});
    for (const Node column : columns) {
      if (const ExtendedFloat weight = std::exchange(accumulator_[column], 0); column != step) {
        row.weights.push_back({column, weight * factor});
      }
    }
    row.mass = row.mass / factor;
    return row;
  }

  void eliminate_row(Node step, Row row, const ExtendedFloat& min_pivot, const ExtendedFloat& max_pivot) {
    for (const Node updating_row : std::exchange(updating_rows_[step], {})) {
      std::vector<SparseEntry>& weights = eliminated_rows_[updating_row].weights;
      weights.erase(std::next(find_weight(weights, step)).base());
    }
    for (const SparseEntry& entry : row.weights) {
      updating_rows_[entry.column].push_back(step);
    }
    eliminated_rows_[step] = {std::move(row.weights), is_upper_ ? min_pivot : max_pivot,
                              row.mass / (is_upper_ ? max_pivot : min_pivot)};
  }

  bool test_deferred_states() {
    const auto size = static_cast<Eigen::Index>(deferred_steps_.size());
    if (size < 2) {
      return !is_upper_;
    }
    Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(size, size);
    FloatVector sqrt_masses;
    ExtendedFloat total_mass;
    for (Eigen::Index i = 0; i < size; ++i) {
      const Row row = assemble_row(deferred_steps_[sqrt_masses.size()]);
      total_mass += row.mass;
      const ExtendedFloat sqrt_mass = sqrt(row.mass);
      matrix(i, i) = (compute_sum(row.weights) / row.mass).to_double() - 1;
      for (const auto& [column, weight] : row.weights) {
        if (const Eigen::Index j = std::ranges::lower_bound(deferred_steps_, column) - deferred_steps_.begin(); j < i) {
          matrix(i, j) = -(weight / (sqrt_mass * sqrt_masses[static_cast<std::size_t>(j)])).to_double();
        }
      }
      sqrt_masses.push_back(sqrt_mass);
    }
    const double norm = 2 * std::max(1.0, matrix.diagonal().maxCoeff() + 1);
    const double entry_error = (4 * max_rounding_error_ + 2 * summation_error) * norm;
    const double factorization_error = (static_cast<double>(size) + 8) * epsilon;
    if (is_upper_) {
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver{matrix, Eigen::EigenvaluesOnly};
      return solver.info() == Eigen::Success && solver.eigenvalues()[1] < -entry_error - 8 * factorization_error * norm;
    }
    // A rank-one term moves the known negative eigenvalue to 1, and can move no more than one across 0.
    Eigen::VectorXd stationary_eigenvector(size);
    std::ranges::transform(sqrt_masses, stationary_eigenvector.begin(),
                           [&](const ExtendedFloat& sqrt_mass) { return (sqrt_mass / sqrt(total_mass)).to_double(); });
    matrix += 2 * stationary_eigenvector * stationary_eigenvector.transpose();
    // The backward error of a Cholesky factorisation that completes is at most (size + 1) roundings of the trace.
    matrix.diagonal().array() -= entry_error + factorization_error * std::abs(matrix.trace());
    return Eigen::LLT<Eigen::MatrixXd>{matrix}.info() == Eigen::Success;
  }

  const FloatChain& chain_;
  const FloatVector& law_;
  ExtendedFloat shift_;
  bool is_upper_;
  const std::vector<Node>& elimination_steps_;
  std::vector<Node> state_of_step_;
  /// The pivot is 0 for a state that is not eliminated.
  std::vector<EliminatedRow> eliminated_rows_;
  /// For each state, the eliminated rows that have a weight to it.
  std::vector<std::vector<Node>> updating_rows_;
  std::vector<Node> deferred_steps_;
  FloatVector accumulator_;
  double max_rounding_error_ = 0;
};

}  // namespace

bool prove_gap_bound(const FloatChain& chain, const FloatVector& law, const ExtendedFloat& bound, BoundKind kind) {
  return InertiaCounter{chain, law, bound, kind}.prove_bound();
}

}  // namespace hastings
