// Runs one chain of `sample`, in batches of steps.
#pragma once

#include <hastings/sample/sampler.hpp>

#include "chain_task.hpp"

namespace hastings {

/// The counts that chains accumulate in addition to their draws.
struct ChainCounts {
  ChainCounts(const Space& space, std::size_t move_count);

  void add_counts(const ChainCounts& other);

  std::uint64_t state_change_count = 0;
  std::vector<Tally> tallies;
  std::vector<std::uint64_t> dimension_counts;
  /// For each reported label coordinate, its index and the count of each label.
  std::vector<std::pair<std::size_t, std::vector<std::uint64_t>>> label_counts;
};

/// Applies the warm-up and the steps of `options`, and passes the draws to `task`. The counts exclude the warm-up.
ChainCounts run_model_chain(const Sampler& sampler, const std::optional<ModelState>& start, const RunOptions& options,
                            const ChainTask& task);

}  // namespace hastings
