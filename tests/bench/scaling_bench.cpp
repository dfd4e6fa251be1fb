// Times every command on inputs of several shapes, and on inputs of a tenth of the size.
#include <fmt/format.h>

#include <cmath>
#include <hastings/hastings.hpp>
#include <numeric>

#include "timing.hpp"

namespace hastings::bench {
namespace {

/// Writes the input files, and returns the command-line arguments that refer to them.
using InputGenerator = std::function<std::string(std::size_t size, Random&)>;

/// Each state proposes the states at `distances` on a ring, with weights of `digit_count` digits.
std::string write_matrix_files(std::size_t state_count, const std::vector<std::size_t>& distances,
                               std::size_t digit_count, const std::string& option, Random& random) {
  const auto draw_weight = [&] {
    return parse_number(
        join_items(digit_count, "", [&](std::size_t /*unused*/) { return std::to_string(1 + random.draw_index(9)); }));
  };
  const std::string entries = join_items(state_count, "\n", [&](std::size_t from) {
    std::vector<Rational> weights(distances.size());
    std::ranges::generate(weights, draw_weight);
    const std::string total = compute_pairwise_sum(weights).to_string();
    return join_items(distances.size(), "\n", [&](std::size_t k) {
      return fmt::format("{} {} {}/{}", from + 1, (from + distances[k]) % state_count + 1, weights[k].to_string(),
                         total);
    });
  });
  return fmt::format(
      "--target {} {} {}",
      write_temporary_file("target.csv", join_items(state_count, "\n",
                                                    [&](std::size_t /*unused*/) { return draw_weight().to_string(); })),
      option,
      write_temporary_file("matrix.mtx", fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n{2}",
                                                     state_count, state_count * distances.size(), entries)));
}

InputGenerator make_unbanded_generator(std::size_t digit_count, const std::string& option) {
  return [=](std::size_t state_count, Random& random) {
    std::vector<std::size_t> distances;
    for (std::size_t k = 0; k < 5; ++k) {
      const std::size_t distance = 1 + k * state_count / 10 + random.draw_index(state_count / 10 - 1);
      distances.insert(distances.end(), {distance, state_count - distance});
    }
    return write_matrix_files(state_count, distances, digit_count, option, random);
  };
}

std::string write_dense_matrix(std::size_t entry_count, Random& random) {
  std::vector<std::size_t> distances(static_cast<std::size_t>(std::sqrt(entry_count)));
  std::iota(distances.begin(), distances.end(), 0);
  return write_matrix_files(distances.size(), distances, 3, "--proposal", random);
}

std::string write_labelled_model(std::size_t count, Random& random) {
  return write_temporary_file("model.toml",
                              fmt::format(R"(coordinates = ["s in {{{}}}"]
    target = [{}]
    move = [{{ to = "s' = l0", probability = "1/2" }}, {{ from = "s = l0", to = "s' != s", probability = "1/2" }}])",
                                          join_items(count, ",", [](std::size_t i) { return fmt::format("l{}", i); }),
                                          join_items(count, ",", [&](std::size_t /*unused*/) {
                                            return std::to_string(1 + random.draw_index(99));
                                          })));
}

std::string write_nested_interval_model(std::size_t count, Random& random) {
  return write_temporary_file(
      "model.toml",
      fmt::format("target = [{{ on = \"0 < x < {}\", density = 1 }}, {}]\nmove = [{{ to = \"abs(x' - x) < 1\" }}]",
                  count, join_items(count, ",", [&](std::size_t i) {
                    return fmt::format(R"({{ on = "{0}.25 < x < {0}.5", density = {1} }})", i,
                                       1 + random.draw_index(9));
                  })));
}

