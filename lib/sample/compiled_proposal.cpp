#include "compiled_proposal.hpp"

#include <hastings/exact/error.hpp>
#include <limits>

#include "geometry/notation.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

std::vector<ProposalComponent> compile_components(const Space& pairs, const Cell& cell) {
  const std::optional<std::vector<IteratedIntegral>> integrals =
      compute_iterated_integrals(cell, pairs.get_state_size());
  if (!integrals) {
    throw Undecidable{"the proposal cannot be sampled on " + describe_region(pairs, cell.region) +
                      ": the integral of its density is not a ratio of polynomials"};
  }
  std::vector<ProposalComponent> components;
  components.reserve(integrals->size());
  for (const IteratedIntegral& integral : *integrals) {
    components.emplace_back(integral, cell.region);
  }
  return components;
}

}  // namespace

ProposalComponent::ProposalComponent(const IteratedIntegral& integral, const Region& cell_region)
    : draw_{integral, cell_region}, numeric_domain_{integral.marginal.region}, domain_{integral.marginal.region} {
  if (const Value& probability = integral.marginal.value; probability.is_constant()) {
    constant_probability_ = probability.get_constant().to_double();
  } else {
    probability_formula_.emplace(probability, compute_expansion_origin(domain_));
  }
}

double ProposalPiece::compute_probability(std::span<const double> state) const {
  double sum = 0;
  for (const ProposalComponent& component : components) {
    sum += component.contains_state(state) ? component.compute_probability(state) : 0;
  }
  return sum;
}

std::vector<double> ProposalPiece::compute_cdf_values(std::span<const double> pair) const {
  std::vector<double> cdf_values;
  double min_excess = std::numeric_limits<double>::infinity();
  double cumulative_probability = 0;
  for (const ProposalComponent& component : components) {
    if (!component.contains_state(pair)) {
      continue;
    }
    const double probability = component.compute_probability(pair);
    // After rounding, x' can be outside every component, so the nearest one is used.
    if (auto [values, excess] = component.get_draw().compute_cdf_values(pair); excess < min_excess && !values.empty()) {
      min_excess = excess;
      cdf_values = std::move(values);
      cdf_values.front() = cumulative_probability + cdf_values.front() * probability;
    }
    cumulative_probability += probability;
  }
  if (!cdf_values.empty()) {
    cdf_values.front() /= cumulative_probability;
  }
  return cdf_values;
}

CompiledProposal::CompiledProposal(std::vector<Kernel> kernels, AtomPolicy atom_policy)
    : kernels_{std::move(kernels)}, atom_policy_{atom_policy} {
  collect_parts();
}

CompiledProposal::CompiledProposal(std::vector<Kernel> kernels, const Measure& target)
    : kernels_{std::move(kernels)}, proposed_support_{target.get_support().apply_to_proposed()} {
  collect_parts();
}

void CompiledProposal::collect_parts() {
  for (const Kernel& kernel : kernels_) {
    std::vector<Part>& parts = parts_.emplace_back();
    for (const Move& move : kernel.get_moves()) {
      if (proposed_support_ && move.build_unrestricted_densities) {
        parts.push_back({&move, {0, std::make_shared<const PieceTable>(move.build_unrestricted_densities()), {}}});
        continue;
      }
      for (const Transitions& transitions : move.parts) {
        parts.push_back({&move, transitions});
      }
    }
  }
}

std::vector<ProposalPiece> CompiledProposal::compile_pieces(const Flat& start_flat, std::size_t step_index) const {
  std::vector<ProposalPiece> pieces;
  std::optional<Evaluator> support;
  if (proposed_support_) {
    support.emplace(*proposed_support_);
  }
  for (std::size_t part_index = 0; part_index < parts_[step_index].size(); ++part_index) {
    const Part& part = parts_[step_index][part_index];
    if (atom_policy_ == AtomPolicy::excluded && part.transitions.table->get_pieces().cells.empty()) {
      continue;
    }
    const auto add_piece = [&](const Cell& cell, bool leaves_support) {
      pieces.push_back({part_index, part.move, cell, leaves_support,
                        compile_components(kernels_[step_index].get_pair_space(), cell)});
    };
    for (const Cell& cell : compute_cells_from_flat(start_flat, part.transitions, atom_policy_)) {
      if (!support) {
        add_piece(cell, false);
      } else if (!cell.value.is_zero()) {
        support->for_each_part(cell.region, Resolution::make_almost_everywhere(cell.region.get_flat()),
                               [&](const Region& region, const RankedValue& indicator) {
                                 add_piece({region, cell.value}, !indicator.is_present());
                                 return true;
                               });
      }
    }
  }
  return pieces;
}

}  // namespace hastings
