// Everything that a step may depend on besides its state: draws, the target, tuning parameters and unknown functions.
// It is implemented for doubles and for symbolic scalars. No member is a template on a user's type, so language
// bindings can call it directly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/detail/step/state_space.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hastings {

/// The comments list the parameters.
enum class Distribution : std::uint8_t {
  uniform,           // lower, upper
  normal,            // mean, standard deviation
  truncated_normal,  // mean, standard deviation, lower, upper; a bound may be infinite
  lognormal,         // mean and standard deviation of the logarithm
  exponential,       // scale
  gamma,             // shape, scale
  beta,              // a, b
  student_t,         // degrees of freedom
  cauchy,            // location, scale
  dirichlet,         // concentrations
  integer,           // first, last
  choice,            // weights
  poisson,           // mean
};

template <class Scalar>
class StepEnvironment {
 public:
  /// Makes `environment` the current one of this thread, for the lifetime of the scope.
  class Scope {
   public:
    explicit Scope(StepEnvironment& environment) : previous_{std::exchange(get_current(), &environment)} {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { get_current() = previous_; }

   private:
    StepEnvironment* previous_;
  };

  virtual ~StepEnvironment() = default;

  /// Null unless a check is running a step or a log density on this scalar type.
  static StepEnvironment*& get_current() {
    thread_local StepEnvironment* current = nullptr;
    return current;
  }

  /// `distribution` is one of those before Distribution::dirichlet.
  virtual Scalar draw_real(Distribution distribution, std::span<const Scalar> parameters) = 0;
  virtual std::vector<Scalar> draw_dirichlet(std::span<const Scalar> concentrations) = 0;
  virtual std::int64_t draw_integer(std::int64_t first, std::int64_t last) = 0;
  virtual std::size_t draw_choice(std::span<const Scalar> weights) = 0;
  virtual std::int64_t draw_poisson(const Scalar& mean) = 0;
  /// Raw engine output, for the distributions of <random>. It prevents a proof.
  virtual std::uint64_t draw_bits() = 0;
  /// Multiplies the density of the draws so far by exp(`log_weight`), which may depend only on the current state and
  /// the next one. Only a trace accounts for it.
  virtual void apply_log_weight(const Scalar& /*log_weight*/) {}

  /// -infinity outside the space.
  virtual Scalar compute_log_density(const FlatState<Scalar>& state) = 0;
  /// An arbitrary vector field, with one element for each of `state.reals`.
  virtual std::vector<Scalar> compute_gradient(const FlatState<Scalar>& state) = 0;
  /// An arbitrary real function, identified by `name` and the number of arguments.
  virtual Scalar call_function(const std::string& name, std::span<const Scalar> arguments) = 0;
  /// An arbitrary number in `range`, identified by `name`.
  virtual Scalar get_parameter(const std::string& name, const Interval& range) = 0;
};

}  // namespace hastings
