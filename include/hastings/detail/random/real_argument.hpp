// The real arguments of draws: any arithmetic type, a Rational, or the scalar on which a step runs.
#pragma once

#include <compare>
#include <concepts>
#include <hastings/exact/rational.hpp>
#include <type_traits>

namespace hastings {

/// Unordered if `value` is NaN.
std::partial_ordering compare_exactly(double value, const Rational& rational);

/// Lets a step compare a sampled uniform() with a Rational. Neither operand is converted implicitly.
template <std::same_as<double> Double, std::same_as<Rational> Exact>
std::partial_ordering operator<=>(Double value, const Exact& rational) {
  return compare_exactly(value, rational);
}

template <class Number, class Scalar>
concept RealNumber = std::convertible_to<Number, Scalar> || std::same_as<Number, Rational>;

template <class Scalar, RealNumber<Scalar> Number>
Scalar convert_real(const Number& number) {
  if constexpr (std::same_as<Number, Rational> && std::floating_point<Scalar>) {
    return number.to_double();
  } else {
    return static_cast<Scalar>(number);
  }
}

/// A parameter type that converts its argument to `Scalar`, so that the function need not be a template.
template <class Scalar>
class RealArgument {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <class Number>
  requires(!std::same_as<Number, RealArgument> && RealNumber<Number, Scalar>) RealArgument(const Number& number)
      : value_{convert_real<Scalar>(number)} {}
  operator Scalar() const { return value_; }
  // NOLINTEND(google-explicit-constructor)

 private:
  Scalar value_;
};

}  // namespace hastings
