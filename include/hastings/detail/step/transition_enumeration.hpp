// Enumerates every branch from every reachable state of a step, whose states are known only by integer ids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/detail/measure/atom_table.hpp>
#include <hastings/detail/step/branch_enumerator.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hastings {

struct EnumerationOptions {
  /// The maximum relative difference between a floating-point probability or weight and its intended value.
  double tolerance = 1e-9;
  /// Redraw loops are enumerated until at most this fraction of each state's probability is unexplored, and at most ten
  /// times this fraction of each transition's. If that takes more than `most_branches` from one state, the verdict
  /// cannot be "holds".
  double unexplored = 1e-6;
  std::size_t most_branches = 20'000'000;
};

/// A step whose states have the ids 0, 1, ..., in the order in which they were listed or first reached. TypedStep
/// implements it for C++, and language bindings can implement it for their own objects.
class IndexedStep {
 public:
  virtual ~IndexedStep() = default;

  /// Runs the step once with the draws of `enumerator`, and returns the id of the resulting state. A new state gets the
  /// next id, unless the run was truncated, in which case the result is `no_point`.
  virtual PointId run_step(PointId from, BranchEnumerator& enumerator) = 0;
  [[nodiscard]] virtual std::size_t get_state_count() const = 0;
  [[nodiscard]] virtual std::string format_state(PointId id) const = 0;
};

struct TransitionEnumeration {
  /// The sum of the branches from one state to another.
  struct Transition {
    PointId to = 0;
    ExtendedFloat probability{};
    /// Bounds the effect of rounding in the step's floating-point arithmetic.
    ExtendedFloat rounding_error{};
    /// Estimates the contribution of the unexplored branches, from the runs that were truncated and then completed at
    /// random.
    ExtendedFloat unexplored_mass{};
  };
  struct Row {
    ExtendedFloat staying_probability{};
    ExtendedFloat unexplored_mass{};
    /// The TraceOptions::max_depth with which the row was enumerated.
    std::size_t depth = 0;
    /// Whether the unexplored mass meets EnumerationOptions::unexplored.
    bool has_converged = true;
    /// See OmittedOutcomes.
    bool has_zero_outcome = false;
    bool has_skipped_outcome = false;
    /// As in OmittedOutcomes, but it includes a unit comparison that does not end its run.
    bool has_hidden_outcome = false;
    bool has_final_unit_comparison = false;
    /// The state in which a loop ended when it was continued beyond `depth`, if that prevents convergence.
    std::optional<PointId> loop_exit_state{};
  };

  [[nodiscard]] std::span<const Transition> get_transitions(PointId from) const {
    return std::span{transitions}.subspan(row_starts[from], row_starts[from + 1] - row_starts[from]);
  }

  std::vector<Row> rows;
  /// The transitions that leave each state, in order of the state and then of `to`.
  std::vector<Transition> transitions;
  std::vector<std::size_t> row_starts{0};
  /// One atom for each branch that leaves its state; empty unless `is_exact`.
  std::vector<Atom> exact_branches;
  bool is_exact = true;
  bool has_single_precision = false;
  /// Number of calls to the step.
  std::uint64_t run_count = 0;
};

/// Throws InputError if the step depends on anything but its state and its draws, where that is detected.
TransitionEnumeration enumerate_transitions(IndexedStep& step, const EnumerationOptions& options);

/// DecisionTrace::format_replay of the most probable branch from `from` to `to` with at most `max_depth` decisions;
/// empty if there is none.
std::string format_most_probable_branch(IndexedStep& step, PointId from, PointId to, std::size_t max_depth);

}  // namespace hastings
