#include "refinement.hpp"

#include <algorithm>
#include <hastings/check/balance.hpp>
#include <hastings/check/mixing.hpp>
#include <hastings/measure/derivative.hpp>

#include "exact/arb.hpp"
#include "extrapolation.hpp"
#include "kernel/reachable.hpp"
#include "measure/evaluator.hpp"
#include "mesh_distances.hpp"

namespace hastings {
namespace {

/// A proved bound of this relative width is preferred to any estimate.
constexpr double max_enclosure_error = 1e-3;
constexpr double max_law_change = 0.05;

/// Throws UnsupportedAnalysisError if a cell of `measure` has a dimension above 1, since `Mesh` refines only the first
/// free coordinate of a cell.
void validate_cell_dimensions(const Measure& measure) {
  if (std::ranges::any_of(measure.get_pieces().cells,
                          [](const Cell& cell) { return cell.region.get_dimension() > 1; })) {
    throw UnsupportedAnalysisError{
        "the kernel is not uniform between cells and has more than one real coordinate, so its efficiency cannot be "
        "computed; \"hastings sample\" estimates it"};
  }
}

/// Replaces the estimates that follow from the stationary law alone by their integrals.
void apply_exact_law(Analysis& analysis, const Measure& law, const JointMeasure& law_flow,
                     const AnalysisOptions& options) {
  const Amount mass = law.total_mass();
  analysis.stationary = {law, 1 / mass};
  if (const Amount rate = law_flow.total_mass() / mass;
      rate.get_relative_error() < std::max(analysis.move_rate.get_relative_error(), max_enclosure_error)) {
    analysis.move_rate = clamp_probability(rate);
  }
  if (analysis.moments && options.function) {
    // Moments are centred on the estimated mean, to avoid cancellation between approximate integrals.
    Moments& moments = *analysis.moments;
    const Rational center = moments.mean.is_finite() ? round_to_binary(moments.mean.get_estimate(), 64) : 0;
    const Function centered_function = *options.function - center;
    const Amount mean = compute_total_mass(reweight_pieces(law.get_pieces(), centered_function)) / mass;
    moments.mean = mean + center;
    moments.variance = clamp_below(
        compute_total_mass(reweight_pieces(law.get_pieces(), centered_function * centered_function)) / mass -
            mean * mean,
        0);
  }
}

/// Sets the error of the estimated law from its total variation distance to `previous_law`.
void add_estimated_law_error(Analysis& analysis, const ScaledMeasure& previous_law) {
  const auto normalize_law = [](const ScaledMeasure& law) {
    return round_to_binary(law.scale.get_estimate(), 53) * law.measure;
  };
  const double change = total_variation(normalize_law(previous_law), normalize_law(analysis.stationary)).to_double();
  if (!(change < max_law_change)) {
    throw UnsupportedAnalysisError{
        "the stationary law does not converge under mesh refinement, so the chain may have none; \"hastings sample\" "
        "simulates it"};
  }
  analysis.stationary.scale = analysis.stationary.scale * Amount::make_approximate(1, 2 * change + link_relative_error);
}

}  // namespace

Analysis analyze_by_refinement(const Kernel& kernel, const Measure& initial_measure, const AnalysisOptions& options,
                               std::optional<BalanceChecker>& cached_balance) {
  limits::steps.validate_count(options.steps);
  validate_cell_dimensions(initial_measure);
  const BalanceChecker& balance = cached_balance ? *cached_balance : cached_balance.emplace(kernel, initial_measure);
  const MixingResult mixing_result = check_mixing(kernel, initial_measure, balance.get_flow());
  if (mixing_result.has_classes_within_cells) {
    throw UnsupportedAnalysisError{"the chain has closed classes within its cells, and so no unique stationary law: " +
                                   mixing_result.irreducible.get_reason()};
  }
  const bool is_reversible = balance.decide_reversibility().verdict.holds();
  const bool is_invariant = is_reversible || balance.decide_invariance().verdict.holds();
  const std::optional<ScaledMeasure> alternative_law =
      is_invariant ? std::nullopt : reversible_law(kernel, initial_measure, balance.get_flow());
  const Measure law = (alternative_law ? alternative_law->measure : initial_measure)
                          .with_space(balance.get_flow().space().get_state_space());

  // Reachable states outside the support of `law` also need cells; their base mass is arbitrary.
  Measure base = add_start_atom(law, options);
  JointMeasure base_flow = alternative_law || options.start ? flow(base, kernel) : balance.get_flow();
  const bool can_leave_support = !compute_singular_destinations(base_flow, base).get_pieces().empty();
  if (can_leave_support) {
    const std::optional<Measure> reachable_support = find_reachable_support(kernel, base);
    if (!reachable_support) {
      throw UnsupportedAnalysisError{
          "the search for reachable states outside the target's support did not converge; \"hastings sample\" "
          "simulates the chain"};
    }
    validate_cell_dimensions(*reachable_support);
    base = base + compute_singular_part(*reachable_support, base);
    base_flow = flow(base, kernel);
  }
  if (base.total_mass().is_infinite()) {
    throw UnsupportedAnalysisError{
        "the invariant measure of the chain has infinite mass, so there is no stationary law to analyse"};
  }

  const bool has_detailed_balance = is_reversible || alternative_law;
  const MeshProblem problem{base,
                            base_flow,
                            initial_measure,
                            options,
                            has_detailed_balance ? ReversibilityHint::reversible_for_base : ReversibilityHint::none,
                            has_detailed_balance && !can_leave_support};
  const std::vector<MeshLevel> levels = analyze_levels(problem);
  const Analysis& previous_analysis = levels[levels.size() - 2].analysis;
  Analysis result = extrapolate_analysis(problem, levels);
  if (options.start) {
    result.distances = estimate_distances(std::span{levels}.last<3>(), *options.start, options.steps);
  }
  if (result.closed_classes != previous_analysis.closed_classes || result.period != previous_analysis.period) {
    throw UnsupportedAnalysisError{
        "the chain's closed classes or its period do not converge under mesh refinement; \"hastings sample\" simulates "
        "the chain"};
  }
  if ((is_invariant && !options.start) || ((is_invariant || alternative_law) && result.closed_classes == 1)) {
    apply_exact_law(result, law, alternative_law ? flow(law, kernel) : balance.get_flow(), options);
  } else {
    add_estimated_law_error(result, previous_analysis.stationary);
  }
  if (result.moments) {
    result.moments->efficiency = compute_efficiency(result.moments->variance, result.moments->asymptotic_variance);
  }
  if (mixing_result.irreducible.is_undecided()) {
    result.warnings.emplace_back(
        "the chain is not known to be irreducible, so it may have more closed classes than its cells show");
  }
  if (!result.spectral_gap.value_or(0).is_finite() || (result.moments && !result.moments->efficiency.is_finite())) {
    result.warnings.emplace_back(
        "a value reported as unknown did not converge under mesh refinement: the chain may mix very slowly, or not at "
        "all");
  }
  return result;
}

}  // namespace hastings
