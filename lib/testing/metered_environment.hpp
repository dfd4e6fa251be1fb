// A deterministic estimate of a step's running time, from its calls to the environment. The step's own arithmetic is
// not counted.
#pragma once

#include <hastings/detail/step/step_environment.hpp>

#include "prover/deadline.hpp"

namespace hastings {

/// Forwards each call, and adds its cost. The unit is the cost of one unbounded coordinate of a log density.
class MeteredEnvironment final : public StepEnvironment<double> {
 public:
  /// The arguments must outlive this object.
  MeteredEnvironment(StepEnvironment<double>& environment, const StateSpace& space, const prover::Deadline& deadline);

  [[nodiscard]] std::size_t get_cost() const { return cost_; }
  /// Throws prover::Timeout soon after the deadline.
  void add_cost(std::size_t cost);

  double draw_real(Distribution distribution, std::span<const double> parameters) override;
  std::vector<double> draw_dirichlet(std::span<const double> concentrations) override;
  std::int64_t draw_integer(std::int64_t first, std::int64_t last) override;
  std::size_t draw_choice(std::span<const double> weights) override;
  std::int64_t draw_poisson(const double& mean) override;
  std::uint64_t draw_bits() override;
  double compute_log_density(const FlatState<double>& state) override;
  std::vector<double> compute_gradient(const FlatState<double>& state) override;
  double call_function(const std::string& name, std::span<const double> arguments) override;
  double get_parameter(const std::string& name, const Interval& range) override;

 private:
  StepEnvironment<double>& environment_;
  const prover::Deadline& deadline_;
  /// For each component.
  std::vector<std::size_t> log_density_costs_;
  std::size_t cost_ = 0;
  std::size_t call_count_ = 0;
};

}  // namespace hastings
