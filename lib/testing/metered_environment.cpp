#include "metered_environment.hpp"

namespace hastings {
namespace {

constexpr std::size_t call_cost = 4;
/// Of a draw by rejection or inversion.
constexpr std::size_t slow_draw_cost = 24;

/// Each bound adds an exact comparison and a logarithm.
std::size_t estimate_coordinate_cost(const StateBlock& block) {
  if (block.kind == StateBlock::Kind::integer) {
    return 3;
  }
  return (block.kind == StateBlock::Kind::real ? 1U : 2U) + (block.range.lower.is_bounded() ? 1U : 0U) +
         (block.range.upper.is_bounded() ? 4U : 0U);
}

}  // namespace

MeteredEnvironment::MeteredEnvironment(StepEnvironment<double>& environment, const StateSpace& space,
                                       const prover::Deadline& deadline)
    : environment_{environment}, deadline_{deadline} {
  for (const StateComponent& component : space.components) {
    std::size_t& cost = log_density_costs_.emplace_back(2 * call_cost);
    for (const StateBlock& block : component) {
      cost += block.size * estimate_coordinate_cost(block);
    }
  }
}

void MeteredEnvironment::add_cost(std::size_t cost) {
  constexpr std::size_t calls_per_deadline_check = 1'024;
  cost_ += cost;
  if (++call_count_ % calls_per_deadline_check == 0) {
    deadline_.throw_if_expired();
  }
}

double MeteredEnvironment::draw_real(Distribution distribution, std::span<const double> parameters) {
  const bool is_fast = distribution == Distribution::uniform || distribution == Distribution::normal ||
                       distribution == Distribution::exponential;
  add_cost(is_fast ? call_cost : slow_draw_cost);
  return environment_.draw_real(distribution, parameters);
}

std::vector<double> MeteredEnvironment::draw_dirichlet(std::span<const double> concentrations) {
  add_cost(slow_draw_cost * concentrations.size());
  return environment_.draw_dirichlet(concentrations);
}

std::int64_t MeteredEnvironment::draw_integer(std::int64_t first, std::int64_t last) {
  add_cost(call_cost);
  return environment_.draw_integer(first, last);
}

std::size_t MeteredEnvironment::draw_choice(std::span<const double> weights) {
  add_cost(call_cost + weights.size());
  return environment_.draw_choice(weights);
}

std::int64_t MeteredEnvironment::draw_poisson(const double& mean) {
  add_cost(slow_draw_cost);
  return environment_.draw_poisson(mean);
}

std::uint64_t MeteredEnvironment::draw_bits() {
  add_cost(call_cost);
  return environment_.draw_bits();
}

double MeteredEnvironment::compute_log_density(const FlatState<double>& state) {
  const bool has_component = state.component && *state.component < log_density_costs_.size();
  add_cost(has_component ? log_density_costs_[*state.component] : call_cost);
  return environment_.compute_log_density(state);
}

std::vector<double> MeteredEnvironment::compute_gradient(const FlatState<double>& state) {
  // Each element is a function of all coordinates.
  add_cost(call_cost + state.reals.size() * (call_cost + (state.reals.size() + state.integers.size()) / 2));
  return environment_.compute_gradient(state);
}

double MeteredEnvironment::call_function(const std::string& name, std::span<const double> arguments) {
  add_cost(2 * call_cost + arguments.size());
  return environment_.call_function(name, arguments);
}

double MeteredEnvironment::get_parameter(const std::string& name, const Interval& range) {
  add_cost(call_cost);
  return environment_.get_parameter(name, range);
}

}  // namespace hastings
