// Turns memory exhaustion into an error message instead of an OOM kill or an abort.
#pragma once

#include <string_view>

namespace hastings::program {

inline constexpr std::string_view out_of_memory_message =
    "out of memory; check the same model with smaller ranges or fewer pieces, or raise the memory limit";

/// Sets RLIMIT_DATA so that an allocation fails before the system would kill the process, and exits with a message if
/// one fails in FLINT or GMP. An existing RLIMIT_DATA is preserved.
void set_memory_limit();

}  // namespace hastings::program
