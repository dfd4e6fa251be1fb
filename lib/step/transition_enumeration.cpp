#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/detail/step/transition_enumeration.hpp>
#include <limits>
#include <optional>

namespace hastings {
namespace {

constexpr std::size_t initial_depth = 8;
/// However improbable a truncated branch is, it can be the only transition out of a mode. So the depth increases until
/// no branch is truncated or one pass takes this many draws, divided among the states and clamped for each state.
constexpr std::size_t search_draw_count = 4'000'000;
constexpr std::size_t min_row_draw_count = 10'000;
constexpr std::size_t max_row_draw_count = 500'000;
/// While probabilities are exact, the depth increases at least until a pass reaches one of these limits.
constexpr std::size_t min_exact_branch_count = 100'000;
constexpr std::size_t min_exact_depth = 256;
/// A transition's unexplored mass is a random estimate, so its bound is this multiple of the row's.
constexpr double transition_margin = 10;
/// A loop of up to `max_probe_period` draws is probed for a limit on its iterations, to `probe_depth` more draws.
constexpr std::size_t max_probe_period = 6;
constexpr std::size_t probe_depth = 4'096;
/// The first states are enumerated twice if they have few branches, to detect a step with hidden state.
constexpr std::size_t repeated_state_count = 8;
constexpr std::size_t max_repeated_branch_count = 2'000;
/// The branch budget once the verdict can no longer be "holds". It suffices to detect a large fault.
constexpr std::size_t reduced_branch_budget = 20'000;

/// A budget of n branches also limits the number of draws, to n times this value.
constexpr std::size_t max_mean_branch_length = 1'000;

using Transition = TransitionEnumeration::Transition;

/// Sums pairwise, so that the rounding error does not grow with the number of branches.
Transition sum_transitions(std::span<const Transition> parts) {
  if (parts.size() == 1) {
    return parts.front();
  }
  const Transition a = sum_transitions(parts.first(parts.size() / 2));
  const Transition b = sum_transitions(parts.subspan(parts.size() / 2));
  return {a.to, a.probability + b.probability, a.rounding_error + b.rounding_error,
          a.unexplored_mass + b.unexplored_mass};
}

/// Leaves one transition for each destination, in order.
void merge_transitions(std::vector<Transition>& transitions) {
  std::ranges::sort(transitions, {}, &Transition::to);
  auto output = transitions.begin();
  for (auto begin = transitions.begin(); begin != transitions.end();) {
    const auto end = std::find_if(begin, transitions.end(),
                                  [&](const Transition& transition) { return transition.to != begin->to; });
    *output++ = sum_transitions({begin, end});
    begin = end;
  }
  transitions.erase(output, transitions.end());
}

/// One enumeration of the branches of one state, down to `row.depth`.
struct Pass {
  [[nodiscard]] bool is_truncated() const { return !row.unexplored_mass.is_zero(); }

  TransitionEnumeration::Row row{};
  /// Includes the transitions that only a truncated run made, with probability 0.
  std::vector<Transition> transitions{};
  std::vector<Atom> exact_branches{};
  std::size_t branch_count = 0;
  std::size_t draw_count = 0;
  /// The minimum and maximum number of draws of a truncated run, and the options that led to the maximum.
  std::size_t min_truncated_length = std::numeric_limits<std::size_t>::max();
  std::size_t max_truncated_length = 0;
  std::vector<std::uint64_t> longest_prefix{};
};

class RowEnumerator {
 public:
  RowEnumerator(IndexedStep& step, const EnumerationOptions& options)
      : step_{step}, options_{options}, branch_budget_{options.most_branches} {}

  void add_row(PointId from, std::size_t state_count) {
    Pass pass =
        deepen_passes(from, std::clamp(search_draw_count / state_count, min_row_draw_count, max_row_draw_count));
    if (from < repeated_state_count && pass.branch_count < max_repeated_branch_count) {
      require_repeatable(from, pass);
    }
    if (pass.is_truncated()) {
      enumerator_.round_probabilities();
      probe_loop(from, pass);
    }
    pass.row.has_converged = !pass.is_truncated() || has_converged(pass);
    result.is_exact = enumerator_.is_exact();
    result.has_single_precision = enumerator_.has_single_precision();
    if (result.is_exact) {
      std::ranges::move(pass.exact_branches, std::back_inserter(result.exact_branches));
    } else {
      result.exact_branches = {};
    }
    reserve_transitions(pass.transitions.size(), state_count);
    std::ranges::copy_if(pass.transitions, std::back_inserter(result.transitions), is_explored);
    result.row_starts.push_back(result.transitions.size());
    result.rows.push_back(pass.row);
    limits::atoms.validate_count(std::max(result.transitions.size(), result.exact_branches.size()));
  }

