#include "step_runner.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "sample/state_chart.hpp"

namespace hastings {
namespace {

/// The distance from the boundary that rounding can cover, relative to the distance from the centre of the draws.
constexpr double boundary_fraction = 1e-9;
/// A correct step takes no more states to the boundary than there are draws near it. These bounds leave room for
/// several steps from each draw, and for a probability of exceeding them that is far below any false-alarm rate.
constexpr std::size_t max_unexplained_boundary_steps = 200;
constexpr std::size_t max_boundary_steps_per_draw = 20;

}  // namespace

StepRunner::StepRunner(const StepTrial& trial, Random random, std::string target_name,
                       prover::NumericEnvironment::LogDensity log_density)
    : problem_{trial.problem},
      deadline_{trial.deadline},
      target_name_{std::move(target_name)},
      random_{random},
      environment_{problem_, {prover::Instance::Kind::bounded, trial.seed}, random_, deadline_, std::move(log_density)},
      meter_{environment_, problem_.space, deadline_},
      centers_(problem_.space.components.size()) {}

std::size_t StepRunner::get_cost() const {
  const auto& get_user_cost = problem_.instrumentation.get_cost;
  return meter_.get_cost() + (get_user_cost ? get_user_cost() : 0);
}

double StepRunner::compute_log_density(const FlatState<double>& state) {
  deadline_.throw_if_expired();
  const double log_density = meter_.compute_log_density(state);
  return std::isfinite(log_density) ? log_density : -std::numeric_limits<double>::infinity();
}

bool StepRunner::is_supported_after_shift(FlatState<double> state, double fraction) {
  if (!state.component || *state.component >= centers_.size() ||
      centers_[*state.component].size() != state.reals.size()) {
    return false;
  }
  for (std::size_t i = 0; i < state.reals.size(); ++i) {
    double& value = state.reals[i];
    const double difference = centers_[*state.component][i] - value;
    const double shifted = value + fraction * difference;
    value = shifted != value ? shifted : std::nextafter(value, fraction > 0 ? value + difference : value - difference);
  }
  return std::isfinite(compute_log_density(state));
}

void StepRunner::record_draw(const FlatState<double>& state) {
  ++draw_count_;
  if (boundary_step_count_ > 0 && !is_supported_after_shift(state, -boundary_fraction)) {
    ++boundary_draw_count_;
  }
  std::vector<double>& center = centers_[state.component.value()];
  if (center.empty()) {
    center = state.reals;
  }
  std::ranges::transform(center, state.reals, center.begin(),
                         [](double mean, double value) { return mean + (value - mean) / 64; });
}

void StepRunner::apply_step(EvaluatedState& current) {
  const Random initial_random = random_;
  next_ = current.state;
  const double log_ratio = [&] {
    const StepEnvironment<double>::Scope scope{meter_};
    return problem_.numeric.run_step(next_, meter_);
  }();
  const bool is_unchanged = next_.component == current.state.component && next_.integers == current.state.integers &&
                            next_.reals == current.state.reals;
  if (is_unchanged) {
    deadline_.throw_if_expired();
  }
  const double log_density = is_unchanged ? current.log_density : compute_log_density(next_);
  if (problem_.property == StepProperty::hastings_ratio) {
    if (std::isfinite(log_density) && std::isnan(log_ratio)) {
      throw_failure("the log Hastings ratio is NaN between two states of the support", current.state, initial_random);
    }
    if (!(-random_.exponential() < log_density - current.log_density + log_ratio)) {
      return;
    }
  } else if (!std::isfinite(log_density)) {
    if (!is_supported_after_shift(next_, boundary_fraction)) {
      throw_failure("the step leaves the support of the target", current.state, initial_random);
    }
    if (++boundary_step_count_ > max_unexplained_boundary_steps + max_boundary_steps_per_draw * boundary_draw_count_) {
      throw_failure("the step ends on the boundary of the support more often than rounding explains", current.state,
                    initial_random);
    }
    return;
  }
  std::swap(current.state, next_);
  current.log_density = log_density;
}

void StepRunner::throw_failure(const std::string& reason, const FlatState<double>& state,
                               const Random& initial_random) {
  Witness::Replay replay;
  list_coordinates(problem_.space, state, replay.state);
  list_coordinates(problem_.space, next_, replay.next_state);

  random_ = initial_random;
  next_ = state;
  const std::size_t raw_draw_count = environment_.get_raw_draw_count();
  std::vector<prover::DrawRecord<double>> records;
  environment_.replay_step(next_, records);
  std::vector<double> replayed_state;
  list_coordinates(problem_.space, next_, replayed_state);
  const bool is_replayable = environment_.get_raw_draw_count() == raw_draw_count &&
                             std::ranges::equal(replayed_state, replay.next_state, [](double a, double b) {
                               return a == b || (std::isnan(a) && std::isnan(b));
                             });
  Verdict verdict = Verdict::make_refuted(reason).add_note(Verdict::Note::Topic::coverage, target_name_);
  if (is_replayable) {
    for (const prover::DrawRecord<double>& record : records) {
      replay.draws.insert(replay.draws.end(), record.values.begin(), record.values.end());
    }
  } else {
    verdict.add_note(Verdict::Note::Topic::replay,
                     "the witness has no draws, since the step uses raw engine output or an input besides its source");
  }
  throw EarlyVerdict{verdict.set_witness({.replay = std::move(replay)})};
}

void StepRunner::account_for_rounding(Verdict& verdict) const {
  if (boundary_step_count_ == 0) {
    return;
  }
  const std::string description =
      fmt::format("{} step(s) ended within rounding of the support's boundary, and were undone", boundary_step_count_);
  // Undoing them preserves reversibility, but not invariance.
  if (verdict.fails() && problem_.property == StepProperty::invariance) {
    constexpr double min_error_ratio = 20;
    const Verdict::Mismatch& mismatch = verdict.get_mismatch().value();
    if (std::abs(std::get<double>(mismatch.actual) - std::get<double>(mismatch.expected)) <
        min_error_ratio * static_cast<double>(boundary_step_count_) / static_cast<double>(draw_count_)) {
      throw EarlyVerdict{verdict.set_undecided(description + ", which could explain the finding")};
    }
  }
  if (verdict.holds() && boundary_draw_count_ == 0) {
    throw EarlyVerdict{Verdict::make_undecided(description + "; no exact draw was that near it")};
  }
  verdict.add_note(Verdict::Note::Topic::caution, description);
}

}  // namespace hastings
