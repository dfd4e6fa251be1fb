// Turns the description of a move into the draws and assignments of a StepMove.
#pragma once

#include "step_model.hpp"

namespace hastings {

struct StepMoveDescription {
  /// Its `factor` is absent if `log_factor` is set.
  MoveDescription move;
  /// In order of evaluation; absent if the move has no key "draw".
  std::optional<std::vector<MoveDraw>> draws{};
  std::optional<Expression> log_factor{};
};

/// `model` must have its space and its symbols. `build_kernel` is called for a SetMove.
StepMove compile_move(const StepModel& model, const StepMoveDescription& description,
                      const std::function<Kernel(const MoveDescription&)>& build_kernel);
SetMove compile_set_move(Kernel kernel);

}  // namespace hastings
