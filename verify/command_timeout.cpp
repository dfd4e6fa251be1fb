#include "command_timeout.hpp"

#include "check/check_runner.hpp"
#include "exact/work_budget.hpp"

namespace hastings::program {

std::string CommandTimeout::format_reason() const { return format_timeout_reason(duration_.value()); }

bool CommandTimeout::try_run_task(const std::function<void()>& task) const {
  if (!duration_) {
    task();
    return true;
  }
  return run_until_cancelled([&] { return std::chrono::steady_clock::now() - start_time_ >= *duration_; }, task);
}

void CommandTimeout::run_task(const std::function<void()>& task) const {
  if (!try_run_task(task)) {
    throw Undecidable{format_reason()};
  }
}

void CommandTimeout::set_partial_result(PartialResult result) {
  const std::scoped_lock lock{mutex_};
  partial_result_ = std::move(result);
}

std::optional<CommandTimeout::PartialResult> CommandTimeout::get_partial_result() const {
  const std::scoped_lock lock{mutex_};
  return partial_result_;
}

}  // namespace hastings::program
