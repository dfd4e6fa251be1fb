// The operators and mathematical functions of Symbolic. Generic code calls the functions without `std::`.
//
// Each is a template that needs a Symbolic argument, so none competes with the overloads for other types.
#pragma once

// Unlike <cmath>, it declares every overload globally, so an unqualified abs(0.5) does not select abs(int).
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include <cmath>
#include <compare>
#include <concepts>
#include <hastings/detail/prover/symbolic_core.hpp>
#include <limits>
#include <ostream>
#include <type_traits>
#include <utility>

namespace hastings {

// The overloads below would otherwise hide these within the namespace.
// NOLINTBEGIN(misc-unused-using-decls)
using std::abs, std::fabs, std::copysign, std::fmin, std::fmax, std::isnan, std::isinf, std::isfinite;
using std::erf, std::erfc, std::lgamma, std::tgamma, std::floor, std::ceil, std::trunc, std::round, std::fmod;
using std::exp, std::exp2, std::expm1, std::log, std::log2, std::log10, std::log1p;
using std::fma, std::lround, std::nearbyint, std::remainder, std::rint, std::signbit;
using std::pow, std::sqrt, std::cbrt, std::hypot, std::sinh, std::cosh, std::tanh, std::asinh, std::acosh, std::atanh;
using std::sin, std::cos, std::tan, std::asin, std::acos, std::atan, std::atan2;
// NOLINTEND(misc-unused-using-decls)

namespace detail {

template <class Type>
concept SymbolicScalar = std::same_as<Type, Symbolic>;
template <class Type>
concept SymbolicOperand = SymbolicScalar<Type> || std::is_arithmetic_v<Type> || std::same_as<Type, Rational>;
template <class... Types>
concept SymbolicOperands = (SymbolicScalar<Types> || ...) && (SymbolicOperand<Types> && ...);
/// Arithmetic types count too, since std::min rejects a mix of types, as in min(1, exp(x)).
template <class... Types>
concept OrderedOperands = SymbolicOperands<Types...> ||
    ((std::floating_point<Types> || ...) && (std::is_arithmetic_v<Types> && ...));
template <class... Types>
using CommonScalar = std::conditional_t<(SymbolicScalar<Types> || ...), Symbolic, double>;

}  // namespace detail

// Operators.

template <class A, class B>
Symbolic operator+(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::apply_operation(Symbolic::Operation::add, a, b);
}
template <class A, class B>
Symbolic operator-(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::apply_operation(Symbolic::Operation::subtract, a, b);
}
template <class A, class B>
Symbolic operator*(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::apply_operation(Symbolic::Operation::multiply, a, b);
}
template <class A, class B>
Symbolic operator/(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::apply_operation(Symbolic::Operation::divide, a, b);
}
Symbolic& operator+=(Symbolic& a, const detail::SymbolicOperand auto& b) { return a = a + b; }
Symbolic& operator-=(Symbolic& a, const detail::SymbolicOperand auto& b) { return a = a - b; }
Symbolic& operator*=(Symbolic& a, const detail::SymbolicOperand auto& b) { return a = a * b; }
Symbolic& operator/=(Symbolic& a, const detail::SymbolicOperand auto& b) { return a = a / b; }
Symbolic& operator++(detail::SymbolicScalar auto& x) { return x += 1; }
Symbolic& operator--(detail::SymbolicScalar auto& x) { return x -= 1; }
Symbolic operator++(detail::SymbolicScalar auto& x, int) { return std::exchange(x, x + 1); }
Symbolic operator--(detail::SymbolicScalar auto& x, int) { return std::exchange(x, x - 1); }
Symbolic operator+(const detail::SymbolicScalar auto& x) { return x; }
Symbolic operator-(const detail::SymbolicScalar auto& x) { return -1 * x; }
template <class A, class B>
bool operator==(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::test_relation(Symbolic::Relation::equal, a, b);
}
template <class A, class B>
bool operator<(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::test_relation(Symbolic::Relation::less, a, b);
}
template <class A, class B>
bool operator<=(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::test_relation(Symbolic::Relation::less_equal, a, b);
}
template <class A, class B>
bool operator>(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::test_relation(Symbolic::Relation::less, b, a);
}
template <class A, class B>
bool operator>=(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::test_relation(Symbolic::Relation::less_equal, b, a);
}
template <class A, class B>
std::partial_ordering operator<=>(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  if (Symbolic::test_relation(Symbolic::Relation::less, a, b)) {
    return std::partial_ordering::less;
  }
  if (Symbolic::test_relation(Symbolic::Relation::less, b, a)) {
    return std::partial_ordering::greater;
  }
  return a == b ? std::partial_ordering::equivalent : std::partial_ordering::unordered;
}
/// Writes a placeholder, since reading the value would prevent a proof.
std::ostream& operator<<(std::ostream& out, const detail::SymbolicScalar auto& /*x*/) { return out << "<symbolic>"; }

// Primitive functions.

template <class A, class B>
Symbolic pow(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return Symbolic::apply_operation(Symbolic::Operation::pow, a, b);
}
Symbolic exp(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::exp, x); }
Symbolic log(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::log, x); }
Symbolic sqrt(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::sqrt, x); }
Symbolic abs(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::abs, x); }
Symbolic floor(const detail::SymbolicScalar auto& x) {
  return Symbolic::apply_operation(Symbolic::Operation::floor, x);
}
Symbolic lgamma(const detail::SymbolicScalar auto& x) {
  return Symbolic::apply_operation(Symbolic::Operation::lgamma, x);
}
Symbolic erf(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::erf, x); }
Symbolic sin(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::sin, x); }
Symbolic cos(const detail::SymbolicScalar auto& x) { return Symbolic::apply_operation(Symbolic::Operation::cos, x); }

