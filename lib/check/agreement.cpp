#include <algorithm>
#include <hastings/check/comparison.hpp>
#include <hastings/measure/derivative.hpp>

#include "geometry/projection.hpp"

namespace hastings {
namespace {

/// Returns the fraction of `measure` on the first projection of the disjoint `pieces`.
Amount compute_start_fraction(const Measure& measure, const Pieces& pieces) {
  if (std::ranges::any_of(pieces.cells, has_zero_leaf)) {
    return Amount::make_unknown();
  }
  const Measure start_support =
      project_first({measure.space().pairs(), map_values(pieces, [](const Value&) { return 1; })});
  return decompose(measure, start_support).continuous.total_mass() / measure.total_mass();
}

}  // namespace

Verdict agree_almost_everywhere(const std::vector<Kernel>& kernels, const Measure& measure) {
  const JointMeasure first_flow = flow(measure, kernels.at(0));
  SignSearch search{first_flow.space(), Sign::non_zero};
  PiecesBuilder differences{first_flow.space()};
  for (const Kernel& other_kernel : std::span{kernels}.subspan(1)) {
    Pieces difference =
        sum_pieces(add_scaled_pieces(first_flow.get_pieces(), -1, flow(measure, other_kernel).get_pieces()));
    for (Cell& cell : difference.cells) {
      cell.value = prune_dead_branches(cell);
    }
    search.search_pieces(difference);
    differences.add_pieces(map_values(difference, [](const Value& value) { return select_if_zero(value, 0, 1); }));
  }
  Verdict verdict = search.make_verdict("the kernels give different probabilities to these transitions");
  const Amount fraction = verdict.holds()
                              ? 0
                              : compute_start_fraction(measure.with_space(first_flow.space().get_state_space()),
                                                       std::move(differences).build_pieces());
  return verdict.set_mass(fraction, Verdict::MassKind::differing_states);
}

Verdict agree_almost_everywhere(const Kernel& a, const Kernel& b, const Measure& measure) {
  return agree_almost_everywhere({a, b}, measure);
}

Set exceptional_set(const std::vector<Kernel>& kernels) {
  const Space state_space = kernels.at(0).get_state_space();
  std::vector<Region> regions;
  for (const Kernel& other_kernel : std::span{kernels}.subspan(1)) {
    for (std::size_t dimension = 0; dimension <= state_space.size(); ++dimension) {
      for_each_piece(compute_density_difference(kernels[0], other_kernel, dimension), [&](const Cell& cell) {
        if (!find_sign(cell, Sign::non_zero).is_proved_absent()) {
          regions.push_back(project_full_sections(cell.region, state_space.size()));
        }
        return true;
      });
    }
  }
  return Set::from_regions(state_space, compute_disjoint_union(std::move(regions)));
}

Set exceptional_set(const Kernel& a, const Kernel& b) { return exceptional_set({a, b}); }

}  // namespace hastings
