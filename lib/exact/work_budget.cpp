#include "work_budget.hpp"

#include <algorithm>
#include <cmath>
#include <hastings/detail/exact/limits.hpp>
#include <utility>

#include "memory.hpp"

namespace hastings {
namespace {

constexpr double cancellation_poll_work = 5e5;

class WorkScope;

/// It has no base class, so that no handler of errors mistakes it for one.
struct TaskStopped {
  const WorkScope* scope;
};

thread_local WorkScope* innermost_work_scope = nullptr;
/// The work that has been charged, but not yet added to the scopes.
thread_local double buffered_work = 0;
/// Up to this value of `buffered_work`, no scope can end or needs to be polled.
thread_local double max_buffered_work = HUGE_VAL;

class WorkScope {
 public:
  WorkScope(double max_work, const std::function<bool()>* is_cancelled)
      : max_work_{max_work}, is_cancelled_{is_cancelled}, outer_{innermost_work_scope} {
    flush_buffer();
    innermost_work_scope = this;
    max_buffered_work = -1;
  }
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope() {
    flush_buffer();
    innermost_work_scope = outer_;
    max_buffered_work = -1;
  }

  /// A task whose handler has absorbed the exception still counts as stopped.
  bool run_task(const std::function<void()>& task) {
    try {
      task();
    } catch (const TaskStopped& stop) {
      if (stop.scope != this) {
        throw;
      }
    }
    return !is_stopped_;
  }

  [[nodiscard]] double get_spent_work() const { return spent_work_ + buffered_work; }

  /// Of the scopes that `work` ends, the one with the smallest budget is stopped, since the others may afford the
  /// remaining tasks. A cancelled scope takes precedence.
  static void charge_scopes(double work) {
    flush_buffer();
    max_buffered_work = -1;
    WorkScope* tightest_scope = nullptr;
    double min_remaining_work = HUGE_VAL;
    double poll_work = HUGE_VAL;
    for (WorkScope* scope = innermost_work_scope; scope != nullptr; scope = scope->outer_) {
      scope->is_stopped_ = scope->is_stopped_ || (scope->is_cancelled_ != nullptr && (*scope->is_cancelled_)());
      poll_work = scope->is_cancelled_ == nullptr ? poll_work : cancellation_poll_work;
      if (const double remaining_work = scope->is_stopped_ ? -HUGE_VAL : scope->max_work_ - scope->spent_work_;
          remaining_work <= min_remaining_work) {
        min_remaining_work = remaining_work;
        tightest_scope = scope;
      }
    }
    if (tightest_scope != nullptr && work > min_remaining_work) {
      tightest_scope->is_stopped_ = true;
      throw TaskStopped{tightest_scope};
    }
    buffered_work = std::min(work, max_charge);
    max_buffered_work = std::min(min_remaining_work, buffered_work + poll_work);
  }

 private:
  /// Keeps an unlimited budget from becoming NaN.
  static constexpr double max_charge = 1e30;

  static void flush_buffer() {
    const double work = std::exchange(buffered_work, 0);
    for (WorkScope* scope = innermost_work_scope; scope != nullptr; scope = scope->outer_) {
      scope->spent_work_ += work;
    }
  }

  double max_work_;
  const std::function<bool()>* is_cancelled_;
  WorkScope* outer_;
  double spent_work_ = 0;
  bool is_stopped_ = false;
};

}  // namespace

void charge_work(double work) {
  throw_if_out_of_memory();
  if (buffered_work + work < max_buffered_work) {
    buffered_work += work;
  } else {
    WorkScope::charge_scopes(work);
  }
}

void throw_if_task_stopped() { WorkScope::charge_scopes(0); }

bool run_within_budget(double max_work, const std::function<void()>& task) {
  return WorkScope{max_work, nullptr}.run_task(task);
}

bool run_within_limits(double max_work, const std::function<void()>& task) {
  try {
    return run_within_budget(max_work, task);
  } catch (const limits::LimitError&) {
    return false;
  }
}

bool run_until_cancelled(const std::function<bool()>& is_cancelled, const std::function<void()>& task) {
  return WorkScope{HUGE_VAL, &is_cancelled}.run_task(task);
}

double measure_work(const std::function<void()>& task) {
  WorkScope scope{HUGE_VAL, nullptr};  // NOLINT(misc-const-correctness): charges modify it
  task();
  return scope.get_spent_work();
}

}  // namespace hastings
