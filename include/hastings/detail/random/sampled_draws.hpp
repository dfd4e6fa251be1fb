// The draws of the sources that sample from an engine.
#pragma once

#include <algorithm>
#include <cmath>
#include <hastings/detail/random/random_source.hpp>
#include <hastings/detail/random/real_argument.hpp>
#include <hastings/detail/random/truncated_normal.hpp>
#include <initializer_list>
#include <limits>
#include <numeric>
#include <random>
#include <type_traits>
#include <vector>

namespace hastings {

/// The base of a `Source` that has `get_engine()`, the standard draws `uniform()`, `normal()` and
/// `exponential()`, and `get_distribution<Distribution>()` for an object that may hold a cached value. An invalid
/// argument throws `Error`.
template <class Source, class Error>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): it has no state
class SampledDraws {
 public:
  using Real = RealArgument<double>;

  template <std::integral Integer>
  Integer integer(Integer first, std::type_identity_t<Integer> last) {
    if (last < first) [[unlikely]] {
      throw_range_error(first, last);
    }
    using PromotedInteger = std::common_type_t<Integer, int>;
    return static_cast<Integer>(std::uniform_int_distribution<PromotedInteger>{first, last}(get_source().get_engine()));
  }
  template <WeightNumber Number>
  bool bernoulli(const Number& probability) {
    return get_source().uniform() < convert_real<double>(probability);
  }
  template <std::ranges::forward_range Weights>
  std::size_t choice(const Weights& weights) {
    double sum = 0;
    bool has_negative_weight = false;
    for (const auto& weight : weights) {
      const auto value = convert_real<double>(weight);
      sum += value;
      has_negative_weight = has_negative_weight || value < 0;
    }
    if (has_negative_weight || !(sum > 0 && std::isfinite(sum))) [[unlikely]] {
      throw Error{describe_invalid_weights(weights, sum)};
    }
    // Rounding can leave a remainder after the last weight, so the result is the last index of positive weight.
    double remainder = sum * get_source().uniform();
    std::size_t result = 0;
    std::size_t index = 0;
    for (auto weight = std::ranges::begin(weights); weight != std::ranges::end(weights) && remainder >= 0;
         ++weight, ++index) {
      const auto value = convert_real<double>(*weight);
      result = value > 0 ? index : result;
      remainder -= value;
    }
    return result;
  }
  template <WeightNumber Number>
  std::size_t choice(std::initializer_list<Number> weights) {
    return choice(std::span{weights.begin(), weights.size()});
  }
  std::size_t choice(std::initializer_list<Real> weights) { return choice(std::span{weights.begin(), weights.size()}); }
  template <std::integral Integer = int>
  Integer poisson(Real mean) {
    constexpr double max_mean = static_cast<double>(std::numeric_limits<Integer>::max()) / 2;
    require(mean >= 0 && mean <= max_mean, "poisson: mean", "non-negative and at most half the largest integer", mean);
    return mean == 0 ? 0 : std::poisson_distribution<Integer>{mean}(get_source().get_engine());
  }

