#include "mesh_levels.hpp"

#include <algorithm>
#include <map>

#include "exact/arb.hpp"
#include "extrapolation.hpp"
#include "geometry/projection.hpp"
#include "mesh.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_link_count = 30'000;
constexpr std::size_t min_converged_level_count = 4;
constexpr double convergence_tolerance = 1e-6;

using Levels = std::span<const MeshLevel>;
using QuantityGetter = std::function<Amount(const Analysis&)>;

/// For steps uniform on (-w, w) and cells of width h >= w, the flow within a cell over that to a neighbour is
/// r = 4 h / w - 2, and the mesh overstates the diffusion by 3 h / 2 w = 3 (r + 2) / 8. For h < w / 2, r is 1.
std::optional<Lumping> correct_diffusion(const Lumping& lumping) {
  const auto get_internal_flow = [&](Node node) {
    return lumping.base_masses[node] *
           (1 - lumping.staying_probabilities[node] - lumping.chain.get_exit_probability(node));
  };
  std::map<Arc, Rational> divisors;
  bool has_wide_cells = false;
  const std::vector<Node> sorted_nodes = sort_cells(lumping.cells);
  for (std::size_t i = 1; i < sorted_nodes.size(); ++i) {
    const auto [from, to] = std::minmax(sorted_nodes[i - 1], sorted_nodes[i]);
    const Rational* probability = lumping.chain.get_transitions().find_value(from, to);
    if (probability != nullptr &&
        lumping.cells.get_region(from).get_flat() == lumping.cells.get_region(to).get_flat()) {
      const Rational ratio =
          std::min(get_internal_flow(from), get_internal_flow(to)) / (lumping.base_masses[from] * *probability);
      divisors[{from, to}] = std::max(std::min((ratio + 1) / 2, 3 * (ratio + 2) / 8), Rational{1});
      has_wide_cells = has_wide_cells || ratio > 3;
    }
  }
  if (!has_wide_cells) {
    return std::nullopt;
  }
  std::vector<Atom> transitions = lumping.chain.get_transitions().copy_atoms();
  for (Atom& transition : transitions) {
    if (const auto divisor = divisors.find(std::minmax(transition.from, transition.to)); divisor != divisors.end()) {
      transition.value = round_to_binary(transition.value / divisor->second, 53, ARF_RND_DOWN);
    }
  }
  Lumping corrected = lumping;
  corrected.chain = {lumping.cells.size(), std::move(transitions)};
  return corrected;
}

MeshLevel analyze_level(const MeshProblem& problem, const StateCells& cells) {
  AnalysisOptions options = problem.options;
  options.steps = 0;
  Lumping lumping = lump_numerically(problem.flow, problem.base, cells, problem.is_symmetric);
  Analysis analysis = analyze(lumping, problem.initial_measure, options, problem.reversibility_hint);
  analysis.warnings.push_back("the kernel is not uniform between cells, so some values are estimates from " +
                              std::to_string(cells.size()) + " cells");
  MeshLevel level{std::move(lumping), std::move(analysis)};
  if (const auto corrected = problem.is_symmetric ? correct_diffusion(level.lumping) : std::nullopt) {
    level.corrected_analysis = analyze(*corrected, problem.initial_measure, options, problem.reversibility_hint);
  }
  return level;
}

Amount extrapolate_levels(Levels levels, const std::function<Amount(const MeshLevel&)>& get_value) {
  return extrapolate_limit({get_value(levels.last(3)[0]), get_value(levels.last(3)[1]), get_value(levels.back())});
}

Amount extrapolate_quantity(Levels levels, const QuantityGetter& get_quantity) {
  return extrapolate_levels(levels, [&](const MeshLevel& level) { return get_quantity(level.analysis); });
}

