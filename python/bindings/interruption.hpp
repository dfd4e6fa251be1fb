// Lets Ctrl-C end a call into the library, most of whose algorithms never poll for signals.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

namespace hastings::python {

/// Runs `task` with the GIL released. Python's main thread delegates it to a worker thread and handles signals; if a
/// handler raises an exception, the task is cancelled, and stops in the background where it next charges work. So
/// `task` must own all that it uses, and no Python object. A call costs a thread, and each result with large integers
/// retains a block of that thread's FLINT allocator, so this does not suit operations that are always fast.
void run_interruptibly(std::function<void()> task);

/// Throws if the calling thread runs a task that was cancelled.
void poll_cancellation();

/// Returns `function(arguments...)`, computed by `run_interruptibly` on copies of the arguments.
template <class Function, class... Arguments>
auto call_interruptibly(Function function, Arguments... arguments) {
  const auto result = std::make_shared<std::optional<std::invoke_result_t<Function, const Arguments&...>>>();
  run_interruptibly(
      [function, result, ... copies = std::move(arguments)] { result->emplace(std::invoke(function, copies...)); });
  return std::move(*result).value();
}

/// Adapts `function` for `def`. A unary plus converts a lambda to the pointer.
template <class Result, class... Parameters>
auto make_interruptible(Result (*function)(Parameters...)) {
  return [function](Parameters... arguments) { return call_interruptibly(function, arguments...); };
}

}  // namespace hastings::python
