// The random source through which a discrete step draws, so that it can both run and be enumerated:
//
//   void step(int& state, RandomSource auto& random) {
//     const int next = state + (random.bernoulli(0.5) ? 1 : -1);
//     if (log(random.uniform()) < log_density(next) - log_density(state)) state = next;
//   }
//
//   integer(first, last)   uniform on [first, last], inclusive
//   bernoulli(p)           uniform() < p
//   choice(weights)        an index, in proportion to the weights
//   uniform()              can be compared with a probability, and its log(...) with a log ratio
//
// A probability or a weight is a floating-point number, an integer or a Rational. Every comparison with NaN is false.
// Random and EngineSource sample the draws, and Branches enumerates them.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <hastings/exact/rational.hpp>
#include <ranges>
#include <span>
#include <sstream>
#include <string>

namespace hastings {

template <class Number>
concept ExactNumber = std::integral<Number> || std::same_as<Number, Rational>;
template <class Number>
concept WeightNumber = ExactNumber<Number> || std::floating_point<Number>;

template <class Source, class Number>
concept AcceptsWeights = requires(Source& source, const Number& weight, std::span<const Number> weights) {
  { source.bernoulli(weight) } -> std::same_as<bool>;
  { source.choice(weights) } -> std::same_as<std::size_t>;
  { source.choice({weight, weight}) } -> std::same_as<std::size_t>;
  { source.uniform() < weight } -> std::same_as<bool>;
  { weight < source.uniform() } -> std::same_as<bool>;
};

template <class Source>
concept RandomSource = AcceptsWeights<Source, double> && AcceptsWeights<Source, int> &&
    AcceptsWeights<Source, Rational> && requires(Source& source, int value, std::size_t index, double log_ratio) {
  { source.integer(value, value) } -> std::same_as<int>;
  { source.integer(index, index) } -> std::same_as<std::size_t>;
  { log(source.uniform()) < log_ratio } -> std::same_as<bool>;
};

// The error messages of every source.

template <std::integral Integer>
[[gnu::cold]] std::string describe_invalid_range(Integer first, Integer last) {
  return "integer: last must be at least first = " + std::to_string(first) + ", got " + std::to_string(last);
}

/// Names the first element of `weights` that is negative or not finite, or else their `sum`.
template <std::ranges::forward_range Weights, WeightNumber Sum>
[[gnu::cold]] std::string describe_invalid_weights(const Weights& weights, const Sum& sum) {
  using Number = std::ranges::range_value_t<Weights>;
  std::ostringstream message;
  std::size_t index = 0;
  for (const Number& weight : weights) {
    bool is_valid = weight >= 0;
    if constexpr (!ExactNumber<Number>) {
      is_valid = is_valid && std::isfinite(+weight);
    }
    if (!is_valid) {
      message << "choice: weights[" << index << "] must be finite and non-negative, got ";
      if constexpr (std::integral<Number>) {
        message << +weight;
      } else {
        message << weight;
      }
      return message.str();
    }
    ++index;
  }
  message << "choice: weights must have a positive, finite sum, got " << sum;
  return message.str();
}

}  // namespace hastings
