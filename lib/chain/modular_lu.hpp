// A sparse LU factorisation modulo a word-sized prime, without pivoting.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exact/flint.hpp"
#include "sparse_system.hpp"

namespace hastings {

/// Holds sums of up to 2^23 products of two residues without overflow.
__extension__ using Int128 = __int128;
inline constexpr unsigned prime_bits = 52;

class ModularLu {
 public:
  /// The entries of `system` must be integers, in elimination order. Returns nullopt if `prime` divides a pivot.
  static std::optional<ModularLu> factor_matrix(const SparseSystem& system, std::uint64_t prime);

  [[nodiscard]] std::uint64_t reduce_modulo_prime(Int128 value) const;
  /// Overwrites the right side in `values` with the solution.
  void solve_in_place(std::span<std::uint64_t> values) const;

 private:
  /// The rows of a triangular matrix, without its diagonal.
  struct TriangularFactor {
    [[nodiscard]] Int128 multiply_row(Node row, std::span<const std::uint64_t> x) const;

    std::vector<std::size_t> row_offsets{0};
    std::vector<Node> columns;
    std::vector<std::uint64_t> values;
  };

  nmod_t modulus_{};
  TriangularFactor lower_;
  TriangularFactor upper_;
  std::vector<std::uint64_t> inverse_pivots_;
};

}  // namespace hastings
