// The form of `run_chains` for chains that record their draws in batches.
#pragma once

#include <hastings/sample/run.hpp>

#include "recorder.hpp"

namespace hastings {

/// The number of values that a chain buffers for its Recorder, before rounding up to a whole draw.
constexpr std::size_t buffer_value_count = 1'024;

/// The resources of one chain.
struct ChainTask {
  std::size_t chain_number;
  Recorder& recorder;
  /// May be null.
  DrawSink* sink;
  /// The chain updates it, for the progress report. It includes the warm-up.
  std::atomic<std::uint64_t>& completed_step_count;
  /// Once it is set, the chain must throw Interrupted.
  const std::atomic<bool>& is_stop_requested;
};

RunSummary run_chain_tasks(const RunOptions& options, const std::function<void(const ChainTask&)>& run_chain);

}  // namespace hastings
