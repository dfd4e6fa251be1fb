#include <algorithm>
#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/measure/derivative.hpp>
#include <map>

#include "exact/fraction.hpp"
#include "exact/work_budget.hpp"
#include "flow.hpp"
#include "geometry/notation.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// Returns the flat with the equations of `start_flat` for x, and those of `transition_flat` for x'. Transitions from a
/// null set of `start_flat` are treated as a boundary of that flat.
Flat compute_containing_flat(const Flat& transition_flat, const Flat& start_flat) {
  Flat result{transition_flat.size()};
  for (std::size_t i = 0; i < transition_flat.size(); ++i) {
    if (const Affine* formula = (i < start_flat.size() ? start_flat : transition_flat).get_formula(i)) {
      result = result.intersect_with_hyperplane(result.restrict_form(Affine::make_variable(i) - *formula));
    }
  }
  return result;
}

void add_flow(const Space& pair_space, const PieceTable& support, const Transitions& part, PieceTableBuilder& flow) {
  const Function weight = part.weight.value_or(Function{pair_space, Expression{1}});
  AtomTable atoms = compute_atom_flow(support.get_pieces().atoms, part);
  flow.add_atoms(part.weight ? reweight_pieces({std::move(atoms), {}}, weight).atoms : std::move(atoms));
  Evaluator evaluator{weight};
  for_each_start_piece(support, part, [&](const Cell& transition, const Cell& start, const Flat& start_flat) {
    const Resolution resolution = Resolution::make_per_state(transition.region.get_flat());
    const std::optional<Region> region = transition.region.intersect_with(start.region, 0, resolution);
    if (region) {
      const bool is_full_dimensional = region->get_dimension() == start_flat.get_dimension() + part.dimension;
      const Flat containing_flat =
          is_full_dimensional ? region->get_flat() : compute_containing_flat(transition.region.get_flat(), start_flat);
      evaluator.for_each_part(*region, resolution, [&](const Region& subregion, const RankedValue& weight_value) {
        if (Value value =
                multiply_values({subregion.get_flat().restrict_value(start.value * transition.value), 0}, weight_value);
            !value.is_zero()) {
          flow.add_cell({subregion, std::move(value)}, containing_flat);
        }
        return true;
      });
    }
  });
}

/// The reverse of an atom of `flow` is either another atom or absent.
AtomTable compute_atom_factors(const AtomTable& flow, const Measure& target) {
  if (flow.empty()) {
    return flow;
  }
  charge_work(flow.get_atoms().size(), 25);
  std::vector<Atom> support_indicator = reserve_atoms(flow.get_points()->size());
  Evaluator{target.get_support()}.for_each_atom(
      make_unit_atoms(flow.get_points()), [&](const Atom& state, const RankedValue& support) {
        support_indicator.push_back({state.from, 0, support.is_present() ? 1 : 0});
      });
  const TableSum sum{target.space().pairs(), {flow}};
  return restrict_to_support(flow, &Atom::to, {flow.get_points(), false, std::move(support_indicator)})
      .transform_batches([&] {
        return [lookup = ReverseLookup{sum}](std::span<const Atom> batch, std::span<Atom> outputs) mutable {
          const std::span<const Rational* const> reverses = lookup.find_reverses(batch);
          FractionReducer reducer;
          for (std::size_t i = 0; i < batch.size(); ++i) {
            if (const Fraction factor = Fraction{*reverses[i]} / Fraction{batch[i].value}; !factor.has_overflowed()) {
              reducer.assign_value(outputs[i].value, factor);
            } else if (!batch[i].value.is_zero()) {
              outputs[i].value = *reverses[i] / batch[i].value;
            }
          }
          reducer.flush_queue();
        };
      });
}

}  // namespace

