// A user's step and target, with their types erased.
#pragma once

#include <cstdint>
#include <functional>
#include <hastings/detail/prover/symbolic_core.hpp>
#include <hastings/detail/step/step_environment.hpp>
#include <string>
#include <vector>

namespace hastings {

enum class StepProperty : std::uint8_t { hastings_ratio, detailed_balance, invariance };

/// Both are called within a StepEnvironment<Scalar>::Scope.
template <class Scalar>
struct StepFunctions {
  /// Replaces the state by the proposed or the next one. Returns the log Hastings ratio, or 0 for a whole step.
  std::function<Scalar(FlatState<Scalar>&, StepEnvironment<Scalar>&)> run_step{};
  /// Called only on states of the space. Empty if the claim is about every positive density.
  std::function<Scalar(const FlatState<Scalar>&)> compute_log_density{};
};

/// What a language binding can observe of the user's code. Each function may be empty.
struct StepInstrumentation {
  /// "file:line" of the user's code that is running, or an empty string.
  std::function<std::string()> get_location{};
  /// The work of the user's code so far, in the unit of MeteredEnvironment.
  std::function<std::size_t()> get_cost{};
  /// Whether the binding detects changes to captured state, so that few repeated runs suffice to test purity.
  bool detects_mutation = false;
};

struct StepProblem {
  StepProperty property = StepProperty::hastings_ratio;
  StateSpace space{};
  StepFunctions<double> numeric{};
  /// Unused if there is an `untraceable_reason`.
  StepFunctions<Symbolic> symbolic{};
  /// For example, "the step accepts only doubles".
  std::string untraceable_reason{};
  StepInstrumentation instrumentation{};
  /// False for a step that is compiled from a model. That has no loops, and is one function on both scalar types.
  bool is_user_code = true;
  /// The tail of a Poisson draw is truncated no earlier than after this many values.
  std::size_t min_poisson_count = 0;
  /// Whether a counterexample to a Hastings ratio may use any density with the support of the given one.
  bool uses_only_support = false;
  /// For messages: the names in each component, whose integers must precede its reals. Empty for x[0], x[1], ....
  std::vector<std::vector<std::string>> coordinate_names{};
};

}  // namespace hastings
