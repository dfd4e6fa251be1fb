// Allocation failure in FLINT and GMP. Neither can be unwound, so an allocation that fails there is served from a
// reserve of address space, and std::bad_alloc is thrown at the next safe point, outside their frames.
#pragma once

#include <atomic>
#include <cstddef>

namespace hastings {

/// False if the reserve is in use, or has not been mapped yet.
extern std::atomic<bool> is_memory_reserve_ready;

/// Throws std::bad_alloc if this thread has used the reserve, or if none of it can be mapped.
void restore_memory_reserve();

/// A safe point.
inline void throw_if_out_of_memory() {
  if (!is_memory_reserve_ready.load(std::memory_order_relaxed)) [[unlikely]] {
    restore_memory_reserve();
  }
}

/// A safe point before an operation whose result has at most `result_bytes`. It also throws if the operation is too
/// large for the reserve, and the memory for its result and its scratch space is unavailable.
void require_arithmetic_memory(std::size_t result_bytes);

}  // namespace hastings
