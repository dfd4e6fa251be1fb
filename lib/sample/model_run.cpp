#include "model_run.hpp"

#include "model_chain.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_reported_label_count = 24;

class ModelRun {
 public:
  ModelRun(const Sampler& sampler, const std::optional<ModelState>& start, const RunOptions& options,
           const ChainTask& task)
      : options_{options},
        task_{task},
        chain_{sampler, Random{options.seed, task.chain_number}, {.start = start}},
        state_size_{sampler.get_space().size()},
        dimensions_(buffer_value_count / state_size_ + 1),
        states_(dimensions_.size() * state_size_),
        counts_{sampler.get_space(), 0} {}

  ChainCounts run_steps() && {
    for (std::uint64_t remaining_count = options_.warmup; remaining_count > 0;) {
      remaining_count -= advance_chain(remaining_count);
    }
    chain_.clear_tallies();
    counts_.state_change_count = 0;
    // The index of the next draw, relative to the start of the batch.
    std::uint64_t draw_index = options_.thin - 1;
    for (std::uint64_t remaining_count = options_.steps; remaining_count > 0;) {
      // A sink needs the density and the acceptance probability, which the chain has only at the end of a batch.
      const std::size_t step_count =
          advance_chain(task_.sink != nullptr ? std::min(remaining_count, draw_index + 1) : remaining_count);
      remaining_count -= step_count;
      if (draw_index >= step_count) {
        draw_index -= step_count;
        continue;
      }
      const std::size_t draw_count = (step_count - 1 - draw_index) / options_.thin + 1;
      record_draws(draw_index, draw_count);
      draw_index = options_.thin - (step_count - (draw_index + (draw_count - 1) * options_.thin));
    }
    counts_.tallies = chain_.get_tallies();
    return std::move(counts_);
  }

 private:
  /// Applies one batch, and returns its number of steps.
  std::size_t advance_chain(std::uint64_t max_step_count) {
    if (task_.is_stop_requested.load(std::memory_order_relaxed)) {
      throw Interrupted{};
    }
    const std::size_t step_count = std::min<std::uint64_t>(max_step_count, dimensions_.size());
    counts_.state_change_count += chain_.advance_batch(std::span{states_}.first(step_count * state_size_),
                                                       std::span{dimensions_}.first(step_count));
    task_.completed_step_count.store(completed_step_count_ += step_count, std::memory_order_relaxed);
    return step_count;
  }

  /// The draws are every `thin`-th state of the batch, from `first_index`.
  void record_draws(std::size_t first_index, std::size_t draw_count) {
    const auto get_row = [&](std::size_t index) {
      return std::span{states_}.subspan(index * state_size_, state_size_);
    };
    for (std::size_t i = 0; options_.thin > 1 && i < draw_count; ++i) {
      copy_coordinates<double>(get_row(first_index + i * options_.thin), get_row(i));
      dimensions_[i] = dimensions_[first_index + i * options_.thin];
    }
    count_dimensions(std::span{dimensions_}.first(draw_count));
    for (auto& [coordinate, label_counts] : counts_.label_counts) {
      for (std::size_t i = 0; i < draw_count; ++i) {
        ++label_counts.at(static_cast<std::size_t>(get_row(i)[coordinate]));
      }
    }
    task_.recorder.add_draws(std::span{states_}.first(draw_count * state_size_), state_size_);
    if (task_.sink != nullptr) {
      task_.sink->write_draw({chain_.get_values(), chain_.get_log_density(), chain_.get_acceptance()});
    }
  }

  void count_dimensions(std::span<const std::uint32_t> dimensions) {
    // Usually all are equal, which memcmp detects much faster than the loop counts them.
    if (std::equal(dimensions.begin() + 1, dimensions.end(), dimensions.begin())) {
      counts_.dimension_counts[dimensions.front()] += dimensions.size();
      return;
    }
    for (const std::uint32_t dimension : dimensions) {
      ++counts_.dimension_counts[dimension];
    }
  }

  const RunOptions& options_;
  const ChainTask& task_;
  ModelChain chain_;
  std::size_t state_size_;
  /// The results of the last batch.
  std::vector<std::uint32_t> dimensions_;
  std::vector<double> states_;
  ChainCounts counts_;
  std::uint64_t completed_step_count_ = 0;
};

}  // namespace

ChainCounts::ChainCounts(const Space& space, std::size_t move_count)
    : tallies(move_count), dimension_counts(space.size() + 1) {
  for (std::size_t i = 0; i < space.size(); ++i) {
    if (const std::size_t label_count = space.get_coordinate(i).labels.size();
        label_count > 0 && label_count <= max_reported_label_count) {
      label_counts.emplace_back(i, label_count);
    }
  }
}

void ChainCounts::add_counts(const ChainCounts& other) {
  const auto add_elementwise = [](auto& sums, const auto& terms) {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      sums[i] += terms[i];
    }
  };
  state_change_count += other.state_change_count;
  add_elementwise(tallies, other.tallies);
  add_elementwise(dimension_counts, other.dimension_counts);
  for (std::size_t i = 0; i < label_counts.size(); ++i) {
    add_elementwise(label_counts[i].second, other.label_counts[i].second);
  }
}

ChainCounts run_model_chain(const Sampler& sampler, const std::optional<ModelState>& start, const RunOptions& options,
                            const ChainTask& task) {
  return ModelRun{sampler, start, options, task}.run_steps();
}

}  // namespace hastings
