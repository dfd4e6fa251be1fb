#include "listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "exact/decimal_format.hpp"
#include "exact/formula_format.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// Cells are collected before adjacent ones are merged, so a short listing reads more cells than it outputs.
constexpr std::size_t min_collected_cells = 400;
/// Bounds the time that a listing spends on regions where a function is 0.
constexpr std::size_t max_zero_region_count = 100'000;

/// Whether the two branches of each test in `value` agree where the test is 0.
bool has_continuous_branches(const Value& value) {
  if (!value.is_branch()) {
    return true;
  }
  const auto has_pole_on_test = [&](const Value& leaf) {
    return leaf.is_undefined() ||
           std::ranges::any_of(leaf.get_denominator().compute_factorization().factors,
                               [&](const auto& entry) { return entry.factor == value.get_test(); });
  };
  const Value slope = (value.get_non_negative_branch() - value.get_negative_branch()) / Value{value.get_test()};
  return !slope.has_matching_leaf(has_pole_on_test) && has_continuous_branches(value.get_negative_branch()) &&
         has_continuous_branches(value.get_non_negative_branch());
}

/// Splits `cell` at its linear tests, without changing its value at any point.
std::vector<Cell> split_pointwise(const Cell& cell) {
  return split_into_non_zero_cells(cell, has_continuous_branches(cell.value)
                                             ? Resolution::make_almost_everywhere(cell.region.get_flat())
                                             : Resolution{});
}

/// Visits the pointwise sum of the `summands` on `flat`, as disjoint cells of the dimension of `flat`. Returns false if
/// `visit` stopped the traversal, or if the sum has more than `max_cell_count` cells.
bool for_each_pointwise_sum(const Flat& flat, const std::map<Region, Value>& summands, std::size_t max_cell_count,
                            const CellVisitor& visit) {
  std::vector<LayerPiece> pieces;
  pieces.reserve(summands.size());
  for (const auto& [region, value] : summands) {
    pieces.push_back({{region, value}});
  }
  std::vector<Cell> cells;
  std::size_t boundary_count = 0;
  const auto is_boundary = [&](const Cell& cell) { return cell.region.get_dimension() < flat.get_dimension(); };
  const bool is_complete =
      compute_overlay(Region{flat}, std::move(pieces), {}, [&](const Region& region, std::span<const RankedValue> sum) {
        for (Cell& part : split_pointwise({region, sum[0].value})) {
          boundary_count += is_boundary(part) ? 1U : 0U;
          cells.push_back(std::move(part));
        }
        return cells.size() - boundary_count <= max_cell_count;
      });
  if (boundary_count > 0) {
    cells = merge_cells(std::move(cells), BoundaryPolicy::merge);
    std::erase_if(cells, is_boundary);
  }
  return std::ranges::all_of(cells, visit) && is_complete;
}

std::string append_condition(const std::string& region_text, const std::string& condition) {
  return region_text.empty() || condition.empty() ? region_text + condition : region_text + ", " + condition;
}

/// Conditions such as "x != 0", which remove from `region` the pieces of `table` that change its density on a null set:
/// those on another flat of at most the same dimension.
std::string format_exclusions(const PieceTable& table, const Region& region, std::span<const std::string> names) {
  std::set<std::pair<std::size_t, Affine>> hyperplanes;
  table.for_each_candidate(region, 0, {}, [&](const Cell& piece, const Flat& flat) {
    if (flat.get_dimension() > region.get_dimension()) {
      return false;
    }
    if (const std::optional<Region> overlap =
            flat == region.get_flat() ? std::nullopt : region.intersect_with(piece.region)) {
      std::vector<std::pair<std::size_t, Affine>> equations;
      for (const std::size_t i : region.get_flat().get_free_coordinates()) {
        if (const Affine* formula = overlap->get_flat().get_formula(i)) {
          equations.emplace_back(i, *formula);
        }
      }
      if (!equations.empty() &&
          std::ranges::none_of(equations, [&](const auto& equation) { return hyperplanes.contains(equation); })) {
        hyperplanes.insert(equations.front());
      }
    }
    return true;
  });
  std::vector<std::string> conditions;
  conditions.reserve(hyperplanes.size());
  for (const auto& [index, formula] : hyperplanes) {
    conditions.push_back(fmt::format("{} != {}", names[index], format_formula(Polynomial{formula}, names)));
  }
  return fmt::to_string(fmt::join(conditions, ", "));
}

