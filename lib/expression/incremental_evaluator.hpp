// Exact evaluation of one expression at many points. The operations are sorted by the last variable that they depend
// on, so a lexicographic traversal repeats only those that follow the first changed variable.
#pragma once

#include <hastings/expression/expression.hpp>

namespace hastings {

/// Not thread-safe, because it holds the intermediate results of the last point.
class IncrementalEvaluator {
 public:
  explicit IncrementalEvaluator(const Expression& expression);

  /// `get_variable(index)` returns a Rational. The result is valid until the next call. It is null if an operation is
  /// undefined, irrational or exceeds a limit; `Expression::evaluate` then gives the value or the error.
  template <class GetVariable>
  [[nodiscard]] const Rational* try_evaluate(const GetVariable& get_variable) {
    for (const Input& input : inputs_) {
      if (const Rational& value = get_variable(input.variable); value != registers_[input.register_index]) {
        registers_[input.register_index] = value;
        valid_count_ = std::min(valid_count_, input.first_use);
      }
    }
    return valid_count_ == instructions_.size() || try_run_instructions() ? &registers_[result_register_] : nullptr;
  }
  [[nodiscard]] const Rational* try_evaluate_at(std::span<const Rational> point) {
    return try_evaluate([&](std::size_t index) -> const Rational& { return point[index]; });
  }

 private:
  class Compiler;
  struct Input {
    std::size_t variable;
    std::size_t register_index;
    /// The index of the first instruction that reads it.
    std::size_t first_use;
  };
  /// The operands and the result are register indices.
  struct Instruction {
    detail::Operation operation;
    std::size_t left;
    std::size_t right;
    std::size_t result;
    std::size_t variable_bound;
  };

  bool try_run_instructions();

  std::vector<Rational> registers_;
  std::vector<Input> inputs_;
  std::vector<Instruction> instructions_;
  std::size_t result_register_ = 0;
  /// The number of leading instructions whose results are up to date.
  std::size_t valid_count_ = 0;
};

}  // namespace hastings
