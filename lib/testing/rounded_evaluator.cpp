#include "rounded_evaluator.hpp"

#include <hastings/random/random.hpp>

namespace hastings {

std::shared_ptr<const StepModel> copy_step_model(const StepModel& model, std::vector<StepModel::Step> steps) {
  const auto copy = std::make_shared<StepModel>();
  copy->space = model.space;
  copy->finite_coordinates = model.finite_coordinates;
  copy->symbols = model.symbols;
  copy->symbol_conditions = model.symbol_conditions;
  copy->flats = model.flats;
  copy->target_location = model.target_location;
  copy->moves = model.moves;
  copy->is_sweep = steps.size() > 1;
  copy->steps = std::move(steps);
  return copy;
}

RoundedEvaluator::RoundedEvaluator(const StepModel& model)
    : model_{model}, evaluator_{model}, directions_{std::vector<double>(model.space.size())} {
  const std::size_t real_count = model.space.size() - model.finite_coordinates.size();
  Random random{1};
  for (std::size_t i = 0; i < (real_count > 1 ? 12U : 1U); ++i) {
    std::vector<double> direction(model.space.size());
    std::ranges::generate(direction,
                          [&] { return (i == 0 || random.uniform() < 0.5 ? 1 : -1) * random.uniform(0.7, 1); });
    directions_.push_back(direction);
    std::ranges::transform(direction, direction.begin(), std::negate{});
    directions_.push_back(direction);
  }
}

void RoundedEvaluator::load_state(std::size_t flat_index, std::span<const double> state) {
  std::ranges::copy(state, evaluator_.get_proposed().begin());
  evaluator_.apply_assignments(model_.flats[flat_index].dependent_coordinates);
  std::ranges::copy(evaluator_.get_proposed(), evaluator_.get_current().begin());
}

void RoundedEvaluator::load_pair(const Manifold& manifold, std::span<const double> pair) {
  const std::size_t size = model_.space.size();
  load_state(manifold.flat_index, pair.first(size));
  std::ranges::copy(pair.subspan(size), evaluator_.get_proposed().begin());
  if (manifold.branch != nullptr) {
    evaluator_.apply_assignments(manifold.branch->assignments);
  }
}

std::optional<std::size_t> RoundedEvaluator::find_proposed_flat() {
  try {
    const auto target = evaluator_.evaluate_target();
    return target ? std::optional{target->flat_index} : std::nullopt;
  } catch (const InputError&) {  // rounding can reach a pole of the density
    return std::nullopt;
  }
}

bool RoundedEvaluator::is_near_flat(std::size_t flat_index, std::span<const double> state,
                                    std::span<const double> errors) {
  const TargetFlat& flat = model_.flats[flat_index];
  const std::span<double> proposed = evaluator_.get_proposed();
  std::ranges::copy(state, proposed.begin());
  return std::ranges::all_of(flat.dependent_coordinates, [&](const VariableAssignment& assignment) {
    const std::size_t index = assignment.variable - state.size();
    const double value = assignment.value.evaluate(evaluator_.get_variables());
    double error = errors[index];
    for (const std::size_t i : flat.free_coordinates) {
      proposed[i] += errors[i];
      error += std::abs(assignment.value.evaluate(evaluator_.get_variables()) - value);
      proposed[i] = state[i];
    }
    return std::abs(value - state[index]) <= error;
  });
}

std::vector<RoundedEvaluator::FlatPoint> RoundedEvaluator::locate_state(std::span<const double> state,
                                                                        std::span<const double> errors,
                                                                        std::size_t max_count) {
  std::vector<FlatPoint> points;
  for (std::size_t flat_index = 0; flat_index < model_.flats.size() && points.size() < max_count; ++flat_index) {
    if (!is_near_flat(flat_index, state, errors)) {
      continue;
    }
    const std::span<double> proposed = evaluator_.get_proposed();
    for (const std::vector<double>& direction : directions_) {
      for (std::size_t i = 0; i < state.size(); ++i) {
        proposed[i] = state[i] + direction[i] * errors[i];
      }
      evaluator_.apply_assignments(model_.flats[flat_index].dependent_coordinates);
      if (find_proposed_flat() == flat_index) {
        points.push_back({flat_index, {proposed.begin(), proposed.end()}, &direction != directions_.data()});
        break;
      }
    }
  }
  return points;
}

void RoundedEvaluator::visit_vertices(const Manifold& manifold, const RoundedPair& pair, double radius,
                                      const std::function<void()>& visit) {
  std::vector<double> vertex = pair.values;
  const auto visit_variable = [&](std::size_t variable) {
    for (const double multiple : {-radius, radius}) {
      vertex[variable] = pair.values[variable] + multiple * pair.errors[variable];
      load_pair(manifold, vertex);
      visit();
    }
    vertex[variable] = pair.values[variable];
  };
  std::ranges::for_each(model_.flats[manifold.flat_index].free_coordinates, visit_variable);
  if (manifold.branch != nullptr) {
    std::ranges::for_each(manifold.branch->free_variables, visit_variable);
  }
}

double RoundedEvaluator::get_enclosing_radius(const Manifold& manifold) const {
  return static_cast<double>(model_.flats[manifold.flat_index].free_coordinates.size() +
                             (manifold.branch != nullptr ? manifold.branch->free_variables.size() : 0));
}

std::vector<RoundedPair::Estimate> RoundedEvaluator::estimate_values(
    const Manifold& manifold, const RoundedPair& pair, const std::function<void(std::vector<double>&)>& evaluate) {
  // The margin covers the terms of second order.
  constexpr double margin = 1.5;
  std::vector<double> values;
  load_pair(manifold, pair.values);
  evaluate(values);
  const std::size_t count = values.size();
  visit_vertices(manifold, pair, 1, [&] { evaluate(values); });
  std::vector<RoundedPair::Estimate> estimates(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto get_change = [&](std::size_t index) { return std::fmin(std::abs(values[index] - values[i]), HUGE_VAL); };
    estimates[i] = {values[i], std::isnan(values[i]) ? HUGE_VAL : 0};
    for (std::size_t k = count + i; k < values.size(); k += 2 * count) {
      estimates[i].error += margin * std::max(get_change(k), get_change(k + count));
    }
  }
  return estimates;
}

}  // namespace hastings
