#include "tail_conductance.hpp"

#include <fmt/format.h>

#include <hastings/random/random.hpp>

#include "model/step_evaluator.hpp"

namespace hastings {
namespace {

/// In widths of the mesh.
constexpr double tail_probe_distance = 1e3;
constexpr int tail_probe_count = 20'000;
/// Covers the constants of the inequality, and the error of the simulation.
constexpr double max_gap_to_conductance_ratio = 8;

/// The mean of acceptance * min(1, |change of the log density|) from `state`, summed over the sweep. Empty if `state`
/// is outside the support, or if the density is flat there.
std::optional<double> estimate_tail_conductance(const StepModel& model, Rule::Kind rule,
                                                const std::vector<double>& state) {
  StepEvaluator<double> evaluator{model};
  std::ranges::copy(state, evaluator.get_current().begin());
  std::ranges::copy(state, evaluator.get_proposed().begin());
  const auto current = evaluator.evaluate_target();
  Random random{1};
  // One more than observed, since a probability below the reciprocal of the count may go unseen.
  double sum = 1;
  bool is_flat = true;
  for (std::size_t step_index = 0; current && step_index < model.steps.size(); ++step_index) {
    for (int i = 0; i < tail_probe_count; ++i) {
      const std::optional<std::size_t> move = evaluator.select_move(step_index, random);
      const bool has_proposal =
          move && evaluator.propose_state(*move, random, [](std::size_t /*index*/) { return false; });
      if (const auto proposed = has_proposal ? evaluator.evaluate_target() : std::nullopt) {
        const double change = std::abs(proposed->log_density - current->log_density);
        sum += evaluator.compute_acceptance(rule, step_index, *move, *current, *proposed).to_double() *
               std::min(1.0, change);
        is_flat = is_flat && change == 0;
      }
    }
  }
  return is_flat ? std::nullopt : std::optional{sum / tail_probe_count};
}

}  // namespace

void validate_gap_in_tails(const StepModel& model, Rule::Kind rule, Analysis& analysis) {
  const std::vector<Cell>& cells = analysis.stationary.measure.get_pieces().cells;
  if (!analysis.spectral_gap || !analysis.spectral_gap->is_finite() || cells.empty() ||
      std::ranges::any_of(model.moves, [](const StepMove& move) { return move.set_move.has_value(); })) {
    return;
  }
  const std::size_t index = cells.front().region.get_flat().get_free_coordinates().front();
  const Interval range = compute_coordinate_range(cells, index);
  const double width = (range.upper.value - range.lower.value).to_double();
  for (const int direction : {-1, 1}) {
    std::vector<double> state;
    state.reserve(model.space.size());
    for (std::size_t i = 0; i < model.space.size(); ++i) {
      state.push_back(
          get_midpoint((direction < 0 ? cells.front() : cells.back()).region.compute_enclosure(i)).to_double());
    }
    state[index] += direction * tail_probe_distance * width;
    std::optional<double> conductance;
    try {
      conductance = estimate_tail_conductance(model, rule, state);
    } catch (const InputError&) {
      continue;  // A formula overflowed.
    }
    if (conductance && analysis.spectral_gap->to_double() > max_gap_to_conductance_ratio * *conductance) {
      analysis.warnings.push_back(
          fmt::format("the chain hardly returns from {}, so its gap is unknown and may be 0. The gap {:.4g} and the "
                      "asymptotic variance "
                      "hold only where the target has all but exp(-36) of its mass",
                      model.format_values(state), analysis.spectral_gap->to_double()));
      analysis.spectral_gap = Amount::make_unknown();
      return;
    }
  }
}

}  // namespace hastings