/// For a non-negative quantity that depends on the diffusion. The correction is exact only for uniform steps, so its
/// error is taken to be the smaller of its magnitude and half of the corrected quantity.
Amount extrapolate_corrected_quantity(Levels levels, const QuantityGetter& get_quantity) {
  const auto get_corrected_quantity = [&](const MeshLevel& level) {
    return get_quantity(level.corrected_analysis ? *level.corrected_analysis : level.analysis);
  };
  const Amount uncorrected = get_quantity(levels.back().analysis);
  const Amount corrected = get_corrected_quantity(levels.back());
  if (!levels.back().corrected_analysis || !uncorrected.is_finite() || !corrected.is_finite()) {
    return clamp_below(extrapolate_quantity(levels, get_quantity), 0);
  }
  const Rational error =
      std::min(abs(corrected.get_estimate() - uncorrected.get_estimate()), abs(corrected.get_estimate()) / 2);
  return clamp_below(extrapolate_levels(levels, get_corrected_quantity) + Amount::from_bounds(-error, 0, error), 0);
}

Amount get_gap(const Analysis& analysis) { return analysis.spectral_gap.value_or(Amount::make_unknown()); }
Amount get_asymptotic_variance(const Analysis& analysis) { return analysis.moments.value().asymptotic_variance; }

/// The moves that take each point of a continuous cell to one point of another.
JointMeasure select_deterministic_flow(const JointMeasure& flow) {
  Pieces pieces{flow.space()};
  std::ranges::copy_if(flow.get_pieces().cells, std::back_inserter(pieces.cells), [&](const Cell& cell) {
    return cell.region.get_dimension() == 1 &&
           project_region(cell.region, flow.space().get_state_size()).get_dimension() == 1 &&
           project_onto_proposed(cell.region).get_dimension() == 1;
  });
  return JointMeasure{Measure{flow.space(), std::move(pieces)}};
}

/// Returns the minimum probability, over the continuous cells that have stationary mass, of a move that is not in
/// `excluded_flow`.
Amount compute_min_move_probability(const MeshProblem& problem, const MeshLevel& level,
                                    const JointMeasure& excluded_flow) {
  const StateCells& cells = level.lumping.cells;
  const std::vector<Rational> non_excluded_probabilities =
      excluded_flow.get_pieces().empty()
          ? std::vector<Rational>(cells.size(), 1)
          : lump_numerically(excluded_flow, problem.base, cells, false).staying_probabilities;
  Rational min_probability = 1;
  cells.for_each_part(level.analysis.stationary.measure.get_pieces(), [&](Node node, const Value&, const Region*) {
    if (!cells.is_atom(node)) {
      min_probability =
          std::min(min_probability, non_excluded_probabilities[node] - level.lumping.staying_probabilities[node]);
    }
  });
  return std::max(min_probability, Rational{});
}

/// Returns the increase of the gap when the logarithm of the grading ratio is halved, on the penultimate mesh. A mode
/// that extends over the whole range exceeds its limit by a third of that increase.
Rational estimate_truncation_error(const MeshProblem& problem, Levels levels) {
  constexpr int reduced_grading_ratio = 1 << 10;
  Mesh mesh{problem.base, problem.flow, problem.options.function, reduced_grading_ratio};
  if (!mesh.has_open_end()) {
    return 0;
  }
  for (std::size_t level = 2; level < levels.size(); ++level) {
    mesh.bisect_all_cells();
  }
  const Amount excess =
      get_gap(analyze_level(problem, mesh.get_cells()).analysis) - get_gap(levels.last(2)[0].analysis);
  return excess.is_finite() ? std::max(excess.get_estimate(), Rational{}) : 1;
}

