#include "compiled_expression.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "transforms.hpp"

namespace hastings {
namespace {

double apply_operation(detail::Operation operation, double left, double right) {
  using Arithmetic = detail::NativeArithmetic<double>;
  if (operation == detail::Operation::lgamma) {
    // std::lgamma writes a global variable, which threads would share.
    int sign = 0;
    return lgamma_r(left, &sign);
  }
  // A subnormal number has lost digits. It counts as an underflow, which the callers detect by its infinite result.
  if (operation == detail::Operation::log && left > 0 && left < std::numeric_limits<double>::min()) {
    return -HUGE_VAL;
  }
  if (operation >= detail::Operation::abs) {
    Arithmetic::apply_unary(operation, left);
  } else {
    Arithmetic::apply_binary(operation, left, right);
  }
  return left;
}

[[gnu::noinline]] double* reserve_temporaries(std::size_t count) {
  thread_local std::vector<double> temporaries;
  temporaries.resize(std::max(count, temporaries.size()));
  return temporaries.data();
}

bool is_power_of_two(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::isnormal(1 / value);
}

/// Repeated multiplication is much faster than std::pow, and has a relative error below `exponent` units of rounding.
bool is_small_exponent(double exponent) { return exponent >= 2 && exponent <= 8 && exponent == std::floor(exponent); }

}  // namespace

/// An arithmetic whose scalars are operands, and whose operations append three-address code.
class CompiledExpression::Compiler {
 public:
  enum class Bank : std::uint8_t { variable, constant, temporary };
  struct Operand {
    Bank bank = Bank::constant;
    std::size_t index = 0;
    double constant = 0;
  };

  /// The result of assignment i is temporary i.
  struct Assignment {
    detail::Operation operation;
    Operand left;
    Operand right;
  };

  explicit Compiler(std::vector<Assignment>& assignments) : assignments_{assignments} {}

  static Operand convert_constant(const Rational& constant) { return {.constant = constant.to_double()}; }
  void apply_unary(detail::Operation operation, Operand& operand) const { apply_binary(operation, operand, {}); }
  void apply_binary(detail::Operation operation, Operand& left, Operand right) const {
    using enum detail::Operation;
    const bool is_right_constant = right.bank == Bank::constant;
    if (left.bank == Bank::constant && is_right_constant) {
      left.constant = apply_operation(operation, left.constant, right.constant);
    } else if (is_right_constant && operation == power && is_small_exponent(right.constant)) {
      multiply_repeatedly(left, static_cast<int>(right.constant));
    } else if (is_right_constant && operation == divide && is_power_of_two(right.constant)) {
      apply_binary(multiply, left, {.constant = 1 / right.constant});
    } else if (!is_right_constant || operation != subtract || right.constant != 0) {
      assignments_.push_back({operation, left, right});
      left = {Bank::temporary, assignments_.size() - 1};
    }
  }

  /// Translates the assignments, of which the last gives the result unless there is none.
  void emit_code(Operand result, CompiledExpression& output) const {
    const Operand first = assignments_.empty() ? result : assignments_.front().left;
    output.first_variable_ = first.bank == Bank::variable ? first.index : no_variable;
    output.first_constant_ = first.constant;
    const std::vector<bool> is_stored = find_stored_temporaries();
    std::vector<std::size_t> slots(assignments_.size());
    std::size_t temporary_count = 0;
    std::vector<Action> actions;
    const auto append_action = [&](Action action) {
      action.operand.index =
          action.operand.bank == Bank::temporary ? slots[action.operand.index] : action.operand.index;
      if (actions.empty() || !try_merge_scalings(actions.back(), action)) {
        actions.push_back(action);
      }
    };
    for (std::size_t i = 0; i < assignments_.size(); ++i) {
      const auto& [operation, left, right] = assignments_[i];
      const bool is_reversed = is_accumulator(right, i) && !is_accumulator(left, i);
      if (i > 0 && !is_reversed && !is_accumulator(left, i)) {
        append_action({Opcode::load, operation, left});
      }
      append_action({is_reversed ? Opcode::reversed_apply : Opcode::apply, operation, is_reversed ? left : right});
      if (is_stored[i]) {
        slots[i] = temporary_count++;
        append_action({Opcode::store, operation, {Bank::temporary, i}});
      }
    }
    output.code_ = link_actions(actions, temporary_count);
  }

 private:
  /// `apply` takes the accumulator as its left operand, and `reversed_apply` as its right one.
  enum class Opcode : std::uint8_t { load, store, apply, reversed_apply };
  /// An instruction before the selection of its handler.
  struct Action {
    Opcode opcode;
    detail::Operation operation;
    Operand operand;
  };

  /// The last handler of a segment returns, which bounds the stack depth in a build without tail calls.
  static constexpr std::size_t segment_length = 64;

  void multiply_repeatedly(Operand& base, int exponent) const {
    if (const Operand factor = base; exponent > 1) {
      multiply_repeatedly(base, exponent % 2 == 0 ? exponent / 2 : exponent - 1);
      apply_binary(detail::Operation::multiply, base, exponent % 2 == 0 ? base : factor);
    }
  }

  static bool is_accumulator(const Operand& operand, std::size_t assignment_index) {
    return operand.bank == Bank::temporary && operand.index + 1 == assignment_index;
  }

  /// Two multiplications by constants are one if the first is a negation.
  static bool try_merge_scalings(Action& first, const Action& second) {
    const auto is_scaling = [](const Action& action) {
      return action.opcode >= Opcode::apply && action.operation == detail::Operation::multiply &&
             action.operand.bank == Bank::constant;
    };
    if (!is_scaling(first) || !is_scaling(second) || first.operand.constant != -1) {
      return false;
    }
    first.operand.constant = -second.operand.constant;
    return true;
  }

