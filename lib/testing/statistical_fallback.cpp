#include "statistical_fallback.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <set>

#include "black_box_tests.hpp"
#include "partition.hpp"
#include "sampled_kernel.hpp"

namespace hastings {
namespace {

struct TargetPlan {
  TargetShape shape;
  bool is_tuned;
  /// Several steps accumulate an error and expose a cache, but one step shows best that a sweep is not reversible.
  std::size_t step_count;
};

/// The last target covers the states of magnitude 1, even if the steps are much smaller. A given density is tested
/// with the first two step counts.
constexpr std::array target_plans{
    TargetPlan{{.correlation = 0.5}, true, 3},
    TargetPlan{{.correlation = 0.9, .anchor = TargetShape::Anchor::lower}, true, 1},
    TargetPlan{{.correlation = 0.3, .anchor = TargetShape::Anchor::upper, .has_plateau = true}, true, 2},
    TargetPlan{{.correlation = 0.7}, false, 1}};
constexpr std::size_t given_density_trial_count = 2;
/// With more coordinates, fitting a given density costs more than testing it, so it is tested once.
constexpr std::size_t max_refitted_coordinate_count = 32;

/// A later round costs as much as four first rounds. With this limit, fewer than 2% of the targets need one.
constexpr int max_fallback_round_count = 4;

/// With less of a given density's mass, a test can fail but not pass.
constexpr double min_retained_fraction = 0.5;

struct TargetResult {
  std::string target_name;
  /// Empty for a given density.
  std::string shape_description;
  BlackBoxResult test;
};

std::size_t count_max_coordinates(const StateSpace& space) {
  std::size_t max_count = 0;
  for (const StateComponent& component : space.components) {
    std::size_t count = 0;
    for (const StateBlock& block : component) {
      count += block.size;
    }
    max_count = std::max(max_count, count);
  }
  return max_count;
}

/// The distinct names that the components give to coordinate `index`.
std::string join_coordinate_names(const StepProblem& problem, std::size_t index) {
  std::set<std::string> names;
  for (const std::vector<std::string>& component_names : problem.coordinate_names) {
    if (index < component_names.size()) {
      names.insert(component_names[index]);
    }
  }
  return fmt::to_string(fmt::join(names, " or "));
}

/// The statistics of a state: its coordinates, its log density, a weighted sum if there are more than two coordinates,
/// and its component if there are several.
///
/// They are rounded to a fine grid. Otherwise the rank test would detect the bias of a rounding error, as in
/// 10 * (0.1 * x).
class StateObserver {
 public:
  StateObserver(const StateSpace& space, const SampledKernel& kernel)
      : space_{space}, grid_widths_{estimate_spreads(space, kernel)} {
    grid_widths_.resize(count_max_coordinates(space));
    for (double& width : grid_widths_) {
      width = std::isnormal(width) ? std::ldexp(relative_grid_width, std::ilogb(width)) : 0;
    }
  }

  [[nodiscard]] std::vector<std::string> list_names(const StepProblem& problem) const {
    std::vector<std::string> names;
    names.reserve(grid_widths_.size());
    for (std::size_t i = 0; i < grid_widths_.size(); ++i) {
      names.push_back(!problem.coordinate_names.empty() ? join_coordinate_names(problem, i)
                      : grid_widths_.size() == 1        ? "x"
                                                        : fmt::format("x[{}]", i));
    }
    names.emplace_back("the log density");
    if (grid_widths_.size() > 2) {
      names.emplace_back("the sum of the scaled coordinates");
    }
    if (space_.components.size() > 1) {
      names.emplace_back("the component");
    }
    return names;
  }

  void observe_state(const EvaluatedState& current, std::vector<double>& values) const {
    list_coordinates(space_, current.state, values);
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = round_to_grid(values[i], grid_widths_[i]);
      sum += grid_widths_[i] > 0 ? values[i] / grid_widths_[i] * relative_grid_width : 0;
    }
    values.resize(grid_widths_.size(), absent_value);
    values.push_back(round_to_grid(current.log_density, relative_grid_width));
    if (grid_widths_.size() > 2) {
      values.push_back(sum);
    }
    if (space_.components.size() > 1) {
      values.push_back(static_cast<double>(current.state.component.value()));
    }
  }

