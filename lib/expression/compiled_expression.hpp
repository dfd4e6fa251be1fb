// Expressions and conditions that are evaluated many times. On doubles they run as straight-line code, without
// allocation. They are immutable, so threads can share them.
#pragma once

#include <hastings/expression/expression.hpp>

namespace hastings {

class CompiledExpression {
 public:
  CompiledExpression() : CompiledExpression{0} {}
  explicit CompiledExpression(Expression expression);

  [[nodiscard]] const Expression& get_expression() const { return expression_; }
  [[nodiscard]] bool is_constant() const { return first_variable_ == no_variable && code_.empty(); }
  /// `variables` must have a value for each variable of the expression.
  template <class Scalar>
  [[nodiscard]] Scalar evaluate(const std::vector<Scalar>& variables) const {
    if constexpr (std::same_as<Scalar, double>) {
      const double first = first_variable_ == no_variable ? first_constant_ : variables[first_variable_];
      return code_.empty() ? first : code_.front().handler(code_.data(), first, variables.data(), nullptr);
    } else {
      return expression_.evaluate([&](std::size_t index) { return variables[index]; });
    }
  }

 private:
  class Compiler;
  /// Threaded code: a handler combines the accumulator with one operand, and then calls the next handler.
  struct Instruction {
    using Handler = double (*)(const Instruction* instruction, double accumulator, const double* variables,
                               double* temporaries);

    Handler handler = nullptr;
    /// The operand is a variable, a temporary or a constant, depending on `handler`.
    std::size_t index = 0;
    double constant = 0;
  };
  static constexpr std::size_t no_variable = SIZE_MAX;

  /// The initial value of the accumulator is a variable or a constant.
  std::size_t first_variable_ = no_variable;
  double first_constant_ = 0;
  std::vector<Instruction> code_;
  Expression expression_;
};

/// On doubles, a difference that is within its rounding error counts as 0, since a tie may have positive mass.
class CompiledCondition {
 public:
  static constexpr double default_tolerance = 1e-14;

  /// `tolerance` is relative to the magnitude of the terms of the difference.
  explicit CompiledCondition(const Condition& condition, double tolerance = default_tolerance);

  [[nodiscard]] Condition get_condition() const { return {difference_.get_expression(), kind_}; }
  /// False if the difference is NaN.
  template <class Scalar>
  [[nodiscard]] bool is_satisfied(const std::vector<Scalar>& variables) const {
    Scalar difference = difference_.evaluate(variables);
    if constexpr (std::same_as<Scalar, double>) {
      if (std::abs(difference) < max_tie_difference &&
          std::abs(difference) <= tolerance_ * magnitude_.evaluate(variables)) {
        difference = 0;
      }
    }
    switch (kind_) {
      case Condition::Kind::positive:
        return difference > 0;
      case Condition::Kind::non_negative:
        return difference >= 0;
      case Condition::Kind::zero:
        return difference == 0;
      case Condition::Kind::non_zero:
        break;
    }
    return difference != 0 && difference == difference;  // NOLINT(misc-redundant-expression): excludes NaN
  }

 private:
  /// A larger difference is never a tie, which saves the evaluation of its magnitude.
  static constexpr double max_tie_difference = 1e-3;

  CompiledExpression difference_;
  CompiledExpression magnitude_;
  Condition::Kind kind_;
  double tolerance_;
};

using CompiledConditions = std::vector<CompiledCondition>;

CompiledConditions compile_conditions(const Conditions& conditions,
                                      double tolerance = CompiledCondition::default_tolerance);

/// Evaluates the conditions in order, so each may be undefined where an earlier one fails.
template <class Scalar>
[[gnu::always_inline]] inline bool are_satisfied(const CompiledConditions& conditions,
                                                 const std::vector<Scalar>& variables) {
  return std::ranges::all_of(conditions,
                             [&](const CompiledCondition& condition) { return condition.is_satisfied(variables); });
}

}  // namespace hastings
