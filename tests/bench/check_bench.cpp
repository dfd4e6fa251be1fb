// Measures how the time and memory of the `hastings check` process scale.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "timing.hpp"

namespace hastings::bench {
namespace {

using Generator = std::function<std::string(unsigned size, std::mt19937_64&)>;

bool register_scaling(const char* name, const std::string& option, unsigned size, const Generator& generate) {
  return register_benchmark(name, [=](benchmark::UserCounters& counters) {
    std::mt19937_64 random{1};
    const auto measure_usage = [&](unsigned count) {
      return measure_program_usage("check --json " + option + write_temporary_file("input", generate(count, random)));
    };
    const ResourceUsage small_usage = measure_usage(size / 10);
    record_scaling(counters, small_usage, measure_usage(size));
  });
}

/// Returns `count` boxes with random corners, in random order. Unless `has_overlap`, each lies in a separate grid cell.
std::string make_box_model(unsigned count, std::mt19937_64& random, bool has_overlap) {
  constexpr std::uint64_t denominator = 1'000'003;
  const auto cells_per_side = static_cast<std::uint64_t>(std::ceil(std::sqrt(count)));
  const auto format_interval = [&](const char* name, std::uint64_t cell_index) {
    const std::uint64_t width = has_overlap ? cells_per_side * denominator / 2 : denominator / 2;
    const std::uint64_t midpoint = has_overlap ? width : cell_index * denominator + width;
    const std::uint64_t lower = midpoint - 1 - random() % width;
    return fmt::format("{}/{} < {} < {}/{}", lower, denominator, name, midpoint + 1 + random() % width, denominator);
  };
  std::vector<std::string> pieces;
  for (unsigned i = 0; i < count; ++i) {
    const std::string current_interval = format_interval("x", i / cells_per_side);
    const std::string proposed_interval = format_interval("x'", i % cells_per_side);
    pieces.push_back(fmt::format("[[joint]]\non = \"{}, {}\"\ndensity = {}\n", current_interval, proposed_interval,
                                 1 + random() % 100));
  }
  std::ranges::shuffle(pieces, random);
  return fmt::to_string(fmt::join(pieces, ""));
}

std::string make_sparse_joint(unsigned count, std::mt19937_64& random) {
  const unsigned state_count = count / 10;
  std::vector<std::string> lines;
  for (unsigned i = 0; i < count; ++i) {
    const std::uint64_t offset = std::uint64_t{i % 10} * (state_count / 10) + random() % (state_count / 10);
    lines.push_back(fmt::format("{} {} {}\n", i / 10 + 1, (i / 10 + offset) % state_count + 1, 1 + random() % 100));
  }
  std::ranges::shuffle(lines, random);
  return fmt::format("%%MatrixMarket matrix coordinate integer general\n{0} {0} {1}\n{2}", state_count, count,
                     fmt::join(lines, ""));
}

std::string make_step_density_model(unsigned count, std::mt19937_64& random) {
  std::string model = "[[move]]\nto = \"x - 3/2 < x' < x + 3/2\"\nfactor = 1\n";
  for (unsigned i = 0; i < count; ++i) {
    model += fmt::format("[[target]]\non = \"{} <= x < {}\"\ndensity = {}\n", i, i + 1, 1 + random() % 1000);
  }
  return model;
}

std::string make_spike_and_slab_model(unsigned count) {
  std::string model = "coordinates = [";
  std::string moves;
  for (unsigned i = 0; i < count; ++i) {
    model += fmt::format("\"b{}\", ", i);
    for (const char* move : {"from = \"b{0} = 0\"\nto = \"-1 < b{0}' < 2\"", "from = \"b{0} != 0\"\nto = \"b{0}' = 0\"",
                             "from = \"b{0} != 0\"\nto = \"b{0} - 1 < b{0}' < b{0} + 1\""}) {
      moves += fmt::format("[[move]]\nprobability = \"1/{}\"\n{}\n", 2 * count, fmt::format(fmt::runtime(move), i));
    }
  }
  model += "]\n" + moves;
  for (unsigned inclusion_mask = 0; inclusion_mask < 1U << count; ++inclusion_mask) {
    std::vector<std::string> conditions;
    conditions.reserve(count);
    for (unsigned i = 0; i < count; ++i) {
      conditions.push_back(fmt::format(fmt::runtime((inclusion_mask >> i) % 2 == 1 ? "-1 < b{} < 2" : "b{} = 0"), i));
    }
    model +=
        fmt::format("[[target]]\non = \"{}\"\ndensity = {}\n", fmt::join(conditions, ", "), 1 + inclusion_mask % 7);
  }
  return model;
}

constexpr const char* non_axis_aligned_model = R"(
coordinates = ["a", "b", "c"]
target = [{ on = "a > 0, b > 0, c > 0, a + b + c < 1", density = "1 + a*b + c" }, { on = "0 < a < b < c < 1/3", density = 2 }]
move = [
  { probability = "1/3", to = "a' + b' = a + b, a - 1/4 < a' < a + 1/4" },
  { probability = "1/3", to = "b' + 2*c' = b + 2*c, b/2 < b' < 2*b" },
  { probability = "1/3", to = "abs(a' - a) < 1/4, abs(b' - b) < 1/4, abs(c' - c) < 1/4" },
]
)";

constexpr const char* missing_jacobian_model = R"(
coordinates = ["a", "b", "c"]
target = [{ on = "a > 0, b > 0, c > 0, a + b + c < 1", density = 1 }]
move = [{ from = "a > 0, b > 0, c > 0", to = "a/2 < a' < 2*a, b/2 < b' < 2*b, c/2 < c' < 2*c", factor = 1 }]
)";

bool register_model(const char* name, const std::string& model) {
  return register_benchmark(name, [=](benchmark::UserCounters& counters) {
    counters["s"] = measure_program_seconds("check --json " + write_temporary_file("input", model));
  });
}

[[maybe_unused]] const bool is_check_registered =
    register_scaling("check/1e5_boxes", "", 100'000,
                     [](unsigned count, std::mt19937_64& random) { return make_box_model(count, random, false); }) &&
    register_scaling("check/1e5_overlapping_boxes", "", 100'000,
                     [](unsigned count, std::mt19937_64& random) { return make_box_model(count, random, true); }) &&
    register_scaling("check/1e6_atoms", "--joint ", 1'000'000, make_sparse_joint) &&
    register_scaling("check/window_on_1e4_steps", "", 10'000, make_step_density_model) &&
    register_model("check/non_axis_aligned_moves_in_3_coordinates", non_axis_aligned_model) &&
    register_model("check/missing_jacobian_in_3_coordinates", missing_jacobian_model) &&
    register_model("check/spike_and_slab_in_8_coordinates", make_spike_and_slab_model(8));

}  // namespace
}  // namespace hastings::bench
