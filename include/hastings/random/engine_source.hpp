// The RandomSource for production code that has a standard engine.
#pragma once

// Unlike <cmath>, it declares every overload globally, so an unqualified abs(0.5) does not select abs(int).
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include <hastings/detail/random/sampled_draws.hpp>
#include <random>
#include <stdexcept>
#include <tuple>

namespace hastings {

/// Draws from a standard engine, as the same code written with <random> would. Without Rationals it needs no linked
/// library, so an invalid argument throws std::domain_error and not InputError.
template <std::uniform_random_bit_generator Engine>
class EngineSource : public SampledDraws<EngineSource<Engine>, std::domain_error> {
  using Draws = SampledDraws<EngineSource, std::domain_error>;

 public:
  using result_type = typename Engine::result_type;

  explicit EngineSource(Engine& engine) : engine_{&engine} {}
  /// A copy shares the engine but not the cached values, which it would repeat.
  EngineSource(const EngineSource& other) : engine_{other.engine_} {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): that only discards the cached values
  EngineSource& operator=(const EngineSource& other) {
    engine_ = other.engine_;
    distributions_ = {};
    return *this;
  }
  ~EngineSource() = default;

  static constexpr result_type min() { return Engine::min(); }
  static constexpr result_type max() { return Engine::max(); }
  result_type operator()() { return (*engine_)(); }

  using Draws::exponential;
  using Draws::normal;
  using Draws::uniform;
  double uniform() { return std::uniform_real_distribution<double>{}(*engine_); }
  double normal() { return get_distribution<std::normal_distribution<double>>()(*engine_); }
  double exponential() { return std::exponential_distribution<double>{}(*engine_); }

 private:
  friend Draws;

  Engine& get_engine() { return *engine_; }
  template <class Distribution>
  Distribution& get_distribution() {
    return std::get<Distribution>(distributions_);
  }

  Engine* engine_;
  /// These generate normal values in pairs, and cache the second.
  std::tuple<std::normal_distribution<double>, std::gamma_distribution<double>, std::student_t_distribution<double>>
      distributions_;
};

static_assert(RandomSource<EngineSource<std::mt19937_64>>);

}  // namespace hastings
