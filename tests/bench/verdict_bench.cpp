// Times `check` on short models that have many coordinates or states, with correct and with incorrect factors.
#include <fmt/format.h>

#include <stdexcept>
#include <tuple>

#include "timing.hpp"

namespace hastings::bench {
namespace {

/// Joins one copy of `pattern` for each index below `count`. In it, {0} is the index and {1} the next one, cyclically.
std::string join_pattern(std::string_view pattern, std::size_t count, std::string_view separator = ", ") {
  return join_items(count, separator,
                    [&](std::size_t i) { return fmt::format(fmt::runtime(pattern), i, (i + 1) % count); });
}

/// One move on a flat target.
std::string format_vector_model(std::size_t size, const std::string& support, const std::string& to,
                                const std::string& factor) {
  return fmt::format(
      "coordinates = [{}]\ntarget = [{{ on = {:?}, density = 1 }}]\nmove = [{{ to = {:?}, factor = {:?} }}]",
      join_pattern("\"x{0}\"", size), support, to, factor);
}

std::string format_redraw_model(std::size_t size, const std::string& factor) {
  return format_vector_model(size, join_pattern("0 < x{0} < 1", size),
                             join_pattern("abs(x{0}' - x{0}) < 0.1, 0 < x{0}' < 1", size), factor);
}

std::string format_scale_model(const std::string& factor) {
  return format_vector_model(20, join_pattern("0 < x{0} < 1", 20), join_pattern("x{0}/2 < x{0}' < 2*x{0}", 20), factor);
}

std::string format_simplex_model(const std::string& factor) {
  return format_vector_model(20, join_pattern("x{0} > 0", 20) + ", " + join_pattern("x{0}", 20, " + ") + " = 1",
                             "x0' + x1' = x0 + x1, abs(x0' - x0) < 0.1", factor);
}

std::string format_ordered_model(const std::string& factor) {
  return format_vector_model(20, "0 < " + join_pattern("x{0}", 20, " < ") + " < 1",
                             join_pattern("abs(x{0}' - x{0}) < 0.1", 20), factor);
}

/// The `keys` of this model and the later ones are appended to a move's table.
std::string format_changepoint_model(const std::string& keys) {
  return fmt::format(R"(coordinates = ["k in 1..1000", "x"]
    target = [{{ on = "0 < x < 1", density = "k*x" }}]
    move = [{{ probability = 0.5, to = "1 <= k' <= 1000"{0} }}, {{ probability = 0.5, to = "abs(x' - x) < 0.1"{0} }}])",
                     keys);
}

std::string format_spike_and_slab_model(const std::string& keys) {
  constexpr std::size_t size = 10;
  const auto format_piece = [](std::size_t spike_mask) {
    return fmt::format("{{ on = {:?}, density = 1 }}", join_items(size, ", ", [&](std::size_t i) {
                         return (spike_mask >> i & 1U) != 0 ? fmt::format("x{} = 0", i)
                                                            : fmt::format("-1 < x{} < 1", i);
                       }));
  };
  return fmt::format(
      "coordinates = [{}]\ntarget = [{}]\nmove = [{}, {}]", join_pattern("\"x{0}\"", size),
      join_items(std::size_t{1} << size, ",\n", format_piece),
      join_pattern(R"({{ from = "x{0} = 0", probability = 0.1, to = "-1 < x{0}' < 1")" + keys + " }}", size),
      join_pattern(R"({{ from = "x{0} != 0", probability = 0.1, to = "x{0}' = 0")" + keys + " }}", size));
}

std::string format_ising_model(const std::string& keys) {
  return fmt::format("coordinates = [{}]\ntarget = [{{ density = \"(1/2)^({})\" }}]\nmove = [{}]",
                     join_pattern("\"s{0} in 0..1\"", 20), join_pattern("(s{0} - s{1})^2", 20, " + "),
                     join_pattern(R"({{ probability = 0.05, to = "s{0}' = 1 - s{0}")" + keys + " }}", 20));
}

std::string format_lattice_model(const std::string& keys) {
  return fmt::format(R"(coordinates = ["i in 0..2999", "j in 0..2999"]
    target = [{{ density = "1 + i + j" }}]
    move = [{{ to = "abs(i' - i) + abs(j' - j) = 1"{} }}])",
                     keys);
}

bool register_verdict_benchmark(const std::string& name, const std::string& correct_model,
                                const std::string& incorrect_model) {
  return register_benchmark(("verdict/" + name).c_str(), [=](benchmark::UserCounters& counters) {
    for (const auto& [label, model, exit_code] :
         {std::tuple{"holds", correct_model, 0}, {"fails", incorrect_model, 1}}) {
      const ResourceUsage usage = measure_program_usage("check --json " + write_temporary_file("model.toml", model));
      if (usage.exit_code != exit_code) {
        throw std::runtime_error{fmt::format("{}: expected exit code {}, got {}", name, exit_code, usage.exit_code)};
      }
      counters[fmt::format("{}_s", label)] = usage.seconds;
      counters[fmt::format("{}_MB", label)] = usage.peak_megabytes;
    }
  });
}

bool register_redraw_benchmark(std::size_t size) {
  const std::string factor =
      join_pattern("(min(1, x{0} + 0.1) - max(0, x{0} - 0.1))/(min(1, x{0}' + 0.1) - max(0, x{0}' - 0.1))", size, "*");
  return register_verdict_benchmark(fmt::format("redraw/{}", size), format_redraw_model(size, factor),
                                    format_redraw_model(size, "1"));
}

[[maybe_unused]] const bool are_verdicts_registered =
    register_redraw_benchmark(3) && register_redraw_benchmark(5) && register_redraw_benchmark(10) &&
    register_verdict_benchmark("scale/20", format_scale_model(join_pattern("x{0}/x{0}'", 20, "*")),
                               format_scale_model("1")) &&
    register_verdict_benchmark("simplex/20", format_simplex_model("1"), format_simplex_model("x0'/x0")) &&
    register_verdict_benchmark("ordered/20", format_ordered_model("1"), format_ordered_model("x9'/x9")) &&
    register_verdict_benchmark("changepoint/1000", format_changepoint_model(""),
                               format_changepoint_model(R"(, factor = "k/k'")")) &&
    register_verdict_benchmark("spike_and_slab/10", format_spike_and_slab_model(""),
                               format_spike_and_slab_model(", factor = 1")) &&
    register_verdict_benchmark("ising/20", format_ising_model(""), format_ising_model(", factor = 2")) &&
    register_verdict_benchmark("lattice/9000000", format_lattice_model(""),
                               format_lattice_model(R"toml(, factor = "(1 + i)/(1 + i')")toml"));

}  // namespace
}  // namespace hastings::bench
