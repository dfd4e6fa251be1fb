#include "parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "work_budget.hpp"

namespace hastings {
namespace {

/// A block takes at least 20 microseconds, so `min_blocks_per_thread` of them outweigh the creation of a thread.
constexpr std::size_t min_block_item_count = 8192;
constexpr std::size_t min_blocks_per_thread = 4;
/// A block of a large table covers several huge pages, so that two threads rarely fault on the same one.
constexpr std::size_t max_block_item_count = std::size_t{1} << 19U;
constexpr std::size_t preferred_block_count = 32;
/// The loops are bound by memory, so more threads gain little.
constexpr std::size_t max_block_thread_count = 8;

}  // namespace

BlockPartition::BlockPartition(std::size_t count, std::size_t item_count) : count_{count} {
  const std::size_t block_item_count =
      std::clamp(item_count / preferred_block_count, min_block_item_count, max_block_item_count);
  block_size_ = std::max<std::size_t>(1, block_item_count * count / std::max({count, item_count, std::size_t{1}}));
}

IndexBlock BlockPartition::operator[](std::size_t index) const {
  return {index, index * block_size_, std::min(count_, (index + 1) * block_size_)};
}

void run_block_tasks(const BlockPartition& blocks, const std::function<BlockTask()>& make_task) {
  const std::size_t block_count = blocks.size();
  if (block_count == 0) {
    return;
  }
  std::atomic<std::size_t> next_index = 0;
  std::atomic<std::uint64_t> uncharged_work = 0;
  std::mutex error_mutex;
  std::exception_ptr error;
  std::size_t error_index = block_count;
  const auto run_worker = [&](bool is_calling_thread) {
    std::size_t index = 0;
    try {
      const BlockTask task = make_task();
      while ((index = next_index++) < block_count) {
        if (is_calling_thread) {
          task(blocks[index]);
          charge_work(static_cast<double>(uncharged_work.exchange(0)));
        } else {
          uncharged_work += static_cast<std::uint64_t>(measure_work([&] { task(blocks[index]); }));
        }
      }
    } catch (...) {
      // All earlier blocks have started, so the first error is still found.
      next_index = block_count;
      const std::scoped_lock lock{error_mutex};
      if (index < error_index) {
        error_index = index;
        error = std::current_exception();
      }
    }
  };
  std::vector<std::thread> workers;
  if (const std::size_t max_count = std::min(block_count / min_blocks_per_thread, max_block_thread_count);
      max_count > 1) {
    static const std::size_t core_count = std::thread::hardware_concurrency();
    try {
      while (workers.size() + 1 < std::min(max_count, core_count)) {
        workers.emplace_back(run_worker, false);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the existing threads run all blocks
    }
  }
  run_worker(true);
  std::ranges::for_each(workers, &std::thread::join);
  if (error) {
    std::rethrow_exception(error);
  }
  charge_work(static_cast<double>(uncharged_work));
}

void for_each_block(const BlockPartition& blocks, const BlockTask& task) {
  run_block_tasks(blocks, [&] { return BlockTask{std::cref(task)}; });
}

bool holds_for_all_blocks(const BlockPartition& blocks, const std::function<bool(const IndexBlock&)>& predicate) {
  std::atomic<bool> holds = true;
  for_each_block(blocks, [&](const IndexBlock& block) {
    if (holds && !predicate(block)) {
      holds = false;
    }
  });
  return holds;
}

}  // namespace hastings
