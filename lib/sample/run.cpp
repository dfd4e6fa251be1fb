#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/sample/run.hpp>
#include <limits>
#include <system_error>
#include <thread>
#include <utility>

#include "chain_task.hpp"

namespace hastings {
namespace {

/// More threads would give no speedup, and each needs a stack.
constexpr std::size_t max_threads_per_core = 4;
constexpr std::size_t cache_line_size = 64;
constexpr std::chrono::milliseconds poll_interval{50};

/// Calls `run_task` for 0, ..., `task_count` - 1 on worker threads, and `poll_status` periodically on the calling
/// thread. Once either has thrown, `is_stop_requested` is set and no further task starts. Rethrows the exception of the
/// task with the lowest index, ignoring Interrupted.
void run_in_parallel(std::size_t task_count, std::size_t thread_count, std::atomic<bool>& is_stop_requested,
                     const std::function<void(std::size_t)>& run_task, const std::function<void()>& poll_status) {
  std::atomic<std::size_t> next_task_index = 0;
  std::vector<std::exception_ptr> errors(task_count + 1);
  const auto run_guarded = [&](std::size_t error_index, const std::function<void()>& task) {
    try {
      task();
    } catch (const Interrupted&) {
      is_stop_requested = true;
    } catch (...) {
      errors[error_index] = std::current_exception();
      is_stop_requested = true;
    }
  };
  const auto run_worker = [&] {
    for (std::size_t i = next_task_index++; i < task_count && !is_stop_requested; i = next_task_index++) {
      run_guarded(i, [&] { run_task(i); });
    }
  };
  const std::size_t core_count = std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::future<void>> workers;
  try {
    while (workers.size() < std::min(task_count, thread_count > 0
                                                     ? std::min(thread_count, max_threads_per_core * core_count)
                                                     : core_count)) {
      workers.push_back(std::async(std::launch::async, run_worker));
    }
  } catch (const std::system_error& error) {
    if (workers.empty()) {
      throw InputError{std::string{"cannot start a thread: "} + error.what() +
                       "; raise the limit on memory or processes"};
    }
  }
  for (const std::future<void>& worker : workers) {
    while (worker.wait_for(poll_interval) != std::future_status::ready) {
      run_guarded(task_count, poll_status);
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) {
      std::rethrow_exception(error);
    }
  }
}

struct alignas(cache_line_size) StepCounter {
  std::atomic<std::uint64_t> step_count = 0;
};

}  // namespace

void RunOptions::validate_fields() const {
  for (const auto& [name, count] : {std::pair<std::string_view, std::uint64_t>{"steps", steps},
                                    {"thin", thin},
                                    {"chains", chains},
                                    {"first-chain", first_chain}}) {
    if (count == 0) {
      throw InputError{fmt::format("{}: must be at least 1, got 0", name)};
    }
  }
  if (thin > steps) {
    throw InputError{fmt::format("thin: must be at most steps = {}, got {}", steps, thin)};
  }
  limits::chains.validate_count(chains);
  if (const std::size_t max_first_chain = std::numeric_limits<std::size_t>::max() - chains;
      first_chain > max_first_chain) {
    throw InputError{
        fmt::format("first-chain: must be at most {} for {} chains, got {}", max_first_chain, chains, first_chain)};
  }
}

void ChainRun::flush_buffer(std::size_t column_count) {
  if (column_count == 0) {
    throw InputError{"a recorded draw must have at least 1 value, got 0"};
  }
  if (column_count_ != 0 && column_count != column_count_) {
    throw InputError{fmt::format("every draw of a chain must have as many values as its first draw ({}), got {}",
                                 column_count_, column_count)};
  }
  if (buffered_value_count_ > 0) {
    recorder_.add_draws(std::span{buffer_}.first(std::exchange(buffered_value_count_, 0)), column_count);
  }
  column_count_ = column_count;
  buffer_.resize((buffer_value_count / column_count + 1) * column_count);
}

RunSummary run_chains(const RunOptions& options, const std::function<void(ChainRun&)>& run_chain) {
  return run_chain_tasks(options, [&](const ChainTask& task) {
    ChainRun run{options,   task.chain_number,         task.recorder,
                 task.sink, task.completed_step_count, task.is_stop_requested};
    run_chain(run);
  });
}

RunSummary run_chain_tasks(const RunOptions& options, const std::function<void(const ChainTask&)>& run_chain) {
  options.validate_fields();
  std::vector<Recorder> recorders(options.chains, Recorder{options});
  std::vector<StepCounter> counters(options.chains);
  alignas(cache_line_size) std::atomic<bool> is_stop_requested = false;
  const auto report_progress = options.progress ? options.progress : [](double /*unused*/) {};
  InterruptFlag unused_interrupt;
  InterruptFlag& interrupt = options.interrupt != nullptr ? *options.interrupt : unused_interrupt;
  const auto poll_status = [&] {
    if (interrupt.is_stop_requested()) {
      is_stop_requested = true;
    }
    double completed_step_count = 0;
    for (const StepCounter& counter : counters) {
      completed_step_count += static_cast<double>(counter.step_count.load(std::memory_order_relaxed));
    }
    const double steps_per_chain = static_cast<double>(options.warmup) + static_cast<double>(options.steps);
    report_progress(std::min(completed_step_count / (steps_per_chain * static_cast<double>(options.chains)), 0.999));
  };
  const auto run_task = [&](std::size_t i) {
    const std::size_t chain_number = options.first_chain + i;
    const std::unique_ptr<DrawSink> sink = options.open_sink ? options.open_sink(chain_number) : nullptr;
    const auto close_sink = [&] { sink ? sink->close_output() : void(); };
    try {
      run_chain({chain_number, recorders[i], sink.get(), counters[i].step_count, is_stop_requested});
    } catch (...) {
      close_sink();
      throw;
    }
    close_sink();
  };
  report_progress(0);
  interrupt.begin_run();
  try {
    run_in_parallel(options.chains, options.threads, is_stop_requested, run_task, poll_status);
  } catch (...) {
    interrupt.end_run();
    throw;
  }
  if (interrupt.end_run() || is_stop_requested) {
    throw Interrupted{};
  }
  report_progress(1);
  const std::size_t column_count = recorders.front().get_column_count();
  for (const Recorder& recorder : recorders) {
    if (recorder.get_column_count() != column_count) {
      throw InputError{fmt::format("every chain must record as many values per draw as the first chain ({}), got {}",
                                   column_count, recorder.get_column_count())};
    }
  }
  RunSummary summary{std::vector<Summary>(column_count), std::max<std::uint64_t>(recorders.front().get_stride(), 1)};
  run_in_parallel(
      column_count, options.threads, is_stop_requested,
      [&](std::size_t i) { summary.values[i] = Recorder::summarize_column(recorders, i); }, [] {});
  return summary;
}

}  // namespace hastings