  TransitionEnumeration result;

 private:
  static bool is_explored(const Transition& transition) { return !transition.probability.is_zero(); }

  /// Extrapolates the final size from the rows so far, because copying and page faults make doubling slow.
  void reserve_transitions(std::size_t added_count, std::size_t state_count) {
    constexpr std::size_t max_growth_factor = 16;
    if (const std::size_t size = result.transitions.size() + added_count; size > result.transitions.capacity()) {
      const std::size_t estimate = (size / (result.rows.size() + 1) + 1) * state_count;
      result.transitions.reserve(
          std::clamp(std::min(estimate, limits::atoms.max_count), size + size / 2, max_growth_factor * size));
    }
  }

  /// Returns std::nullopt if the pass exceeds `branch_budget_`.
  std::optional<Pass> run_pass(PointId from, std::size_t depth) {
    constexpr std::size_t merge_interval = 1U << 16U;
    Pass pass{.row = {.depth = depth}};
    pass.transitions.reserve(result.transitions.size() / (from + 1) + 1);
    std::size_t merge_size = merge_interval;
    enumerator_.start_enumeration({.max_depth = depth});
    do {
      if (++pass.branch_count > branch_budget_ || pass.draw_count / max_mean_branch_length > branch_budget_) {
        return std::nullopt;
      }
      add_branch(from, pass);
      if (pass.transitions.size() >= merge_size) {
        merge_transitions(pass.transitions);
        merge_size = 2 * pass.transitions.size() + merge_interval;
      }
    } while (enumerator_.advance_path());
    merge_transitions(pass.transitions);
    const OmittedOutcomes& omitted_outcomes = enumerator_.get_omitted_outcomes();
    pass.row.has_zero_outcome = omitted_outcomes.has_zero_outcome;
    pass.row.has_hidden_outcome = pass.row.has_hidden_outcome || omitted_outcomes.has_hidden_outcome;
    pass.row.has_skipped_outcome = omitted_outcomes.has_skipped_outcome;
    return pass;
  }

  void add_branch(PointId from, Pass& pass) {
    const PointId to = step_.run_step(from, enumerator_);
    const DecisionTrace& trace = enumerator_.get_trace();
    const auto [probability, relative_error] = enumerator_.get_probability();
    ++result.run_count;
    pass.draw_count += trace.get_decision_count();
    if (enumerator_.has_unit_comparison()) {
      (enumerator_.ends_with_unit_comparison() ? pass.row.has_final_unit_comparison : pass.row.has_hidden_outcome) =
          true;
    }
    if (trace.is_truncated()) {
      pass.row.unexplored_mass += probability;
      pass.min_truncated_length = std::min(pass.min_truncated_length, trace.get_decision_count());
      if (trace.get_decision_count() > pass.max_truncated_length) {
        pass.max_truncated_length = trace.get_decision_count();
        pass.longest_prefix = trace.get_options();
      }
      if (to != from) {
        pass.transitions.push_back({.to = to, .unexplored_mass = probability});
      }
    } else if (to == from) {
      pass.row.staying_probability += probability;
    } else {
      pass.transitions.push_back({to, probability, probability * std::min(relative_error, 0x1p500)});
      if (enumerator_.is_exact()) {
        pass.exact_branches.push_back({from, to, enumerator_.get_exact_probability()});
      }
    }
  }

  /// A loop with an iteration limit can behave differently at that limit, far beyond the depth of `pass`. This
  /// continues a loop by repeating its last options, and counts the resulting state as unexplored mass.
  void probe_loop(PointId from, Pass& pass) {
    std::vector<PointId> exit_states;
    for (std::size_t period = 1; period <= std::min(max_probe_period, pass.longest_prefix.size()); ++period) {
      enumerator_.start_enumeration(
          {.max_depth = pass.row.depth + probe_depth, .prefix = pass.longest_prefix, .period = period});
      if (const PointId to = step_.run_step(from, enumerator_); to != from && !enumerator_.get_trace().is_truncated()) {
        pass.transitions.push_back({.to = to, .unexplored_mass = enumerator_.get_probability().value});
        exit_states.push_back(to);
      }
      if (enumerator_.get_trace().is_truncated()) {
        break;
      }
    }
    merge_transitions(pass.transitions);
    for (const PointId to : exit_states) {
      if (!has_converged(*std::ranges::lower_bound(pass.transitions, to, {}, &Transition::to))) {
        pass.row.loop_exit_state = to;
      }
    }
  }

