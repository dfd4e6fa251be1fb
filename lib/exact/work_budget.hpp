// Limits on the work of the exact engine. Work is counted, not timed, so a result does not depend on the machine's
// load. A timeout or a cancellation is noticed where work is charged. Each limit applies to the calling thread, and
// limits may be nested.
#pragma once

#include <concepts>
#include <functional>

namespace hastings {

/// The work of about one second.
inline constexpr double work_per_second = 1e9;

/// Adds `work` to each budget of this thread. If that exhausts one, or the task is cancelled, it throws an exception
/// that only the functions below catch. Every later charge of that task then throws too. Charge a known cost before it
/// is spent, so that a large task ends at once.
void charge_work(double work);

/// Charges `work_per_item` for each of `item_count` items.
void charge_work(std::integral auto item_count, double work_per_item) {
  charge_work(static_cast<double>(item_count) * work_per_item);
}

/// Throws as `charge_work` does, if the current task has exhausted its budget or is cancelled.
void throw_if_task_stopped();

/// Returns false if `task` was stopped, because it charged more than `max_work`.
[[nodiscard]] bool run_within_budget(double max_work, const std::function<void()>& task);
/// The same, but it also returns false if `task` throws limits::LimitError.
[[nodiscard]] bool run_within_limits(double max_work, const std::function<void()>& task);

/// Returns false if `task` was stopped, because `is_cancelled` returned true. That is called about once a millisecond.
[[nodiscard]] bool run_until_cancelled(const std::function<bool()>& is_cancelled, const std::function<void()>& task);

/// Returns the work that `task` charges, except for charges that exceeded a budget.
double measure_work(const std::function<void()>& task);

}  // namespace hastings
