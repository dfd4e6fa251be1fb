// A Chain on a model that has an exact kernel.
#pragma once

#include "box_walk.hpp"
#include "chain_state.hpp"

namespace hastings {

class KernelChain {
 public:
  KernelChain(std::shared_ptr<const CompiledModel> model, LogDensity log_density);

  void draw_start(Random& random) { set_state(chain_state_.get_model().get_target_draws()(random)); }
  /// Throws InputError if `state` is outside the support.
  void set_state(const ModelState& state);

  /// Returns whether a proposal was accepted.
  bool apply_step(std::size_t step_index, Random& random) {
    return chain_state_.apply_step(step_index, random, [&](const TargetValue& target, std::span<const double> values) {
      return log_density_ ? evaluate_user_density(target, values) : target.density;
    });
  }

  /// Calls `BoxWalk::apply_steps` if the model is such a walk on the current flat, and otherwise returns nothing.
  std::optional<std::size_t> try_apply_steps(std::span<double> states, Random& random);

  [[nodiscard]] std::span<const double> get_values() const { return chain_state_.get_values(); }
  [[nodiscard]] ModelState get_state() const;
  [[nodiscard]] std::size_t get_dimension() const {
    const CompiledFlat* containing_flat = chain_state_.target.containing_flat;
    return (containing_flat == nullptr ? chain_state_.flat : containing_flat)->dimension;
  }
  [[nodiscard]] double get_log_density() const { return chain_state_.target.density.log(); }
  /// Of the last call of `apply_step`.
  [[nodiscard]] LogNumber get_acceptance() const { return chain_state_.acceptance; }
  [[nodiscard]] std::vector<Tally>& get_tallies() { return chain_state_.tallies; }

 private:
  LogNumber evaluate_user_density(const TargetValue& target, std::span<const double> values);

  ChainState chain_state_;
  LogDensity log_density_;
  std::vector<std::uint8_t> is_free_;
  /// Caches the flat of the last `set_state` call, because tests restart many times from one state.
  std::optional<Flat> start_flat_;
  const CompiledFlat* compiled_start_flat_ = nullptr;
  /// Caches the result of `BoxWalk::create_walk` on `walk_flat_`.
  const CompiledFlat* walk_flat_ = nullptr;
  std::optional<BoxWalk> walk_;
};

}  // namespace hastings
