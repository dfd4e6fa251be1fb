// Shared benchmark helpers. Each benchmark reports its results as counters, and computes its ratios within one run.
#pragma once

#include <benchmark/benchmark.h>

#include <filesystem>
#include <functional>
#include <string>

namespace hastings::bench {

/// Returns the minimum wall time of `run_count` calls to `action`.
double measure_seconds(const std::function<void()>& action, int run_count = 3);
struct ResourceUsage {
  double seconds = 0;
  /// Peak resident set size.
  double peak_megabytes = 0;
  int exit_code = 0;
};
/// Runs the program as a subprocess and discards its output. Throws unless the exit code is 0 (holds) or 1 (fails).
ResourceUsage measure_program_usage(const std::string& arguments, int run_count = 3);
inline double measure_program_seconds(const std::string& arguments, int run_count = 3) {
  return measure_program_usage(arguments, run_count).seconds;
}
/// Records `full_usage` and its ratios to `small_usage`, the usage for an input of a tenth of the size.
void record_scaling(benchmark::UserCounters& counters, const ResourceUsage& small_usage,
                    const ResourceUsage& full_usage);
/// Writes `text` to a file in the system's temporary directory, and returns its shell-quoted path.
std::string write_temporary_file(const std::string& name, const std::string& text);
std::string join_items(std::size_t count, std::string_view separator,
                       const std::function<std::string(std::size_t)>& format_item);

/// Registers a benchmark that runs once and times itself.
bool register_benchmark(const char* name, const std::function<void(benchmark::UserCounters&)>& measure);

}  // namespace hastings::bench
