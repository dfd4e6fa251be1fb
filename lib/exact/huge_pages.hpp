// Huge pages for large tables. With pages of 4 KB, the faults take longer than the arithmetic that fills a table.
#pragma once

#include <cstddef>

namespace hastings {

/// Advises the system to back the allocation at `address` with huge pages. Does nothing if it is small, or if the
/// system has no such advice.
void request_huge_pages(void* address, std::size_t byte_count);

/// `reserve`, with huge pages if the container is large.
template <class Container>
void reserve_huge_pages(Container& container, std::size_t capacity) {
  container.reserve(capacity);
  request_huge_pages(container.data(), capacity * sizeof(typename Container::value_type));
}

}  // namespace hastings
