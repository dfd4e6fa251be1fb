// The random source that a checked step receives, and the one that replays a counterexample.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hastings/detail/random/real_argument.hpp>
#include <hastings/detail/step/step_environment.hpp>
#include <hastings/exact/error.hpp>
#include <initializer_list>
#include <limits>
#include <random>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings {

/// Has the draws of Random, and forwards them to an `Environment`, which validates their arguments.
template <class ScalarType, class Environment = StepEnvironment<ScalarType>>
class StepSource {
 public:
  using Scalar = ScalarType;
  using Real = RealArgument<Scalar>;
  using result_type = std::uint64_t;

  explicit StepSource(Environment& environment) : environment_{&environment} {}
  /// In production, a copy of a Random or of an engine repeats its draws, which a trace would treat as independent.
  StepSource(const StepSource&) = delete;  // Pass and capture the random source by reference.
  StepSource& operator=(const StepSource&) = delete;
  ~StepSource() = default;

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  /// Raw bits, for the distributions of <random>. They prevent a proof.
  result_type operator()() { return environment_->draw_bits(); }

  template <std::integral Integer>
  Integer integer(Integer first, std::type_identity_t<Integer> last) {
    if constexpr (!std::in_range<std::int64_t>(+std::numeric_limits<Integer>::max())) {
      if (first <= last && !std::in_range<std::int64_t>(last)) {
        return std::uniform_int_distribution<Integer>{first, last}(*this);
      }
    }
    return static_cast<Integer>(
        environment_->draw_integer(static_cast<std::int64_t>(first), static_cast<std::int64_t>(last)));
  }
  bool bernoulli(Real probability) { return uniform() < convert_real<Scalar>(probability); }
  template <class Range = std::initializer_list<Real>>
  std::size_t choice(const Range& weights) {
    return environment_->draw_choice(convert_range(weights));
  }
  template <std::integral Integer = int>
  Integer poisson(Real mean) {
    const std::int64_t count = environment_->draw_poisson(mean);
    if (!std::in_range<Integer>(count)) {
      throw InputError{"poisson: the result must fit its integer type, got " + std::to_string(count)};
    }
    return static_cast<Integer>(count);
  }

  Scalar uniform() { return uniform(0, 1); }
  Scalar uniform(Real lower, Real upper) { return draw_real(Distribution::uniform, {lower, upper}); }
  Scalar normal() { return normal(0, 1); }
  Scalar normal(Real mean, Real sd) { return draw_real(Distribution::normal, {mean, sd}); }
  Scalar truncated_normal(Real mean, Real sd, Real lower, Real upper) {
    return draw_real(Distribution::truncated_normal, {mean, sd, lower, upper});
  }
  Scalar lognormal(Real mean, Real sd) { return draw_real(Distribution::lognormal, {mean, sd}); }
  Scalar exponential() { return exponential(1); }
  Scalar exponential(Real scale) { return draw_real(Distribution::exponential, {scale}); }
  Scalar gamma(Real shape, Real scale) { return draw_real(Distribution::gamma, {shape, scale}); }
  Scalar beta(Real a, Real b) { return draw_real(Distribution::beta, {a, b}); }
  template <class Range = std::initializer_list<Real>>
  std::vector<Scalar> dirichlet(const Range& concentrations) {
    return environment_->draw_dirichlet(convert_range(concentrations));
  }
  Scalar student_t(Real df) { return draw_real(Distribution::student_t, {df}); }
  Scalar cauchy(Real location, Real scale) { return draw_real(Distribution::cauchy, {location, scale}); }

 private:
  Scalar draw_real(Distribution distribution, std::initializer_list<Scalar> parameters) {
    return environment_->draw_real(distribution, {parameters.begin(), parameters.size()});
  }
  static std::vector<Scalar> convert_range(const auto& numbers) {
    std::vector<Scalar> scalars;
    scalars.reserve(static_cast<std::size_t>(std::distance(std::begin(numbers), std::end(numbers))));
    for (const auto& number : numbers) {
      scalars.push_back(convert_real<Scalar>(number));
    }
    return scalars;
  }

  Environment* environment_;
};

namespace detail {

/// The draws of StepEnvironment<double>, which return `values` in order.
class DrawScript {
 public:
  explicit DrawScript(std::vector<double> values) : values_{std::move(values)} {}

  double draw_real(Distribution distribution, std::span<const double> parameters);
  std::vector<double> draw_dirichlet(std::span<const double> concentrations);
  std::int64_t draw_integer(std::int64_t first, std::int64_t last);
  std::size_t draw_choice(std::span<const double> weights);
  std::int64_t draw_poisson(double mean);
  [[noreturn]] static std::uint64_t draw_bits();

 private:
  double read_value();

  std::vector<double> values_;
  std::size_t next_index_ = 0;
};

}  // namespace detail

/// Returns `draws`, such as those of Witness::Replay, in order: one element for each draw, an integer or an index as a
/// double, every component of a Dirichlet draw, and a uniform for `bernoulli`. Throws InputError if no element is left,
/// or if that of an integer draw is not in its range.
class ReplaySource : public StepSource<double, detail::DrawScript> {
 public:
  explicit ReplaySource(std::vector<double> draws) : StepSource{script_}, script_{std::move(draws)} {}
  ReplaySource(std::initializer_list<double> draws) : ReplaySource{std::vector<double>(draws)} {}

 private:
  detail::DrawScript script_;
};

}  // namespace hastings
