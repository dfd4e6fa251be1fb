// The operations of one run of a step on symbolic scalars. They are reduced to forms only when a comparison, a draw or
// the result needs them, so a long sum takes linear time, and an unused NaN has no effect.
#pragma once

#include <deque>
#include <hastings/detail/prover/symbolic_core.hpp>
#include <map>
#include <set>

#include "prover/cases.hpp"

namespace hastings::prover {

/// Ends a run without an error. The probability of its path is bounded later.
struct Truncation {};

/// A real number as a form, or an infinity or NaN.
struct ExtendedForm {
  [[nodiscard]] bool is_finite() const { return non_finite == 0; }

  Form form{};
  /// 0 if the number is finite.
  double non_finite = 0;
};

/// How the doubles in the user's code are read, and what was found in all runs.
struct ConstantReader {
  Form read_constant(double value);
  /// A bound that is a rounded double is read as the code's constants are, since those may equal it.
  Interval read_range(const Interval& range);

  bool has_snapped_constant = false;
  /// Of the constants that look rounded.
  std::set<double> rounded_magnitudes{};
  /// Those of them that are bounds.
  std::set<double> bound_magnitudes{};
  std::map<double, Form> cache{};
  /// The rounded constants that are read as other numbers.
  std::map<double, Form> snapped_values{};
};

class Tape {
 public:
  using Index = std::uint32_t;
  using Operation = Symbolic::Operation;

  /// A domain error or a comparison forks `cases`.
  Tape(CaseEnumerator& cases, ConstantReader& constants) : cases_{cases}, constants_{constants} {}

  Index add_value(ExtendedForm value);
  Index add_constant(double value);
  Index add_operation(Operation operation, Index left, Index right);
  [[nodiscard]] std::size_t get_size() const { return nodes_.size(); }
  /// Whether the node, or its logarithm, is an operand of anything but a comparison.
  [[nodiscard]] bool is_operand(Index index) const { return nodes_[index].is_operand; }

  const ExtendedForm& evaluate_node(Index index);
  bool test_relation(Symbolic::Relation relation, Index left, Index right);
  /// The value of every node on doubles, given the values of the forms.
  [[nodiscard]] std::vector<double> compute_doubles(const std::function<double(const Form&)>& evaluate_form) const;

 private:
  struct Node {
    /// Empty for a leaf.
    std::optional<Operation> operation{};
    Index left = 0;
    Index right = 0;
    std::optional<double> constant{};
    std::uint32_t use_count = 0;
    bool is_operand = false;
    /// Whether the node is a product with an exponential factor.
    bool has_exp_factor = false;
    std::optional<ExtendedForm> value{};
    /// The cached result of `evaluate_log`.
    std::optional<std::optional<Form>> log_value{};
  };

  ExtendedForm compute_value(Index index);
  ExtendedForm compute_chain_sum(Index index);
  ExtendedForm apply_to_non_finite(Operation operation, const ExtendedForm& left, const ExtendedForm& right);
  ExtendedForm apply_to_finite(Operation operation, const Form& left, const Form& right);
  ExtendedForm compute_power(const Form& base, const Form& exponent);
  Form compute_floor(const Form& argument);
  /// The logarithm of a node that is known to be positive, without expanding its products.
  std::optional<Form> evaluate_log(Index index);
  std::optional<Form> compute_log(Index index);

  CaseEnumerator& cases_;
  ConstantReader& constants_;
  std::deque<Node> nodes_;
  int depth_ = 0;
};

bool is_binary(Symbolic::Operation operation);
double apply_to_doubles(Symbolic::Operation operation, double left, double right);
bool compare_doubles(Symbolic::Relation relation, double left, double right);

}  // namespace hastings::prover