HastingsFactor::HastingsFactor(const Measure& target, const Kernel& proposal)
    : target_{target.with_space(proposal.get_state_space())} {
  const Space pair_space = target_.space().pairs();
  const std::size_t state_size = pair_space.get_state_size();
  std::vector<PieceTableBuilder> forward_builders(state_size + 1, PieceTableBuilder{pair_space});
  std::vector<PieceTableBuilder> backward_builders = forward_builders;
  for (const Move& move : proposal.get_moves()) {
    for (const Transitions& part : move.parts) {
      add_flow(pair_space, *target_.get_support_table(), part, forward_builders[part.dimension]);
    }
  }
  // A transposed flat that has no flow could only mask a higher-dimensional flat, so it is omitted.
  std::map<Flat, std::optional<std::pair<Flat, Rational>>> reverse_flats;
  for (PieceTableBuilder& builder : forward_builders) {
    const auto& flow = flows_.emplace_back(std::move(builder).build_table());
    forward_.emplace_back(pair_space, flow);
    for (std::size_t i = 0; i < flow->get_pieces().cells.size(); ++i) {
      reverse_flats.try_emplace(flow->get_containing_flat(i));
    }
  }
  for (auto& [flat, reverse_flat] : reverse_flats) {
    if (const Flat image = flat.transpose_coordinates(); reverse_flats.contains(image)) {
      reverse_flat = {image, compute_transposition_jacobian(flat, image)};
    }
  }
  for (const auto& flow : flows_) {
    for (std::size_t i = 0; i < flow->get_pieces().cells.size(); ++i) {
      if (const auto& reverse_flat = reverse_flats.at(flow->get_containing_flat(i))) {
        backward_builders[reverse_flat->first.get_fibre_dimension(state_size)].add_cell(
            transpose_cell(flow->get_pieces().cells[i], reverse_flat->second), reverse_flat->first);
      }
    }
  }
  // Atoms have no Jacobian, so without cells the backward density is a transposed view of the forward density.
  const bool has_only_atoms = reverse_flats.empty();
  backward_builders[0].add_atoms(has_only_atoms ? AtomTable{pair_space}
                                                : flows_[0]->get_pieces().atoms.transpose_table());
  for (PieceTableBuilder& builder : backward_builders) {
    backward_.emplace_back(pair_space, std::move(builder).build_table());
  }
  backward_[0] = has_only_atoms ? forward_[0].swap_arguments() : backward_[0];
}

Rational HastingsFactor::operator()(const Point& pair) const {
  if (pair.size() != 2 * target_.space().size()) {
    throw InputError{"HastingsFactor: pair.size() must be " + std::to_string(2 * target_.space().size()) + ", got " +
                     std::to_string(pair.size())};
  }
  RankedValue min_rank_factor;
  for (std::size_t dimension = 0; dimension < forward_.size(); ++dimension) {
    if (const RankedValue forward_density = Evaluator{forward_[dimension]}.evaluate_at(pair);
        forward_density.rank < min_rank_factor.rank) {
      min_rank_factor = {divide_densities(Evaluator{backward_[dimension]}.evaluate_at(pair), forward_density),
                         forward_density.rank};
    }
  }
  if (!min_rank_factor.is_present() || min_rank_factor.value.is_undefined()) {
    throw InputError{"HastingsFactor: pair must be a transition of the proposal from the target's support, got " +
                     format_point(target_.space().pairs(), pair)};
  }
  return min_rank_factor.value.get_constant();
}

Pieces HastingsFactor::compute_pieces() const {
  const Space pair_space = target_.space().pairs();
  PiecesBuilder result{pair_space};
  for (std::size_t dimension = 0; dimension < flows_.size(); ++dimension) {
    const PieceTable& flow = *flows_[dimension];
    Evaluator factor_evaluator{
        {{forward_[dimension], backward_[dimension], target_.get_support().apply_to_proposed()},
         [](std::span<const RankedValue> values) {
           return values[2].is_present() ? RankedValue{divide_densities(values[1], values[0]), 0} : RankedValue{};
         }}};
    result.add_atoms(compute_atom_factors(flow.get_pieces().atoms, target_));
    std::map<Flat, std::vector<Region>> regions_by_flat;
    for (std::size_t i = 0; i < flow.get_pieces().cells.size(); ++i) {
      if (const Region& region = flow.get_pieces().cells[i].region;
          region.get_dimension() == flow.get_containing_flat(i).get_dimension()) {
        regions_by_flat[region.get_flat()].push_back(region);
      }
    }
    for (auto& [flat, regions] : regions_by_flat) {
      const Resolution resolution = Resolution::make_almost_everywhere(flat);
      std::vector<Cell> cells;
      for (const Region& region : compute_disjoint_union(std::move(regions), resolution)) {
        factor_evaluator.for_each_part(region, resolution,
                                       [&](const Region& subregion, const RankedValue& factor_value) {
                                         if (factor_value.is_present()) {
                                           cells.push_back({subregion, factor_value.value});
                                         }
                                         return true;
                                       });
      }
      result.add_pieces(Pieces{AtomTable{pair_space}, merge_cells(std::move(cells), BoundaryPolicy::separate)});
    }
  }
  return std::move(result).build_pieces();
}

}  // namespace hastings
