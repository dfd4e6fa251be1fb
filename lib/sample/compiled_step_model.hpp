// What the chains of a StepModel share.
#pragma once

#include "move_table.hpp"
#include "set_move_draws.hpp"
#include "start_draws.hpp"

namespace hastings {

/// Safe to share between threads.
class CompiledStepModel {
 public:
  /// Throws InputError if the model lacks a target or the value of a symbol, and Undecidable if it needs a factor that
  /// cannot be derived.
  explicit CompiledStepModel(std::shared_ptr<const StepModel> model);

  [[nodiscard]] const StepModel& get_model() const { return *model_; }
  [[nodiscard]] const MoveTable& get_move_table() const { return move_table_; }
  [[nodiscard]] const SetMoveDraws& get_set_move_draws() const { return set_move_draws_; }
  /// They are fitted on the first call.
  [[nodiscard]] const StartDraws& get_start_draws() const;

 private:
  std::shared_ptr<const StepModel> model_;
  MoveTable move_table_;
  SetMoveDraws set_move_draws_;
  mutable std::mutex mutex_;
  mutable std::optional<StartDraws> start_draws_;
};

}  // namespace hastings