/// Generates a target of unit boxes in general position, with the single move `move`.
InputGenerator make_box_generator(std::size_t dimension, const std::string& move = "to = \"abs(x0' - x0) < 1/2\"") {
  return [=](std::size_t count, Random& random) {
    const double side_length = 1.5 * std::pow(count, 1 / static_cast<double>(dimension));
    const auto format_interval = [&](std::size_t i) {
      return fmt::format("{0:.3f} < x{1} < {0:.3f} + 1", random.uniform(0, side_length), i);
    };
    return write_temporary_file(
        "model.toml", fmt::format("coordinates = [{}]\ntarget = [{}]\nmove = [{{ {} }}]",
                                  join_items(dimension, ",", [](std::size_t i) { return fmt::format("\"x{}\"", i); }),
                                  join_items(count, ",",
                                             [&](std::size_t /*unused*/) {
                                               return fmt::format(R"({{ on = "{}", density = {} }})",
                                                                  join_items(dimension, ",", format_interval),
                                                                  1 + random.draw_index(9));
                                             }),
                                  move));
  };
}

std::string write_proposal_log(std::size_t row_count, Random& random) {
  return write_temporary_file(
             "model.toml",
             "target = [{ on = \"x > 0\", density = 1 }]\nmove = [{ from = \"x > 0\", to = \"x/2 < x' < 2*x\" }]") +
         " " +
         write_temporary_file("log.csv", "x,x',log_factor\n" + join_items(row_count, "\n", [&](std::size_t /*unused*/) {
                                           const double x = random.exponential();
                                           const double ratio = random.uniform(0.5, 2);
                                           return fmt::format("{},{},{}", x, x * ratio, -std::log(ratio));
                                         }));
}

bool register_commands(const std::string& shape, std::size_t size, const InputGenerator& generate_input,
                       const std::vector<std::string>& commands) {
  return std::ranges::all_of(commands, [&](const std::string& command) {
    return register_benchmark(
        fmt::format("scaling/{}/{}/{}", shape, size, command).c_str(), [=](benchmark::UserCounters& counters) {
          Random random{1};
          const ResourceUsage small_usage = measure_program_usage(command + " " + generate_input(size / 10, random));
          record_scaling(counters, small_usage, measure_program_usage(command + " " + generate_input(size, random), 1));
        });
  });
}

[[maybe_unused]] const bool is_scaling_registered =
    register_commands("unbanded", 100'000, make_unbanded_generator(2, "--proposal"),
                      {"check --json", "kernel --json --full", "analyze --function x", "compare", "sample"}) &&
    register_commands("failing", 100'000, make_unbanded_generator(2, "--kernel"), {"check"}) &&
    register_commands("40_digits", 20'000, make_unbanded_generator(40, "--proposal"), {"check"}) &&
    register_commands("dense", 1'000'000, write_dense_matrix, {"check", "analyze --function x"}) &&
    register_commands("labels", 50'000, write_labelled_model, {"check", "kernel", "sample"}) &&
    register_commands("one_over_many", 3'000, write_nested_interval_model, {"check", "kernel --full", "sample"}) &&
    register_commands("boxes_in_3", 300, make_box_generator(3), {"check"}) &&
    register_commands("boxes_in_6", 300, make_box_generator(6), {"check", "sample"}) &&
    register_commands("boxes_in_2_both_moving", 3'000,
                      make_box_generator(2, R"(to = "abs(x0' - x0) < 1/2, abs(x1' - x1) < 1/2")"), {"check"}) &&
    register_commands("boxes_in_3_failing", 300, make_box_generator(3, R"(to = "abs(x0' - x0) < 1/2", factor = 2)"),
                      {"check"}) &&
    register_commands("log", 1'000'000, write_proposal_log, {"audit"}) &&
    register_benchmark("scaling/small_model", [](benchmark::UserCounters& counters) {
      Random random{1};
      counters["check_ms"] = 1e3 * measure_program_seconds("check " + write_nested_interval_model(1, random), 20);
      counters["version_ms"] = 1e3 * measure_program_seconds("--version", 20);
    });

}  // namespace
}  // namespace hastings::bench