  [[nodiscard]] bool has_converged(const Transition& transition) const {
    return transition.unexplored_mass <= transition.probability * (transition_margin * options_.unexplored);
  }

  [[nodiscard]] bool has_converged(const Pass& pass) const {
    return pass.row.unexplored_mass <= options_.unexplored &&
           std::ranges::all_of(pass.transitions,
                               [&](const Transition& transition) { return has_converged(transition); });
  }

  [[nodiscard]] bool needs_deeper_pass(const Pass& last_pass, std::size_t min_draw_count) const {
    const bool can_end_exactly = enumerator_.is_exact() && last_pass.branch_count < min_exact_branch_count &&
                                 last_pass.row.depth < min_exact_depth;
    return last_pass.is_truncated() &&
           (can_end_exactly || last_pass.draw_count < min_draw_count || !has_converged(last_pass));
  }

  /// Adapts `depth_increment` so that each pass has a few times the branches of the previous one, whether their number
  /// grows linearly or exponentially.
  Pass deepen_passes(PointId from, std::size_t min_draw_count) {
    Pass last_pass{.row = {.unexplored_mass = 1.0}, .min_truncated_length = 0};
    for (std::size_t depth_increment = initial_depth; needs_deeper_pass(last_pass, min_draw_count);) {
      const std::size_t depth = std::max(last_pass.row.depth + depth_increment, last_pass.min_truncated_length);
      if (std::optional<Pass> deeper_pass = run_pass(from, depth)) {
        const std::size_t growth_factor = deeper_pass->branch_count / std::max<std::size_t>(last_pass.branch_count, 1);
        depth_increment = growth_factor > 4   ? (depth_increment + 1) / 2
                          : growth_factor < 2 ? 2 * depth_increment
                                              : depth_increment;
        last_pass = std::move(*deeper_pass);
      } else if (depth > last_pass.row.depth + 1 && last_pass.row.depth == 0) {
        depth_increment /= 2;
      } else {
        branch_budget_ = has_converged(last_pass) ? branch_budget_ : std::min(branch_budget_, reduced_branch_budget);
        break;
      }
    }
    return last_pass;
  }

  void require_repeatable(PointId from, Pass first_pass) {
    Pass second_pass = run_pass(from, first_pass.row.depth).value_or(first_pass);
    for (Pass* pass : {&first_pass, &second_pass}) {
      std::erase_if(pass->transitions, std::not_fn(is_explored));
    }
    const auto are_approximately_equal = [](const Transition& a, const Transition& b) {
      return a.to == b.to && std::abs((a.probability / b.probability).to_double() - 1) <= 1e-12;
    };
    if (!std::ranges::equal(first_pass.transitions, second_pass.transitions, are_approximately_equal)) {
      throw InputError{
          "the same draws gave a different result, so the step depends on more than its state and its source; store "
          "any cache or counter in the state, or use followed(...)"};
    }
  }

  IndexedStep& step_;
  const EnumerationOptions& options_;
  std::size_t branch_budget_;
  BranchEnumerator enumerator_;
};

}  // namespace

TransitionEnumeration enumerate_transitions(IndexedStep& step, const EnumerationOptions& options) {
  for (const auto& [name, value] : {std::pair{"tolerance", options.tolerance}, {"unexplored", options.unexplored}}) {
    if (!(value >= 0 && value < 1)) {
      throw InputError{fmt::format("enumerate: options.{} must be in [0, 1), got {}", name, value)};
    }
  }
  if (options.most_branches == 0) {
    throw InputError{"enumerate: options.most_branches must be positive, got 0"};
  }
  RowEnumerator row_enumerator{step, options};
  for (PointId from = 0; from < step.get_state_count(); ++from) {
    try {
      row_enumerator.add_row(from, step.get_state_count());
    } catch (const InputError& error) {
      throw InputError{error.get_location(),
                       fmt::format("from the state {}: {}", step.format_state(from), error.get_cause())};
    }
  }
  return std::move(row_enumerator.result);
}

std::string format_most_probable_branch(IndexedStep& step, PointId from, PointId to, std::size_t max_depth) {
  std::string text;
  ExtendedFloat max_probability;
  BranchEnumerator enumerator;
  enumerator.start_enumeration({.max_depth = max_depth});
  do {
    if (step.run_step(from, enumerator) == to && !enumerator.get_trace().is_truncated() &&
        enumerator.get_probability().value > max_probability) {
      max_probability = enumerator.get_probability().value;
      text = enumerator.get_trace().format_replay();
    }
  } while (enumerator.advance_path());
  return text;
}

}  // namespace hastings
