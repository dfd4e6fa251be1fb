#include "kernel_chain.hpp"

#include <fmt/format.h>

#include "geometry/notation.hpp"

namespace hastings {

KernelChain::KernelChain(std::shared_ptr<const CompiledModel> model, LogDensity log_density)
    : chain_state_{std::move(model)},
      log_density_{std::move(log_density)},
      is_free_(chain_state_.get_model().get_space().size()) {
  if (log_density_ && !chain_state_.get_model().get_rule().uses_target_density()) {
    throw InputError{
        "Chain: options.log_density requires the model's accept step, got a sampler with a complete kernel or a "
        "reference measure"};
  }
}

void KernelChain::set_state(const ModelState& state) {
  if (!start_flat_ || *start_flat_ != state.flat) {
    compiled_start_flat_ = &chain_state_.get_model().compile_flat(state.flat);
    start_flat_ = state.flat;
  }
  TargetValue target = compiled_start_flat_->evaluate_target(state.values);
  if (target.density.is_zero() || !target.density.is_finite()) {
    throw InputError{fmt::format("the start state {} is outside the target's support: the density is {} there",
                                 format_point(chain_state_.get_model().get_space(), state.to_exact_point()),
                                 target.density.is_zero() ? "0" : "not finite")};
  }
  if (log_density_) {
    target.density = validate_initial_density(evaluate_user_density(target, state.values).log());
  }
  std::ranges::copy(state.values, chain_state_.get_values().begin());
  chain_state_.flat = compiled_start_flat_;
  chain_state_.target = target;
}

ModelState KernelChain::get_state() const {
  return {chain_state_.get_model().get_exact_flat(*chain_state_.flat), {get_values().begin(), get_values().end()}};
}

std::optional<std::size_t> KernelChain::try_apply_steps(std::span<double> states, Random& random) {
  if (!log_density_ && walk_flat_ != chain_state_.flat) {
    walk_ = BoxWalk::create_walk(chain_state_.get_model(), *chain_state_.flat);
    walk_flat_ = chain_state_.flat;
  }
  return walk_ ? std::optional{walk_->apply_steps(chain_state_, random, states)} : std::nullopt;
}

[[gnu::noinline]] LogNumber KernelChain::evaluate_user_density(const TargetValue& target,
                                                               std::span<const double> values) {
  for (std::size_t i = 0; i < is_free_.size(); ++i) {
    is_free_[i] = target.containing_flat->is_free(i) ? 1 : 0;
  }
  return LogNumber::from_log(log_density_({values, is_free_}));
}

}  // namespace hastings
