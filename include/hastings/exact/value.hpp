// The values that densities take: ratios of polynomials, branching on polynomial signs where a min or max switches.
//
// The form is canonical. A ratio is in lowest terms with a monic denominator. A branch tests the sign of a factor, as
// returned by Polynomial::compute_factorization; tests increase along every path, so linear ones come first; and the
// two children of a branch differ. Values that are equal in this form are equal as functions. Unequal ones may differ
// only on infeasible sign patterns.
//
// Division by the zero function gives the undefined value, which propagates through arithmetic.
#pragma once

#include <functional>
#include <hastings/detail/exact/polynomial.hpp>
#include <hastings/exact/rational.hpp>
#include <memory>
#include <span>

namespace hastings {

class Value {
 public:
  Value() = default;
  Value(Rational constant) : constant_{std::move(constant)} {}  // NOLINT(google-explicit-constructor)
  Value(int constant) : constant_{constant} {}                  // NOLINT(google-explicit-constructor)
  explicit Value(const Polynomial& polynomial);
  explicit Value(const Affine& form);
  Value(const Polynomial& numerator, const Polynomial& denominator);
  static Value make_undefined();
  /// `negative_branch` where `test` < 0, and `non_negative_branch` elsewhere. `test` must be a factor, as defined
  /// above.
  static Value make_branch(const Polynomial& test, const Value& negative_branch, const Value& non_negative_branch);

  [[nodiscard]] bool is_constant() const { return node_ == nullptr; }
  [[nodiscard]] bool is_zero() const { return is_constant() && constant_.is_zero(); }
  [[nodiscard]] bool is_undefined() const;
  [[nodiscard]] bool is_branch() const;
  [[nodiscard]] bool is_polynomial() const;
  /// Whether some leaf satisfies `predicate`. A branch-free value is its only leaf.
  [[nodiscard]] bool has_matching_leaf(const std::function<bool(const Value&)>& predicate) const;
  /// The indices of the variables that occur, in increasing order.
  [[nodiscard]] std::vector<std::size_t> get_variables() const;

  /// Requires `is_constant()`.
  [[nodiscard]] const Rational& get_constant() const { return constant_; }
  /// The numerator and the denominator require a constant or a ratio.
  [[nodiscard]] Polynomial get_numerator() const;
  [[nodiscard]] Polynomial get_denominator() const;
  /// The test and its two branches require `is_branch()`.
  [[nodiscard]] const Polynomial& get_test() const;
  [[nodiscard]] const Value& get_negative_branch() const;
  [[nodiscard]] const Value& get_non_negative_branch() const;

  /// The value at `point`: a constant, or undefined at a pole.
  [[nodiscard]] Value operator()(std::span<const Rational> point) const;
  [[nodiscard]] Value substitute_variables(const Polynomial::Substitution& substitution) const;
  [[nodiscard]] Value rename_variables(const Renaming& renaming) const;
  /// Selects one branch of each test for which `get_test_sign` returns 1 or -1. A result of 0 means unknown, and
  /// retains both.
  [[nodiscard]] Value resolve_branches(const std::function<int(const Polynomial&)>& get_test_sign) const;
  /// The branch that applies in a neighborhood of `point`. Tests that vanish at `point` are retained.
  [[nodiscard]] Value resolve_branches_at(std::span<const Rational> point) const;
  /// Replaces each leaf by `transform_leaf(leaf)`.
  [[nodiscard]] Value map_leaves(const std::function<Value(const Value&)>& transform_leaf) const;

  friend Value operator+(const Value& a, const Value& b) {
    return a.is_constant() && b.is_constant() ? Value{a.constant_ + b.constant_} : compute_symbolic_sum(a, b);
  }
  friend Value operator*(const Value& a, const Value& b) {
    return a.is_constant() && b.is_constant() ? Value{a.constant_ * b.constant_} : compute_symbolic_product(a, b);
  }
  friend Value operator/(const Value& a, const Value& b) {
    return a.is_constant() && b.is_constant() && !b.is_zero() ? Value{a.constant_ / b.constant_}
                                                              : compute_symbolic_quotient(a, b);
  }
  friend Value operator-(const Value& a) {
    return a.is_constant() ? Value{-a.constant_} : compute_symbolic_product(a, -1);
  }
  friend Value operator-(const Value& a, const Value& b) { return a + -b; }
  friend bool operator==(const Value& a, const Value& b) {
    return a.is_constant() && b.is_constant() ? a.constant_ == b.constant_ : has_same_form(a, b);
  }

 private:
  struct Node;
  explicit Value(std::shared_ptr<const Node> node) : node_{std::move(node)} {}
  static Value from_coprime(const Polynomial& numerator, const Polynomial& denominator);
  static Value compute_symbolic_sum(const Value& a, const Value& b);
  static Value compute_symbolic_product(const Value& a, const Value& b);
  static Value compute_symbolic_quotient(const Value& a, const Value& b);
  static bool has_same_form(const Value& a, const Value& b);
  [[nodiscard]] std::size_t get_leaf_count() const;

  Rational constant_;
  std::shared_ptr<const Node> node_;
};

/// `then` where `condition` is negative, and `otherwise` where it is positive or vanishes identically. On the zeros of
/// a non-zero `condition`, which form a null set, the result may be either.
Value select_if_negative(const Value& condition, const Value& then, const Value& otherwise);
/// `then` on the branches where `condition` vanishes identically, and `otherwise` on all other branches.
Value select_if_zero(const Value& condition, const Value& then, const Value& otherwise);

Value min(const Value& a, const Value& b);
Value max(const Value& a, const Value& b);
Value abs(const Value& value);
Value pow(const Value& base, std::int64_t exponent);

}  // namespace hastings
