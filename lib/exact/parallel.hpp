// A loop over blocks of indices on all cores. Its result and its error do not depend on the number of threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace hastings {

/// The indices in [`begin`, `end`), which form block number `index`.
struct IndexBlock {
  template <class Element>
  [[nodiscard]] std::span<Element> select_elements(std::span<Element> elements) const {
    return elements.subspan(begin, end - begin);
  }

  std::size_t index;
  std::size_t begin;
  std::size_t end;
};

/// A partition of [0, `count`) that depends only on its arguments.
class BlockPartition {
 public:
  /// `item_count` is the number of table entries that the indices represent in total, for example if they are rows.
  BlockPartition(std::size_t count, std::size_t item_count);
  explicit BlockPartition(std::size_t count) : BlockPartition{count, count} {}

  [[nodiscard]] std::size_t size() const { return (count_ + block_size_ - 1) / block_size_; }
  [[nodiscard]] IndexBlock operator[](std::size_t index) const;

 private:
  std::size_t count_;
  std::size_t block_size_;
};

using BlockTask = std::function<void(const IndexBlock&)>;

/// Each thread calls `make_task` once, so that its task can own scratch space, and runs it on blocks in increasing
/// order. If tasks throw, the exception of the first block is rethrown. With few blocks, or if no thread can be
/// created, the calling thread runs all of them.
///
/// The work that tasks charge on other threads is charged to the calling thread, after each of its blocks and at the
/// end.
void run_block_tasks(const BlockPartition& blocks, const std::function<BlockTask()>& make_task);
/// For a task without scratch space.
void for_each_block(const BlockPartition& blocks, const BlockTask& task);
/// Whether `predicate` holds for every block. Blocks after a failure may be skipped.
bool holds_for_all_blocks(const BlockPartition& blocks, const std::function<bool(const IndexBlock&)>& predicate);

/// The minimum of values that several threads report, such as the index of the first counterexample.
class ConcurrentMinimum {
 public:
  void add_value(std::uint64_t value) {
    for (std::uint64_t current = minimum_; value < current;) {
      minimum_.compare_exchange_weak(current, value);
    }
  }
  [[nodiscard]] bool exceeds(std::uint64_t value) const { return minimum_ > value; }
  [[nodiscard]] std::optional<std::uint64_t> get_value() const {
    return minimum_ == UINT64_MAX ? std::nullopt : std::optional{minimum_.load()};
  }

 private:
  std::atomic<std::uint64_t> minimum_ = UINT64_MAX;
};

}  // namespace hastings
