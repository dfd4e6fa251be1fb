// The meaning of each Operation on a scalar type. The `apply_` functions store the result in their first operand.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <hastings/detail/expression/graph.hpp>
#include <hastings/exact/rational.hpp>
#include <hastings/exact/value.hpp>
#include <numbers>
#include <stdexcept>
#include <utility>

namespace hastings::detail {

/// Throws InputError unless `exponent` is an integer constant or undefined.
Value pow(const Value& base, const Value& exponent);

/// Throws InputError, naming the function of `operation`.
[[noreturn]] void throw_irrational_operation(Operation operation);

using std::erfc, std::exp, std::lgamma, std::log, std::sqrt;  // NOLINT(misc-unused-using-decls)

template <class Scalar>
concept HasRealFunctions = requires(Scalar x) {
  x = exp(x);
  x = log(x);
  x = sqrt(x);
  x = lgamma(x);
  x = erfc(x);
};

/// Uses the operators of `Scalar`, and functions from std or by argument-dependent lookup. A constant is
/// converted exactly if `Scalar` is constructible from Rational, and through double otherwise.
template <class Scalar>
struct NativeArithmetic {
  static Scalar convert_constant(const Rational& constant) {
    if constexpr (std::constructible_from<Scalar, Rational>) {
      return static_cast<Scalar>(constant);
    } else {
      return static_cast<Scalar>(constant.to_double());
    }
  }

  static void apply_unary(Operation operation, Scalar& operand) {
    using std::abs;
    if (operation == Operation::abs) {
      operand = abs(operand);
    } else if constexpr (HasRealFunctions<Scalar>) {
      operand = compute_real_function(operation, operand);
    } else {
      throw_irrational_operation(operation);
    }
  }

  static void apply_binary(Operation operation, Scalar& left, const Scalar& right) {
    using detail::pow, std::max, std::min, std::pow;
    switch (operation) {
      case Operation::add:
        left = left + right;
        return;
      case Operation::subtract:
        left = left - right;
        return;
      case Operation::multiply:
        left = left * right;
        return;
      case Operation::divide:
        left = left / right;
        return;
      case Operation::power:
        left = pow(left, right);
        return;
      case Operation::min:
        left = Scalar(min(std::as_const(left), right));
        return;
      case Operation::max:
        left = Scalar(max(std::as_const(left), right));
        return;
      default:
        throw std::logic_error{"apply_binary: operation is not binary"};
    }
  }

 private:
  static Scalar compute_real_function(Operation operation, const Scalar& operand) {
    switch (operation) {
      case Operation::exp:
        return exp(operand);
      case Operation::log:
        return log(operand);
      case Operation::sqrt:
        return sqrt(operand);
      case Operation::lgamma:
        return lgamma(operand);
      case Operation::normal_cdf:
        if constexpr (std::floating_point<Scalar>) {
          // Unlike 1 + erf, erfc does not cancel in the lower tail.
          return std::erfc(-operand / std::numbers::sqrt2_v<Scalar>) / 2;
        } else {
          return erfc(convert_constant(-1) * operand / sqrt(convert_constant(2))) / convert_constant(2);
        }
      case Operation::multiply_by_pi:
        if constexpr (requires { Scalar::get_pi(); }) {
          return operand * Scalar::get_pi();
        } else {
          return operand * static_cast<Scalar>(std::numbers::pi);
        }
      default:
        throw std::logic_error{"apply_unary: operation is not unary"};
    }
  }
};

/// The default arithmetic of Expression::evaluate.
template <class Scalar>
struct ScalarArithmetic : NativeArithmetic<Scalar> {};

/// Throws InputError if a result exceeds the limit on digits or on the degree.
template <>
struct ScalarArithmetic<Value> : NativeArithmetic<Value> {
  static void apply_binary(Operation operation, Value& left, const Value& right);
};

}  // namespace hastings::detail
