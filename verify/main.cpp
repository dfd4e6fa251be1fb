#include <unistd.h>

#include <csignal>
#include <iostream>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "command_line.hpp"
#include "memory_budget.hpp"

int main(int argc, char** argv) {
#ifdef __GLIBC__
  // Large tables are allocated and freed repeatedly. Retaining their memory avoids repeated page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
#ifndef HASTINGS_SANITIZED  // shadow memory counts as data, and exceeds any limit
  hastings::program::set_memory_limit();
#endif
  std::signal(SIGXFSZ, SIG_IGN);  // exceeding the file size limit is then a write error, like a full disk
  using hastings::program::Terminal;
  const Terminal terminal = isatty(STDERR_FILENO) != 0 ? Terminal::yes : Terminal::no;
  return static_cast<int>(hastings::program::run_command_line({argv + 1, argv + argc}, std::cout, std::cerr, terminal,
                                                              hastings::program::MainProcess::yes));
}
