// The implementation of Chain, for either kind of model. It can also apply a batch of steps in one call.
#pragma once

#include <variant>

#include "kernel_chain.hpp"
#include "step_chain.hpp"

namespace hastings {

/// The members without a comment are those of Chain.
class ModelChain {
 public:
  ModelChain(const Sampler& sampler, Random random, ChainOptions options);

  /// Applies one step of the sweep.
  bool apply_step(std::size_t step_index);
  /// Applies one step, or one sweep. Returns whether the state changed.
  bool advance_state() { return acceptances_.size() == 1 ? apply_step(0) : apply_sweep(); }
  /// Equivalent to one call of `advance_state` for each element of `dimensions`, which must not be empty. Stores the
  /// values after each call in one row of `states`, and their dimension. Returns the number of changes of the state.
  std::size_t advance_batch(std::span<double> states, std::span<std::uint32_t> dimensions);
  void set_state(const ModelState& state);

  [[nodiscard]] std::size_t get_sweep_length() const { return acceptances_.size(); }
  [[nodiscard]] std::span<const double> get_values() const {
    return std::visit([](const auto& chain) { return chain.get_values(); }, chain_);
  }
  [[nodiscard]] ModelState get_state() const {
    return std::visit([](const auto& chain) { return chain.get_state(); }, chain_);
  }
  [[nodiscard]] std::size_t get_dimension() const {
    return std::visit([](const auto& chain) { return chain.get_dimension(); }, chain_);
  }
  [[nodiscard]] double get_log_density() const {
    return std::visit([](const auto& chain) { return chain.get_log_density(); }, chain_);
  }
  [[nodiscard]] LogNumber get_acceptance() const;
  [[nodiscard]] std::vector<Tally>& get_tallies() {
    return *std::visit([](auto& chain) { return &chain.get_tallies(); }, chain_);
  }
  void clear_tallies() { std::ranges::fill(get_tallies(), Tally{}); }

 private:
  using AnyChain = std::variant<KernelChain, StepChain>;

  static AnyChain create_chain(const Sampler& sampler, LogDensity log_density);
  template <class Concrete>
  bool apply_chain_step(Concrete& chain, std::size_t step_index);
  bool apply_sweep();
  template <class Concrete>
  std::size_t store_steps(const Concrete& chain, std::span<double> states, std::span<std::uint32_t> dimensions);

  AnyChain chain_;
  Random random_;
  std::vector<double> previous_values_;
  /// For each step of the sweep, the acceptance probability of its last application.
  std::vector<LogNumber> acceptances_;
};

}  // namespace hastings