 private:
  static constexpr double relative_grid_width = 0x1p-14;

  /// Adding 0 turns -0 into 0.
  static double round_to_grid(double value, double width) {
    return (std::abs(value) < 0x1p52 * width ? std::rint(value / width) * width : value) + 0.0;
  }

  const StateSpace& space_;
  std::vector<double> grid_widths_;
};

constexpr std::size_t pilot_run_count = 32;

/// The mean cost of an exact draw, `step_count` steps and their statistics, in the unit of MeteredEnvironment.
double estimate_run_cost(const StateSpace& space, const SampledKernel& kernel, std::size_t step_count) {
  const std::size_t initial_cost = kernel.runner->get_cost();
  EvaluatedState current;
  for (std::size_t run = 0; run < pilot_run_count; ++run) {
    kernel.draw_state(current);
    for (std::size_t step = 0; step < step_count; ++step) {
      kernel.apply_step(current);
    }
  }
  // The statistics are of each coordinate and of each pair.
  const auto coordinate_count = static_cast<double>(count_max_coordinates(space));
  return static_cast<double>(kernel.runner->get_cost() - initial_cost) / pilot_run_count +
         coordinate_count * (16 + coordinate_count / 8);
}

/// Reduces the draws in inverse proportion to the cost of a run. A costly run is first reduced to one step. The test
/// does not reuse the pilot runs, so its false-alarm rate is unaffected.
TestOptions scale_test_options(TestOptions options, const StepTrial& trial, const SampledKernel& kernel) {
  const StepProblem& problem = trial.problem;
  constexpr double max_full_size_cost = 320;
  // Further steps accumulate an error of invariance, but obscure the order of a sweep.
  const double max_multiple_step_cost =
      (problem.property == StepProperty::detailed_balance ? 4 : 64) * max_full_size_cost;
  // Enough for a detectable change below 1/2.
  constexpr std::size_t min_target_draw_count = 600;
  double cost = 0;
  double run_seconds = 0;
  const auto run_pilot = [&] {
    const double initial_seconds = trial.deadline.get_remaining_seconds();
    cost = estimate_run_cost(problem.space, kernel, options.steps);
    run_seconds = (initial_seconds - trial.deadline.get_remaining_seconds()) / pilot_run_count;
  };
  run_pilot();
  if (cost > max_multiple_step_cost && options.steps > 1) {
    options.steps = 1;
    run_pilot();
  }
  double draw_count = static_cast<double>(options.draws) * max_full_size_cost / std::max(cost, max_full_size_cost);
  // One line of an interpreted step can take any time, so its first round must also leave time for the others.
  if (problem.instrumentation.get_cost && run_seconds > 0) {
    constexpr double max_time_fraction = 1.0 / 6;
    draw_count = std::clamp(max_time_fraction * trial.deadline.get_remaining_seconds() / run_seconds, 0.0, draw_count);
  }
  options.draws = std::max(static_cast<std::size_t>(draw_count), std::min(options.draws, min_target_draw_count));
  return options;
}

BlackBoxResult test_kernel(const StepTrial& trial, const SampledKernel& kernel, TestOptions options) {
  const StepProblem& problem = trial.problem;
  if (!kernel.draw_state) {
    return {Verdict::make_undecided("the test found no state at which the given log density is finite")};
  }
  options = scale_test_options(options, trial, kernel);
  const StateObserver observer{problem.space, kernel};
  EvaluatedState initial;
  EvaluatedState current;
  const BlackBox box{observer.list_names(problem),
                     [&] {
                       kernel.draw_state(initial);
                       current = initial;
                     },
                     [&] { current = initial; }, [&] { kernel.apply_step(current); },
                     [&](Observation& observation) { observer.observe_state(current, observation.elements); }};
  BlackBoxResult result = problem.property == StepProperty::invariance
                              ? run_two_sample_test(box, options, max_fallback_round_count)
                              : run_rank_test(box, options, max_fallback_round_count);
  Verdict& verdict = result.verdict;
  if (verdict.is_undecided()) {
    verdict.set_reason("the test has no power: the steps rarely change the state, or draw_count is too small");
  } else if (verdict.holds() && kernel.retained_fraction < min_retained_fraction) {
    verdict = Verdict::make_undecided(
        "the test has no power: the given density is too far from its approximation to be sampled by rejection");
  } else if (verdict.holds() && problem.numeric.compute_log_density) {
    verdict.add_note(Verdict::Note::Topic::coverage,
                     fmt::format("about {:.0f}% of the mass in the modes that a pilot run found",
                                 std::floor(100 * kernel.retained_fraction)));
  }
  kernel.runner->account_for_rounding(verdict);
  return result;
}

/// Holds if the test had power on some target, and then describes the weakest such test. None of `results` fails.
Verdict combine_verdicts(StepProperty property, const std::vector<TargetResult>& results) {
  const TargetResult* weakest = nullptr;
  std::vector<std::string> shapes;
  for (const TargetResult& result : results) {
    if (result.test.verdict.holds()) {
      shapes.push_back(result.shape_description);
      if (weakest == nullptr || result.test.detectable_change > weakest->test.detectable_change) {
        weakest = &result;
      }
    }
  }
  if (weakest == nullptr) {
    return results.front().test.verdict;
  }
  const bool has_several_shapes = shapes.size() > 1 && !shapes.front().empty();
  Verdict combined = Verdict::make_no_fault_found(fmt::format(
      "{}, on {}",
      property == StepProperty::invariance       ? "the two-sample test of invariance"
      : property == StepProperty::hastings_ratio ? "the rank test of the Metropolis-Hastings step's reversibility"
                                                 : "the rank test of reversibility",
      has_several_shapes ? fmt::format("the built-in targets with {}", fmt::join(shapes, "; "))
                         : weakest->target_name));
  combined.add_note(Verdict::Note::Topic::power,
                    (shapes.size() > 1 ? "in the weakest test, " : "") + weakest->test.verdict.get_reason());
  for (const auto& [topic, text] : weakest->test.verdict.get_notes()) {
    if (topic != Verdict::Note::Topic::power) {
      combined.add_note(topic, text);
    }
  }
  for (const TargetResult& result : results) {
    if (!result.test.verdict.holds()) {
      combined.add_note(Verdict::Note::Topic::caution,
                        fmt::format("on {}: {}", result.target_name, result.test.verdict.get_reason()));
    }
  }
  return combined;
}

}  // namespace

