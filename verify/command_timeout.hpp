// The option --timeout. The engine notices it where it charges work. For the code that does not, such as one long call
// of FLINT, command_line.cpp ends the process with the result that was last stored here.
#pragma once

#include <chrono>
#include <functional>
#include <hastings/verdict/verdict.hpp>
#include <mutex>
#include <optional>
#include <string>

namespace hastings::program {

class CommandTimeout {
 public:
  struct PartialResult {
    /// The whole standard output.
    std::string output;
    Verdict::Outcome outcome;
    /// The headline of the HTML report; empty if that has been written.
    std::string page_summary;
  };

  /// If `duration` is nullopt, the timeout never expires.
  explicit CommandTimeout(std::optional<std::chrono::duration<double>> duration) : duration_{duration} {}

  [[nodiscard]] std::optional<std::chrono::duration<double>> get_duration() const { return duration_; }
  [[nodiscard]] std::chrono::steady_clock::time_point get_start_time() const { return start_time_; }
  [[nodiscard]] std::string format_reason() const;

  /// Returns false if the timeout stopped `task`.
  [[nodiscard]] bool try_run_task(const std::function<void()>& task) const;
  /// Throws Undecidable if the timeout stops `task`.
  void run_task(const std::function<void()>& task) const;

  void set_partial_result(PartialResult result);
  [[nodiscard]] std::optional<PartialResult> get_partial_result() const;

 private:
  std::optional<std::chrono::duration<double>> duration_;
  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  std::optional<PartialResult> partial_result_;
};

}  // namespace hastings::program