/// Visits the sections of `domain` at each assignment of the finite `coordinates`. Returns false if `visit` stopped the
/// traversal.
bool for_each_section(const Space& space, const Region& domain, std::span<const std::size_t> coordinates,
                      const std::function<bool(const Region&)>& visit) {
  if (coordinates.empty()) {
    return visit(domain);
  }
  const Coordinate& coordinate = space.get_coordinate(coordinates.front());
  for (std::size_t offset = 0; offset < coordinate.get_value_count(); ++offset) {
    const Constraint equation = Constraint::make_equality(Affine::make_variable(coordinates.front()) -
                                                          (Rational{coordinate.first} + Rational{offset}));
    if (!for_each_section(space, domain.intersect_with(equation).value(), coordinates.subspan(1), visit)) {
      return false;
    }
  }
  return true;
}

}  // namespace

struct Lister::Source {
  Space space;
  Primes primes = Primes::as_declared;
  Amount scale = 1;
  BoundaryPolicy boundary_policy = BoundaryPolicy::separate;
  /// A merged cell that is negligible at this resolution is omitted.
  Resolution resolution{};
  /// The pieces of a measure; otherwise null.
  const PieceTable* measure_table = nullptr;
};

std::size_t Lister::get_max_cell_count() const { return std::max(max_entry_count_, min_collected_cells); }

void Lister::append_entries(const Source& source, const Cell& cell, const std::string& region_text,
                            Listing& listing) const {
  const auto names = get_coordinate_names(source.space, source.primes);
  if (syntax_ == RegionSyntax::general && !has_continuous_branches(cell.value)) {
    // No formula in min and max is defined on a discontinuity, so each branch becomes an entry.
    const Polynomial& test = cell.value.get_test();
    const bool can_be_negative = !prune_dead_branches({cell.region, Value::make_branch(test, 1, 0)}).is_zero();
    const auto append_branch = [&](const Value& branch, const char* relation) {
      if (branch.is_zero()) {
        listing.has_omitted_zeros = true;
      } else {
        append_entries(source, {cell.region, branch},
                       append_condition(region_text, can_be_negative ? format_formula(test, names) + relation : ""),
                       listing);
      }
    };
    if (can_be_negative) {
      append_branch(cell.value.get_negative_branch(), " < 0");
    }
    append_branch(cell.value.get_non_negative_branch(), " >= 0");
    return;
  }
  if (listing.entries.size() == max_entry_count_) {
    listing.is_truncated = true;
    return;
  }
  const Amount& scale = source.scale;
  const Value value = (scale.is_exact() || cell.value.is_constant() ? scale.get_estimate() : 1) * cell.value;
  Listing::Entry entry{region_text, cell.region.get_dimension(), "", {}, !scale.is_exact()};
  if (value.is_constant()) {
    entry.number = value.get_constant().to_double();
    entry.value =
        scale.is_exact() ? value.get_constant().to_string() : format_estimate(scale * cell.value.get_constant());
  } else {
    entry.value = format_formula(value, names, find_simple_point(cell.region));
    entry.value = scale.is_exact() ? entry.value : fmt::format("{}*({})", format_estimate(scale), entry.value);
  }
  listing.entries.push_back(std::move(entry));
}

Listing Lister::build_listing(const Source& source, const CellEnumerator& enumerate_cells) const {
  const Space& space = source.space;
  std::vector<Cell> cells;
  const bool is_complete = enumerate_cells([&](const Cell& cell) {
    if (cells.size() >= get_max_cell_count()) {
      return false;
    }
    // Pruning ignores null sets, so it could change the value on a discontinuity.
    const bool can_prune = syntax_ == RegionSyntax::convex || has_continuous_branches(cell.value);
    cells.push_back({cell.region, can_prune ? prune_dead_branches(cell) : cell.value});
    return true;
  });
  Listing listing;
  for (const Cell& cell :
       space.is_finite() ? std::move(cells) : merge_cells(std::move(cells), source.boundary_policy)) {
    if (listing.is_truncated) {
      break;
    }
    if (!source.resolution.is_significant(cell.region.get_flat())) {
      continue;
    }
    std::string region_text = format_region(space, cell.region, source.primes);
    if (syntax_ == RegionSyntax::general && source.measure_table != nullptr && cell.region.get_dimension() > 0) {
      region_text = append_condition(region_text, format_exclusions(*source.measure_table, cell.region,
                                                                    get_coordinate_names(space, source.primes)));
    }
    append_entries(source, cell, region_text, listing);
  }
  listing.is_truncated = listing.is_truncated || !is_complete;
  return listing;
}