Verdict test_step(const StepProblem& problem, const StepOptions& options, const prover::Deadline& deadline) {
  const bool is_density_given = static_cast<bool>(problem.numeric.compute_log_density);
  const std::size_t trial_count = !is_density_given ? target_plans.size()
                                  : count_max_coordinates(problem.space) > max_refitted_coordinate_count
                                      ? 1
                                      : given_density_trial_count;
  Random seeds{options.seed};
  std::vector<TargetResult> results;
  // An undecided verdict that a pass on another target cannot outweigh.
  std::optional<Verdict> blocking_verdict;
  for (const auto& [initial_shape, is_tuned, step_count] : std::span{target_plans}.first(trial_count)) {
    const StepTrial trial{problem, deadline, seeds()};
    const std::uint64_t pilot_seed = seeds();
    try {
      const TargetShape shape =
          is_tuned && !is_density_given ? tune_shape(trial, initial_shape, pilot_seed) : initial_shape;
      const SampledKernel kernel =
          is_density_given ? make_truncated_kernel(trial, seeds()) : make_built_in_kernel(trial, shape, seeds());
      BlackBoxResult test =
          test_kernel(trial, kernel,
                      {.draws = (options.draw_count - 1) / trial_count + 1,
                       .steps = step_count,
                       .seed = seeds(),
                       .false_alarm_rate = options.false_alarm_rate / static_cast<double>(trial_count)});
      if (test.verdict.fails()) {
        return test.verdict.add_note(Verdict::Note::Topic::coverage, kernel.runner->get_target_name());
      }
      results.push_back(
          {kernel.runner->get_target_name(), is_density_given ? "" : shape.format_description(), std::move(test)});
    } catch (const EarlyVerdict& early) {
      if (early.verdict.fails()) {
        return early.verdict;
      }
      blocking_verdict = early.verdict;
    }
  }
  return blocking_verdict ? *blocking_verdict : combine_verdicts(problem.property, results);
}

}  // namespace hastings
