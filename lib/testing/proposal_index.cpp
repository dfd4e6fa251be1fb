#include "proposal_index.hpp"

#include <hastings/kernel/hastings_kernel.hpp>
#include <hastings/measure/builders.hpp>
#include <set>

#include "geometry/notation.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

Function make_pair_support(const Measure& target) {
  return {{target.get_density().apply_to_current(), target.get_density().apply_to_proposed()},
          [](std::span<const RankedValue> densities) {
            return RankedValue{select_if_zero(densities[0].value, 0, select_if_zero(densities[1].value, 0, 1)), 0};
          }};
}

std::vector<Kernel> list_distinct_kernels(const Model& model) {
  std::vector<Kernel> kernels;
  std::set<std::string> names;
  for (Sweep::Step& step : build_proposal_sweep(model).steps) {
    if (step.name.empty() || names.insert(step.name).second) {
      kernels.push_back(std::move(step.kernel));
    }
  }
  return kernels;
}

}  // namespace

RegionIndex::RegionIndex(const std::vector<Region>& regions)
    : boxes_{std::vector<BoundingBox>(regions.begin(), regions.end())} {
  for (const Region& region : regions) {
    std::vector<NumericAffine>& forms = forms_.emplace_back();
    for (const Constraint& constraint : region.get_constraints()) {
      forms.emplace_back(constraint.form);
      if (constraint.is_equality()) {
        forms.emplace_back(-constraint.form);
      }
    }
  }
}

std::vector<std::size_t> RegionIndex::find_regions(std::span<const double> point,
                                                   std::span<const double> errors) const {
  if (forms_.empty()) {
    return {};
  }
  BoundingBox error_box{std::span<const Rational>{}};
  error_box.extents.reserve(point.size());
  for (std::size_t i = 0; i < point.size(); ++i) {
    error_box.extents.push_back({point[i] - errors[i], point[i] + errors[i]});
  }
  std::vector<std::size_t> indices = boxes_.find_overlapping_boxes(error_box);
  std::erase_if(indices, [&](std::size_t index) {
    return std::ranges::any_of(forms_[index], [&](const NumericAffine& form) {
      return form(point) < -form.bound_change(errors) - 1e-15 * form.sum_absolute_terms(point);
    });
  });
  return indices;
}

IndexedPiece::IndexedPiece(ProposalPiece piece, const Function& pair_support)
    : ProposalPiece{std::move(piece)},
      dimension_{cell.region.get_flat().get_fibre_dimension(cell.region.size() / 2)},
      is_on_diagonal_{hastings::is_on_diagonal(cell.region.get_flat())},
      density_{cell},
      pair_support_{&pair_support} {
  for (const Constraint& constraint : cell.region.get_constraints()) {
    if (!constraint.is_equality()) {
      inequalities_.emplace_back(constraint.form);
    }
  }
}

bool IndexedPiece::contains_box(std::span<const double> pair, std::span<const double> errors) const {
  return std::ranges::all_of(inequalities_,
                             [&](const NumericAffine& form) { return form(pair) >= form.bound_change(errors); });
}

bool IndexedPiece::needs_factor(std::span<const double> pair) const {
  if (is_on_diagonal_ || leaves_support) {
    return false;
  }
  if (!compiled_pair_support_) {
    compiled_pair_support_.emplace(*pair_support_, cell.region);
  }
  return !(*compiled_pair_support_)(pair).is_zero();
}

ProposalIndex::ProposalIndex(const Model& model)
    : target_{get_target_or_default(model)},
      pair_support_{make_pair_support(target_)},
      proposal_{list_distinct_kernels(model), target_},
      finite_coordinates_{get_space().get_finite_coordinates()},
      singular_flats_{collect_singular_flats()},
      flat_index_{singular_flats_} {}

bool ProposalIndex::has_implicit_diagonal() const {
  const std::vector<Move>& moves = get_kernels().front().get_moves();
  return get_kernels().size() == 1 && moves.size() == 1 && !moves.front().build_unrestricted_densities;
}

std::vector<Region> ProposalIndex::collect_singular_flats() const {
  const std::size_t real_count = get_space().size() - finite_coordinates_.size();
  if (real_count == 0) {
    return {};
  }
  std::set<Flat> flats;
  const auto add_flat = [&](const Cell& cell) {
    if (const Flat flat = cell.region.get_flat().truncate_coordinates(get_space().size());
        flat.get_dimension() < real_count) {
      flats.insert(flat);
    }
    return true;
  };
  for_each_piece(target_.get_pieces(), add_flat);
  for (std::size_t step_index = 0; step_index < get_kernels().size(); ++step_index) {
    for (const CompiledProposal::Part& part : proposal_.get_parts(step_index)) {
      for_each_piece(part.transitions.table->get_pieces(), add_flat);
    }
  }
  return {flats.begin(), flats.end()};
}

OutgoingProposals ProposalIndex::compile_proposals(const Flat& flat) const {
  std::vector<IndexedPiece> pieces;
  std::vector<Region> regions;
  for (std::size_t step_index = 0; step_index < get_kernels().size(); ++step_index) {
    for (ProposalPiece& piece : proposal_.compile_pieces(flat, step_index)) {
      regions.push_back(piece.cell.region);
      pieces.emplace_back(std::move(piece), pair_support_);
    }
  }
  return {cache_.size(), make_assignments(flat), std::move(pieces), RegionIndex{regions}};
}

const OutgoingProposals& ProposalIndex::find_proposals(std::span<const double> state, std::span<const double> errors) {
  return get_proposals(state, flat_index_.find_regions(state, errors));
}

std::vector<const OutgoingProposals*> ProposalIndex::find_larger_flat_proposals(std::span<const double> state,
                                                                                std::span<const double> errors) {
  std::vector<const OutgoingProposals*> result;
  const std::vector<std::size_t> flat_indices = flat_index_.find_regions(state, errors);
  if (!flat_indices.empty()) {
    result.push_back(&get_proposals(state, {}));
  }
  for (std::size_t i = 0; flat_indices.size() > 1 && i < flat_indices.size(); ++i) {
    result.push_back(&get_proposals(state, {flat_indices[i]}));
  }
  return result;
}

const OutgoingProposals& ProposalIndex::get_proposals(std::span<const double> state,
                                                      const std::vector<std::size_t>& flat_indices) {
  std::vector<double> key;
  std::ranges::transform(finite_coordinates_, std::back_inserter(key), [&](std::size_t i) { return state[i]; });
  std::ranges::transform(flat_indices, std::back_inserter(key), [](std::size_t i) { return static_cast<double>(i); });
  if (const auto cached = cache_.find(key); cached != cache_.end()) {
    return cached->second;
  }
  Region region = Region::make_whole_space(state.size());
  for (const std::size_t i : finite_coordinates_) {
    region =
        region.intersect_with(Constraint::make_equality(Affine::make_variable(i) - Rational::from_double(state[i])))
            .value();
  }
  for (const std::size_t i : flat_indices) {
    region = region.intersect_with(singular_flats_[i]).value_or(region);
  }
  return cache_.emplace(std::move(key), compile_proposals(region.get_flat())).first->second;
}

}  // namespace hastings
