#include "model_chain.hpp"

#include <fmt/format.h>

namespace hastings {

ModelChain::ModelChain(const Sampler& sampler, Random random, ChainOptions options)
    : chain_{create_chain(sampler, std::move(options.log_density))},
      random_{random},
      previous_values_(sampler.get_space().size()),
      acceptances_(sampler.get_sweep_length()) {
  if (options.start) {
    set_state(*options.start);
  } else {
    std::visit([&](auto& chain) { chain.draw_start(random_); }, chain_);
  }
}

ModelChain::AnyChain ModelChain::create_chain(const Sampler& sampler, LogDensity log_density) {
  if (const auto& step_model = sampler.get_compiled_step_model()) {
    return AnyChain{std::in_place_type<StepChain>, step_model, std::move(log_density)};
  }
  return AnyChain{std::in_place_type<KernelChain>, sampler.get_compiled_model(), std::move(log_density)};
}

void ModelChain::set_state(const ModelState& state) {
  if (const std::size_t size = previous_values_.size(); state.values.size() != size || state.flat.size() != size) {
    throw InputError{
        fmt::format("the start state must have {} coordinates, got {} values on a flat with {} coordinates", size,
                    state.values.size(), state.flat.size())};
  }
  std::visit([&](auto& chain) { chain.set_state(state); }, chain_);
}

LogNumber ModelChain::get_acceptance() const {
  if (acceptances_.size() == 1) {
    return acceptances_.front();
  }
  double sum = 0;
  for (const LogNumber step_acceptance : acceptances_) {
    sum += step_acceptance.to_double();
  }
  return LogNumber::from_log(std::log(sum / static_cast<double>(acceptances_.size())));
}

template <class Concrete>
[[gnu::flatten, gnu::noinline]] bool ModelChain::apply_chain_step(Concrete& chain, std::size_t step_index) {
  const bool is_accepted = chain.apply_step(step_index, random_);
  acceptances_[step_index] = chain.get_acceptance();
  return is_accepted;
}

bool ModelChain::apply_step(std::size_t step_index) {
  StepChain* step_chain = std::get_if<StepChain>(&chain_);
  return step_chain != nullptr ? apply_chain_step(*step_chain, step_index)
                               : apply_chain_step(*std::get_if<KernelChain>(&chain_), step_index);
}

bool ModelChain::apply_sweep() {
  const std::span<const double> values = get_values();
  copy_coordinates<double>(values, previous_values_);
  for (std::size_t step_index = 0; step_index < acceptances_.size(); ++step_index) {
    apply_step(step_index);
  }
  return !std::ranges::equal(values, previous_values_);
}

template <class Concrete>
std::size_t ModelChain::store_steps(const Concrete& chain, std::span<double> states,
                                    std::span<std::uint32_t> dimensions) {
  const std::span<const double> values = chain.get_values();
  std::size_t change_count = 0;
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    change_count += static_cast<std::size_t>(advance_state());
    copy_coordinates<double>(values, states.subspan(i * values.size(), values.size()));
    dimensions[i] = static_cast<std::uint32_t>(chain.get_dimension());
  }
  return change_count;
}

std::size_t ModelChain::advance_batch(std::span<double> states, std::span<std::uint32_t> dimensions) {
  return std::visit(
      [&](auto& chain) {
        // The fast paths leave no acceptance probabilities, so they omit the last step.
        const std::size_t size = previous_values_.size();
        const std::optional<std::size_t> change_count =
            dimensions.size() > 1 ? chain.try_apply_steps(states.first(states.size() - size), random_) : std::nullopt;
        if (!change_count) {
          return store_steps(chain, states, dimensions);
        }
        std::ranges::fill(dimensions, static_cast<std::uint32_t>(chain.get_dimension()));
        return *change_count + store_steps(chain, states.last(size), dimensions.last(1));
      },
      chain_);
}

}  // namespace hastings
