#include "modular_lu.hpp"

#include <algorithm>
#include <queue>

#include "exact/work_budget.hpp"

namespace hastings {

std::uint64_t ModularLu::reduce_modulo_prime(Int128 value) const {
  const Int128 magnitude = value < 0 ? -value : value;
  const std::uint64_t residue = n_ll_mod_preinv(static_cast<std::uint64_t>(magnitude >> 64U),
                                                static_cast<std::uint64_t>(magnitude), modulus_.n, modulus_.ninv);
  return value < 0 ? nmod_neg(residue, modulus_) : residue;
}

Int128 ModularLu::TriangularFactor::multiply_row(Node row, std::span<const std::uint64_t> x) const {
  Int128 sum = 0;
  for (std::size_t k = row_offsets[row]; k < row_offsets[row + 1]; ++k) {
    sum += Int128{values[k]} * x[columns[k]];
  }
  return sum;
}

std::optional<ModularLu> ModularLu::factor_matrix(const SparseSystem& system, std::uint64_t prime) {
  ModularLu lu;
  nmod_init(&lu.modulus_, prime);
  // Each row is scattered, reduced by the earlier rows in order, and gathered. Sums are reduced only when they are
  // read.
  std::vector<Int128> accumulator(system.size);
  std::vector<Node> last_writing_row(system.size, no_point);
  std::priority_queue<Node, std::vector<Node>, std::greater<>> pending_columns;
  auto entry = system.entries.begin();
  for (Node row = 0; row < system.size; ++row) {
    const auto add_entry = [&](Node column, Int128 value) {
      if (std::exchange(last_writing_row[column], row) != row) {
        pending_columns.push(column);
        accumulator[column] = 0;
      }
      accumulator[column] += value;
    };
    for (; entry != system.entries.end() && entry->from == row; ++entry) {
      add_entry(entry->to, fmpz_fdiv_ui(fmpq_numref(get_raw(entry->value)), prime));
    }
    for (; !pending_columns.empty(); pending_columns.pop()) {
      const Node column = pending_columns.top();
      std::uint64_t value = lu.reduce_modulo_prime(accumulator[column]);
      if (value != 0 && column == row) {
        lu.inverse_pivots_.push_back(n_invmod(value, prime));
      } else if (value != 0) {
        if (column < row) {
          charge_work(lu.upper_.row_offsets[column + 1] - lu.upper_.row_offsets[column], 3);
          value = nmod_mul(value, lu.inverse_pivots_[column], lu.modulus_);
          for (std::size_t k = lu.upper_.row_offsets[column]; k < lu.upper_.row_offsets[column + 1]; ++k) {
            add_entry(lu.upper_.columns[k], -Int128{value} * lu.upper_.values[k]);
          }
        }
        TriangularFactor& triangular_factor = column < row ? lu.lower_ : lu.upper_;
        triangular_factor.columns.push_back(column);
        triangular_factor.values.push_back(value);
      }
    }
    if (lu.inverse_pivots_.size() == row) {
      return std::nullopt;
    }
    lu.lower_.row_offsets.push_back(lu.lower_.columns.size());
    lu.upper_.row_offsets.push_back(lu.upper_.columns.size());
  }
  return lu;
}

void ModularLu::solve_in_place(std::span<std::uint64_t> values) const {
  charge_work(lower_.values.size() + upper_.values.size() + 10 * values.size(), 2);
  const auto row_count = static_cast<Node>(values.size());
  for (Node row = 0; row < row_count; ++row) {
    values[row] = nmod_sub(values[row], reduce_modulo_prime(lower_.multiply_row(row, values)), modulus_);
  }
  for (Node row = row_count; row-- > 0;) {
    values[row] = nmod_mul(nmod_sub(values[row], reduce_modulo_prime(upper_.multiply_row(row, values)), modulus_),
                           inverse_pivots_[row], modulus_);
  }
}

}  // namespace hastings