// Classification, order and rounding.

bool isnan(const detail::SymbolicScalar auto& x) { return !Symbolic::test_relation(Symbolic::Relation::equal, x, x); }
bool isinf(const detail::SymbolicScalar auto& x) { return x == HUGE_VAL || x == -HUGE_VAL; }
bool isfinite(const detail::SymbolicScalar auto& x) { return -HUGE_VAL < x && x < HUGE_VAL; }
/// Like std::min, it returns `a` if either is NaN.
template <class A, class B>
auto min(const A& a, const B& b) -> detail::CommonScalar<A, B>
requires detail::OrderedOperands<A, B> {
  const auto first = static_cast<detail::CommonScalar<A, B>>(a);
  const auto second = static_cast<detail::CommonScalar<A, B>>(b);
  return second < first ? second : first;
}
/// Like std::max, it returns `a` if either is NaN.
template <class A, class B>
auto max(const A& a, const B& b) -> detail::CommonScalar<A, B>
requires detail::OrderedOperands<A, B> {
  const auto first = static_cast<detail::CommonScalar<A, B>>(a);
  const auto second = static_cast<detail::CommonScalar<A, B>>(b);
  return first < second ? second : first;
}
template <class Number, class Lower, class Upper>
auto clamp(const Number& x, const Lower& lower,
           const Upper& upper) requires detail::OrderedOperands<Number, Lower, Upper> {
  return min(max(static_cast<detail::CommonScalar<Number, Lower, Upper>>(x), lower), upper);
}
template <class A, class B>
Symbolic fmin(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return isnan(Symbolic{a}) ? Symbolic{b} : min(a, b);
}
template <class A, class B>
Symbolic fmax(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return isnan(Symbolic{a}) ? Symbolic{b} : max(a, b);
}
Symbolic fabs(const detail::SymbolicScalar auto& x) { return abs(x); }
/// False for -0 and for NaN.
bool signbit(const detail::SymbolicScalar auto& x) { return x < 0; }
/// A zero `b` counts as positive.
template <class A, class B>
Symbolic copysign(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return (Symbolic{b} < 0 ? -1 : 1) * abs(Symbolic{a});
}
Symbolic ceil(const detail::SymbolicScalar auto& x) { return -floor(-x); }
Symbolic trunc(const detail::SymbolicScalar auto& x) { return x < 0 ? ceil(x) : floor(x); }
Symbolic round(const detail::SymbolicScalar auto& x) { return x < 0 ? ceil(x - 0.5) : floor(x + 0.5); }
auto lround(const detail::SymbolicScalar auto& x) { return static_cast<decltype(std::lround(0.0))>(round(x)); }
/// Rounds a tie to the even integer, as the default rounding mode does.
Symbolic rint(const detail::SymbolicScalar auto& x) {
  const Symbolic nearest = floor(x + 0.5);
  return nearest - x == 0.5 ? 2 * floor(nearest / 2) : nearest;
}
Symbolic nearbyint(const detail::SymbolicScalar auto& x) { return rint(x); }
template <class A, class B>
Symbolic fmod(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return isinf(Symbolic{b}) && isfinite(Symbolic{a}) ? Symbolic{a} : a - trunc(a / b) * b;
}
template <class A, class B>
Symbolic remainder(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return isinf(Symbolic{b}) && isfinite(Symbolic{a}) ? Symbolic{a} : a - rint(a / b) * b;
}

