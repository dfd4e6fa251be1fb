// Times the checks of generic steps, and compares those steps on doubles with the same loops written with <random>.
#include <algorithm>
#include <cmath>
#include <functional>
#include <hastings/hastings.hpp>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "../prover/moves.hpp"
#include "timing.hpp"

namespace hastings::bench {
namespace {

/// `make_step(engine)` returns a function that advances a double.
double measure_chain_seconds(const auto& make_step) {
  constexpr int step_count = 2'000'000;
  return measure_seconds(
      [&] {
        std::mt19937_64 engine{1};
        auto run_step = make_step(engine);
        double x = 1;
        for (int i = 0; i < step_count; ++i) {
          run_step(x);
        }
        benchmark::DoNotOptimize(x);
      },
      7);
}

/// The time of a Metropolis step through EngineSource, relative to one that keeps a `distribution` object alive.
/// `draw_increment(random)` has the same law.
double measure_step_overhead(const auto& draw_increment, const auto& distribution, double mean) {
  const auto run_generic_step = [=](auto& x, auto& random) {
    const auto y = x + draw_increment(random) - mean;
    if (log(random.uniform()) < (x * x - y * y) / 2) {
      x = y;
    }
  };
  const double source_seconds = measure_chain_seconds([&](std::mt19937_64& engine) {
    return [&, random = EngineSource{engine}](double& x) mutable { run_generic_step(x, random); };
  });
  return source_seconds / measure_chain_seconds([&](std::mt19937_64& engine) {
           return [&engine, mean, increment = distribution](double& x) mutable {
             const double y = x + increment(engine) - mean;
             if (std::log(std::uniform_real_distribution{}(engine)) < (x * x - y * y) / 2) {
               x = y;
             }
           };
         });
}

void measure_production_overhead(benchmark::UserCounters& counters) {
  // A scale that is unknown at compile time keeps the argument checks in the loop.
  const volatile double opaque_scale = 2;
  const double scale = opaque_scale;
  counters["normal_ratio"] = measure_step_overhead([=](auto& random) { return random.normal(0, scale); },
                                                   std::normal_distribution{0.0, scale}, 0);
  counters["uniform_ratio"] = measure_step_overhead([=](auto& random) { return random.uniform(0, scale); },
                                                    std::uniform_real_distribution{0.0, scale}, scale / 2);
  counters["gamma_ratio"] = measure_step_overhead([=](auto& random) { return random.gamma(3, scale); },
                                                  std::gamma_distribution{3.0, scale}, 3 * scale);
}

using namespace test_moves;
using Coordinates = std::vector<double>;

/// A density with an exact sampler, for `two_sample_test`.
template <class State>
struct SampledTarget {
  double operator()(const State& x) const { return compute_log_density(x); }
  /// That of a standard normal density. The moves are correct for any vector field.
  [[nodiscard]] State gradient(const State& x) const { return add_multiple(State(x.size()), -1, x); }

