// All checks that apply to a model, with the measures and densities that they compute.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <hastings/check/balance.hpp>
#include <hastings/model/model.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hastings {

struct Check {
  std::string name;
  Verdict verdict;
  bool is_required = false;
};

/// Returns `fails` if a required check fails; otherwise `undecided` if a required check is undecided; otherwise
/// `holds`.
Verdict::Outcome combine_outcomes(const std::vector<Check>& checks);

/// `scale` * `function`, which is 0 outside `support_pieces`. `scale` is the normalising factor.
struct Derivative {
  Function function;
  Pieces support_pieces;
  Amount scale = 1;
};

/// A summary of the normalised joint measure. Fields that have no rational density are empty.
struct JointSummary {
  Verdict symmetric;
  Amount diagonal_mass;
  Amount off_diagonal_mass;
  std::optional<ScaledMeasure> first_marginal{};
  std::optional<ScaledMeasure> second_marginal{};
  std::optional<Derivative> staying_probability{};
  std::optional<Derivative> proposal_density{};
};

/// The densities with respect to an available reference measure.
struct ReferenceSummary {
  std::string name;
  std::optional<Derivative> target_density;
  /// Empty for a sweep.
  std::optional<Derivative> proposal_density;
  /// Chen's kernel for the first step, if the references were compared.
  std::optional<Kernel> kernel{};
};

struct CheckReport {
  [[nodiscard]] Verdict::Outcome outcome() const { return combine_outcomes(checks); }
  /// Returns null if the check `name` does not apply to the model.
  [[nodiscard]] const Check* find(std::string_view name) const;

  Space space;
  std::vector<Check> checks{};
  std::optional<JointSummary> joint{};
  /// One reference measure, if any exists.
  std::optional<Measure> example_reference{};
  std::vector<ReferenceSummary> references{};
  /// The states at which the kernels of the reference measures differ.
  std::optional<Set> exceptional_set{};
  /// The correct Hastings factor of the summed proposal.
  std::optional<Pieces> factor{};
  /// For a sweep, the factor of each individual move. `factor` is then their union, if they do not overlap.
  std::vector<std::pair<std::string, Pieces>> step_factors{};
  /// The correct factor of a model without an exact kernel, for each step in turn.
  std::vector<FactorFormula> factor_formulas{};
  /// Whether they cover every step, and those of different steps are known not to overlap.
  bool has_disjoint_factor_formulas = false;
  /// The law for which the kernel is reversible, if it does not leave the target invariant.
  std::optional<ScaledMeasure> targets_instead{};
  std::vector<std::string> warnings{};

  // Intermediate results for reuse. Each is absent unless a check has built it.

  /// transitions(model).
  std::optional<Sweep> transitions{};
  /// The flow from the target, if there is one step.
  std::optional<JointMeasure> flow{};
  /// One for each step, if there are several.
  std::vector<BalanceChecker> step_balances{};
};

/// The required checks are decided first. The other checks, the extent of a failure and the listings then get a bounded
/// amount of work, beyond which a check is undecided, and a section is omitted with a warning.
struct CheckOptions {
  enum class Listings : std::uint8_t {
    /// It also omits `reference_exists`, unless that is required.
    none,
    /// Those that `write_text` prints.
    text,
    all,
  };

  /// Further checks that must hold. Their work is never bounded.
  std::vector<std::string> required_checks{};
  /// After it, the unfinished checks are undecided. It must be positive. A long call of FLINT or Z3 can overrun it.
  std::optional<std::chrono::duration<double>> timeout{};
  /// The time from which `timeout` is measured; by default, that of the call.
  std::optional<std::chrono::steady_clock::time_point> start_time{};
  /// Lifts the bounds on work.
  bool is_full = false;
  Listings listings = Listings::all;
  /// Receives a short name of each stage before it starts.
  std::function<void(const std::string&)> on_stage{};
  /// Receives the required checks that are decided, before the bounded work starts.
  std::function<void(const std::vector<Check>&)> on_required_checks{};
  /// With a `timeout`, receives the checks and warnings that its expiry would leave, whenever they change.
  std::function<void(const CheckReport&)> on_progress{};
};

}  // namespace hastings
