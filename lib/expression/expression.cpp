#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/error.hpp>
#include <hastings/expression/expression.hpp>

#include "function_names.hpp"

namespace hastings {
namespace {

using detail::ExpressionNode;
using detail::NodePointer;
using detail::Operation;

constexpr const char* irrational_formula_advice =
    "An exact measure needs a rational formula. Only the target and the moves of a model file may have others";

void require_digit_limit(const Rational& number) {
  limits::digits.validate_count(limits::estimate_digit_count(number.get_bit_length()));
}

void require_size_limits(const Value& value) {
  if (value.is_constant()) {
    require_digit_limit(value.get_constant());
  } else if (value.is_branch()) {
    require_size_limits(value.get_negative_branch());
    require_size_limits(value.get_non_negative_branch());
  } else if (!value.is_undefined()) {
    for (const Polynomial& part : {value.get_numerator(), value.get_denominator()}) {
      limits::degree.validate_count(part.get_degree());
      limits::digits.validate_count(limits::estimate_digit_count(part.get_bit_length_bound()));
    }
  }
}

/// The result is std::nullopt unless the operands are affine and the operation preserves that.
struct AffineArithmetic {
  static std::optional<Affine> convert_constant(const Rational& constant) { return constant; }

  static void apply_unary(Operation /*operation*/, std::optional<Affine>& operand) { operand.reset(); }

  static void apply_binary(Operation operation, std::optional<Affine>& left, const std::optional<Affine>& right) {
    if (left && right && try_combine_forms(operation, *left, *right)) {
      require_digit_limit(left->get_constant());
      std::ranges::for_each(left->get_terms(), require_digit_limit, &Affine::Term::coefficient);
    } else {
      left.reset();
    }
  }