/// The minimum probability of leaving a point is in the spectrum of I - P, and near an isolated point it can be far
/// below the gap of each mesh. The minimum probability of a non-deterministic move bounds the essential spectrum.
Amount extrapolate_gap(const MeshProblem& problem, Levels levels, const JointMeasure& deterministic_flow) {
  Amount gap = extrapolate_corrected_quantity(levels, get_gap);
  if (!gap.is_finite()) {
    return gap;
  }
  const auto extrapolate_min_probability = [&](const JointMeasure& excluded_flow) {
    const Amount limit = extrapolate_levels(
        levels, [&](const MeshLevel& level) { return compute_min_move_probability(problem, level, excluded_flow); });
    return limit.is_finite() ? limit : gap;
  };
  const Amount min_move_probability = extrapolate_min_probability(JointMeasure{Measure{problem.flow.space()}});
  const Amount min_nondeterministic_probability =
      deterministic_flow.get_pieces().empty() ? min_move_probability : extrapolate_min_probability(deterministic_flow);
  const Rational lower =
      std::min({gap.get_lower_bound() - estimate_truncation_error(problem, levels),
                min_move_probability.get_lower_bound(), min_nondeterministic_probability.get_lower_bound()});
  return clamp_below(Amount::from_bounds(lower, std::min(gap.get_estimate(), min_move_probability.get_estimate()),
                                         std::min(gap.get_upper_bound(), min_move_probability.get_upper_bound())),
                     0);
}

/// Under deterministic moves the asymptotic variance increases irregularly, as the mesh resolves successive resonances.
Amount extrapolate_asymptotic_variance(Levels levels, bool has_deterministic_moves) {
  Amount limit = extrapolate_corrected_quantity(levels, get_asymptotic_variance);
  const Amount increase =
      get_asymptotic_variance(levels.back().analysis) - get_asymptotic_variance(levels.last(3)[0].analysis);
  if (!has_deterministic_moves || !increase.is_finite()) {
    return limit;
  }
  return limit + Amount::from_bounds(0, 0, 4 * abs(increase.get_estimate()));
}

bool has_converged(Levels levels) {
  const Analysis& last_analysis = levels.back().analysis;
  const auto is_accurate = [&](const QuantityGetter& get_quantity) {
    return extrapolate_quantity(levels, get_quantity).get_relative_error() <= convergence_tolerance;
  };
  return levels.size() >= min_converged_level_count && !levels.back().corrected_analysis &&
         is_accurate(&Analysis::move_rate) && (!last_analysis.spectral_gap || is_accurate(get_gap)) &&
         (!last_analysis.moments || is_accurate(get_asymptotic_variance));
}

}  // namespace

std::vector<MeshLevel> analyze_levels(const MeshProblem& problem) {
  Mesh mesh{problem.base, problem.flow, problem.options.function, Grading::default_tail_ratio};
  for (std::vector<MeshLevel> levels;; mesh.bisect_all_cells()) {
    const Lumping& lumping = levels.emplace_back(analyze_level(problem, mesh.get_cells())).lumping;
    const bool is_last_level =
        lumping.chain.get_transitions().get_atoms().size() + lumping.cells.size() > max_link_count ||
        lumping.cells.size() == lumping.cells.get_atom_count();
    // Convergence of the quantities that `has_converged` tests does not imply convergence of the distances.
    if (levels.size() >= 3 && (is_last_level || (!problem.options.start && has_converged(levels)))) {
      return levels;
    }
  }
}

Analysis extrapolate_analysis(const MeshProblem& problem, Levels levels) {
  const JointMeasure deterministic_flow = select_deterministic_flow(problem.flow);
  Analysis result = levels.back().analysis;
  result.move_rate = clamp_probability(extrapolate_quantity(levels, &Analysis::move_rate));
  if (result.spectral_gap) {
    result.spectral_gap = extrapolate_gap(problem, levels, deterministic_flow);
  }
  if (std::optional<Moments>& moments = result.moments) {
    moments->mean = extrapolate_quantity(levels, [](const Analysis& level) { return level.moments.value().mean; });
    moments->variance = clamp_below(
        extrapolate_quantity(levels, [](const Analysis& level) { return level.moments.value().variance; }), 0);
    moments->asymptotic_variance = extrapolate_asymptotic_variance(levels, !deterministic_flow.get_pieces().empty());
  }
  for (std::size_t i = 0; i < result.class_probabilities.size() && result.closed_classes > 1; ++i) {
    result.class_probabilities[i] = clamp_probability(extrapolate_quantity(levels, [&](const Analysis& level) {
      return level.closed_classes == result.closed_classes ? level.class_probabilities[i] : Amount::make_unknown();
    }));
  }
  return result;
}

}  // namespace hastings