  template <Opcode Code, detail::Operation Applied, Bank Source, bool IsLast>
  [[gnu::flatten]] static double execute_instruction(const Instruction* instruction, double accumulator,
                                                     const double* variables, double* temporaries) {
    if constexpr (Code == Opcode::store) {
      temporaries[instruction->index] = accumulator;
    } else {
      const double operand = Source == Bank::constant
                                 ? instruction->constant
                                 : (Source == Bank::variable ? variables : temporaries)[instruction->index];
      if constexpr (Code == Opcode::load) {
        accumulator = operand;
      } else if constexpr (Code == Opcode::apply) {
        accumulator = apply_operation(Applied, accumulator, operand);
      } else {
        accumulator = apply_operation(Applied, operand, accumulator);
      }
    }
    return IsLast ? accumulator : instruction[1].handler(instruction + 1, accumulator, variables, temporaries);
  }

  /// The first handler of code that has temporaries or several segments. The indices of its two instructions are the
  /// number of instructions that follow them, and the number of temporaries.
  static double execute_segments(const Instruction* header, double accumulator, const double* variables,
                                 double* temporaries) {
    std::array<double, 256> local_temporaries;  // NOLINT(*-member-init): each is stored before it is read
    temporaries =
        header[1].index <= local_temporaries.size() ? local_temporaries.data() : reserve_temporaries(header[1].index);
    const Instruction* code = header + 2;
    for (std::size_t i = 0; i < header[0].index; i += segment_length) {
      accumulator = code[i].handler(code + i, accumulator, variables, temporaries);
    }
    return accumulator;
  }

  template <Opcode Code, detail::Operation Applied, Bank Source>
  static Instruction::Handler select_by_position(bool is_last) {
    return is_last ? execute_instruction<Code, Applied, Source, true>
                   : execute_instruction<Code, Applied, Source, false>;
  }

  template <Opcode Code, detail::Operation Applied = detail::Operation::constant>
  static Instruction::Handler select_by_bank(Bank bank, bool is_last) {
    return bank == Bank::variable   ? select_by_position<Code, Applied, Bank::variable>(is_last)
           : bank == Bank::constant ? select_by_position<Code, Applied, Bank::constant>(is_last)
                                    : select_by_position<Code, Applied, Bank::temporary>(is_last);
  }

  /// Requires `action.operation` to be at least `Applied`.
  template <detail::Operation Applied = detail::Operation::add>
  static Instruction::Handler select_by_operation(const Action& action, bool is_last) {
    if constexpr (Applied < detail::Operation::multiply_by_pi) {
      if (action.operation != Applied) {
        return select_by_operation<static_cast<detail::Operation>(static_cast<int>(Applied) + 1)>(action, is_last);
      }
    }
    if constexpr (Applied >= detail::Operation::abs) {
      return select_by_position<Opcode::apply, Applied, Bank::constant>(is_last);
    } else {
      return action.opcode == Opcode::apply
                 ? select_by_bank<Opcode::apply, Applied>(action.operand.bank, is_last)
                 : select_by_bank<Opcode::reversed_apply, Applied>(action.operand.bank, is_last);
    }
  }

  static Instruction::Handler select_handler(const Action& action, bool is_last) {
    if (action.opcode == Opcode::store) {
      return select_by_position<Opcode::store, detail::Operation::constant, Bank::temporary>(is_last);
    }
    return action.opcode == Opcode::load ? select_by_bank<Opcode::load>(action.operand.bank, is_last)
                                         : select_by_operation(action, is_last);
  }

  static std::vector<Instruction> link_actions(const std::vector<Action>& actions, std::size_t temporary_count) {
    std::vector<Instruction> code;
    if (temporary_count > 0 || actions.size() > segment_length) {
      code = {{execute_segments, actions.size()}, {nullptr, temporary_count}};
    }
    for (std::size_t i = 0; i < actions.size(); ++i) {
      const bool is_last = i + 1 == actions.size() || (i + 1) % segment_length == 0;
      code.push_back({select_handler(actions[i], is_last), actions[i].operand.index, actions[i].operand.constant});
    }
    return code;
  }

  /// For each temporary, whether some use of it cannot read the accumulator.
  [[nodiscard]] std::vector<bool> find_stored_temporaries() const {
    std::vector<bool> is_stored(assignments_.size());
    for (std::size_t i = 0; i < assignments_.size(); ++i) {
      const auto& [operation, left, right] = assignments_[i];
      if (left.bank == Bank::temporary && !is_accumulator(left, i)) {
        is_stored[left.index] = true;
      }
      if (right.bank == Bank::temporary && (!is_accumulator(right, i) || is_accumulator(left, i))) {
        is_stored[right.index] = true;
      }
    }
    return is_stored;
  }

  std::vector<Assignment>& assignments_;
};

CompiledExpression::CompiledExpression(Expression expression) : expression_{std::move(expression)} {
  const auto get_variable = [](std::size_t index) { return Compiler::Operand{Compiler::Bank::variable, index}; };
  std::vector<Compiler::Assignment> assignments;
  const Compiler compiler{assignments};
  compiler.emit_code(expression_.evaluate(get_variable, compiler), *this);
}

CompiledCondition::CompiledCondition(const Condition& condition, double tolerance)
    : difference_{condition.difference},
      magnitude_{estimate_magnitude(condition.difference)},
      kind_{condition.kind},
      tolerance_{tolerance} {}

CompiledConditions compile_conditions(const Conditions& conditions, double tolerance) {
  CompiledConditions compiled;
  compiled.reserve(conditions.size());
  for (const Condition& condition : conditions) {
    compiled.emplace_back(condition, tolerance);
  }
  return compiled;
}

}  // namespace hastings
