#include "float_chain.hpp"

#include <algorithm>
#include <numeric>

namespace hastings {
namespace {

/// Uses pairwise summation, so that each term is rounded at most 32 times, by `epsilon` / 2 each time.
template <class GetTerm>
ExtendedFloat sum_terms(std::size_t begin, std::size_t end, const GetTerm& get_term) {
  if (end - begin < 2) {
    return begin == end ? ExtendedFloat{} : get_term(begin);
  }
  const std::size_t middle = std::midpoint(begin, end);
  return sum_terms(begin, middle, get_term) + sum_terms(middle, end, get_term);
}

SparseRows to_sparse_rows(const AtomTable& table, Node row_count) {
  SparseRows rows(row_count);
  for (Node from = 0; from < row_count; ++from) {
    rows[from].reserve(table.get_row(from).size());
    for (const Atom& atom : table.get_row(from)) {
      rows[from].push_back({atom.to, ExtendedFloat{atom.value}});
    }
  }
  return rows;
}

void symmetrize_rows(SparseRows& rows, const FloatVector& law) {
  SparseRows adjoint = transpose_rows(rows);
  for (Node from = 0; from < rows.size(); ++from) {
    for (SparseEntry& entry : adjoint[from]) {
      entry.value *= law[entry.column] / law[from];
    }
    std::vector<SparseEntry> merged_row;
    std::ranges::merge(rows[from], adjoint[from], std::back_inserter(merged_row), {}, &SparseEntry::column,
                       &SparseEntry::column);
    rows[from].clear();
    for (const auto& [column, value] : merged_row) {
      if (rows[from].empty() || rows[from].back().column != column) {
        rows[from].push_back({column, 0});
      }
      rows[from].back().value += value / 2;
    }
  }
}

}  // namespace

ExtendedFloat compute_sum(std::span<const SparseEntry> row) {
  return sum_terms(0, row.size(), [&](std::size_t i) { return row[i].value; });
}

ExtendedFloat compute_dot_product(const FloatVector& a, const FloatVector& b) {
  return sum_terms(0, a.size(), [&](std::size_t i) { return a[i] * b[i]; });
}

FloatVector multiply_vector(const SparseRows& matrix, Side side, const FloatVector& x) {
  FloatVector product(x.size());
  for (Node row = 0; row < matrix.size(); ++row) {
    for (const auto& [column, value] : matrix[row]) {
      side == Side::right ? product[row].add_product(value, x[column]) : product[column].add_product(value, x[row]);
    }
  }
  return product;
}

SparseRows transpose_rows(const SparseRows& matrix) {
  SparseRows result(matrix.size());
  for (Node row = 0; row < matrix.size(); ++row) {
    result[row].reserve(matrix[row].size());
  }
  for (Node row = 0; row < matrix.size(); ++row) {
    for (const auto& [column, value] : matrix[row]) {
      result[column].push_back({row, value});
    }
  }
  return result;
}

FloatVector to_float_vector(std::span<const Rational> values) { return {values.begin(), values.end()}; }

Node find_max_index(const FloatVector& values) {
  return static_cast<Node>(std::ranges::max_element(values) - values.begin());
}

FloatChain::FloatChain(const FiniteChain& chain)
    : source{chain}, rates{to_sparse_rows(chain.get_transitions(), chain.size())} {
  std::ranges::transform(rates, std::back_inserter(exit_rates), compute_sum);
  if (!chain.is_exact()) {
    input_errors = to_sparse_rows(chain.get_errors(), chain.size());
  }
}

FloatChain::FloatChain(const FiniteChain& chain, const FloatVector& law) : FloatChain{chain} {
  symmetrize_rows(rates, law);
  symmetrize_rows(input_errors, law);
  std::ranges::transform(rates, exit_rates.begin(), compute_sum);
  rate_error = 4 * epsilon;
}

std::vector<double> bound_row_log_errors(const FloatChain& chain) {
  std::vector<double> log_errors(chain.size());
  for (Node from = 0; from < chain.input_errors.size(); ++from) {
    double max_ratio = 0;
    for (const auto& [to, error] : chain.input_errors[from]) {
      const auto rate = std::ranges::lower_bound(chain.rates[from], to, {}, &SparseEntry::column);
      const bool has_rate = rate != chain.rates[from].end() && rate->column == to;
      max_ratio = std::max(max_ratio, has_rate ? (error / rate->value).to_double() * (1 + 16 * epsilon) : 1);
    }
    log_errors[from] = max_ratio < 1 ? -std::log1p(-max_ratio) : unbounded_error;
  }
  return log_errors;
}

double bound_by_matrix_tree(const FloatChain& chain) {
  double sum = 0;
  for (const double log_error : bound_row_log_errors(chain)) {
    sum += std::log1p(2 * std::expm1(log_error));  // log((1 + e) / (1 - e)), for the relative error e
  }
  return sum * (1 + (chain.size() + 4.0) * epsilon);
}

}  // namespace hastings
