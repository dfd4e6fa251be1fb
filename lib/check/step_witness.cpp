#include "step_witness.hpp"

#include <fmt/format.h>

#include "model/model_problem.hpp"
#include "prover/density_increase.hpp"
#include "prover/prover.hpp"

namespace hastings {

namespace {

/// The prover's points have short decimal expansions.
void append_decimal_values(const std::vector<double>& values, Point& point) {
  for (const double value : values) {
    point.push_back(Rational::parse(fmt::format("{:.15g}", value)).value());
  }
}

}  // namespace

Verdict name_witness(const StepModel& model, std::size_t step_index, Verdict verdict) {
  if (!verdict.has_witness() || !verdict.witness().replay) {
    return verdict;
  }
  Witness::Replay replay = *verdict.witness().replay;
  replay.state = expand_problem_state(model, replay.state);
  replay.next_state = expand_problem_state(model, replay.next_state);
  Point point;
  append_decimal_values(replay.state, point);
  append_decimal_values(replay.next_state, point);
  const std::vector<std::size_t>& move_indices = model.steps[step_index].move_indices;
  std::span<const double> draws{replay.draws};
  const bool has_selection = !model.is_selection_certain(step_index);
  const StepMove& move = model.moves[move_indices.at(has_selection ? static_cast<std::size_t>(draws[0]) : 0)];
  draws = draws.subspan(has_selection ? 1 : 0);
  std::vector<std::string> items;
  for (std::size_t i = 0; i < move.draws.size(); ++i) {
    if (!move.draws[i].name.empty()) {
      items.push_back(fmt::format("{} = {:.15g}", move.draws[i].name, draws[i]));
    }
  }
  if (!items.empty()) {
    verdict.add_note(Verdict::Note::Topic::draws, fmt::to_string(fmt::join(items, ", ")));
  }
  return verdict.set_move({move.name, move.origin.location})
      .set_witness({.space = model.space.pairs(), .point = std::move(point), .replay = std::move(replay)});
}

std::optional<Verdict> refute_step_invariance(const StepModel& model, Rule::Kind rule) {
  std::optional<prover::DensityIncrease> increase;
  try {
    prover::inspect_trace(make_model_problem(model, {ProblemKind::whole_step, 0, rule}),
                          [&](const prover::Trace& trace) { increase = find_density_increase(trace); });
  } catch (const Undecidable&) {
    return std::nullopt;
  }
  if (!increase) {
    return std::nullopt;
  }
  std::vector<double> values{increase->stratum.integers.begin(), increase->stratum.integers.end()};
  values.insert(values.end(), increase->reals.begin(), increase->reals.end());
  Witness witness{model.space};
  append_decimal_values(expand_problem_state(model, values), witness.point);
  Verdict verdict = Verdict::make_refuted("one step increases the density near the witness", std::move(witness));
  for (const auto& [name, value] : increase->parameters) {
    verdict.add_note(Verdict::Note::Topic::instance, fmt::format("{} = {}", name, value));
  }
  return verdict;
}

}  // namespace hastings
