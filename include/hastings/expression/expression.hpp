// Formulas as the user writes them, in a file or in C++:
//
//   const Expression x = space["x"], next = space["x'"];
//   const Conditions band{0 < x, x < 1, abs(next - x) < Rational{1, 2}};
//
// An expression is kept as written, and becomes a Value once its integer coordinates are known. So 2^k is allowed.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hastings/detail/expression/arithmetic.hpp>
#include <hastings/detail/expression/graph.hpp>
#include <hastings/exact/rational.hpp>
#include <hastings/exact/value.hpp>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace hastings {

/// A handle to an immutable graph of operations. Copying and combining take constant time and share the operands, and
/// threads may share an expression. Rational operations on constants are folded, so the operators throw InputError on a
/// constant division by zero, and on a constant that exceeds the limit on digits.
class Expression {
 public:
  Expression(Rational constant);  // NOLINT(google-explicit-constructor)
  template <std::integral Integer>
  Expression(Integer constant) : Expression{Rational{constant}} {}  // NOLINT(google-explicit-constructor)
  static Expression make_variable(std::size_t index);
  static Expression get_pi() { return make_unary(detail::Operation::multiply_by_pi, 1); }
  static Expression make_unary(detail::Operation operation, Expression operand);
  static Expression make_binary(detail::Operation operation, Expression left, Expression right);

  /// Evaluates in the scalar type that `get_variable(index)` returns: Value, double, or any copyable type with
  /// + - * /, pow, min, max and abs. Each operation node is evaluated once, however often it is shared; `get_variable`
  /// is called for each operand that is a variable. `arithmetic` has the members of detail::NativeArithmetic, and may
  /// hold state, such as a working precision.
  ///
  /// Throws InputError if the type lacks a function of the expression. For Value, it also does so if an exponent is not
  /// an integer or a result exceeds a limit.
  template <class GetVariable, class Scalar = std::remove_cvref_t<std::invoke_result_t<GetVariable&, std::size_t>>,
            class Arithmetic = detail::ScalarArithmetic<Scalar>>
  [[nodiscard]] Scalar evaluate(GetVariable get_variable, const Arithmetic& arithmetic = {}) const {
    return detail::evaluate_graph<Scalar>(*root_.get(), get_variable, arithmetic);
  }
  /// A constant, or undefined after a division by zero.
  [[nodiscard]] Value operator()(std::span<const Rational> point) const;
  /// The normal form, with every variable free.
  [[nodiscard]] Value to_value() const;
  /// The affine form, if every subexpression is affine as written. Much faster than `to_value`.
  [[nodiscard]] std::optional<Affine> to_affine() const;

  /// Whether it is a rational constant.
  [[nodiscard]] bool is_constant() const { return root_->operation == detail::Operation::constant; }
  [[nodiscard]] bool has_variable(std::size_t index) const;
  /// The largest variable index plus 1, or 0 for a constant.
  [[nodiscard]] std::size_t get_variable_bound() const { return root_->variable_bound; }

  // Only argument-dependent lookup finds these, so they do not hide the functions on numbers.
  friend Expression exp(Expression operand) { return make_unary(detail::Operation::exp, std::move(operand)); }
  friend Expression log(Expression operand) { return make_unary(detail::Operation::log, std::move(operand)); }
  friend Expression sqrt(Expression operand) { return make_unary(detail::Operation::sqrt, std::move(operand)); }
  friend Expression lgamma(Expression operand) { return make_unary(detail::Operation::lgamma, std::move(operand)); }
  friend Expression normal_cdf(Expression operand) {
    return make_unary(detail::Operation::normal_cdf, std::move(operand));
  }

 private:
  explicit Expression(detail::NodePointer root) : root_{std::move(root)} {}

  detail::NodePointer root_;
};

Expression operator+(Expression a, Expression b);
Expression operator-(Expression a, Expression b);
Expression operator*(Expression a, Expression b);
Expression operator/(Expression a, Expression b);
Expression operator-(Expression a);
Expression pow(Expression base, Expression exponent);
Expression min(Expression a, Expression b);
Expression max(Expression a, Expression b);
Expression abs(Expression operand);

/// `difference` compared with 0.
struct Condition {
  enum class Kind : std::uint8_t { positive, non_negative, zero, non_zero };
  Expression difference;
  Kind kind = Kind::zero;
};
/// Conditions that hold together. None at all is the whole space.
using Conditions = std::vector<Condition>;

Condition operator<(const Expression& a, const Expression& b);
Condition operator<=(const Expression& a, const Expression& b);
Condition operator>(const Expression& a, const Expression& b);
Condition operator>=(const Expression& a, const Expression& b);
Condition operator==(const Expression& a, const Expression& b);
Condition operator!=(const Expression& a, const Expression& b);

}  // namespace hastings
