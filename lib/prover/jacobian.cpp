#include "prover/jacobian.hpp"

#include <map>

#include "prover/derivative.hpp"
#include "prover/factorization.hpp"
#include "prover/feasibility.hpp"
#include "prover/functions.hpp"
#include "prover/substitution.hpp"

namespace hastings::prover {
namespace {

/// The non-zero coefficients of the differentials of variables and calls.
using Differential = std::map<const Atom*, Form, AtomOrder>;

std::optional<Differential> compute_differential(const Form& form, const AtomSet& variables) {
  const AtomSet atoms = form.get_atoms();
  Differential differential;
  for (const Atom* leaf : collect_leaves({atoms.begin(), atoms.end()})) {
    if (!have_common_atom(leaf->variables, variables)) {
      continue;
    }
    std::optional<Form> derivative = Differentiator{leaf, true}.differentiate_form(form);
    if (!derivative) {
      return std::nullopt;
    }
    if (!is_zero(*derivative)) {
      differential.emplace(leaf, cancel_denominators(*std::move(derivative)));
    }
  }
  return differential;
}

/// Gaussian elimination, one row at a time. It only adds multiples of rows to other rows, so it keeps the determinant.
class Echelon {
 public:
  explicit Echelon(const GuardedRegion& region) : region_{region} {}

  void reduce_row(Differential& row) const {
    while (true) {
      // A pivot row has no entry in the columns of earlier pivots.
      std::size_t first = pivots_.size();
      for (const auto& [column, entry] : row) {
        const auto pivot = pivot_indices_.find(column);
        first = pivot == pivot_indices_.end() ? first : std::min(first, pivot->second);
      }
      if (first == pivots_.size()) {
        return;
      }
      const auto& [pivot_column, pivot_row] = pivots_[first];
      const Form scale = compute_quotient(row.at(pivot_column), pivot_row.at(pivot_column), region_);
      for (const auto& [column, entry] : pivot_row) {
        Form& value = row[column] = cancel_denominators(row[column] - scale * entry);
        if (column == pivot_column || is_zero(value)) {
          row.erase(column);
        }
      }
    }
  }

  /// Reduces `row`, and makes it a pivot row if it then has a non-zero entry in a column that `is_eligible`.
  template <class Predicate>
  bool insert_row(Differential& row, const Predicate& is_eligible) {
    reduce_row(row);
    std::vector<std::pair<std::size_t, const Atom*>> candidates;
    for (const auto& [column, entry] : row) {
      if (is_eligible(column)) {
        candidates.emplace_back(entry.to_rational() ? 0 : entry.get_terms().size(), column);
      }
    }
    std::ranges::stable_sort(candidates, {}, &std::pair<std::size_t, const Atom*>::first);
    const auto pivot = std::ranges::find_if(candidates, [&](const auto& candidate) {
      return is_implied(make_guard(row.at(candidate.second), any_sign & ~zero, region_), region_);
    });
    if (pivot == candidates.end()) {
      return false;
    }
    pivot_indices_.emplace(pivot->second, pivots_.size());
    pivots_.emplace_back(pivot->second, row);
    return true;
  }

  [[nodiscard]] Form compute_log_pivot_product() const {
    std::vector<Form> logs;
    logs.reserve(pivots_.size());
    for (const auto& [column, row] : pivots_) {
      logs.push_back(compute_log_abs(row.at(column), region_));
    }
    return compute_sum(logs);
  }

 private:
  const GuardedRegion& region_;
  std::vector<std::pair<const Atom*, Differential>> pivots_;
  std::unordered_map<const Atom*, std::size_t> pivot_indices_;
};

bool is_any_column(const Atom* /*column*/) { return true; }

const Atom* find_outermost_call(const std::vector<Differential>& rows) {
  const Atom* outermost = nullptr;
  for (const Differential& row : rows) {
    for (const auto& [column, entry] : row) {
      if (column->kind == Atom::Kind::call && (outermost == nullptr || column->id > outermost->id)) {
        outermost = column;
      }
    }
  }
  return outermost;
}

/// The differential of a call is a combination of those of its arguments. If they are in the span of the rows without
/// the call, it can be subtracted from the other rows.
bool remove_calls(std::vector<Differential>& rows, const std::vector<Form>& arguments, const AtomSet& variables,
                  const GuardedRegion& region) {
  std::unordered_map<const Atom*, bool> matches;
  const auto is_call = [&](const Atom* column) {
    const auto [match, is_new] = matches.try_emplace(column);
    return match->second = is_new ? column->kind == Atom::Kind::call && column->arguments == arguments : match->second;
  };
  Echelon call_rows{region};
  Echelon other_rows{region};
  for (Differential& row : rows) {
    if (call_rows.insert_row(row, is_call)) {
      std::erase_if(row, [&](const auto& entry) { return is_call(entry.first); });
    } else if (std::ranges::any_of(row, [&](const auto& entry) { return is_call(entry.first); })) {
      return false;
    } else {
      Differential copy = row;
      other_rows.insert_row(copy, is_any_column);
    }
  }
  return std::ranges::all_of(arguments, [&](const Form& argument) {
    std::optional<Differential> differential = compute_differential(argument, variables);
    if (differential) {
      other_rows.reduce_row(*differential);
    }
    return differential && differential->empty();
  });
}

}  // namespace

std::optional<Form> compute_log_jacobian(const std::vector<Form>& images, const AtomSet& variables,
                                         const GuardedRegion& region) {
  if (images.size() != variables.size()) {
    return std::nullopt;
  }
  std::vector<Differential> rows;
  for (const Form& image : images) {
    std::optional<Differential> differential = compute_differential(simplify_form(image, region), variables);
    if (!differential) {
      return std::nullopt;
    }
    rows.push_back(*std::move(differential));
  }
  while (const Atom* call = find_outermost_call(rows)) {
    if (!remove_calls(rows, call->arguments, variables, region)) {
      return std::nullopt;
    }
  }
  std::ranges::stable_sort(rows, {}, &Differential::size);
  Echelon echelon{region};
  if (!std::ranges::all_of(rows, [&](Differential& row) { return echelon.insert_row(row, is_any_column); })) {
    return std::nullopt;
  }
  return echelon.compute_log_pivot_product();
}

}  // namespace hastings::prover