  std::function<double(const State&)> compute_log_density;
  std::function<State(Random&)> draw_state;
};

constexpr double log_zero = -std::numeric_limits<double>::infinity();

SampledTarget<double> make_normal_target() {
  return {[](double x) { return -(x * x + std::log(2 * std::numbers::pi)) / 2; },
          [](Random& random) { return random.normal(); }};
}
SampledTarget<double> make_exponential_target(double lower) {
  return {[=](double x) { return x > lower ? lower - x : log_zero; },
          [=](Random& random) { return lower + random.exponential(); }};
}
SampledTarget<double> make_unit_target() {
  return {[](double x) { return 0 < x && x < 1 ? 0 : log_zero; }, [](Random& random) { return random.uniform(); }};
}
SampledTarget<int> make_integer_target(int last) {
  return {[=](int k) { return 0 <= k && k <= last ? 0 : log_zero; },
          [=](Random& random) { return random.integer(0, last); }};
}
/// Independent coordinates with the normalised density `factor`, whose number is uniform on `counts`.
SampledTarget<Coordinates> make_product_target(const SampledTarget<double>& factor,
                                               const std::vector<std::size_t>& counts) {
  return {[=](const Coordinates& x) {
            return std::transform_reduce(x.begin(), x.end(), 0.0, std::plus{}, std::cref(factor));
          },
          [=](Random& random) {
            Coordinates x(counts[random.draw_index(counts.size())]);
            std::ranges::generate(x, [&] { return factor.draw_state(random); });
            return x;
          }};
}
SampledTarget<Coordinates> make_simplex_target(std::size_t count) {
  return {[](const Coordinates& x) { return std::ranges::min(x) > 0 ? 0 : log_zero; },
          [concentrations = Coordinates(count, 1)](Random& random) { return random.dirichlet(concentrations); }};
}
/// The density of `make_normal_gamma_target`: the precision is Gamma(2, 1), and the mean is normal given it.
SampledTarget<Coordinates> make_sampled_normal_gamma_target() {
  return {{}, [](Random& random) {
            const double precision = random.gamma(2, 1);
            return Coordinates{random.normal(0, 1 / std::sqrt(precision)), precision};
          }};
}

template <class State>
std::function<Verdict()> bind_test(const auto& run_step, const SampledTarget<State>& target) {
  return [=] {
    return two_sample_test([&](State& x, Random& random) { run_step(x, random, target); }, target.draw_state);
  };
}

/// Replaces a Parameter outside a check.
struct FixedParameter {
  [[nodiscard]] double get_value(const Random& /*selector*/) const { return value; }

  double value;
};

/// Records the time of each check, and the speedup of each proof over `two_sample_test`.
class CheckTimer {
 public:
  explicit CheckTimer(benchmark::UserCounters& counters) : counters_{&counters} {}

  /// `variants` has the correct move, then any faulty one. If the correct one is proved, `run_test` is timed too.
  template <class Move>
  void time_variants(const std::string& name, std::initializer_list<Move> variants, const auto& check_move,
                     const std::function<Verdict()>& run_test) {
    bool is_correct = true;
    for (const Move& variant : variants) {
      const std::string label = is_correct ? name : name + "_fault";
      const auto [seconds, evidence] = time_verdict(label, is_correct, [&] { return check_move(variant); });
      max_seconds_ = std::max(max_seconds_, seconds);
      if (is_correct && evidence != Evidence::statistical && run_test) {
        speedups_.push_back(time_verdict(name + "_test", true, run_test).first / seconds);
      }
      is_correct = false;
    }
  }

  /// `tested` is the correct proposal, with values for its unknowns.
  template <class Move>
  void time_proposal(const std::string& name, std::initializer_list<Move> variants, const auto& space,
                     const auto& target, const auto& tested) {
    time_variants(
        name, variants, [&](const Move& move) { return check_hastings_ratio(move, space); },
        bind_test(make_metropolis_step(tested), target));
  }
  template <class Move>
  void time_proposal(const std::string& name, std::initializer_list<Move> variants, const auto& space,
                     const auto& target) {
    time_proposal(name, variants, space, target, *variants.begin());
  }
  template <class Move>
  void time_step(const std::string& name, std::initializer_list<Move> variants, const auto& target,
                 const std::function<Verdict()>& run_test = {}) {
    time_variants(
        name, variants, [&](const Move& move) { return check_detailed_balance(move, target); }, run_test);
  }
  template <class Move>
  void time_sweep(const std::string& name, std::initializer_list<Move> variants, const auto& target,
                  const std::function<Verdict()>& run_test = {}) {
    time_variants(
        name, variants, [&](const Move& move) { return check_invariance(move, target); }, run_test);
  }

  void record_summary() {
    std::ranges::sort(speedups_);
    const std::size_t count = speedups_.size();
    (*counters_)["median_speedup"] = (speedups_.at((count - 1) / 2) + speedups_.at(count / 2)) / 2;
    (*counters_)["compared_count"] = static_cast<double>(count);
    (*counters_)["max_s"] = max_seconds_;
  }

