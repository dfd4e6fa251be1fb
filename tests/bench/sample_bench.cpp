// Measures steps per second, against a baseline loop for the same chain that uses std::mt19937_64 and <random>.
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <hastings/hastings.hpp>
#include <numeric>
#include <random>

#include "timing.hpp"

namespace hastings::bench {
namespace {

constexpr double million = 1e6;

/// Returns millions of steps per second. `step` returns a value of the state, which is summed as in an estimator.
template <class Step>
double measure_step_rate(int step_count, Step step) {
  return step_count / million / measure_seconds([&] {
           double sum = 0;
           for (int i = 0; i < step_count; ++i) {
             sum += step();
           }
           benchmark::DoNotOptimize(sum);
         });
}

void record_step_rates(benchmark::UserCounters& counters, double hastings_rate, double baseline_rate) {
  counters["ours_M/s"] = hastings_rate;
  counters["plain_M/s"] = baseline_rate;
  counters["ratio"] = hastings_rate / baseline_rate;
}

constexpr auto compute_normal_log_density = [](const auto& x) {
  return -std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / 2;
};

/// The baseline: a Gaussian random walk on the standard normal law.
template <std::size_t Size>
double measure_plain_walk_rate(int step_count, double scale) {
  using Vector = std::array<double, Size>;
  std::mt19937_64 engine{1};
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  Vector state{};
  double current_log_density = compute_normal_log_density(state);
  return measure_step_rate(step_count, [&] {
    Vector proposed = state;
    for (double& x : proposed) {
      x += scale * normal(engine);
    }
    if (const double proposed_log_density = compute_normal_log_density(proposed);
        std::log(uniform(engine)) < proposed_log_density - current_log_density) {
      state = proposed;
      current_log_density = proposed_log_density;
    }
    return state[0];
  });
}

template <std::size_t Size>
void benchmark_normal_target(benchmark::UserCounters& counters) {
  using Vector = std::array<double, Size>;
  constexpr int step_count = 20'000'000 / Size;
  const double scale = 2.4 / std::sqrt(Size);
  const double baseline_rate = measure_plain_walk_rate<Size>(step_count, scale);
  const auto propose_random_walk = [scale](Vector& proposed, Random& random) {
    for (double& x : proposed) {
      x += scale * random.normal();
    }
  };
  MetropolisChain chain{Vector{}, compute_normal_log_density, propose_random_walk, Random{1}};
  record_step_rates(counters, measure_step_rate(step_count, [&] { return chain.step(), chain.state()[0]; }),
                    baseline_rate);
}

double measure_model_step_rate(const Model& model, int step_count) {
  Chain chain{Sampler{model}, Random{1}};
  const std::span<const double> values = chain.values();
  return measure_step_rate(step_count, [&] { return chain.step(), values[0]; });
}

/// Records the rates of `Chain::step` and of a whole process, which also reads and checks the model, and summarises the
/// 10^8 draws of its four chains.
void record_model_rates(benchmark::UserCounters& counters, const std::string& text, double baseline_rate) {
  record_step_rates(counters, measure_model_step_rate(parse_model(text), 20'000'000), baseline_rate);
  const std::string command = "sample " + write_temporary_file("sample.toml", text) + " --threads 1 --steps 25000000";
  const double command_rate = 100 / measure_program_seconds(command);
  counters["command_M/s"] = command_rate;
  counters["command_ratio"] = command_rate / baseline_rate;
}

void benchmark_gaussian_walk(benchmark::UserCounters& counters) {
  constexpr int step_count = 20'000'000;
  const std::string text = R"toml(target = [{ log_density = "-x^2/2" }]
                                  move = [{ draw = { z = "normal(0, 2.4)" }, to = "x' = x + z" }])toml";
  record_model_rates(counters, text, measure_plain_walk_rate<1>(step_count, 2.4));
}

/// A regression's slope and log noise scale, with a mixture of a move on each and a move on both.
void benchmark_gaussian_mixture(benchmark::UserCounters& counters) {
  const auto compute_log_density = [](double a, double b) {
    return -5 * b - (2 + 3 * (a - 1) * (a - 1)) * std::exp(-2 * b) - a * a / 20;
  };
  std::mt19937_64 engine{1};
  std::normal_distribution<double> normal;
  std::uniform_real_distribution<double> uniform;
  double a = 1;
  double b = 0;
  double current_log_density = compute_log_density(a, b);
  const double baseline_rate = measure_step_rate(20'000'000, [&] {
    const double selection = uniform(engine);
    const double proposed_a = selection < 0.25 ? a : a + normal(engine);
    const double proposed_b = selection > 0.75 ? b : b + 0.5 * normal(engine);
    if (const double proposed_log_density = compute_log_density(proposed_a, proposed_b);
        std::log(uniform(engine)) < proposed_log_density - current_log_density) {
      a = proposed_a;
      b = proposed_b;
      current_log_density = proposed_log_density;
    }
    return a + b;
  });
  record_model_rates(counters, R"toml(
    coordinates = ["a", "b"]
    target = [{ log_density = "-5*b - (2 + 3*(a - 1)^2)*exp(-2*b) - a^2/20" }]
    move = [
      { draw = { w = "normal(0, 1/2)" }, to = "b' = b + w", probability = "1/4" },
      { draw = { z = "normal(0, 1)", w = "normal(0, 1/2)" }, to = "a' = a + z, b' = b + w", probability = "1/2" },
      { draw = { z = "normal(0, 1)" }, to = "a' = a + z", probability = "1/4" },
    ])toml",
                     baseline_rate);
}

