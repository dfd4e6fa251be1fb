#include <fmt/format.h>

#include <algorithm>
#include <hastings/kernel/kernel.hpp>
#include <map>

#include "described_proposal.hpp"
#include "geometry/projection.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// Sums signed densities given x, at every state.
class DensitySum {
 public:
  DensitySum(const Space& pair_space, std::size_t dimension)
      : pair_space_{pair_space}, dimension_{dimension}, summands_{pair_space} {}

  void add_kernel(const Kernel& kernel, const Rational& sign) {
    const Function scale{pair_space_, Expression{sign}};
    for (const Move& move : kernel.get_moves()) {
      for (const Transitions& part : move.parts) {
        if (part.dimension == dimension_) {
          summands_.add_pieces(
              reweight_pieces({part.table->get_pieces().atoms, {}}, part.multiply_by_weight(scale).weight.value()));
          for_each_cell(part, scale, [&](const Cell& cell, const RankedValue& /*unused*/) {
            if (!cell.value.is_undefined()) {
              summands_.add_cell(Cell{cell.region, sign * cell.value});
            }
            return true;
          });
        }
      }
    }
  }

  /// The boundaries between summands are exact down to `overlay_resolution`, and arbitrary below it.
  Pieces build_pieces(Resolution overlay_resolution) && {
    Pieces summands = std::move(summands_).build_pieces();
    if (summands.cells.empty()) {
      return summands;
    }
    std::vector<LayerPiece> pieces;
    for_each_piece(summands, [&](const Cell& cell) {
      pieces.push_back({cell});
      return true;
    });
    std::vector<Cell> cells;
    compute_overlay(Region::make_whole_space(pair_space_.size()), std::move(pieces), {1, overlay_resolution},
                    [&](const Region& region, std::span<const RankedValue> sum) {
                      for (Cell& part : split_into_non_zero_cells({region, sum[0].value}, overlay_resolution)) {
                        if (!part.value.is_undefined()) {
                          cells.push_back(std::move(part));
                        }
                      }
                      limits::cells.validate_count(cells.size());
                      return true;
                    });
    cells = merge_cells(std::move(cells), BoundaryPolicy::merge);
    const Resolution resolution{pair_space_.get_state_size(), dimension_};
    std::erase_if(cells, [&](const Cell& cell) { return !resolution.is_significant(cell.region.get_flat()); });
    PiecesBuilder result{pair_space_};
    result.add_pieces(Pieces{AtomTable{pair_space_}, std::move(cells)});
    return std::move(result).build_pieces();
  }

 private:
  Space pair_space_;
  std::size_t dimension_;
  PiecesBuilder summands_;
};

}  // namespace

Move Move::from_pieces(const Space& pair_space, Pieces densities) {
  std::map<std::size_t, PiecesBuilder> builders_by_dimension;
  const auto get_builder = [&](std::size_t dimension) -> PiecesBuilder& {
    return builders_by_dimension.try_emplace(dimension, pair_space).first->second;
  };
  get_builder(0).add_atoms(std::move(densities.atoms).remove_diagonal());
  const Region diagonal = make_diagonal_region(pair_space);
  for (Cell& cell : densities.cells) {
    const std::size_t dimension = cell.region.get_flat().get_fibre_dimension(pair_space.get_state_size());
    if (cell.value.is_zero()) {
      continue;
    }
    if (dimension > 0) {
      get_builder(dimension).add_cell(std::move(cell));
      continue;
    }
    for (Region& part : subtract_region(cell.region, diagonal)) {
      get_builder(0).add_cell(restrict_cell(cell, std::move(part)));
    }
  }
  Move move;
  for (auto& [dimension, builder] : builders_by_dimension) {
    if (Pieces pieces = std::move(builder).build_pieces(); !pieces.empty()) {
      move.parts.push_back(
          {dimension,
           std::make_shared<const PieceTable>(std::move(pieces), std::vector<Flat>{}, pair_space.get_state_size()),
           {}});
    }
  }
  return move;
}

std::string format_move_label(const std::string& name, const Location& location) {
  if (location.file.empty()) {
    return name.empty() ? "" : quote_text(name);
  }
  return name.empty() ? "at " + location.to_string() : fmt::format("{} ({})", quote_text(name), location.to_string());
}

const std::vector<Move>& Kernel::get_moves() const { return description_ ? description_->get_moves() : moves_; }

Kernel Kernel::with_space(const Space& state_space) const {
  Kernel result = *this;
  result.pair_space_ = get_common_space(state_space, get_state_space()).pairs();
  return result;
}

Kernel Kernel::multiply_by_weight(const std::function<Function(const Move&, const Transitions&)>& get_weight) const {
  std::vector<Move> moves = get_moves();
  for (Move& move : moves) {
    for (Transitions& part : move.parts) {
      part = part.multiply_by_weight(get_weight(move, part));
    }
    move.build_unrestricted_densities = nullptr;
  }
  return {get_state_space(), std::move(moves), relative_error_};
}

bool for_each_cell(const Transitions& part, const Function& function, const TransitionVisitor& visit) {
  Evaluator weight_evaluator{part.weight.value_or(Function{function.space(), Expression{1}})};
  Evaluator function_evaluator{function};
  return std::ranges::all_of(part.table->get_pieces().cells, [&](const Cell& cell) {
    const Resolution resolution = Resolution::make_per_state(cell.region.get_flat());
    return weight_evaluator.for_each_part(
        cell.region, resolution, [&](const Region& region, const RankedValue& weight_value) {
          const Cell weighted_cell{region, multiply_values({restrict_cell(cell, region).value, 0}, weight_value)};
          return weighted_cell.value.is_zero() ||
                 function_evaluator.for_each_part(region, resolution,
                                                  [&](const Region& subregion, const RankedValue& function_value) {
                                                    const Cell subcell = restrict_cell(weighted_cell, subregion);
                                                    return subcell.value.is_zero() || visit(subcell, function_value);
                                                  });
        });
  });
}

Pieces compute_densities(const Kernel& kernel, std::size_t dimension) {
  DensitySum sum{kernel.get_pair_space(), dimension};
  sum.add_kernel(kernel, 1);
  return std::move(sum).build_pieces(Resolution{});
}

AtomTable compute_atoms(const Transitions& part) {
  const AtomTable& atoms = part.table->get_pieces().atoms;
  return part.weight ? reweight_pieces({atoms, {}}, *part.weight).atoms : atoms;
}

AtomTable compute_atoms(const Kernel& kernel) {
  PiecesBuilder sum{kernel.get_pair_space()};
  for (const Move& move : kernel.get_moves()) {
    for (const Transitions& part : move.parts) {
      sum.add_atoms(compute_atoms(part));
    }
  }
  return std::move(sum).build_pieces().atoms;
}

Pieces compute_density_difference(const Kernel& minuend, const Kernel& subtrahend, std::size_t dimension) {
  DensitySum sum{get_common_space(minuend.get_pair_space(), subtrahend.get_pair_space()), dimension};
  sum.add_kernel(minuend, 1);
  sum.add_kernel(subtrahend, -1);
  return std::move(sum).build_pieces({minuend.get_state_space().size(), dimension});
}

}  // namespace hastings