// Functions that are compositions of the primitive ones.

template <class A, class B, class C>
Symbolic fma(const A& a, const B& b, const C& c) requires detail::SymbolicOperands<A, B, C> {
  return Symbolic{a} * b + c;
}
Symbolic exp2(const detail::SymbolicScalar auto& x) { return pow(2, x); }
Symbolic expm1(const detail::SymbolicScalar auto& x) { return exp(x) - 1; }
Symbolic log1p(const detail::SymbolicScalar auto& x) { return log(1 + x); }
Symbolic log2(const detail::SymbolicScalar auto& x) { return log(x) / log(Symbolic{2}); }
Symbolic log10(const detail::SymbolicScalar auto& x) { return log(x) / log(Symbolic{10}); }
Symbolic cbrt(const detail::SymbolicScalar auto& x) {
  return x < 0 ? -pow(-x, Rational{1, 3}) : pow(x, Rational{1, 3});
}
template <class A, class B>
Symbolic hypot(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return isinf(Symbolic{a}) || isinf(Symbolic{b}) ? Symbolic{HUGE_VAL} : sqrt(Symbolic{a} * a + Symbolic{b} * b);
}
Symbolic tan(const detail::SymbolicScalar auto& x) { return sin(x) / cos(x); }
Symbolic sinh(const detail::SymbolicScalar auto& x) { return (exp(x) - exp(-x)) / 2; }
Symbolic cosh(const detail::SymbolicScalar auto& x) { return (exp(x) + exp(-x)) / 2; }
Symbolic tanh(const detail::SymbolicScalar auto& x) { return 1 - 2 / (exp(2 * x) + 1); }
Symbolic asinh(const detail::SymbolicScalar auto& x) { return isinf(x) ? x : log(x + sqrt(x * x + 1)); }
Symbolic acosh(const detail::SymbolicScalar auto& x) { return log(x + sqrt(x * x - 1)); }
Symbolic atanh(const detail::SymbolicScalar auto& x) { return log((1 + x) / (1 - x)) / 2; }
Symbolic erfc(const detail::SymbolicScalar auto& x) { return 1 - erf(x); }
/// The distribution function of the standard normal law.
Symbolic normal_cdf(const detail::SymbolicScalar auto& x) { return (1 + erf(x / sqrt(Symbolic{2}))) / 2; }
template <class Number>
double normal_cdf(Number x) requires std::is_arithmetic_v<Number> {
  return std::erfc(-static_cast<double>(x) / std::sqrt(2.0)) / 2;
}
/// A non-positive argument prevents a proof.
Symbolic tgamma(const detail::SymbolicScalar auto& x) {
  return x > 0 ? exp(lgamma(x)) : Symbolic{std::tgamma(static_cast<double>(x))};
}

// Functions without a symbolic form. They convert to double, which prevents a proof.

Symbolic asin(const detail::SymbolicScalar auto& x) { return std::asin(static_cast<double>(x)); }
Symbolic acos(const detail::SymbolicScalar auto& x) { return std::acos(static_cast<double>(x)); }
Symbolic atan(const detail::SymbolicScalar auto& x) { return std::atan(static_cast<double>(x)); }
template <class A, class B>
Symbolic atan2(const A& a, const B& b) requires detail::SymbolicOperands<A, B> {
  return std::atan2(static_cast<double>(Symbolic{a}), static_cast<double>(Symbolic{b}));
}

}  // namespace hastings

/// The limits of double, so that generic code uses the same constants on both scalars.
template <>
class std::numeric_limits<hastings::Symbolic> : public std::numeric_limits<double> {
 public:
  // NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
  static hastings::Symbolic min() { return numeric_limits<double>::min(); }
  static hastings::Symbolic max() { return numeric_limits<double>::max(); }
  static hastings::Symbolic lowest() { return numeric_limits<double>::lowest(); }
  static hastings::Symbolic epsilon() { return numeric_limits<double>::epsilon(); }
  static hastings::Symbolic round_error() { return numeric_limits<double>::round_error(); }
  static hastings::Symbolic infinity() { return numeric_limits<double>::infinity(); }
  static hastings::Symbolic quiet_NaN() { return numeric_limits<double>::quiet_NaN(); }
  static hastings::Symbolic signaling_NaN() { return numeric_limits<double>::signaling_NaN(); }
  static hastings::Symbolic denorm_min() { return numeric_limits<double>::denorm_min(); }
  // NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)
};
