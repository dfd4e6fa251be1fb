// The description of one sampler: a target, a proposal, reference measures and an acceptance rule.
#pragma once

#include <hastings/kernel/compose.hpp>
#include <hastings/kernel/rules.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

struct Reference {
  std::string name;
  Measure measure;
};

/// The precision of a matrix or vector whose numbers may be rounded.
struct RoundedInput {
  /// "target", "kernel", "proposal", "joint" or "reference.NAME".
  std::string key;
  /// For messages, as in "kernel.csv has 4 decimal places".
  std::string description;
  /// The maximum over the non-zero entries, except those on the diagonal of a kernel or proposal.
  double relative_error = 0;
  /// Whether a 0 may be a positive number that was rounded down.
  bool has_uncertain_zeros = false;
  /// False if a row sum differs from 1 by more than 1e-12, which rules out an exact verdict on the kernel.
  bool has_exact_interpretation = true;
};

/// Entrywise bounds on the difference between rounded inputs and their intended values.
struct Rounding {
  std::optional<Measure> target;
  std::optional<Kernel> kernel;
  /// The maximum error of a vector or a row, relative to its off-diagonal sum. If it is non-zero, reported values are
  /// inexact.
  double relative_error = 0;
  /// If `inputs` is non-empty, a verdict that holds only within the error bounds states its tolerance, and is undecided
  /// if that exceeds `max_tolerance`.
  std::vector<RoundedInput> inputs{};
  double max_tolerance = default_max_tolerance;

  static constexpr double default_max_tolerance = 1e-5;
};

/// The Hastings factor on a set of pairs, in the notation of model files.
struct FactorFormula {
  /// The name of the step, for a sweep.
  std::string move;
  std::string on;
  /// The number of free real coordinates of the pair.
  std::size_t dimension = 0;
  std::string value;
  /// Empty if `value` is 0.
  std::string log_value;
};

class StepModel;

struct Model {
  /// Throws InputError unless exactly one of `joint`, `proposal`, `sweep` and `kernel` is given, all parts share one
  /// space, and the target has mass.
  void validate_fields() const;
  /// Throws InputError, with the defined names, if no reference measure is named `name`.
  [[nodiscard]] const Measure& get_reference(std::string_view name) const;
  /// These two throw InputError, naming the input that the accept step lacks.
  [[nodiscard]] const Measure& get_target_for_accept_step() const;
  [[nodiscard]] const Measure& get_reference_for_accept_step(std::string_view name) const;

  Space space{};
  /// Not normalised. It may be sigma-finite.
  std::optional<Measure> target{};
  /// A candidate measure, whose conditional law is the proposal.
  std::optional<JointMeasure> joint{};
  std::optional<Kernel> proposal{};
  /// Proposals that are applied in sequence, each with a separate accept step.
  std::optional<Sweep> sweep{};
  /// A complete transition kernel, to which no accept step is applied.
  std::optional<Kernel> kernel{};
  std::vector<Reference> references{};
  Rule rule{};
  Parameters parameters{};
  Rounding rounding{};
  /// Non-fatal diagnostics for the user.
  std::vector<std::string> warnings{};
  /// Set for a model file that has no exact kernel: one with draws, symbols or irrational formulas. It then replaces
  /// the target, the proposal and the rule, and the functions below throw Undecidable.
  std::shared_ptr<const StepModel> step_model{};
};

/// Validates `model`, and returns its target on `model.space`, or density 1 on all states if it has no target.
Measure get_target_or_default(const Model& model);

/// Returns the kernels before their accept steps: a single kernel, unless `model` is a sweep. The conditional law of a
/// joint measure has staying probability 1 on any set that the target charges and the first marginal does not.
Sweep build_proposal_sweep(const Model& model);
/// Returns the kernels with their accept steps. Throws InputError if these require a target and `model` has none.
Sweep build_transition_sweep(const Model& model);
/// transitions(model), given `proposed` = proposals(model).
Sweep add_accept_steps(const Model& model, Sweep proposed);
/// Applies Chen's formula (1) with the reference measure `reference_name`, ignoring the model's rule and factors.
Sweep build_transition_sweep(const Model& model, std::string_view reference_name);

/// The chain's kernel. Throws Undecidable for a sweep on a continuous space.
inline Kernel build_transition_kernel(const Model& model) { return build_transition_sweep(model).compose_steps(); }
inline Kernel build_transition_kernel(const Model& model, std::string_view reference_name) {
  return build_transition_sweep(model, reference_name).compose_steps();
}

}  // namespace hastings
