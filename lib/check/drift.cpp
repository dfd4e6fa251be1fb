#include "drift.hpp"

#include <cmath>
#include <hastings/detail/geometry/box_index.hpp>
#include <map>

#include "drift_part.hpp"
#include "geometry/projection.hpp"

namespace hastings {
namespace {

constexpr std::size_t attempt_count = 4;
/// Evaluation budgets for all parts together: for the first and the second pass over the points, and for the extent.
constexpr double min_evaluation_count = 2e4;
constexpr double max_evaluation_count = 4e6;
constexpr double extent_evaluation_count = 5e5;

std::vector<DriftPart> partition_drift(const PartialIntegral& integral, const Pieces& exact_drift,
                                       std::size_t state_size) {
  std::map<Flat, std::vector<LayerPiece>> pieces_by_flat;
  for_each_piece(exact_drift, [&](const Cell& cell) {
    pieces_by_flat[cell.region.get_flat()].push_back({cell});
    return true;
  });
  std::map<Flat, std::vector<std::pair<Region, const Cell*>>> projections_by_flat;
  for (const Cell& cell : integral.non_rational_summands) {
    const Region projection = project_region(cell.region, state_size);
    pieces_by_flat[projection.get_flat()].push_back({{projection, 0}});
    projections_by_flat[projection.get_flat()].emplace_back(projection, &cell);
  }
  std::vector<DriftPart> parts;
  for (auto& [flat, pieces] : pieces_by_flat) {
    const auto& candidates = projections_by_flat[flat];
    std::vector<BoundingBox> hulls;
    for (const auto& candidate : candidates) {
      hulls.emplace_back(candidate.first);
    }
    const BoxIndex box_index{std::move(hulls)};
    compute_overlay(Region{flat}, std::move(pieces), {1, Resolution::make_almost_everywhere(flat)},
                    [&](const Region& region, std::span<const RankedValue> sum) {
                      DriftPart& part = parts.emplace_back(DriftPart{{region, sum[0].value}, {}});
                      const Point interior_point = find_simple_point(region);
                      for (const std::size_t i : box_index.find_overlapping_boxes(BoundingBox{interior_point})) {
                        if (candidates[i].first.contains(interior_point)) {
                          part.integrands.push_back(candidates[i].second);
                        }
                      }
                      return true;
                    });
  }
  return parts;
}

/// Many high-dimensional integrals would take far longer to compute than the verdict itself.
bool is_within_cost_limit(const std::vector<DriftPart>& parts) {
  constexpr double max_cost = 20'000;
  double cost = 0;
  for (const DriftPart& part : parts) {
    cost += static_cast<double>(part.integrands.size()) * std::pow(1 + part.closed_form.region.get_dimension(), 3);
  }
  return cost <= max_cost;
}

/// The drift is continuous at the sample points, so an enclosure that excludes 0 there does so on a neighbourhood.
Verdict refute_by_quadrature(const Space& state_space, const std::vector<DriftPart>& parts) {
  for (const double evaluation_count : {min_evaluation_count, max_evaluation_count}) {
    for (std::size_t attempt = 0; attempt < attempt_count; ++attempt) {
      for (const DriftPart& part : parts) {
        const Point point = find_simple_point(part.closed_form.region, attempt);
        const Amount drift = part.integrands.empty()
                                 ? 0
                                 : part.enclose_drift_at(point, evaluation_count / static_cast<double>(parts.size()));
        if (drift.is_finite() && drift.get_lower_bound().get_sign() * drift.get_upper_bound().get_sign() > 0) {
          return Verdict::make_refuted("one step changes the target's density",
                                       {state_space, part.closed_form.region, point})
              .set_mismatch({Verdict::Mismatch::Quantity::density_change, -drift.get_estimate(), Rational{}})
              .weaken_evidence(Evidence::tolerance);
        }
      }
    }
  }
  return Verdict::make_undecided(
      "the kernel is not reversible, and the integrals of its flow have no exact form; quadrature found no change");
}

Amount compute_absolute_drift(const Pieces& exact_drift, const std::vector<DriftPart>& parts) {
  Amount absolute_drift =
      parts.empty() ? compute_total_mass(map_values(exact_drift, [](const Value& value) { return abs(value); })) : 0;
  for (const DriftPart& part : parts) {
    absolute_drift =
        absolute_drift + part.enclose_magnitude(extent_evaluation_count / static_cast<double>(parts.size()));
  }
  return absolute_drift;
}

}  // namespace

Verdict check_exact_drift(const Space& state_space, const Pieces& drift) {
  SignSearch loss_search{state_space, Sign::positive};
  loss_search.search_pieces(drift);
  if (loss_search.get_witness()) {
    return loss_search.make_verdict("these states lose mass");
  }
  SignSearch gain_search{state_space, Sign::negative};
  gain_search.search_pieces(drift);
  const Verdict verdict = gain_search.make_verdict("these states gain mass");
  return verdict.holds() ? loss_search.make_verdict("") : verdict;
}

DeferredVerdict check_zero_drift(const Space& pair_space, const Pieces& net_flow, const Measure& target) {
  const Space state_space = pair_space.get_state_space();
  // The parts of the drift point into it.
  const auto shared_integral = std::make_shared<PartialIntegral>();
  PartialIntegral& integral = *shared_integral;
  for (const Cell& cell : net_flow.cells) {
    integrate_out(cell, state_space.size(), integral);
  }
  if (!integral.divergent_regions.empty()) {  // the outflow from a state is at most the target's density there
    const Region& divergent_region = integral.divergent_regions.front();
    return {Verdict::make_refuted("these states gain infinite mass",
                                  {state_space, divergent_region, find_simple_point(divergent_region)})};
  }
  PiecesBuilder builder{state_space};
  builder.add_pieces(Pieces{net_flow.atoms.compute_first_marginal(), std::exchange(integral.exact_summands, {})});
  const Pieces exact_drift = sum_pieces(std::move(builder).build_pieces());
  const std::vector<DriftPart> parts = integral.non_rational_summands.empty()
                                           ? std::vector<DriftPart>{}
                                           : partition_drift(integral, exact_drift, state_space.size());

  Pieces closed_form_drift = integral.non_rational_summands.empty() ? exact_drift : Pieces{state_space};
  for (const DriftPart& part : parts) {
    if (part.integrands.empty()) {
      closed_form_drift.cells.push_back(part.closed_form);
    }
  }
  Verdict verdict = check_exact_drift(state_space, closed_form_drift);
  if (!verdict.fails() && !integral.non_rational_summands.empty()) {
    verdict = refute_by_quadrature(state_space, parts);
  }
  if (!verdict.fails() || !is_within_cost_limit(parts)) {
    return {verdict};
  }
  return {verdict,
          [target, exact_drift, parts, integrand_owner = shared_integral] {
            const Amount target_mass = target.total_mass();
            return target_mass.is_finite()
                       ? clamp_probability(compute_absolute_drift(exact_drift, parts) / (target_mass + target_mass))
                       : Amount::make_unknown();
          },
          Verdict::MassKind::step_total_variation};
}

}  // namespace hastings