Listing Lister::operator()(const ScaledMeasure& measure, Primes primes) const {
  const PieceTable& table = *measure.measure.get_table();
  return build_listing(
      {.space = measure.measure.space(), .primes = primes, .scale = measure.scale, .measure_table = &table},
      [&](const CellVisitor& visit) {
        if (!for_each_atom(table.get_pieces().atoms,
                           [&](const Cell& atom) { return atom.value.is_zero() || visit(atom); })) {
          return false;
        }
        std::map<Flat, std::map<Region, Value>> summands_by_flat;
        for (const Cell& cell : table.get_pieces().cells) {
          Value& sum = summands_by_flat[cell.region.get_flat()][cell.region];
          sum = sum + cell.value;
        }
        return std::ranges::all_of(summands_by_flat, [&](const auto& entry) {
          return for_each_pointwise_sum(entry.first, entry.second, get_max_cell_count(), visit);
        });
      });
}

Listing Lister::operator()(const Derivative& derivative) const {
  return build_listing(
      {.space = derivative.function.space(), .scale = derivative.scale, .boundary_policy = BoundaryPolicy::merge},
      [&](const CellVisitor& visit) { return for_each_value(derivative.function, derivative.support_pieces, visit); });
}

Listing Lister::operator()(const Space& space, const Pieces& pieces) const {
  return build_listing({.space = space}, [&](const CellVisitor& visit) { return for_each_piece(pieces, visit); });
}

Listing Lister::operator()(const Set& set) const {
  return build_listing({.space = set.space()}, [&](const CellVisitor& visit) {
    return std::ranges::all_of(set.get_regions(), [&](const Region& region) { return visit({region, 1}); });
  });
}

Listing Lister::operator()(const Function& function, Resolution resolution) const {
  const Space& space = function.space();
  const auto list_sections = [&](const std::vector<std::size_t>& coordinates) {
    Evaluator evaluator{function};
    std::size_t zero_region_count = 0;
    const auto enumerate_cells = [&](const CellVisitor& visit) {
      const auto visit_part = [&](const Cell& part) {
        return std::ranges::all_of(split_at_branches(part, {}), [&](const Cell& cell) {
          return cell.value.is_zero() ? ++zero_region_count < max_zero_region_count : visit(cell);
        });
      };
      return for_each_section(space, Region::make_whole_space(space.size()), coordinates, [&](const Region& section) {
        return evaluator.for_each_pointwise_cell(section, resolution, visit_part);
      });
    };
    Listing listing = build_listing(
        {.space = space, .boundary_policy = BoundaryPolicy::merge, .resolution = resolution}, enumerate_cells);
    listing.has_omitted_zeros = listing.has_omitted_zeros || zero_region_count > 0;
    return listing;
  };
  // Labels have no order, so they are always enumerated.
  std::vector<std::size_t> label_coordinates = space.get_finite_coordinates();
  std::erase_if(label_coordinates, [&](std::size_t i) { return space.get_coordinate(i).labels.empty(); });
  try {
    return list_sections(label_coordinates);
  } catch (const InputError&) {
    // A formula such as 2^k is rational only at a fixed k.
    return list_sections(space.get_finite_coordinates());
  }
}

Listing Lister::operator()(const std::vector<FactorFormula>& formulas, const std::string& move,
                           std::string FactorFormula::*value) const {
  Listing listing;
  for (const FactorFormula& formula : formulas) {
    if (formula.move != move || (formula.*value).empty()) {
      continue;
    }
    listing.is_truncated = listing.entries.size() == max_entry_count_;
    if (!listing.is_truncated) {
      listing.entries.push_back({formula.on, formula.dimension, formula.*value, std::nullopt});
    }
  }
  return listing;
}

std::vector<std::string> list_formula_moves(const std::vector<FactorFormula>& formulas) {
  std::vector<std::string> moves;
  for (const FactorFormula& formula : formulas) {
    if (moves.empty() || moves.back() != formula.move) {
      moves.push_back(formula.move);
    }
  }
  return moves;
}

}  // namespace hastings
