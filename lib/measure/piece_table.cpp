#include <algorithm>
#include <hastings/detail/measure/piece_table.hpp>
#include <map>

#include "exact/work_budget.hpp"

namespace hastings {
namespace {

/// The set on which some of `cells`, which all lie on `flat`, is non-zero.
std::vector<Cell> compute_support_on_flat(const Flat& flat, const std::vector<const Cell*>& cells) {
  std::vector<Cell> result;
  if (std::ranges::none_of(cells, [](const Cell* cell) { return has_zero_leaf(*cell); })) {
    std::vector<Region> regions;
    std::ranges::transform(cells, std::back_inserter(regions), &Cell::region);
    for (Region& region : compute_disjoint_union(std::move(regions))) {
      result.push_back({std::move(region), 1});
    }
    return result;
  }
  std::vector<LayerPiece> pieces;
  std::ranges::transform(cells, std::back_inserter(pieces), [](const Cell* cell) { return LayerPiece{*cell}; });
  compute_overlay(Region{flat}, std::move(pieces), {}, [&](const Region& region, std::span<const RankedValue> sum) {
    result.push_back({region, sum[0].value.map_leaves([](const Value& leaf) { return leaf.is_zero() ? 0 : 1; })});
    return true;
  });
  return result;
}

}  // namespace

std::vector<std::size_t> PieceTable::find_candidate_cells(const BoundingBox& bounding_box) const {
  std::call_once(index_once_flag_, [&] {
    std::vector<BoundingBox> bounding_boxes;
    bounding_boxes.reserve(pieces_.cells.size());
    for (const Cell& cell : pieces_.cells) {
      bounding_boxes.emplace_back(cell.region);
    }
    index_.emplace(std::move(bounding_boxes));
  });
  return index_->find_overlapping_boxes(bounding_box);
}

RankedValue PieceTable::evaluate_cells_at(std::span<const Rational> point) const {
  RankedValue result;
  if (!pieces_.cells.empty()) {
    for (const std::size_t i : find_candidate_cells(BoundingBox{point})) {
      if (pieces_.cells[i].region.contains(point)) {
        result.accumulate_piece(pieces_.cells[i].value(point), get_rank(get_containing_flat(i)));
      }
    }
  }
  return result;
}

bool PieceTable::for_each_atom_in(const Box& box, const Visitor& visit) const {
  const PointTable& points = *pieces_.atoms.get_points();
  // The fixed leading coordinates and the range of the next one select a contiguous range of the sorted points.
  Point prefix;
  while (prefix.size() + 1 < points.get_state_size() && box[prefix.size()].lower.is_bounded() &&
         box[prefix.size()].lower == box[prefix.size()].upper) {
    prefix.push_back(box[prefix.size()].lower.value);
  }
  const std::size_t fixed_count = prefix.size();
  if (box[fixed_count].lower.is_bounded()) {
    prefix.push_back(box[fixed_count].lower.value);
  }
  const auto is_inside = [&](std::span<const Rational> state, std::size_t offset) {
    return std::ranges::equal(state, std::span{box}.subspan(offset, state.size()),
                              [](const Rational& value, const Interval& range) { return range.contains(value); });
  };
  Point from_buffer;
  Point to_buffer;
  for (PointId id = points.find_lower_bound(prefix); id < points.size(); ++id) {
    const std::span<const Rational> from = points.load_point(id, from_buffer);
    if (!is_inside(from.first(fixed_count), 0) ||
        (box[fixed_count].upper.is_bounded() && from[fixed_count] > box[fixed_count].upper.value)) {
      break;
    }
    for (const Atom& atom : is_inside(from, 0) ? pieces_.atoms.get_row(id) : std::span<const Atom>{}) {
      if (!pieces_.atoms.is_on_pairs() || is_inside(points.load_point(atom.to, to_buffer), points.get_state_size())) {
        if (const Cell cell{Region::from_point(pieces_.atoms.get_point(atom)), atom.value};
            !visit(cell, cell.region.get_flat())) {
          return false;
        }
      }
    }
  }
  return true;
}

void PieceTable::for_each_candidate(const Region& region, std::size_t shift, Resolution resolution,
                                    const Visitor& visit) const {
  const BoundingBox bounding_box{region, size(), shift, resolution};
  if (!pieces_.atoms.empty() && bounding_box.varying_axes.none()) {
    Box box;
    for (std::size_t i = 0; i < size(); ++i) {
      box.push_back(region.compute_enclosure((i + shift) % region.size()));
    }
    if (!for_each_atom_in(box, visit)) {
      return;
    }
  }
  std::vector<std::size_t> candidates = find_candidate_cells(bounding_box);
  if (const auto get_cell_rank = [&](std::size_t i) { return get_rank(get_containing_flat(i)); };
      !std::ranges::is_sorted(candidates, {}, get_cell_rank)) {
    std::ranges::stable_sort(candidates, {}, get_cell_rank);
  }
  for (const std::size_t i : candidates) {
    if (!visit(pieces_.cells[i], get_containing_flat(i))) {
      return;
    }
  }
}

void PieceTableBuilder::add_cell(Cell cell, const Flat& containing_flat) {
  if (containing_flat.get_dimension() == 0) {
    atoms_.add_cell(std::move(cell));
  } else {
    cells_.push_back(std::move(cell));
    containing_flats_.push_back(containing_flat);
  }
}

std::shared_ptr<const PieceTable> PieceTableBuilder::build_table() && {
  return std::make_shared<const PieceTable>(Pieces{std::move(atoms_).build_pieces().atoms, std::move(cells_)},
                                            std::move(containing_flats_));
}

std::shared_ptr<const PieceTable> make_indicator_table(const Pieces& pieces) {
  charge_work(pieces.atoms.get_atoms().size(), 15);
  std::map<Flat, std::vector<const Cell*>> cells_by_flat;
  for (const Cell& cell : pieces.cells) {
    if (!cell.value.is_zero()) {
      cells_by_flat[cell.region.get_flat()].push_back(&cell);
    }
  }
  Pieces support{pieces.atoms.map_values([](const Atom& atom) { return Rational{atom.value.is_zero() ? 0 : 1}; }), {}};
  std::vector<Flat> containing_flats;
  for (const auto& [flat, cells] : cells_by_flat) {
    std::ranges::move(compute_support_on_flat(flat, cells), std::back_inserter(support.cells));
    containing_flats.resize(support.cells.size(), flat);
  }
  return std::make_shared<const PieceTable>(std::move(support), std::move(containing_flats));
}

}  // namespace hastings
