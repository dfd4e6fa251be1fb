// Measures the false alarm rate of the statistical tests, their power against a small bias, and the cost of
// enumeration.
#include <array>
#include <cmath>
#include <hastings/hastings.hpp>
#include <numbers>
#include <numeric>
#include <random>

#include "timing.hpp"

namespace hastings::bench {
namespace {

constexpr double significance_level = 0.05;
constexpr double bias = 0.01;

/// Returns the fraction of the seeds 1 to `seed_count` at which `test` fails.
double measure_failure_rate(int seed_count, const std::function<Verdict(std::uint64_t)>& test) {
  double failure_count = 0;
  for (int seed = 1; seed <= seed_count; ++seed) {
    failure_count += test(static_cast<std::uint64_t>(seed)).fails() ? 1 : 0;
  }
  return failure_count / seed_count;
}

double draw_standard_normal(Random& random) { return random.normal(); }

/// Returns a random-walk step for a normal law with P(x > 0) = 1/2 + `excess`, to first order.
auto make_normal_step(double excess) {
  return [mean = excess * std::sqrt(2 * std::numbers::pi)](double& x, Random& random) {
    const double proposed = x + 2.4 * random.normal();
    x = -random.exponential() < ((x - mean) * (x - mean) - (proposed - mean) * (proposed - mean)) / 2 ? proposed : x;
  };
}

std::vector<double> simulate_trace(double excess, std::size_t length, std::uint64_t seed) {
  Random random{seed, 2};
  std::vector<double> trace(length, random.normal());
  for (std::size_t i = 1; i < length; ++i) {
    make_normal_step(excess)(trace[i] = trace[i - 1], random);
  }
  return trace;
}

const Model& get_window_model() {
  static const Model model = parse_model(R"(target = [{ on = "0 < x < 1", density = 1 }]
                                            move = [{ to = "x - 1/4 < x' < x + 1/4" }])");
  return model;
}

/// The proposal exceeds `x` with probability 1/2 + `excess`.
double propose_in_window(double x, double excess, Random& random) {
  return x + (random.uniform() < 0.5 + excess ? 0.25 : -0.25) * random.uniform();
}

/// Audits the log of a running chain, whose current states depend on its earlier proposals.
Verdict audit_window_chain(double excess, std::size_t length, std::uint64_t seed, double false_alarm_rate) {
  Random random{seed, 2};
  ProposalLog log;
  for (double x = 0.5; log.entries.size() < length;) {
    const double proposed = propose_in_window(x, excess, random);
    log.entries.push_back({{x}, {{proposed}, 0}});
    x = 0 < proposed && proposed < 1 ? proposed : x;
  }
  return audit(get_window_model(), log, {.false_alarm_rate = false_alarm_rate, .seed = seed})["distribution"];
}

Verdict test_window_kernel(double excess, const MatchOptions& options) {
  const StepFunction apply_step = [=](const ModelState& /*from*/, std::span<double> x, Random& random) {
    const double proposed = propose_in_window(x[0], excess, random);
    x[0] = 0 < proposed && proposed < 1 ? proposed : x[0];
  };
  return matches_kernel(apply_step, build_transition_kernel(get_window_model()), *get_window_model().target, options);
}

void measure_false_alarm_rates(benchmark::UserCounters& counters) {
  const auto make_test_options = [](std::uint64_t seed) {
    return TestOptions{.draws = 2'000, .seed = seed, .false_alarm_rate = significance_level};
  };
  counters["two_sample"] = measure_failure_rate(1000, [&](std::uint64_t seed) {
    return two_sample_test(make_normal_step(0), draw_standard_normal, make_test_options(seed));
  });
  counters["rank"] = measure_failure_rate(1000, [&](std::uint64_t seed) {
    return rank_test(make_normal_step(0), draw_standard_normal, make_test_options(seed));
  });
  counters["recorded_run"] = measure_failure_rate(1000, [&](std::uint64_t seed) {
    return matches_target(simulate_trace(0, 10'000, seed), draw_standard_normal, make_test_options(seed));
  });
  counters["audit"] = measure_failure_rate(
      1000, [](std::uint64_t seed) { return audit_window_chain(0, 2'000, seed, significance_level); });
  counters["matches_kernel"] = measure_failure_rate(1000, [](std::uint64_t seed) {
    return test_window_kernel(0, {seed, significance_level, 50'000});
  });
}

void measure_power(benchmark::UserCounters& counters) {
  counters["two_sample"] = measure_failure_rate(50, [](std::uint64_t seed) {
    return two_sample_test(make_normal_step(bias), draw_standard_normal, {.seed = seed});
  });
  counters["rank"] = measure_failure_rate(
      50, [](std::uint64_t seed) { return rank_test(make_normal_step(bias), draw_standard_normal, {.seed = seed}); });
  counters["recorded_run"] = measure_failure_rate(20, [](std::uint64_t seed) {
    return matches_target(simulate_trace(bias, 1'000'000, seed), draw_standard_normal, {.seed = seed});
  });
  counters["audit"] =
      measure_failure_rate(20, [](std::uint64_t seed) { return audit_window_chain(bias, 200'000, seed, 1e-6); });
  counters["matches_kernel"] =
      measure_failure_rate(20, [](std::uint64_t seed) { return test_window_kernel(bias, {.seed = seed}); });
}

/// The fraction of 1,000 seeds at which `test` detects the change that it states for correct code.
double measure_stated_power(const std::function<Verdict(double, std::uint64_t)>& test) {
  const std::string reason = test(0, 0).get_reason();
  const double change = std::stod(reason.substr(reason.find("a change of ") + 12));
  return measure_failure_rate(1000, [&](std::uint64_t seed) { return test(change, seed); });
}

/// Uses fair bits, whose indicator has the largest possible variance.
void measure_stated_powers(benchmark::UserCounters& counters) {
  const auto draw_bit = [](Random& random) { return random.uniform() < 0.5 ? 1 : 0; };
  const auto make_flip = [](double change) {
    return [change](int& bit, Random& random) { bit = bit == 0 || random.uniform() < 2 * change ? 1 : 0; };
  };
  counters["two_sample"] = measure_stated_power([&](double change, std::uint64_t seed) {
    return two_sample_test(make_flip(change), draw_bit, {.draws = 10'000, .steps = 1, .seed = seed});
  });
  counters["rank"] = measure_stated_power([&](double change, std::uint64_t seed) {
    return rank_test(make_flip(2 * change), draw_bit, {.draws = 10'000, .steps = 1, .seed = seed});
  });
  counters["recorded_run"] = measure_stated_power([&](double change, std::uint64_t seed) {
    Random random{seed, 2};
    std::vector<int> trace(20'000);
    for (std::size_t i = 1; i < trace.size(); ++i) {
      trace[i] = random.uniform() < 0.5 ? trace[i - 1] : static_cast<int>(random.uniform() < 0.5 + change);
    }
    return matches_target(trace, draw_bit, {.draws = trace.size(), .seed = seed});
  });
  const Rational half{1, 2};
  const Kernel kernel = matrix_kernel({{half, half}, {half, half}});
  counters["matches_kernel"] = measure_stated_power([&](double change, std::uint64_t seed) {
    const StepFunction apply_step = [=](const ModelState& /*from*/, std::span<double> x, Random& random) {
      x[0] = random.uniform() < 0.5 + change ? x[0] : 1 - x[0];
    };
    return matches_kernel(apply_step, kernel, discrete({1, 1}), {.seed = seed, .steps = 20'000});
  });
}

/// Single-spin flips on a torus with 4 columns.
template <std::size_t Count>
struct Ising {
  using Spins = std::array<std::int8_t, Count>;
  static constexpr double coupling = 0.3;

  static int compute_local_field(const Spins& spins, std::size_t site) {
    const std::size_t row = site / 4 * 4;
    return spins[row + (site + 1) % 4] + spins[row + (site + 3) % 4] + spins[(site + 4) % Count] +
           spins[(site + Count - 4) % Count];
  }
  static double compute_log_density(const Spins& spins) {
    double sum = 0;
    for (std::size_t site = 0; site < Count; ++site) {
      sum += coupling * spins[site] * compute_local_field(spins, site) / 2;
    }
    return sum;
  }
  static std::vector<Spins> list_states() {
    std::vector<Spins> configurations(std::size_t{1} << Count);
    for (std::size_t i = 0; i < configurations.size() * Count; ++i) {
      configurations[i / Count][i % Count] = (i / Count >> i % Count & 1U) != 0 ? 1 : -1;
    }
    return configurations;
  }

  template <class Source>
  void operator()(Spins& spins, Source& random) const {
    const std::size_t site = random.integer(std::size_t{0}, Count - 1);
    if (log(random.uniform()) < -2 * coupling * spins[site] * compute_local_field(spins, site)) {
      spins[site] = static_cast<std::int8_t>(-spins[site]);
    }
  }
};

template <std::size_t Count>
void benchmark_enumeration(benchmark::UserCounters& counters) {
  using Step = Ising<Count>;
  const std::vector<typename Step::Spins> states = Step::list_states();
  std::uint64_t run_count = 0;
  const double enumerating = measure_seconds([&] {
    TypedStep apply_step{Step{}, states};
    run_count = enumerate_transitions(apply_step, {}).run_count;
  });
  std::mt19937_64 engine{1};
  EngineSource source{engine};
  typename Step::Spins spins = states[0];
  const double step_seconds = measure_seconds([&] {
    for (std::uint64_t run = 0; run < run_count; ++run) {
      Step{}(spins, source);
    }
    benchmark::DoNotOptimize(spins);
  });
  const double total_seconds = measure_seconds(
      [&] {
        if (!is_reversible(enumerate(Step{}, log_weighted(states, Step::compute_log_density))).holds()) {
          throw std::logic_error{"single flips are reversible"};
        }
      },
      1);
  const auto branch_count = static_cast<double>(run_count);
  counters["branches"] = branch_count;
  counters["step_ns"] = 1e9 * step_seconds / branch_count;
  counters["walk_ratio"] = enumerating / step_seconds;
  counters["whole_ns"] = 1e9 * total_seconds / branch_count;
}

/// Compares a step that uses EngineSource with the same step written with <random>.
void measure_source_overhead(benchmark::UserCounters& counters) {
  using Step = Ising<16>;
  constexpr int step_count = 10'000'000;
  const auto time_steps = [](const auto& apply_step) {
    std::mt19937_64 engine{1};
    Step::Spins spins = Step::list_states()[0];
    return measure_seconds([&] {
      for (int i = 0; i < step_count; ++i) {
        apply_step(spins, engine);
      }
      benchmark::DoNotOptimize(spins);
    });
  };
  const double source_seconds = time_steps([](Step::Spins& spins, std::mt19937_64& engine) {
    EngineSource source{engine};
    Step{}(spins, source);
  });
  counters["ratio"] = source_seconds / time_steps([](Step::Spins& spins, std::mt19937_64& engine) {
                        const std::size_t site = std::uniform_int_distribution<std::size_t>{0, 15}(engine);
                        if (std::log(std::uniform_real_distribution{}(engine)) <
                            -2 * Step::coupling * spins[site] * Step::compute_local_field(spins, site)) {
                          spins[site] = static_cast<std::int8_t>(-spins[site]);
                        }
                      });
}

[[maybe_unused]] const bool is_testing_registered =
    register_benchmark("testing/false_alarms_at_5%", measure_false_alarm_rates) &&
    register_benchmark("testing/power_against_1%", measure_power) &&
    register_benchmark("testing/stated_power", measure_stated_powers) &&
    register_benchmark("testing/ising_12", benchmark_enumeration<12>) &&
    register_benchmark("testing/ising_16", benchmark_enumeration<16>) &&
    register_benchmark("testing/engine_source", measure_source_overhead);

}  // namespace
}  // namespace hastings::bench