  static bool try_combine_forms(Operation operation, Affine& left, const Affine& right) {
    if (operation == Operation::add || operation == Operation::subtract) {
      left.add_scaled_form(operation == Operation::add ? 1 : -1, right);
    } else if (operation == Operation::multiply && left.is_constant()) {
      left = left.get_constant() * right;
    } else if (operation == Operation::multiply && right.is_constant()) {
      left = right.get_constant() * std::move(left);
    } else if (operation == Operation::divide && right.is_constant() && !right.get_constant().is_zero()) {
      left = (1 / right.get_constant()) * std::move(left);
    } else {
      return false;
    }
    return true;
  }
};

/// The result is true if it is true for any operand.
struct DependenceArithmetic {
  static bool convert_constant(const Rational& /*constant*/) { return false; }
  static void apply_unary(Operation /*operation*/, bool& /*operand*/) {}
  static void apply_binary(Operation /*operation*/, bool& left, bool right) { left = left || right; }
};

Rational require_defined(const Value& constant) {
  if (constant.is_undefined()) {
    throw InputError{"division by zero"};
  }
  return constant.get_constant();
}

}  // namespace

void detail::throw_irrational_operation(Operation operation) {
  const auto* function = std::ranges::find(unary_functions, operation, &UnaryFunction::operation);
  throw InputError{fmt::format("{} has no rational form. {}", function != unary_functions.end() ? function->name : "pi",
                               irrational_formula_advice)};
}

Value detail::pow(const Value& base, const Value& exponent) {
  if (exponent.is_undefined()) {
    return exponent;
  }
  if (!exponent.is_constant() || !exponent.get_constant().is_integer()) {
    throw InputError{
        "an exponent must be an integer, but it " +
        (exponent.is_constant() ? "is " + exponent.get_constant().to_string() : "depends on a coordinate") + ". " +
        irrational_formula_advice};
  }
  const auto word = exponent.get_constant().to_integer();
  if (!word) {
    limits::digits.throw_input_error();
  }
  return hastings::pow(base, *word);
}

void detail::ScalarArithmetic<Value>::apply_binary(Operation operation, Value& left, const Value& right) {
  NativeArithmetic::apply_binary(operation, left, right);
  require_size_limits(left);
}

Expression::Expression(Rational constant) : root_{new ExpressionNode{.constant = std::move(constant)}} {}

Expression Expression::make_variable(std::size_t index) {
  return Expression{NodePointer{new ExpressionNode{.operation = Operation::variable, .variable_bound = index + 1}}};
}

Expression Expression::make_unary(Operation operation, Expression operand) {
  if (operation == Operation::abs && operand.is_constant()) {
    Value folded = operand.root_->constant;
    detail::ScalarArithmetic<Value>::apply_unary(operation, folded);
    return require_defined(folded);
  }
  return Expression{NodePointer{new ExpressionNode{.operation = operation,
                                                   .variable_bound = operand.get_variable_bound(),
                                                   .depth = operand.root_->depth + 1,
                                                   .operands = {std::move(operand.root_)}}}};
}

Expression Expression::make_binary(Operation operation, Expression left, Expression right) {
  // On doubles, 1 - normal_cdf(a) would cancel in the upper tail.
  if (operation == Operation::subtract && right.root_->operation == Operation::normal_cdf && left.is_constant() &&
      left.root_->constant == 1) {
    return normal_cdf(-Expression{right.root_->operands[0]});
  }
  if (left.is_constant() && right.is_constant() &&
      (operation != Operation::power || right.root_->constant.is_integer())) {
    Value folded = left.root_->constant;
    detail::ScalarArithmetic<Value>::apply_binary(operation, folded, right.root_->constant);
    return require_defined(folded);
  }
  return Expression{
      NodePointer{new ExpressionNode{.operation = operation,
                                     .variable_bound = std::max(left.get_variable_bound(), right.get_variable_bound()),
                                     .depth = std::max(left.root_->depth, right.root_->depth) + 1,
                                     .operands = {std::move(left.root_), std::move(right.root_)}}}};
}

Value Expression::operator()(std::span<const Rational> point) const {
  return evaluate([&](std::size_t index) { return Value{point[index]}; });
}

Value Expression::to_value() const {
  return evaluate([](std::size_t index) { return Value{Affine::make_variable(index)}; });
}

std::optional<Affine> Expression::to_affine() const {
  return evaluate([](std::size_t index) { return std::optional{Affine::make_variable(index)}; }, AffineArithmetic{});
}

bool Expression::has_variable(std::size_t index) const {
  return index < get_variable_bound() &&
         evaluate([&](std::size_t other_index) { return other_index == index; }, DependenceArithmetic{});
}

Expression operator+(Expression a, Expression b) {
  return Expression::make_binary(Operation::add, std::move(a), std::move(b));
}
Expression operator-(Expression a, Expression b) {
  return Expression::make_binary(Operation::subtract, std::move(a), std::move(b));
}
Expression operator*(Expression a, Expression b) {
  return Expression::make_binary(Operation::multiply, std::move(a), std::move(b));
}
Expression operator/(Expression a, Expression b) {
  return Expression::make_binary(Operation::divide, std::move(a), std::move(b));
}
Expression pow(Expression base, Expression exponent) {
  return Expression::make_binary(Operation::power, std::move(base), std::move(exponent));
}
Expression min(Expression a, Expression b) {
  return Expression::make_binary(Operation::min, std::move(a), std::move(b));
}
Expression max(Expression a, Expression b) {
  return Expression::make_binary(Operation::max, std::move(a), std::move(b));
}
Expression operator-(Expression a) { return std::move(a) * -1; }
Expression abs(Expression operand) { return Expression::make_unary(Operation::abs, std::move(operand)); }

Condition operator<(const Expression& a, const Expression& b) { return {b - a, Condition::Kind::positive}; }
Condition operator<=(const Expression& a, const Expression& b) { return {b - a, Condition::Kind::non_negative}; }
Condition operator>(const Expression& a, const Expression& b) { return b < a; }
Condition operator>=(const Expression& a, const Expression& b) { return b <= a; }
Condition operator==(const Expression& a, const Expression& b) { return {a - b, Condition::Kind::zero}; }
Condition operator!=(const Expression& a, const Expression& b) { return {a - b, Condition::Kind::non_zero}; }

}  // namespace hastings
