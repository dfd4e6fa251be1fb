// Flattens a state of the caller's type into the numbers on which the default statistics are computed.
#pragma once

#include <algorithm>
#include <compare>
#include <complex>
#include <cstddef>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings {

struct Observation {
  /// The numbers of the state, in depth-first order.
  std::vector<double> elements;
  /// Values that the law of `elements` can depend on: the length of each range, outermost first.
  std::vector<double> covariates;
};

template <class Type>
concept ScalarState = std::is_arithmetic_v<Type> || std::is_enum_v<Type>;
template <class Type>
concept ComplexState = std::is_same_v<Type, std::complex<typename Type::value_type>>;
template <class Type>
concept TupleState = requires {
  std::tuple_size<Type>::value;
  std::get<0>(std::declval<const Type&>());
};
/// The iteration order of such a range is not a function of its value.
template <class Type>
concept HashedRange = requires {
  typename Type::hasher;
};
/// An Eigen matrix, which is a range only after `reshaped()`.
template <class Type>
concept MatrixState = requires(const Type& state) {
  state.reshaped();
  requires ScalarState<typename Type::value_type>;
};

/// `MaxDepth` ends the recursion on a recursive type.
template <class Type, int MaxDepth = 8>
constexpr bool is_numeric_state() {
  if constexpr (MaxDepth > 0 && std::ranges::input_range<const Type>) {
    return is_numeric_state<std::ranges::range_value_t<const Type>, (HashedRange<Type> ? 0 : MaxDepth - 1)>();
  } else if constexpr (MaxDepth > 0 && TupleState<Type>) {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return (is_numeric_state<std::remove_cvref_t<std::tuple_element_t<Index, Type>>, MaxDepth - 1>() && ...);
    }
    (std::make_index_sequence<std::tuple_size_v<Type>>{});
  } else {
    return ScalarState<Type> || (MaxDepth > 0 && (ComplexState<Type> || MatrixState<Type>));
  }
}

/// A number, or any nesting of ranges and tuples of numbers.
template <class State>
concept NumericState = is_numeric_state<State>();

/// Appends the numbers and lengths of `state` to `observation`.
template <NumericState State>
void flatten_state(const State& state, Observation& observation) {
  if constexpr (ScalarState<State>) {
    observation.elements.push_back(static_cast<double>(state));
  } else if constexpr (std::ranges::input_range<const State>) {
    const std::size_t length_index = observation.covariates.size();
    const auto first_element = std::ssize(observation.elements);
    observation.covariates.push_back(0);
    for (const auto& element : state) {
      flatten_state<std::ranges::range_value_t<const State>>(element, observation);
      observation.covariates[length_index] += 1;
    }
    if constexpr (HashedRange<State>) {
      std::sort(observation.elements.begin() + first_element, observation.elements.end(),
                [](double a, double b) { return std::is_lt(std::weak_order(a, b)); });
    }
  } else if constexpr (TupleState<State>) {
    std::apply([&](const auto&... elements) { (flatten_state(elements, observation), ...); }, state);
  } else if constexpr (ComplexState<State>) {
    flatten_state(std::pair{state.real(), state.imag()}, observation);
  } else {
    flatten_state(state.reshaped(), observation);
  }
}

}  // namespace hastings
