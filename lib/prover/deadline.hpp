// The time limit of a check.
#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include "exact/work_budget.hpp"

namespace hastings::prover {

/// It is not a std::exception, so that a handler in the user's step is unlikely to catch it.
struct Timeout {};

class Deadline {
 public:
  /// The deadline also expires when `is_interrupted`, if it is set, returns true.
  explicit Deadline(std::chrono::duration<double> timeout, std::function<bool()> is_interrupted = {})
      : end_{std::chrono::steady_clock::now() + timeout}, is_interrupted_{std::move(is_interrupted)} {}

  [[nodiscard]] double get_remaining_seconds() const { return (end_ - std::chrono::steady_clock::now()).count() / 1e9; }
  /// Throws if the enclosing task is stopped, so that a model's check needs no deadline of its own here.
  [[nodiscard]] bool has_expired() const {
    throw_if_task_stopped();
    return get_remaining_seconds() <= 0 || (is_interrupted_ && is_interrupted_());
  }
  void throw_if_expired() const {
    if (has_expired()) {
      throw Timeout{};
    }
  }

 private:
  std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double, std::nano>> end_;
  std::function<bool()> is_interrupted_;
};

}  // namespace hastings::prover
