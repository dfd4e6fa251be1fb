// Tuning parameters and functions over which a check quantifies. They have values only while a check runs a step or a
// log density; elsewhere they throw InputError.
#pragma once

#include <concepts>
#include <hastings/detail/prover/symbolic.hpp>
#include <hastings/detail/random/real_argument.hpp>
#include <hastings/detail/step/step_environment.hpp>
#include <random>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace hastings {
namespace detail {

/// Whether `Type` is Symbolic, or a source, a container or a tuple of it.
template <class Type>
constexpr bool has_symbolic_scalar() {
  if constexpr (requires { typename Type::Scalar; }) {
    return std::same_as<typename Type::Scalar, Symbolic>;
  } else if constexpr (requires { typename Type::value_type; }) {
    return has_symbolic_scalar<std::remove_cv_t<typename Type::value_type>>();
  } else if constexpr (requires { std::tuple_size<Type>::value; }) {
    return []<std::size_t... Indices>(std::index_sequence<Indices...>) {
      return (has_symbolic_scalar<std::remove_cvref_t<std::tuple_element_t<Indices, Type>>>() || ...);
    }
    (std::make_index_sequence<std::tuple_size_v<Type>>{});
  } else {
    return std::same_as<Type, Symbolic>;
  }
}

template <class... Types>
using SelectedScalar = std::conditional_t<(has_symbolic_scalar<Types>() || ...), Symbolic, double>;

template <class Scalar>
struct ArgumentList {
  template <class Argument>
  void append_argument(const Argument& argument) {
    if constexpr (SymbolicOperand<Argument>) {
      values.push_back(convert_real<Scalar>(argument));
    } else if constexpr (requires { std::begin(argument); }) {
      range_sizes.push_back(std::size(argument));
      for (const auto& element : argument) {
        append_argument(element);
      }
    } else if constexpr (requires { std::tuple_size<Argument>::value; }) {
      std::apply([this](const auto&... parts) { (this->append_argument(parts), ...); }, argument);
    } else {
      static_assert(std::uniform_random_bit_generator<Argument>,
                    "an argument of an UnknownFunction must be a number, a vector, a tuple or the random source");
    }
  }

  std::vector<Scalar> values;
  std::vector<RealArgument<Scalar>> range_sizes;
};

}  // namespace detail

/// A number about which only its range is known. The verdict covers every value.
class Parameter {
 public:
  /// Throws InputError if `range` is empty.
  explicit Parameter(std::string name, Interval range = {});

  /// The argument, which is a scalar, a state or the source, only selects the scalar type. A double in traced code
  /// prevents a proof.
  template <class Selector>
  [[nodiscard]] detail::SelectedScalar<Selector> get_value(const Selector& /*selector*/) const {
    return look_up_value<detail::SelectedScalar<Selector>>();
  }

 private:
  template <class Scalar>
  [[nodiscard]] Scalar look_up_value() const;

  std::string name_;
  Interval range_;
};

/// A real function about which nothing is known. The verdict covers every function.
class UnknownFunction {
 public:
  explicit UnknownFunction(std::string name) : name_{std::move(name)} {}

  /// A function of the numbers in `arguments`, which may be nested in vectors and tuples. A source only selects the
  /// scalar type, which a call on integers needs: a double result in traced code prevents a proof.
  template <class... Arguments>
  detail::SelectedScalar<Arguments...> operator()(const Arguments&... arguments) const {
    using Scalar = detail::SelectedScalar<Arguments...>;
    detail::ArgumentList<Scalar> list;
    (list.append_argument(arguments), ...);
    // The sizes distinguish ({a}, {b, c}) from ({a, b}, {c}).
    if (list.range_sizes.size() > 1) {
      list.values.insert(list.values.end(), list.range_sizes.begin(), list.range_sizes.end());
    }
    return evaluate_at<Scalar>(list.values);
  }

 private:
  template <class Scalar>
  [[nodiscard]] Scalar evaluate_at(std::span<const Scalar> arguments) const;

  std::string name_;
};

}  // namespace hastings
