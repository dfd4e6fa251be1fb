#include "step_chain.hpp"

#include <fmt/format.h>

namespace hastings {

StepChain::StepChain(std::shared_ptr<const CompiledStepModel> compiled_model, LogDensity log_density)
    : compiled_model_{std::move(compiled_model)},
      model_{&compiled_model_->get_model()},
      evaluator_{*model_},
      current_{evaluator_.get_current()},
      proposed_{evaluator_.get_proposed()},
      tallies_(compiled_model_->get_move_table().names.size()),
      tally_indices_(model_->moves.size()),
      log_density_{std::move(log_density)},
      is_free_(model_->space.size()) {
  for (std::size_t step_index = 0; step_index < model_->steps.size(); ++step_index) {
    const std::vector<std::size_t>& move_indices = model_->steps[step_index].move_indices;
    for (std::size_t i = 0; i < move_indices.size(); ++i) {
      tally_indices_[move_indices[i]] = compiled_model_->get_move_table().indices_by_step[step_index][i];
    }
  }
}

void StepChain::set_values(std::span<const double> values) {
  std::ranges::copy(values, proposed_.begin());
  std::optional<Target> target = evaluator_.evaluate_target();
  if (!target) {
    throw InputError{
        fmt::format("the start state {} is outside the target's support: the density is 0 or undefined there",
                    model_->format_values(values))};
  }
  if (log_density_) {
    target->log_density = validate_initial_density(evaluate_user_density(target->flat_index)).log();
  }
  std::ranges::copy(proposed_, current_.begin());
  target_ = *target;
}

ModelState StepChain::get_state() const {
  return {make_state_flat(*model_, current_, list_flat_equations(*model_, model_->flats[target_.flat_index])),
          {current_.begin(), current_.end()}};
}

[[gnu::noinline]] double StepChain::evaluate_user_density(std::size_t flat_index) {
  std::ranges::fill(is_free_, 0);
  for (const std::size_t index : model_->flats[flat_index].free_coordinates) {
    is_free_[index] = 1;
  }
  return log_density_({proposed_, is_free_});
}

[[gnu::noinline]] void StepChain::count_unsupported_proposal(Tally& tally) const {
  const bool is_in_ranges = std::ranges::all_of(model_->finite_coordinates, [&](std::size_t index) {
    const Coordinate& coordinate = model_->space.get_coordinate(index);
    return proposed_[index] >= static_cast<double>(coordinate.first) &&
           proposed_[index] <= static_cast<double>(coordinate.last);
  });
  if (is_in_ranges) {
    ++tally.proposed;
    tally.not_a_number += std::ranges::any_of(proposed_, [](double value) { return std::isnan(value); }) ? 1U : 0U;
  }
}

}  // namespace hastings
