#include "sampled_kernel.hpp"

#include <fmt/format.h>

#include <cmath>

#include "truncated_density.hpp"

namespace hastings {
namespace {

constexpr std::size_t tuning_draw_count = 128;
/// In the unit of MeteredEnvironment.
constexpr std::size_t coordinate_draw_cost = 10;

/// The mean squared jump of the coordinates that a step changes, in units of their spreads and at most 1. It is 0 for a
/// step that changes none.
double estimate_mobility(const StateSpace& space, const SampledKernel& kernel) {
  const std::vector<double> spreads = estimate_spreads(space, kernel);
  EvaluatedState current;
  std::vector<double> before;
  std::vector<double> after;
  double sum = 0;
  // A costly step gets fewer draws.
  constexpr std::size_t min_mobility_draw_count = 16;
  constexpr std::size_t max_mobility_cost = 500'000;
  const std::size_t max_cost = kernel.runner->get_cost() + max_mobility_cost;
  std::size_t draw_count = 0;
  for (; draw_count < (kernel.runner->get_cost() < max_cost ? tuning_draw_count : min_mobility_draw_count);
       ++draw_count) {
    kernel.draw_state(current);
    const std::optional<std::size_t> component = current.state.component;
    list_coordinates(space, current.state, before);
    kernel.apply_step(current);
    if (current.state.component != component) {
      sum += 1;
      continue;
    }
    list_coordinates(space, current.state, after);
    double step_sum = 0;
    double changed_count = 0;
    for (std::size_t i = 0; i < std::min(before.size(), spreads.size()); ++i) {
      if (const double jump = std::abs(after[i] - before[i]); jump > 0) {
        step_sum += jump < spreads[i] ? std::pow(jump / spreads[i], 2) : 1;
        ++changed_count;
      }
    }
    sum += step_sum / std::max(changed_count, 1.0);
  }
  return sum / static_cast<double>(draw_count);
}

}  // namespace

std::vector<double> estimate_spreads(const StateSpace& space, const SampledKernel& kernel) {
  std::vector<std::vector<double>> columns;
  EvaluatedState current;
  std::vector<double> coordinates;
  for (std::size_t draw = 0; draw < tuning_draw_count; ++draw) {
    kernel.draw_state(current);
    list_coordinates(space, current.state, coordinates);
    columns.resize(std::max(columns.size(), coordinates.size()));
    for (std::size_t i = 0; i < coordinates.size(); ++i) {
      columns[i].push_back(coordinates[i]);
    }
  }
  std::vector<double> spreads;
  for (std::vector<double>& column : columns) {
    std::ranges::sort(column);
    spreads.push_back(column[3 * column.size() / 4] - column[column.size() / 4]);
  }
  return spreads;
}

SampledKernel make_built_in_kernel(const StepTrial& trial, const TargetShape& shape, std::uint64_t seed) {
  const auto target = std::make_shared<BuiltInTarget>(trial.problem.space, shape, trial.seed);
  SampledKernel kernel{std::make_unique<StepRunner>(
      trial, Random{seed}, "the built-in target with " + shape.format_description(),
      [target](const FlatState<double>& state) { return target->compute_log_density(state); })};
  StepRunner& runner = *kernel.runner;
  kernel.draw_state = [target, &runner, random = Random{seed, 1}](EvaluatedState& draw) mutable {
    draw.log_density = -std::numeric_limits<double>::infinity();
    while (std::isinf(draw.log_density)) {
      target->draw_state(draw.state, random);
      runner.add_cost(coordinate_draw_cost * (draw.state.integers.size() + draw.state.reals.size()));
      draw.log_density = runner.compute_log_density(draw.state);
    }
    runner.record_draw(draw.state);
  };
  kernel.apply_step = [&runner](EvaluatedState& current) { runner.apply_step(current); };
  return kernel;
}

SampledKernel make_truncated_kernel(const StepTrial& trial, std::uint64_t seed) {
  SampledKernel kernel{std::make_unique<StepRunner>(trial, Random{seed}, "the given density")};
  StepRunner& runner = *kernel.runner;
  const auto density = std::make_shared<TruncatedDensity>(trial.problem.space, runner, Random{seed, 1});
  kernel.retained_fraction = density->get_retained_fraction();
  if (density->get_acceptance_rate() == 0) {
    return kernel;
  }
  kernel.draw_state = [density, &runner](EvaluatedState& draw) {
    density->draw_state(draw);
    runner.record_draw(draw.state);
  };
  if (trial.problem.property != StepProperty::invariance) {
    kernel.apply_step = [density, &runner, next = EvaluatedState{}](EvaluatedState& current) mutable {
      next = current;
      runner.apply_step(next);
      if (density->draw_retention(next)) {
        std::swap(current, next);
      }
    };
    return kernel;
  }
  // The mean length of an excursion is 1 / (the retained fraction).
  kernel.apply_step = [density, &runner, budget = std::size_t{1'000'000}](EvaluatedState& current) mutable {
    budget += 10;
    runner.apply_step(current);
    while (!density->draw_retention(current)) {
      if (--budget == 0) {
        throw EarlyVerdict{Verdict::make_undecided(
            "the test has no power: the chain stays where the given density is far above its approximation")};
      }
      runner.apply_step(current);
    }
  };
  return kernel;
}

TargetShape tune_shape(const StepTrial& trial, TargetShape shape, std::uint64_t seed) {
  // All candidates use the same random numbers, so a parameter without effect changes nothing.
  const auto estimate_candidate = [&](const TargetShape& candidate) {
    return estimate_mobility(trial.problem.space, make_built_in_kernel(trial, candidate, seed));
  };
  double mobility = estimate_candidate(shape);
  // Returns whether the parameter changed. While no step has moved, the search continues to the limit.
  const auto search_parameter = [&](double TargetShape::*parameter, double factor, int max_change_count) {
    constexpr double min_gain = 1.2;
    constexpr double sufficient_mobility = 0.2;
    const double initial_value = shape.*parameter;
    TargetShape candidate = shape;
    for (int count = 0, miss_count = 0; count < max_change_count && miss_count < 2 && mobility < sufficient_mobility;
         ++count) {
      candidate.*parameter *= factor;
      if (const double candidate_mobility = estimate_candidate(candidate); candidate_mobility > min_gain * mobility) {
        mobility = candidate_mobility;
        shape = candidate;
        miss_count = 0;
      } else if (mobility > 0) {
        ++miss_count;
      }
    }
    return shape.*parameter != initial_value;
  };
  if (!search_parameter(&TargetShape::scale, 3, 20)) {
    search_parameter(&TargetShape::scale, 1.0 / 3, 20);
  }
  search_parameter(&TargetShape::concentration, 3, 13);
  // A long trajectory along the vector field is rarely accepted on an unrelated target.
  if (shape.anchor == TargetShape::Anchor::interior) {
    const TargetShape aligned{.follows_gradient = true};
    return estimate_candidate(aligned) > 4 * mobility ? aligned : shape;
  }
  return shape;
}

}  // namespace hastings
