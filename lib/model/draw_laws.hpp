// The distributions that a model file can draw from.
#pragma once

#include <array>
#include <cstdint>
#include <hastings/detail/step/step_environment.hpp>
#include <stdexcept>
#include <string_view>

namespace hastings {

struct ModelDrawLaw {
  enum class Domain : std::uint8_t { real, positive, non_negative, probability, integer };
  struct Parameter {
    std::string_view name{};
    Domain domain = Domain::real;
  };

  [[nodiscard]] constexpr std::size_t get_parameter_count() const { return parameters[1].name.empty() ? 1 : 2; }
  [[nodiscard]] constexpr bool is_discrete() const { return distribution >= Distribution::integer; }

  std::string_view name;
  Distribution distribution;
  std::array<Parameter, 2> parameters;
};

inline constexpr auto model_draw_laws = [] {
  using enum ModelDrawLaw::Domain;
  return std::to_array<ModelDrawLaw>({{"uniform", Distribution::uniform, {{{"a", real}, {"b", real}}}},
                                      {"normal", Distribution::normal, {{{"mean", real}, {"sd", positive}}}},
                                      {"lognormal", Distribution::lognormal, {{{"mean", real}, {"sd", positive}}}},
                                      {"exponential", Distribution::exponential, {{{"scale", positive}}}},
                                      {"gamma", Distribution::gamma, {{{"shape", positive}, {"scale", positive}}}},
                                      {"beta", Distribution::beta, {{{"a", positive}, {"b", positive}}}},
                                      {"student_t", Distribution::student_t, {{{"df", positive}}}},
                                      {"cauchy", Distribution::cauchy, {{{"location", real}, {"scale", positive}}}},
                                      {"integer", Distribution::integer, {{{"first", integer}, {"last", integer}}}},
                                      {"bernoulli", Distribution::choice, {{{"p", probability}}}},
                                      {"poisson", Distribution::poisson, {{{"mean", non_negative}}}}});
}();

constexpr const ModelDrawLaw& get_model_draw_law(Distribution distribution) {
  return *std::ranges::find(model_draw_laws, distribution, &ModelDrawLaw::distribution);
}

/// A law with one parameter ignores the second.
template <class Scalar>
using DrawParameters = std::array<Scalar, 2>;

/// `source` has the draws of Random.
template <class Scalar, class Source>
Scalar draw_value(Distribution distribution, const DrawParameters<Scalar>& parameters, Source& source) {
  const auto& [first, second] = parameters;
  switch (distribution) {
    case Distribution::uniform:
      return source.uniform(first, second);
    case Distribution::normal:
      return source.normal(first, second);
    case Distribution::lognormal:
      return source.lognormal(first, second);
    case Distribution::exponential:
      return source.exponential(first);
    case Distribution::gamma:
      return source.gamma(first, second);
    case Distribution::beta:
      return source.beta(first, second);
    case Distribution::student_t:
      return source.student_t(first);
    case Distribution::cauchy:
      return source.cauchy(first, second);
    case Distribution::integer:
      return static_cast<double>(source.integer(static_cast<std::int64_t>(first), static_cast<std::int64_t>(second)));
    case Distribution::choice:
      return static_cast<double>(source.choice(std::array<Scalar, 2>{1 - first, first}));
    case Distribution::poisson:
      return static_cast<double>(source.template poisson<std::int64_t>(first));
    default:
      throw std::logic_error{"draw_value: a model file has no such distribution"};
  }
}

}  // namespace hastings
