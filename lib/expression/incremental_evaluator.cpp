#include "incremental_evaluator.hpp"

#include <hastings/detail/exact/limits.hpp>

namespace hastings {
namespace {

/// Returns false if the result is undefined or irrational. A unary operation ignores `right`.
bool try_apply_operation(detail::Operation operation, const Rational& left, const Rational& right, Rational& result) {
  using enum detail::Operation;
  switch (operation) {
    case add:
      result = left + right;
      return true;
    case subtract:
      result = left - right;
      return true;
    case multiply:
      result = left * right;
      return true;
    case divide:
      if (right.is_zero()) {
        return false;
      }
      result = left / right;
      return true;
    case power:
      if (!right.to_integer() || (left.is_zero() && right.get_sign() < 0)) {
        return false;
      }
      result = hastings::pow(left, right.to_integer().value_or(0));
      return true;
    case min:
      result = std::min(left, right);
      return true;
    case max:
      result = std::max(left, right);
      return true;
    case abs:
      result = hastings::abs(left);
      return true;
    default:
      return false;
  }
}

}  // namespace

/// An arithmetic whose scalars are registers, and whose operations append instructions.
class IncrementalEvaluator::Compiler {
 public:
  struct Operand {
    std::size_t register_index;
    std::size_t variable_bound;
  };

  explicit Compiler(IncrementalEvaluator& output) : output_{output} {}

  [[nodiscard]] Operand convert_constant(const Rational& constant) const {
    output_.registers_.push_back(constant);
    return {output_.registers_.size() - 1, 0};
  }
  [[nodiscard]] Operand convert_variable(std::size_t variable) const {
    auto input = std::ranges::find(output_.inputs_, variable, &Input::variable);
    if (input == output_.inputs_.end()) {
      input = output_.inputs_.insert(input, {variable, convert_constant(0).register_index, SIZE_MAX});
    }
    return {input->register_index, variable + 1};
  }
  void apply_unary(detail::Operation operation, Operand& operand) const { apply_binary(operation, operand, operand); }
  void apply_binary(detail::Operation operation, Operand& left, Operand right) const {
    if (operation == detail::Operation::power && output_.registers_[right.register_index] == 2) {
      apply_binary(detail::Operation::multiply, left, left);
      return;
    }
    const Operand result{convert_constant(0).register_index, std::max(left.variable_bound, right.variable_bound)};
    output_.instructions_.push_back(
        {operation, left.register_index, right.register_index, result.register_index, result.variable_bound});
    left = result;
  }

 private:
  IncrementalEvaluator& output_;
};

IncrementalEvaluator::IncrementalEvaluator(const Expression& expression) {
  const Compiler compiler{*this};
  result_register_ =
      expression.evaluate([&](std::size_t index) { return compiler.convert_variable(index); }, compiler).register_index;
  std::ranges::stable_sort(instructions_, {}, &Instruction::variable_bound);
  for (Input& input : inputs_) {
    const auto first_use = std::ranges::find_if(instructions_, [&](const Instruction& instruction) {
      return instruction.left == input.register_index || instruction.right == input.register_index;
    });
    input.first_use = static_cast<std::size_t>(first_use - instructions_.begin());
  }
}

[[gnu::flatten]] bool IncrementalEvaluator::try_run_instructions() {
  try {
    for (; valid_count_ < instructions_.size(); ++valid_count_) {
      const Instruction& instruction = instructions_[valid_count_];
      Rational& result = registers_[instruction.result];
      if (!try_apply_operation(instruction.operation, registers_[instruction.left], registers_[instruction.right],
                               result) ||
          (!result.to_integer() && limits::estimate_digit_count(result.get_bit_length()) > limits::digits.max_count)) {
        return false;
      }
    }
  } catch (const limits::LimitError&) {
    return false;
  }
  return true;
}

}  // namespace hastings