/// Samples `density` on (0, 1), with a window of half-width 1/4.
template <class LogDensity>
void benchmark_window_move(benchmark::UserCounters& counters, const std::string& density,
                           LogDensity compute_log_density) {
  constexpr int step_count = 20'000'000;
  std::mt19937_64 engine{1};
  std::uniform_real_distribution<double> shift{-0.25, 0.25};
  std::uniform_real_distribution<double> uniform;
  double state = 0.5;
  double current_log_density = compute_log_density(state);
  const double baseline_rate = measure_step_rate(step_count, [&] {
    if (const double proposed = state + shift(engine); 0 < proposed && proposed < 1) {
      if (const double proposed_log_density = compute_log_density(proposed);
          std::log(uniform(engine)) < proposed_log_density - current_log_density) {
        state = proposed;
        current_log_density = proposed_log_density;
      }
    }
    return state;
  });
  const std::string text = fmt::format(R"(target = [{{ on = "0 < x < 1", density = "{}" }}]
                                          move = [{{ to = "x - 1/4 < x' < x + 1/4" }}])",
                                       density);
  record_model_rates(counters, text, baseline_rate);
}

/// Each state proposes `row_length` other states with unequal weights. The proposal's support is symmetric.
double measure_discrete_step_rate(std::size_t state_count, std::size_t row_length) {
  std::mt19937_64 engine{1};
  Matrix proposal{state_count, state_count};
  std::vector<Rational> weights;
  std::vector<std::size_t> distances((state_count - 1) / 2);
  std::iota(distances.begin(), distances.end(), 1);
  std::ranges::shuffle(distances, engine);
  distances.resize(row_length / 2);
  for (std::size_t from = 0; from < state_count; ++from) {
    weights.emplace_back(1 + engine() % 1000);
    for (const std::size_t distance : distances) {
      const std::size_t forward_weight = engine() % 9 + 1;
      proposal.add_entry(from, (from + distance) % state_count, {forward_weight, 5 * row_length});
      proposal.add_entry(from, (from + state_count - distance) % state_count, {10 - forward_weight, 5 * row_length});
    }
  }
  return measure_model_step_rate(
      {.space = make_finite_space(state_count), .target = discrete(weights), .proposal = matrix_kernel(proposal)},
      10'000'000);
}

[[maybe_unused]] const bool is_sample_registered =
    register_benchmark("sample/normal_1", benchmark_normal_target<1>) &&
    register_benchmark("sample/normal_10", benchmark_normal_target<10>) &&
    register_benchmark("sample/gaussian_walk", benchmark_gaussian_walk) &&
    register_benchmark("sample/gaussian_mixture", benchmark_gaussian_mixture) &&
    register_benchmark(
        "sample/window_flat",
        [](auto& counters) { benchmark_window_move(counters, "1", [](double /*unused*/) { return 0.0; }); }) &&
    register_benchmark(
        "sample/window_linear",
        [](auto& counters) { benchmark_window_move(counters, "x", [](double x) { return std::log(x); }); }) &&
    register_benchmark("sample/window_beta",
                       [](auto& counters) {
                         benchmark_window_move(counters, "x^2 * (1 - x)^3",
                                               [](double x) { return 2 * std::log(x) + 3 * std::log(1 - x); });
                       }) &&
    register_benchmark("sample/row_length", [](auto& counters) {
      counters["4_of_102_M/s"] = measure_discrete_step_rate(102, 4);
      counters["100_of_102_M/s"] = measure_discrete_step_rate(102, 100);
      // These two tables have the same size, which exceeds the processor's private cache.
      counters["4_of_62500_M/s"] = measure_discrete_step_rate(62'500, 4);
      counters["500_of_502_M/s"] = measure_discrete_step_rate(502, 500);
    });

}  // namespace
}  // namespace hastings::bench
