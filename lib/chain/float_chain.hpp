// An irreducible finite chain in floating point, with bounds on its distance from the chain that it approximates.
#pragma once

#include <hastings/chain/finite_chain.hpp>
#include <span>
#include <vector>

#include "rounding_bounds.hpp"

namespace hastings {

using FloatVector = std::vector<ExtendedFloat>;

/// Each true component is within the factor exp(log_error) of its value.
struct BoundedVector {
  FloatVector values;
  double log_error = unbounded_error;
};

struct SparseEntry {
  Node column;
  ExtendedFloat value;
};
using SparseRows = std::vector<std::vector<SparseEntry>>;

/// The side of a matrix on which a vector is multiplied: `left` for a row vector.
enum class Side : bool { left, right };

/// Bounds the error of `compute_sum` and `compute_dot_product`, relative to the sum of the terms' magnitudes.
inline constexpr double summation_error = 20 * epsilon;
ExtendedFloat compute_sum(std::span<const SparseEntry> row);
ExtendedFloat compute_dot_product(const FloatVector& a, const FloatVector& b);
/// Each component has at most x.size() + 1 roundings.
FloatVector multiply_vector(const SparseRows& matrix, Side side, const FloatVector& x);
/// The rows of the result are sorted by column.
SparseRows transpose_rows(const SparseRows& matrix);
FloatVector to_float_vector(std::span<const Rational> values);
Node find_max_index(const FloatVector& values);

struct FloatChain {
  explicit FloatChain(const FiniteChain& chain);
  /// The additive reversibilisation (P + P*) / 2 of `chain`, with P* its adjoint for `law`.
  FloatChain(const FiniteChain& chain, const FloatVector& law);

  [[nodiscard]] Node size() const { return static_cast<Node>(rates.size()); }

  /// Supplies the elimination plan.
  const FiniteChain& source;
  /// P off the diagonal, with sorted rows, and its row sums.
  SparseRows rates;
  FloatVector exit_rates;
  /// Bounds the relative rounding error of each rate.
  double rate_error = epsilon;
  /// Absolute error bounds of the input. Empty if the input is exact.
  SparseRows input_errors;
};

/// For each row, the maximum of |log(true rate / rate)| that the input errors allow.
std::vector<double> bound_row_log_errors(const FloatChain& chain);

/// Bounds the effect of the input errors on log(x), for x a stationary probability or an entry of the inverse of a
/// principal submatrix of I - P. By the matrix-tree theorem, x is a quotient of two polynomials in the rates that
/// have positive coefficients and at most degree 1 in each row.
double bound_by_matrix_tree(const FloatChain& chain);

}  // namespace hastings