 private:
  std::pair<double, Evidence> time_verdict(const std::string& label, bool is_correct,
                                           const std::function<Verdict()>& compute_verdict) {
    Verdict verdict = Verdict::make_undecided("");
    const double seconds = measure_seconds([&] { verdict = compute_verdict(); }, 1);
    if (!(is_correct ? verdict.holds() : verdict.fails())) {
      throw std::runtime_error{"unexpected outcome for " + label + ": " + verdict.get_reason()};
    }
    (*counters_)[label + "_ms"] = 1000 * seconds;
    return {seconds, verdict.get_evidence()};
  }

  benchmark::UserCounters* counters_;
  std::vector<double> speedups_;
  double max_seconds_ = 0;
};

void time_proposals(CheckTimer& timer) {
  const auto normal = make_normal_target();
  const auto exponential = make_exponential_target(0);
  const auto unit = make_unit_target();
  timer.time_proposal("walk_100", {make_gaussian_walk()}, RealSpace{100}, make_product_target(normal, {100}));
  timer.time_proposal("unknown_width", {make_walk_with_unknown_width()}, RealSpace{3}, make_product_target(normal, {3}),
                      make_gaussian_walk());
  timer.time_proposal("drift", {make_drifting_walk(0.25, -0.5), make_drifting_walk(0.25, 0)}, real_line, normal);
  timer.time_proposal("log_normal", {make_log_normal_walk(1), make_log_normal_walk(0)}, half_line, exponential);
  timer.time_proposal("logit", {make_logit_walk(true), make_logit_walk(false)}, unit_interval, unit);
  timer.time_proposal("joint_scale", {make_joint_scale_move(1), make_joint_scale_move(3)}, RealSpace{3, half_line},
                      make_product_target(exponential, {3}));
  timer.time_proposal("variance", {make_state_dependent_walk(true), make_state_dependent_walk(false)}, real_line,
                      normal);
  timer.time_proposal("gamma", {make_gamma_proposal(true), make_gamma_proposal(false)}, Interval::above(Rational{1, 4}),
                      make_exponential_target(0.25));
  timer.time_proposal("rejection_loop", {make_rejection_loop(true), make_rejection_loop(false)}, half_line,
                      exponential);
  timer.time_proposal("reflection", {make_reflected_walk(0), make_reflected_walk(0.5)}, RealSpace{1, half_line},
                      make_product_target(exponential, {1}));
  timer.time_proposal("reflection_20", {make_reflected_walk(0)}, RealSpace{20, half_line},
                      make_product_target(exponential, {20}));
  timer.time_proposal("dirichlet", {make_dirichlet_proposal(true), make_dirichlet_proposal(false)}, SimplexSpace{3},
                      make_simplex_target(3));
  timer.time_proposal("birth", {make_birth_and_death(true), make_birth_and_death(false)},
                      UnionSpace{RealSpace{1}, RealSpace{2}}, make_product_target(normal, {1, 2}));
  timer.time_proposal("split", {make_geometric_split(2), make_geometric_split(1)},
                      UnionSpace{RealSpace{1, half_line}, RealSpace{2, half_line}},
                      make_product_target(exponential, {1, 2}));
  timer.time_proposal("langevin", {make_langevin_proposal(false), make_langevin_proposal(true)}, RealSpace{3},
                      make_product_target(normal, {3}), make_langevin_proposal(false, FixedParameter{0.5}));
  timer.time_proposal("hamiltonian", {make_hamiltonian_proposal(0.25), make_hamiltonian_proposal(0.5)}, RealSpace{10},
                      make_product_target(normal, {10}));
  timer.time_proposal("stretch", {make_stretch_move(1), make_stretch_move(2)}, RealSpace{4},
                      make_product_target(normal, {4}));
  timer.time_proposal("prior", {make_prior_proposal(-1), make_prior_proposal(1)}, unit_interval, unit);
  timer.time_proposal("exchange_20", {make_simplex_exchange()}, SimplexSpace{20}, make_simplex_target(20));
}

void time_steps(CheckTimer& timer) {
  using enum AcceptanceRule;
  const auto normal = make_normal_target();
  const auto time_tested_step = [&](const std::string& name, const auto& correct, const auto& faulty, const auto& space,
                                    const auto& target) {
    timer.time_step(name, {correct, faulty}, space, bind_test(correct, target));
  };
  time_tested_step("metropolis", make_walk_step(logarithm), make_walk_step(missing_logarithm), real_line, normal);
  time_tested_step("barker", make_walk_step(barker), make_walk_step(inverted), real_line, normal);
  time_tested_step("integer_walk", make_integer_walk_step(true), make_integer_walk_step(false), IntegerSpace{0, 4},
                   make_integer_target(4));
  time_tested_step("log_normal_step", make_log_normal_step(true), make_log_normal_step(false), half_line,
                   make_exponential_target(0));
  time_tested_step("multiple_try", make_multiple_try_step(true), make_multiple_try_step(false), real_line, normal);

  const auto run_gibbs_step = [](Coordinates& x, Random& random, const auto& /*log_density*/) {
    auto state = std::tie(x[0], x[1]);
    make_precision_gibbs_step(false)(state, random);
  };
  timer.time_step("gibbs", {make_precision_gibbs_step(false), make_precision_gibbs_step(true)},
                  make_normal_gamma_target(), bind_test(run_gibbs_step, make_sampled_normal_gamma_target()));
  timer.time_sweep("scan", {make_systematic_scan(true), make_systematic_scan(false)}, RealSpace{3},
                   bind_test(make_systematic_scan(true), make_product_target(normal, {3})));
  timer.time_sweep("scan_20", {make_systematic_scan(true)}, RealSpace{20},
                   bind_test(make_systematic_scan(true), make_product_target(normal, {20})));
  timer.time_sweep("elliptical_slice", {make_elliptical_slice_step(1), make_elliptical_slice_step(0)},
                   make_shifted_prior_target());

  // These call an UnknownFunction, which has no values in `two_sample_test`.
  timer.time_step("delayed_acceptance", {make_delayed_acceptance_step(true), make_delayed_acceptance_step(false)},
                  real_line);
  timer.time_step("crank_nicolson", {make_crank_nicolson_step(false), make_crank_nicolson_step(true)},
                  make_gaussian_prior_target());
  timer.time_step("replica_exchange", {make_replica_exchange_step(1), make_replica_exchange_step(-1)},
                  make_tempered_target());
}

void measure_move_checks(benchmark::UserCounters& counters) {
  CheckTimer timer{counters};
  time_proposals(timer);
  time_steps(timer);
  timer.record_summary();
}

/// `check_walk(space)` must return a proof. Each ratio is to the time for a tenth of the coordinates.
void record_walk_scaling(benchmark::UserCounters& counters, const std::string& name,
                         const std::function<Verdict(const RealSpace&)>& check_walk) {
  double previous_seconds = 0;
  for (const int count : {10, 100, 1000}) {
    const std::string label = name + "_" + std::to_string(count);
    const double seconds = measure_seconds([&] {
      if (const Verdict verdict = check_walk(RealSpace{count}); !verdict.holds() || !verdict.is_exact()) {
        throw std::runtime_error{"no exact proof for " + label + ": " + verdict.get_reason()};
      }
    });
    counters[label + "_ms"] = 1000 * seconds;
    if (previous_seconds > 0) {
      counters[label + "_ratio"] = seconds / previous_seconds;
    }
    previous_seconds = seconds;
  }
}

void measure_walk_scaling(benchmark::UserCounters& counters) {
  record_walk_scaling(counters, "proposal",
                      [](const RealSpace& space) { return check_hastings_ratio(make_gaussian_walk(), space); });
  record_walk_scaling(counters, "step", [](const RealSpace& space) {
    return check_detailed_balance(make_metropolis_step(make_gaussian_walk()), space);
  });
}

[[maybe_unused]] const bool is_step_registered = register_benchmark("step/production", measure_production_overhead) &&
                                                 register_benchmark("step/checks", measure_move_checks) &&
                                                 register_benchmark("step/scaling", measure_walk_scaling);

}  // namespace
}  // namespace hastings::bench
