#include "timing.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <stdexcept>

namespace hastings::bench {

double measure_seconds(const std::function<void()>& action, int run_count) {
  double min_seconds = std::numeric_limits<double>::infinity();
  for (; run_count > 0; --run_count) {
    const auto start = std::chrono::steady_clock::now();
    action();
    min_seconds =
        std::min(min_seconds, std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count());
  }
  return min_seconds;
}

ResourceUsage measure_program_usage(const std::string& arguments, int run_count) {
  // A child of this process would inherit its peak resident set size, so GNU time starts the program.
  const std::string memory_file = write_temporary_file("memory", "");
  const std::string command =
      "/usr/bin/time -q -f %M -o " + memory_file + " '" HASTINGS_PROGRAM "' " + arguments + " > /dev/null 2>&1";
  ResourceUsage usage;
  usage.seconds = measure_seconds(
      [&] {
        const int status = std::system(command.c_str());
        if (!WIFEXITED(status) || WEXITSTATUS(status) > 1) {
          throw std::runtime_error{"no verdict from: hastings " + arguments};
        }
        usage.exit_code = WEXITSTATUS(status);
      },
      run_count);
  std::ifstream{memory_file.substr(1, memory_file.size() - 2)} >> usage.peak_megabytes;
  usage.peak_megabytes /= 1024;
  return usage;
}

void record_scaling(benchmark::UserCounters& counters, const ResourceUsage& small_usage,
                    const ResourceUsage& full_usage) {
  counters["s"] = full_usage.seconds;
  counters["time_ratio"] = full_usage.seconds / small_usage.seconds;
  counters["MB"] = full_usage.peak_megabytes;
  counters["memory_ratio"] = full_usage.peak_megabytes / small_usage.peak_megabytes;
}

std::string write_temporary_file(const std::string& name, const std::string& text) {
  const std::filesystem::path directory = std::filesystem::temp_directory_path() / "hastings-bench";
  std::filesystem::create_directories(directory);
  std::ofstream{directory / name} << text;
  return "'" + (directory / name).string() + "'";
}

std::string join_items(std::size_t count, std::string_view separator,
                       const std::function<std::string(std::size_t)>& format_item) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : separator, format_item(i));
  }
  return text;
}

bool register_benchmark(const char* name, const std::function<void(benchmark::UserCounters&)>& measure) {
  const auto run_benchmark = [measure](benchmark::State& state) {
    while (state.KeepRunning()) {
      measure(state.counters);
    }
  };
  return benchmark::RegisterBenchmark(name, run_benchmark)->Iterations(1)->Unit(benchmark::kSecond) != nullptr;
}

}  // namespace hastings::bench
