#include "memory.hpp"

#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <hastings/exact/error.hpp>
#include <iostream>
#include <mutex>
#include <new>
#include <utility>

#include "flint.hpp"

// GMP exports its default allocation functions, but does not declare them.
// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-identifier-naming)
extern "C" void* __gmp_default_allocate(std::size_t);
extern "C" void* __gmp_default_reallocate(void*, std::size_t, std::size_t);
// NOLINTEND(*-reserved-identifier, cert-dcl*, readability-identifier-naming)

namespace hastings {

constinit std::atomic<bool> is_memory_reserve_ready = false;

namespace {

/// The reserve is never written, so it counts against `ulimit -v` and `ulimit -d` but uses no physical memory. It is in
/// blocks, so that it can be restored in part.
constexpr std::size_t reserve_block_bytes = std::size_t{2} << 20U;
constexpr std::size_t max_reserve_block_count = 8;

struct MemoryReserve {
  std::mutex mutex;
  std::array<void*, max_reserve_block_count> blocks{};
  std::size_t block_count = 0;
  /// The threads that have used the reserve and have not yet reached a safe point.
  std::size_t failed_thread_count = 0;
};

constinit MemoryReserve memory_reserve;
thread_local bool has_allocation_failed = false;
/// If it is set, the reserve is not used.
constinit std::atomic<void (*)()> out_of_memory_handler = nullptr;

/// Returns false if the reserve is empty.
bool release_reserve_block() {
  const std::scoped_lock lock{memory_reserve.mutex};
  is_memory_reserve_ready = false;
  memory_reserve.failed_thread_count += std::exchange(has_allocation_failed, true) ? 0U : 1U;
  if (memory_reserve.block_count == 0) {
    return false;
  }
  munmap(memory_reserve.blocks.at(--memory_reserve.block_count), reserve_block_bytes);
  return true;
}

/// Calls `allocate` until it succeeds. Returns null if the reserve is insufficient.
template <class Allocate>
void* allocate_with_reserve(std::size_t size, const Allocate& allocate) {
  void* block = allocate();
  while (block == nullptr && size > 0) {
    if (void (*const handler)() = out_of_memory_handler) {
      handler();
    }
    if (!release_reserve_block()) {
      break;
    }
    block = allocate();
  }
  return block;
}

struct FlintAllocator {
  static FlintAllocator get_current() {
    FlintAllocator current{};
    __flint_get_memory_functions(&current.allocate, &current.allocate_zeroed, &current.reallocate, &current.deallocate);
    return current;
  }
  void make_current() const { __flint_set_memory_functions(allocate, allocate_zeroed, reallocate, deallocate); }

  void* (*allocate)(std::size_t) = std::malloc;
  void* (*allocate_zeroed)(std::size_t, std::size_t) = std::calloc;
  void* (*reallocate)(void*, std::size_t) = std::realloc;
  void (*deallocate)(void*) = std::free;
};

/// FLINT's allocation functions return null on failure, so those that were set before keep serving every request.
constinit FlintAllocator base_flint_allocator;

void* allocate_flint_block(std::size_t size) {
  return allocate_with_reserve(size, [&] { return base_flint_allocator.allocate(size); });
}
void* allocate_zeroed_flint_block(std::size_t count, std::size_t size) {
  return allocate_with_reserve(count * size, [&] { return base_flint_allocator.allocate_zeroed(count, size); });
}
void* reallocate_flint_block(void* block, std::size_t size) {
  return allocate_with_reserve(size, [&] { return base_flint_allocator.reallocate(block, size); });
}

void wrap_flint_allocator(const FlintAllocator& base) {
  base_flint_allocator = base;
  FlintAllocator{allocate_flint_block, allocate_zeroed_flint_block, reallocate_flint_block, base.deallocate}
      .make_current();
}

/// GMP does not check the results of its allocation functions.
void* require_gmp_block(void* block, std::size_t size) {
  if (block == nullptr && size > 0) {
    std::cerr << "hastings: out of memory in GMP, which requested " << size << " bytes\n";
    std::abort();
  }
  return block;
}
void* allocate_gmp_block(std::size_t size) {
  return require_gmp_block(allocate_with_reserve(size, [&] { return std::malloc(size); }), size);
}
void* reallocate_gmp_block(void* block, std::size_t /*old_size*/, std::size_t size) {
  return require_gmp_block(allocate_with_reserve(size, [&] { return std::realloc(block, size); }), size);
}

using GmpAllocator = std::pair<void* (*)(std::size_t), void* (*)(void*, std::size_t, std::size_t)>;

/// Has no effect unless GMP's functions are `expected`.
void replace_gmp_allocator(const GmpAllocator& expected, const GmpAllocator& replacement) {
  GmpAllocator current;
  void (*deallocate)(void*, std::size_t) = nullptr;
  mp_get_memory_functions(&current.first, &current.second, &deallocate);
  if (current == expected) {
    mp_set_memory_functions(replacement.first, replacement.second, deallocate);
  }
}

/// Installs the allocation functions while the library is loaded. Functions that the host sets later replace them.
class AllocatorRegistration {
 public:
  AllocatorRegistration() noexcept {
    wrap_flint_allocator(FlintAllocator::get_current());
    replace_gmp_allocator({__gmp_default_allocate, __gmp_default_reallocate},
                          {allocate_gmp_block, reallocate_gmp_block});
  }
  AllocatorRegistration(const AllocatorRegistration&) = delete;
  AllocatorRegistration& operator=(const AllocatorRegistration&) = delete;
  ~AllocatorRegistration() {
    if (FlintAllocator::get_current().allocate == allocate_flint_block) {
      base_flint_allocator.make_current();
    }
    replace_gmp_allocator({allocate_gmp_block, reallocate_gmp_block},
                          {__gmp_default_allocate, __gmp_default_reallocate});
  }
};

const AllocatorRegistration allocator_registration;

}  // namespace

void restore_memory_reserve() {
  const std::scoped_lock lock{memory_reserve.mutex};
  if (std::exchange(has_allocation_failed, false)) {
    --memory_reserve.failed_thread_count;
    throw std::bad_alloc{};
  }
  const std::size_t required_count = out_of_memory_handler == nullptr ? max_reserve_block_count : 0;
  while (memory_reserve.block_count < required_count) {
    void* block = mmap(nullptr, reserve_block_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
      if (memory_reserve.block_count == 0) {
        throw std::bad_alloc{};
      }
      return;
    }
    memory_reserve.blocks.at(memory_reserve.block_count++) = block;
  }
  is_memory_reserve_ready = memory_reserve.failed_thread_count == 0;
}

void require_arithmetic_memory(std::size_t result_bytes) {
  throw_if_out_of_memory();
  // A multiplication by FFT needs several times the size of its result.
  constexpr std::size_t scratch_factor = 8;
  if (const std::size_t bytes = scratch_factor * result_bytes;
      bytes > reserve_block_bytes && out_of_memory_handler == nullptr) {
    void* volatile block = ::operator new(bytes);  // volatile, so that the allocation is not elided
    ::operator delete(block);
  }
}

void on_arithmetic_out_of_memory(void (*handler)()) {
  out_of_memory_handler = handler;
  wrap_flint_allocator({});
  mp_set_memory_functions(allocate_gmp_block, reallocate_gmp_block, nullptr);
}

}  // namespace hastings
