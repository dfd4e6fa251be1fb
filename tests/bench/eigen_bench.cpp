// Times checks of Eigen's matrices of doubles, conversion included. These are the baselines of
// python/bench/kernel_benchmark.py, which defines the same matrices and calls the same functions of the library.
#include <cmath>
#include <hastings/eigen.hpp>
#include <hastings/hastings.hpp>

#include "timing.hpp"

namespace hastings::bench {
namespace {

using CsrMatrix = Eigen::SparseMatrix<double, Eigen::RowMajor>;
using RowMajorArray = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using BalanceCheck = Verdict (*)(const Kernel&, const Measure&);
constexpr int ring_state_count = 1'000'000;
constexpr int offset_count = 10;

/// Integers in [1, max_weight], by multiplicative hashing.
RowMajorArray hash_weights(int row_count, int column_count, std::int64_t max_weight) {
  return RowMajorArray::NullaryExpr(row_count, column_count, [&](Eigen::Index row, Eigen::Index column) {
    return static_cast<double>(1 + ((row * column_count + column) * 2'654'435'761 % 4'294'967'291) % max_weight);
  });
}

Eigen::VectorXd make_hashed_target(int state_count) { return hash_weights(state_count, 1, 1000); }

/// The kth of the nearest neighbours of `state` on the ring.
Eigen::Index get_neighbour(Eigen::Index state, Eigen::Index k) {
  return (state + ring_state_count + k - (k < 5 ? 5 : 4)) % ring_state_count;
}

/// `entries(state, k)` is the probability of the kth neighbour. If `has_diagonal`, the diagonal completes each row.
CsrMatrix make_ring_matrix(const RowMajorArray& entries, bool has_diagonal) {
  std::vector<Eigen::Triplet<double, Eigen::Index>> triplets;
  for (Eigen::Index state = 0; state < ring_state_count; ++state) {
    for (Eigen::Index k = 0; k < offset_count; ++k) {
      triplets.emplace_back(state, get_neighbour(state, k), entries(state, k));
    }
    if (has_diagonal) {
      triplets.emplace_back(state, state, 1 - entries.row(state).sum());
    }
  }
  CsrMatrix matrix(ring_state_count, ring_state_count);
  matrix.setFromTriplets(triplets.begin(), triplets.end());
  return matrix;
}

void require_outcome(const Verdict& verdict, bool should_hold) {
  if (should_hold ? !verdict.holds() : !verdict.fails()) {
    throw std::logic_error{"a Metropolis kernel must balance for its target only"};
  }
}

double time_accept_step(const CsrMatrix& proposal, const Eigen::VectorXd& weights) {
  return measure_seconds([&] {
    const Kernel kernel =
        build_rounded_hastings_kernel(discrete(to_vector(weights)), matrix_kernel(to_matrix(proposal)));
    require_outcome(is_reversible(kernel, discrete(to_vector(weights))), true);
  });
}

/// Multiples of 1/1024 and integers, which are exact.
void benchmark_exact_proposal(benchmark::UserCounters& counters) {
  counters["s"] = time_accept_step(make_ring_matrix(hash_weights(ring_state_count, offset_count, 100) / 1024, true),
                                   make_hashed_target(ring_state_count));
}

/// Rounded simple fractions or, if `IsIrrational`, ratios of square roots.
template <bool IsIrrational>
void benchmark_rounded_proposal(benchmark::UserCounters& counters) {
  const double exponent = IsIrrational ? 0.5 : 1;
  const RowMajorArray weights = hash_weights(ring_state_count, offset_count, 100).pow(exponent);
  counters["s"] = time_accept_step(make_ring_matrix(weights.colwise() / weights.rowwise().sum(), false),
                                   make_hashed_target(ring_state_count).array().pow(exponent));
}

/// A Metropolis matrix with irrational entries. Unless `ShouldHold`, the check is for another target.
template <BalanceCheck Check, bool ShouldHold>
void benchmark_sparse_kernel(benchmark::UserCounters& counters) {
  const Eigen::VectorXd weights = make_hashed_target(ring_state_count).cwiseSqrt();
  const auto get_probability = [&](Eigen::Index state, Eigen::Index k) {
    return std::min(1.0, weights[get_neighbour(state, k)] / weights[state]) / 16;
  };
  const CsrMatrix kernel =
      make_ring_matrix(RowMajorArray::NullaryExpr(ring_state_count, offset_count, get_probability), true);
  const Eigen::VectorXd target = weights.array() + (ShouldHold ? 0 : 1);
  counters["s"] = measure_seconds(
      [&] { require_outcome(Check(matrix_kernel(to_matrix(kernel)), discrete(to_vector(target))), ShouldHold); });
}

void benchmark_dense_kernel(benchmark::UserCounters& counters) {
  constexpr int state_count = 2000;
  const Eigen::VectorXd weights = make_hashed_target(state_count).cwiseSqrt();
  RowMajorArray kernel = RowMajorArray::NullaryExpr(state_count, state_count, [&](Eigen::Index from, Eigen::Index to) {
    return from == to ? 0 : std::min(1.0, weights[to] / weights[from]) / state_count;
  });
  kernel.matrix().diagonal() = (1 - kernel.rowwise().sum()).eval();
  counters["s"] = measure_seconds(
      [&] { require_outcome(is_reversible(matrix_kernel(to_matrix(kernel)), discrete(to_vector(weights))), true); });
}

[[maybe_unused]] const bool is_eigen_registered =
    register_benchmark("eigen/exact_proposal", benchmark_exact_proposal) &&
    register_benchmark("eigen/fraction_proposal", benchmark_rounded_proposal<false>) &&
    register_benchmark("eigen/irrational_proposal", benchmark_rounded_proposal<true>) &&
    register_benchmark("eigen/reversibility_holds", benchmark_sparse_kernel<is_reversible, true>) &&
    register_benchmark("eigen/reversibility_fails", benchmark_sparse_kernel<is_reversible, false>) &&
    register_benchmark("eigen/invariance_holds", benchmark_sparse_kernel<is_invariant, true>) &&
    register_benchmark("eigen/invariance_fails", benchmark_sparse_kernel<is_invariant, false>) &&
    register_benchmark("eigen/dense_reversibility", benchmark_dense_kernel);

}  // namespace
}  // namespace hastings::bench
