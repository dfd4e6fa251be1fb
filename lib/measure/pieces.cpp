#include <algorithm>
#include <hastings/detail/measure/pieces.hpp>
#include <hastings/exact/error.hpp>

#include "exact/work_budget.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"

namespace hastings {

void PiecesBuilder::add_cell(Cell cell) {
  if (cell.value.is_undefined()) {
    throw InputError{"a formula is undefined (division by zero) on " + describe_region(space_, cell.region) +
                     "; exclude that set, or define a separate piece for it"};
  }
  if (cell.region.get_dimension() == 0) {
    add_atom(find_simple_point(cell.region), cell.value.get_constant());
  } else {
    limits::cells.validate_count(cells_.size() + 1);
    cells_.push_back(std::move(cell));
  }
}

void PiecesBuilder::add_atoms(AtomTable table) {
  if (table.empty()) {
    return;
  }
  // Tables of similar size are merged, so that adding many small ones costs n log n.
  for (; !tables_.empty() && tables_.back().get_atoms().size() <= table.get_atoms().size(); tables_.pop_back()) {
    table = hastings::add_scaled_table(tables_.back(), 1, table);
  }
  tables_.push_back(std::move(table));
}

void PiecesBuilder::add_pieces(Pieces pieces) {
  add_atoms(std::move(pieces.atoms));
  for (Cell& cell : pieces.cells) {
    add_cell(std::move(cell));
  }
}

Pieces PiecesBuilder::build_pieces() && {
  AtomTable table = std::move(atoms_).build_table();
  for (; !tables_.empty(); tables_.pop_back()) {
    table = table.empty() ? std::move(tables_.back()) : hastings::add_scaled_table(tables_.back(), 1, table);
  }
  return {std::move(table), std::move(cells_)};
}

Pieces add_scaled_pieces(const Pieces& a, const Rational& scale, const Pieces& b) {
  charge_work(a.cells.size() + b.cells.size(), 300);
  Pieces result{add_scaled_table(a.atoms, scale, b.atoms), {}};
  result.cells.reserve(a.cells.size() + b.cells.size());
  result.cells.assign(a.cells.begin(), a.cells.end());
  for (const Cell& cell : b.cells) {
    result.cells.push_back({cell.region, scale * cell.value});
  }
  return result;
}

Pieces map_values(const Pieces& pieces, const std::function<Value(const Value&)>& transform) {
  charge_work(pieces.atoms.get_atoms().size(), 30);
  Pieces result{pieces.atoms.map_values([&](const Atom& atom) { return transform(atom.value).get_constant(); }), {}};
  for (const Cell& cell : pieces.cells) {
    if (Value value = transform(cell.value); !value.is_zero()) {
      result.cells.push_back({cell.region, std::move(value)});
    }
  }
  return result;
}

Pieces transpose_pieces(const Pieces& pieces) {
  Pieces result{pieces.atoms.transpose_table(), {}};
  result.cells.reserve(pieces.cells.size());
  std::ranges::transform(pieces.cells, std::back_inserter(result.cells), transpose_density);
  return result;
}

Amount compute_total_mass(const Pieces& pieces) {
  return Amount{pieces.atoms.compute_total()} + integrate_cells(pieces.cells);
}

Pieces sum_pieces(Pieces pieces) {
  Pieces result{std::move(pieces.atoms).remove_zeros(), {}};
  std::vector<Cell> current_flat_cells;
  const auto flush_current_flat = [&] {
    std::ranges::move(merge_cells(std::exchange(current_flat_cells, {}), BoundaryPolicy::separate),
                      std::back_inserter(result.cells));
  };
  for_each_summed_cell(std::move(pieces.cells), [&](const Cell& cell) {
    if (!current_flat_cells.empty() && current_flat_cells.back().region.get_flat() != cell.region.get_flat()) {
      flush_current_flat();
    }
    std::ranges::move(split_into_non_zero_cells(cell, Resolution::make_almost_everywhere(cell.region.get_flat())),
                      std::back_inserter(current_flat_cells));
    limits::cells.validate_count(current_flat_cells.size() + result.cells.size());
    return true;
  });
  flush_current_flat();
  return result;
}

bool for_each_atom(const AtomTable& atoms, const CellVisitor& visit) {
  return std::ranges::all_of(atoms.get_atoms(), [&](const Atom& atom) {
    charge_work(atoms.get_points()->get_state_size() + 1, 150);
    return visit({Region::from_point(atoms.get_point(atom)), atom.value});
  });
}

bool for_each_piece(const Pieces& pieces, const CellVisitor& visit) {
  return for_each_atom(pieces.atoms, visit) && std::ranges::all_of(pieces.cells, visit);
}

bool SignSearch::search_cell(const Cell& cell) { return search_cell_excluding(cell, nullptr); }

bool SignSearch::search_cell_excluding(const Cell& cell, const AtomTable* excluded_atoms) {
  // Exclude null points with a separate meaning, which would be misleading witnesses: atoms, and pairs with x' = x.
  const auto is_excluded = [&](const Point& point) {
    return (excluded_atoms != nullptr && excluded_atoms->find_value(point) != nullptr) ||
           (space_.is_pair_space() && is_on_diagonal(Flat{point}) && !is_on_diagonal(cell.region.get_flat()));
  };
  if (!witness_) {
    if (SignSearchResult search_result = find_sign(cell, sign_, is_excluded); search_result.occurrence) {
      witness_ = {space_, std::move(search_result.occurrence->region), std::move(search_result.occurrence->point)};
    } else if (!search_result.is_decided) {
      undecided_region_ = cell.region;
    }
  }
  return !witness_;
}

bool SignSearch::search_pieces(const Pieces& pieces) {
  for (const Atom& atom : pieces.atoms.get_atoms()) {
    if (has_sign(atom.value, sign_)) {
      return search_cell({Region::from_point(pieces.atoms.get_point(atom)), atom.value});
    }
  }
  return std::ranges::all_of(pieces.cells,
                             [&](const Cell& cell) { return search_cell_excluding(cell, &pieces.atoms); });
}

Verdict SignSearch::make_verdict(std::string reason) const {
  if (witness_) {
    return Verdict::make_refuted(std::move(reason), *witness_);
  }
  return undecided_region_ ? Verdict::make_undecided("the sign of a polynomial could not be determined on " +
                                                     describe_region(space_, *undecided_region_))
                           : Verdict::make_proved();
}

Verdict check_vanishing(const Space& space, const Pieces& pieces, std::string reason) {
  SignSearch search{space, Sign::non_zero};
  search.search_pieces(pieces);
  return search.make_verdict(std::move(reason));
}

void validate_non_negative(const Space& space, const Cell& cell, std::string_view advice) {
  if (cell.value.is_constant() && cell.value.get_constant().get_sign() >= 0) {
    return;
  }
  for (const Sign sign : {Sign::undefined, Sign::negative}) {
    const SignSearchResult search_result = find_sign(cell, sign);
    if (search_result.occurrence) {
      const Point& point = search_result.occurrence->point;
      throw InputError{(sign == Sign::undefined
                            ? "undefined (division by zero)"
                            : "must be non-negative, got " + cell.value(point).get_constant().to_string()) +
                       " at " + format_point(space, point) + std::string{advice}};
    }
    if (!search_result.is_decided) {
      throw Undecidable{"could not prove non-negativity on " + describe_region(space, cell.region)};
    }
  }
}

}  // namespace hastings
