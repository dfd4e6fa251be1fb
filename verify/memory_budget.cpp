#include "memory_budget.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <hastings/exact/error.hpp>
#include <iostream>

#include "commands.hpp"

namespace hastings::program {
namespace {

/// In bytes. The file is absent outside a container, and holds "max" if the container has no limit.
rlim_t read_container_limit() {
  rlim_t limit = 0;
  return std::ifstream{"/sys/fs/cgroup/memory.max"} >> limit ? limit : RLIM_INFINITY;
}

[[noreturn]] void handle_out_of_memory() {
  std::cerr << "error: " << out_of_memory_message << '\n';
  std::_Exit(static_cast<int>(ExitCode::bad_input));
}

}  // namespace

void set_memory_limit() {
  on_arithmetic_out_of_memory(handle_out_of_memory);
  rlimit data_limit{};
  rlimit address_space_limit{};
  if (getrlimit(RLIMIT_DATA, &data_limit) != 0 || data_limit.rlim_cur != RLIM_INFINITY ||
      getrlimit(RLIMIT_AS, &address_space_limit) != 0) {
    return;
  }
  const auto physical_bytes = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  // The remaining 10% is for code, stacks and page tables.
  data_limit.rlim_cur = std::min({physical_bytes, read_container_limit(), address_space_limit.rlim_cur}) / 10 * 9;
  setrlimit(RLIMIT_DATA, &data_limit);
}

}  // namespace hastings::program
