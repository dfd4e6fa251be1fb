#include "huge_pages.hpp"

#include <sys/mman.h>

#include <memory>

namespace hastings {

void request_huge_pages([[maybe_unused]] void* address, [[maybe_unused]] std::size_t byte_count) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page_bytes = std::size_t{2} << 20U;
  if (std::align(huge_page_bytes, huge_page_bytes, address, byte_count) != nullptr) {
    madvise(address, byte_count - byte_count % huge_page_bytes, MADV_HUGEPAGE);  // on failure, the pages stay small
  }
#endif
}

}  // namespace hastings
