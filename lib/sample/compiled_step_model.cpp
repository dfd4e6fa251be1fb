#include "compiled_step_model.hpp"

#include <fmt/format.h>

namespace hastings {
namespace {

void require_derived_factor(const StepModel& model, std::size_t step_index) {
  try {
    std::ignore = model.get_derived_factor(step_index);
  } catch (const Undecidable& error) {
    throw Undecidable{
        fmt::format("{}: {}{}", model.moves[model.steps[step_index].move_indices.front()].origin.location.to_string(),
                    error.what(), model.rule.needs_densities() ? ", and use the rule metropolis or barker" : "")};
  }
}

}  // namespace

CompiledStepModel::CompiledStepModel(std::shared_ptr<const StepModel> model)
    : model_{std::move(model)}, set_move_draws_{*model_} {
  model_->require_symbol_values("sample");
  model_->require_target();
  for (std::size_t step_index = 0; step_index < model_->steps.size(); ++step_index) {
    if (!model_->has_coded_factors() && model_->rule.kind != Rule::Kind::custom) {
      require_derived_factor(*model_, step_index);
    }
    move_table_.indices_by_step.emplace_back();
    for (const std::size_t move_index : model_->steps[step_index].move_indices) {
      move_table_.add_move(model_->moves[move_index].name);
    }
  }
}

const StartDraws& CompiledStepModel::get_start_draws() const {
  const std::scoped_lock lock{mutex_};
  return start_draws_ ? *start_draws_ : start_draws_.emplace(*model_);
}

}  // namespace hastings
