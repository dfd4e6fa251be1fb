#include <cstddef>
#include <cstdint>

#include "readers.hpp"

#ifndef HASTINGS_READER
#define HASTINGS_READER "model"
#endif

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  hastings::fuzz::run_fuzz_target(HASTINGS_READER, {reinterpret_cast<const char*>(data), size});
  return 0;
}
