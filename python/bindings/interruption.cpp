#include "interruption.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "exact/work_budget.hpp"
#include "library.hpp"

namespace hastings::python {
namespace {

/// Null except on a worker thread.
thread_local const std::atomic<bool>* cancellation_flag = nullptr;
std::atomic<int> worker_count = 0;

void wait_for_workers() {
  for (int count = worker_count; count > 0; count = worker_count) {
    worker_count.wait(count);
  }
}

/// A worker may read the library's static objects, so `exit` must wait for it before it destroys them. Exit handlers
/// run in reverse order, so ours is registered when Python is finalised. An uncaught KeyboardInterrupt does not wait:
/// Python then kills the process with SIGINT.
bool register_exit_handler() {
  pthread_atfork(nullptr, nullptr, [] { worker_count = 0; });
  return Py_AtExit([] { std::atexit(wait_for_workers); }) == 0;
}

/// Python runs signal handlers only on this thread.
bool is_main_thread() {
  return nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident")) ==
         PyThread_get_thread_ident();
}

std::future<void> start_worker(std::function<void()> task, std::shared_ptr<std::atomic<bool>> is_cancelled) {
  std::promise<void> promise;
  std::future<void> completion = promise.get_future();
  std::thread worker{[task = std::move(task), flag = std::move(is_cancelled), promise = std::move(promise)]() mutable {
    cancellation_flag = flag.get();
    try {
      // Nobody waits for the result of a cancelled task.
      std::ignore = run_until_cancelled([&] { return flag->load(); }, task);
      promise.set_value();
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
    task = nullptr;
    --worker_count;
    worker_count.notify_all();
  }};
  ++worker_count;
  worker.detach();
  return completion;
}

}  // namespace

void run_interruptibly(std::function<void()> task) {
  static const bool has_exit_handler = register_exit_handler();
  const bool uses_worker = has_exit_handler && is_main_thread();
  const nb::gil_scoped_release release;
  if (!uses_worker) {
    task();
    return;
  }
  const auto is_cancelled = std::make_shared<std::atomic<bool>>(false);
  std::future<void> completion = start_worker(std::move(task), is_cancelled);
  try {
    while (completion.wait_for(std::chrono::milliseconds{50}) != std::future_status::ready) {
      poll_signals();
    }
  } catch (...) {
    *is_cancelled = true;
    throw;
  }
  completion.get();
}

void poll_cancellation() {
  if (cancellation_flag != nullptr && *cancellation_flag) {
    throw std::runtime_error{"the call was cancelled"};
  }
}

}  // namespace hastings::python