  double uniform(Real lower, Real upper) {
    require_finite("uniform: lower", lower);
    require(upper >= lower && std::isfinite(upper - lower), "uniform: upper", "finite and at least lower", upper);
    return lower + get_source().uniform() * (upper - lower);
  }
  double normal(Real mean, Real sd) {
    require_finite("normal: mean", mean);
    require_positive("normal: sd", sd);
    return get_source().normal() * sd + mean;
  }
  /// `mean` and `sd` are those before truncation. Either bound may be infinite.
  double truncated_normal(Real mean, Real sd, Real lower, Real upper) {
    require_finite("truncated_normal: mean", mean);
    require_positive("truncated_normal: sd", sd);
    require(lower < infinity, "truncated_normal: lower", "less than infinity", lower);
    require(upper > lower, "truncated_normal: upper", "greater than lower", upper);
    return detail::draw_truncated_normal(get_source(), mean, sd, lower, upper);
  }
  /// `mean` and `sd` are those of the logarithm.
  double lognormal(Real mean, Real sd) {
    require_finite("lognormal: mean", mean);
    require_positive("lognormal: sd", sd);
    return std::exp(get_source().normal() * sd + mean);
  }
  double exponential(Real scale) {
    require_positive("exponential: scale", scale);
    return get_source().exponential() * scale;
  }
  double gamma(Real shape, Real scale) {
    require_positive("gamma: shape", shape);
    require_positive("gamma: scale", scale);
    return draw_gamma(shape) * scale;
  }
  double beta(Real a, Real b) {
    require_positive("beta: a", a);
    require_positive("beta: b", b);
    if (a < 1 && b < 1) {
      const double log_first = draw_log_gamma(a);
      return 1 / (1 + std::exp(draw_log_gamma(b) - log_first));
    }
    const double first = draw_gamma(a);
    return first / (first + draw_gamma(b));
  }
  template <class Range = std::initializer_list<Real>>
  std::vector<double> dirichlet(const Range& concentrations) {
    std::vector<double> parts;
    parts.reserve(static_cast<std::size_t>(std::distance(std::begin(concentrations), std::end(concentrations))));
    for (const Real concentration : concentrations) {
      require_positive("dirichlet: each of concentrations", concentration);
      parts.push_back(concentration);
    }
    require(!parts.empty(), "dirichlet: the size of concentrations", "positive", 0);
    if (std::ranges::max(parts) < 1) {
      std::ranges::transform(parts, parts.begin(), [this](double shape) { return draw_log_gamma(shape); });
      std::ranges::transform(parts, parts.begin(),
                             [max = std::ranges::max(parts)](double value) { return std::exp(value - max); });
    } else {
      std::ranges::transform(parts, parts.begin(), [this](double shape) { return draw_gamma(shape); });
    }
    std::ranges::transform(parts, parts.begin(), [sum = std::accumulate(parts.begin(), parts.end(), 0.0)](double part) {
      return part / sum;
    });
    return parts;
  }
  double student_t(Real df) {
    require_positive("student_t: df", df);
    return draw_from<std::student_t_distribution<double>>(df);
  }
  double cauchy(Real location, Real scale) {
    require_finite("cauchy: location", location);
    require_positive("cauchy: scale", scale);
    return std::cauchy_distribution<double>{location, scale}(get_source().get_engine());
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  Source& get_source() { return static_cast<Source&>(*this); }
  template <class Distribution>
  double draw_from(double parameter) {
    return get_source().template get_distribution<Distribution>()(get_source().get_engine(),
                                                                  typename Distribution::param_type{parameter});
  }
  double draw_gamma(double shape) { return draw_from<std::gamma_distribution<double>>(shape); }
  /// Gamma(shape) is Gamma(shape + 1) U^(1/shape), which underflows for a small `shape`.
  double draw_log_gamma(double shape) {
    const double log_factor = std::log(draw_gamma(shape + 1));
    return log_factor - get_source().exponential() / shape;
  }

  static void require(bool is_valid, const char* parameter, const char* condition, double value) {
    if (!is_valid) [[unlikely]] {
      throw_parameter_error(parameter, condition, value);
    }
  }
  static void require_finite(const char* parameter, double value) {
    require(std::isfinite(value), parameter, "finite", value);
  }
  static void require_positive(const char* parameter, double value) {
    require(value > 0 && value < infinity, parameter, "positive and finite", value);
  }

  // Separate functions keep the draws small enough to be inlined.
  [[noreturn, gnu::noinline]] static void throw_parameter_error(const char* parameter, const char* condition,
                                                                double value) {
    std::ostringstream message;
    message << parameter << " must be " << condition << ", got " << value;
    throw Error{message.str()};
  }
  template <std::integral Integer>
  [[noreturn, gnu::noinline]] static void throw_range_error(Integer first, Integer last) {
    throw Error{describe_invalid_range(first, last)};
  }
};

}  // namespace hastings
