// Runs chains of any kind on threads, with warm-up, thinning, streamed draws and a summary, in bounded memory:
//
//   const RunSummary summary = run_chains(options, [&](ChainRun& run) {
//     MetropolisChain chain{0.0, log_density, propose, run.random()};
//     run.warm_up([&] { chain.step(); });
//     run.record([&] { chain.step(); }, [&] { return Draw{{&chain.state(), 1}, chain.log_density()}; });
//   });
//
// A chain's random stream depends only on the seed and the chain number, not on the thread count or the other chains.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hastings/detail/exact/log_number.hpp>
#include <hastings/random/random.hpp>
#include <hastings/sample/diagnostics.hpp>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace hastings {

struct Draw {
  std::span<const double> values;
  double log_density = 0;
  /// The acceptance probability of the last proposal; NaN if it is unknown.
  LogNumber acceptance = LogNumber::from_log(Summary::undefined);
};

/// Receives the draws of one chain, on that chain's thread.
class DrawSink {
 public:
  DrawSink() = default;
  DrawSink(const DrawSink&) = delete;
  DrawSink& operator=(const DrawSink&) = delete;
  virtual ~DrawSink() = default;

  virtual void write_draw(const Draw& draw) = 0;
  /// Called after the last draw, even if the run was stopped.
  virtual void close_output() = 0;
};

/// Lets a signal handler or another thread stop the chains of one run at a time.
class InterruptFlag {
 public:
  /// While the chains run, makes `run_chains` close their sinks and throw Interrupted, and returns true. At any other
  /// time it has no effect, and returns false. It is async-signal-safe.
  bool request_stop() noexcept {
    State expected = State::running;
    return state_.compare_exchange_strong(expected, State::stop_requested) || expected == State::stop_requested;
  }

  // The following members are called by `run_chains`.
  void begin_run() { state_ = State::running; }
  [[nodiscard]] bool is_stop_requested() const { return state_ == State::stop_requested; }
  /// Returns whether a stop was requested.
  bool end_run() { return state_.exchange(State::idle) == State::stop_requested; }

 private:
  enum class State : std::uint8_t { idle, running, stop_requested };
  std::atomic<State> state_ = State::idle;
};

struct RunOptions {
  /// Throws InputError if a count is 0 or exceeds its limit.
  void validate_fields() const;

  /// The number of steps of each chain, after the warm-up.
  std::uint64_t steps = 10'000;
  std::uint64_t warmup = 0;
  /// The state is recorded as a draw after every `thin` steps.
  std::uint64_t thin = 1;
  std::size_t chains = 4;
  std::size_t first_chain = 1;
  std::uint64_t seed = 1;
  /// The number of threads; 0 selects one for each core.
  std::size_t threads = 0;
  /// Returns the sink for a chain number.
  std::function<std::unique_ptr<DrawSink>(std::size_t)> open_sink{};
  /// Called on the caller's thread with the completed fraction of the steps: several times a second, and with 1 when
  /// all chains have completed.
  std::function<void(double)> progress{};
  InterruptFlag* interrupt = nullptr;
};

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error{"the run was interrupted"} {}
};

class Recorder;

/// The context of one chain in `run_chains`.
class ChainRun {
 public:
  /// `sink` may be null.
  ChainRun(const RunOptions& options, std::size_t chain_number, Recorder& recorder, DrawSink* sink,
           std::atomic<std::uint64_t>& completed_step_count, const std::atomic<bool>& is_stop_requested)
      : options_{options},
        chain_number_{chain_number},
        recorder_{recorder},
        sink_{sink},
        shared_step_count_{completed_step_count},
        is_stop_requested_{is_stop_requested} {}

  /// Chains are numbered from RunOptions::first_chain.
  [[nodiscard]] std::size_t get_chain_number() const { return chain_number_; }
  /// This chain's random stream, in its initial state.
  [[nodiscard]] Random random() const { return Random{options_.seed, chain_number_}; }

  template <class Step>
  void warm_up(Step step) {
    run_steps(step, options_.warmup);
  }
  /// `get_draw` returns the current Draw.
  template <class Step, class GetDraw>
  void record(Step step, GetDraw get_draw) {
    for (std::uint64_t remaining_draw_count = options_.steps / options_.thin; remaining_draw_count > 0;
         --remaining_draw_count) {
      run_steps(step, options_.thin);
      const Draw draw = get_draw();
      if (draw.values.size() != column_count_ || buffered_value_count_ == buffer_.size()) {
        flush_buffer(draw.values.size());
      }
      for (const double value : draw.values) {
        buffer_[buffered_value_count_++] = value;
      }
      if (sink_ != nullptr) {
        sink_->write_draw(draw);
      }
    }
    flush_buffer(column_count_);
    run_steps(step, options_.steps % options_.thin);
  }

 private:
  template <class Step>
  void run_steps(Step& step, std::uint64_t step_count) {
    for (; step_count > 0; --step_count) {
      if (is_stop_requested_.load(std::memory_order_relaxed)) {
        throw Interrupted{};
      }
      step();
      shared_step_count_.store(++step_count_, std::memory_order_relaxed);
    }
  }
  /// Passes the buffered draws to the recorder. Throws InputError if `column_count` is 0 or has changed.
  void flush_buffer(std::size_t column_count);

  const RunOptions& options_;
  std::size_t chain_number_;
  Recorder& recorder_;
  DrawSink* sink_;
  std::atomic<std::uint64_t>& shared_step_count_;
  const std::atomic<bool>& is_stop_requested_;
  std::uint64_t step_count_ = 0;
  std::size_t column_count_ = 0;
  std::vector<double> buffer_;
  std::size_t buffered_value_count_ = 0;
};

struct RunSummary {
  /// One summary for each element of Draw::values.
  std::vector<Summary> values;
  /// R-hat and the effective sample sizes need their draws in memory, so a long run estimates them from one draw in
  /// `stride` and from a window of consecutive draws. The mean, the sd and the Monte Carlo error use all draws.
  std::uint64_t stride = 1;
};

/// Calls `run_chain` once for each chain. An exception in one chain stops the others, and is rethrown to the caller.
RunSummary run_chains(const RunOptions& options, const std::function<void(ChainRun&)>& run_chain);

}  // namespace hastings
