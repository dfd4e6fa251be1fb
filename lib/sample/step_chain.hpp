// A Chain on a StepModel.
#pragma once

#include <hastings/sample/sampler.hpp>

#include "compiled_step_model.hpp"
#include "model/step_evaluator.hpp"

namespace hastings {

/// It has the members of KernelChain.
class StepChain {
 public:
  StepChain(std::shared_ptr<const CompiledStepModel> compiled_model, LogDensity log_density);

  void draw_start(Random& random) { set_values(compiled_model_->get_start_draws().draw_state(random)); }
  /// The values determine the flat, so that of `state` is ignored.
  void set_state(const ModelState& state) { set_values(state.values); }

  /// Returns whether a proposal was accepted.
  bool apply_step(std::size_t step_index, Random& random) {
    acceptance_ = LogNumber{};
    const std::optional<std::size_t> move_index = evaluator_.select_move(step_index, random);
    const auto draw_from_set = [&](std::size_t index) {
      return compiled_model_->get_set_move_draws().draw_proposal(index, current_, proposed_, random);
    };
    if (!move_index || !evaluator_.propose_state(*move_index, random, draw_from_set)) {
      return false;
    }
    Tally& tally = tallies_[tally_indices_[*move_index]];
    std::optional<Target> proposed = evaluator_.evaluate_target();
    if (!proposed) {
      count_unsupported_proposal(tally);
      return false;
    }
    if (std::equal(current_.begin(), current_.end(), proposed_.begin())) {
      return false;
    }
    if (log_density_) {
      proposed->log_density = evaluate_user_density(proposed->flat_index);
    }
    const auto compute_probability = [&] {
      return evaluator_.compute_acceptance(step_index, *move_index, target_, *proposed);
    };
    if (!accept_proposal(LogNumber::from_log(proposed->log_density), compute_probability, random, tally, acceptance_)) {
      return false;
    }
    copy_coordinates<double>(proposed_, current_);
    target_ = *proposed;
    return true;
  }

  /// As `BoxWalk::apply_steps`, if the target is one piece and no move is a SetMove. Otherwise returns nothing.
  std::optional<std::size_t> try_apply_steps(std::span<double> states, Random& random);

  [[nodiscard]] std::span<const double> get_values() const { return current_; }
  [[nodiscard]] ModelState get_state() const;
  [[nodiscard]] std::size_t get_dimension() const { return model_->flats[target_.flat_index].free_coordinates.size(); }
  [[nodiscard]] double get_log_density() const { return target_.log_density; }
  [[nodiscard]] LogNumber get_acceptance() const { return acceptance_; }
  [[nodiscard]] std::vector<Tally>& get_tallies() { return tallies_; }

 private:
  using Target = StepEvaluator<double>::TargetValue;
  template <bool IsScalar>
  class Batch;

  void set_values(std::span<const double> values);
  /// At x'.
  double evaluate_user_density(std::size_t flat_index);
  void count_unsupported_proposal(Tally& tally) const;

  std::shared_ptr<const CompiledStepModel> compiled_model_;
  const StepModel* model_;
  StepEvaluator<double> evaluator_;
  /// x and x' of `evaluator_`.
  std::span<double> current_;
  std::span<double> proposed_;
  Target target_;
  LogNumber acceptance_;
  std::vector<Tally> tallies_;
  /// For each of the model's moves, its index in `tallies_`.
  std::vector<std::size_t> tally_indices_;
  LogDensity log_density_;
  std::vector<std::uint8_t> is_free_;
};

}  // namespace hastings
