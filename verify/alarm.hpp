// A callback that runs on its own thread after a delay.
#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace hastings::program {

/// Calls `callback` after `delay`, unless the returned thread is destroyed first. Its destructor waits for a call that
/// has begun. `callback` must not throw.
inline std::jthread start_alarm(std::chrono::duration<double> delay, std::function<void()> callback) {
  constexpr std::chrono::duration<double> max_delay = std::chrono::years{10};  // a longer one may overflow the clock
  return std::jthread{[wait_time = std::chrono::ceil<std::chrono::milliseconds>(std::min(delay, max_delay)),
                       on_expiry = std::move(callback)](const std::stop_token& stop_token) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    if (!std::condition_variable_any{}.wait_for(lock, stop_token, wait_time,
                                                [&] { return stop_token.stop_requested(); })) {
      on_expiry();
    }
  }};
}

}  // namespace hastings::program
