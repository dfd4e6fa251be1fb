#include <algorithm>
#include <hastings/detail/exact/limits.hpp>
#include <hastings/exact/value.hpp>
#include <map>
#include <set>
#include <variant>

#include "work_budget.hpp"

namespace hastings {

struct Value::Node {
  struct Undefined {};
  struct Ratio {
    Polynomial numerator;
    Polynomial denominator;
  };
  struct Branch {
    Polynomial test;
    Value negative_branch;
    Value non_negative_branch;
    std::size_t leaf_count;
  };
  std::variant<Undefined, Ratio, Branch> form;
};

namespace {

const Polynomial& get_unit_polynomial() {
  static const Polynomial polynomial{Rational{1}};
  return polynomial;
}

/// The lesser of the root tests of `a` and `b`; null if neither branches.
const Polynomial* find_first_test(const Value& a, const Value& b) {
  if (a.is_branch() && b.is_branch()) {
    return &std::min(a.get_test(), b.get_test());
  }
  return a.is_branch() ? &a.get_test() : b.is_branch() ? &b.get_test() : nullptr;
}

// The restrictions of `value` to each sign of `test`, which must precede or equal the root test of `value`.
// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): each returns a part of `value`
const Value& restrict_to_negative(const Value& value, const Polynomial& test) {
  return value.is_branch() && value.get_test() == test ? value.get_negative_branch() : value;
}
const Value& restrict_to_non_negative(const Value& value, const Polynomial& test) {
  return value.is_branch() && value.get_test() == test ? value.get_non_negative_branch() : value;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

/// Applies `operation`, which takes defined, branch-free values, to every pair of leaves of `a` and `b` with consistent
/// test signs.
template <class Operation>
Value combine_leaves(const Value& a, const Value& b, const Operation& operation) {
  charge_work(150);
  if (a.is_undefined() || b.is_undefined()) {
    return Value::make_undefined();
  }
  const Polynomial* test = find_first_test(a, b);
  if (test == nullptr) {
    return operation(a, b);
  }
  return Value::make_branch(
      *test, combine_leaves(restrict_to_negative(a, *test), restrict_to_negative(b, *test), operation),
      combine_leaves(restrict_to_non_negative(a, *test), restrict_to_non_negative(b, *test), operation));
}

/// Whether `quadratic` is a sum of squares, decided by completing the square in each variable successively.
bool is_semidefinite(Polynomial quadratic) {
  for (const std::size_t variable : quadratic.get_variables()) {
    const Rational square_coefficient = quadratic.get_coefficient(variable, 2).get_leading_coefficient();
    const Polynomial linear_coefficient = quadratic.get_coefficient(variable, 1);
    if (square_coefficient.get_sign() < 0 || (square_coefficient.is_zero() && !linear_coefficient.is_zero())) {
      return false;
    }
    quadratic =
        quadratic.get_coefficient(variable, 0) -
        (square_coefficient.is_zero() ? 0 : 1 / (4 * square_coefficient)) * linear_coefficient * linear_coefficient;
  }
  return quadratic.get_leading_coefficient().get_sign() >= 0;
}

/// A cheap sufficient condition for the monic `factor` to be non-negative: it is a semidefinite quadratic, or has only
/// positive coefficients and even exponents.
bool is_trivially_non_negative(const Polynomial& factor) {
  if (factor.get_degree() <= 2) {
    return factor.get_degree() == 2 && is_semidefinite(factor);
  }
  const auto is_even = [](const Polynomial::Power& power) { return power.exponent % 2 == 0; };
  return factor.get_common_sign() > 0 && std::ranges::all_of(factor.get_terms(), [&](const auto& term) {
           return std::ranges::all_of(term.powers, is_even);
         });
}

void collect_variables(const Value& value, std::set<std::size_t>& variables) {
  const auto insert_variables = [&](const Polynomial& polynomial) {
    for (const std::size_t variable : polynomial.get_variables()) {
      variables.insert(variable);
    }
  };
  if (value.is_branch()) {
    insert_variables(value.get_test());
    collect_variables(value.get_negative_branch(), variables);
    collect_variables(value.get_non_negative_branch(), variables);
  } else if (!value.is_constant() && !value.is_undefined()) {
    insert_variables(value.get_numerator());
    insert_variables(value.get_denominator());
  }
}

}  // namespace

Value::Value(const Polynomial& polynomial) : Value{from_coprime(polynomial, get_unit_polynomial())} {}
Value::Value(const Affine& form) : Value{form.is_constant() ? Value{form.get_constant()} : Value{Polynomial{form}}} {}

Value::Value(const Polynomial& numerator, const Polynomial& denominator) {
  if (denominator.is_zero()) {
    *this = make_undefined();
  } else if (numerator.is_constant() || denominator.is_constant()) {
    *this = from_coprime(numerator, denominator);
  } else {
    const Polynomial common_factor = compute_gcd(numerator, denominator);
    *this = common_factor.is_constant() ? from_coprime(numerator, denominator)
                                        : from_coprime(compute_exact_quotient(numerator, common_factor),
                                                       compute_exact_quotient(denominator, common_factor));
  }
}

Value Value::from_coprime(const Polynomial& numerator, const Polynomial& denominator) {
  const Rational scale = 1 / denominator.get_leading_coefficient();
  if (numerator.is_zero() || (numerator.is_constant() && denominator.is_constant())) {
    return scale * numerator.get_leading_coefficient();
  }
  return Value{std::make_shared<const Node>(Node{Node::Ratio{scale * numerator, scale * denominator}})};
}

Value Value::make_undefined() {
  static const auto node = std::make_shared<const Node>();
  return Value{node};
}

Value Value::make_branch(const Polynomial& test, const Value& negative_branch, const Value& non_negative_branch) {
  charge_work(200);
  if (const Polynomial* child_test = find_first_test(negative_branch, non_negative_branch);
      child_test != nullptr && *child_test < test) {
    return make_branch(*child_test,
                       make_branch(test, restrict_to_negative(negative_branch, *child_test),
                                   restrict_to_negative(non_negative_branch, *child_test)),
                       make_branch(test, restrict_to_non_negative(negative_branch, *child_test),
                                   restrict_to_non_negative(non_negative_branch, *child_test)));
  }
  const Value& negative_child = restrict_to_negative(negative_branch, test);
  const Value& non_negative_child = restrict_to_non_negative(non_negative_branch, test);
  if (negative_child == non_negative_child) {
    return negative_child;
  }
  const std::size_t leaf_count = negative_child.get_leaf_count() + non_negative_child.get_leaf_count();
  limits::branches.validate_count(leaf_count);
  return Value{std::make_shared<const Node>(Node{Node::Branch{test, negative_child, non_negative_child, leaf_count}})};
}

bool Value::is_undefined() const { return node_ && std::holds_alternative<Node::Undefined>(node_->form); }
bool Value::is_branch() const { return node_ && std::holds_alternative<Node::Branch>(node_->form); }
bool Value::is_polynomial() const {
  return is_constant() || (!is_branch() && !is_undefined() && get_denominator().is_constant());
}
std::size_t Value::get_leaf_count() const { return is_branch() ? std::get<Node::Branch>(node_->form).leaf_count : 1; }

Polynomial Value::get_numerator() const {
  return node_ ? std::get<Node::Ratio>(node_->form).numerator : Polynomial{constant_};
}
Polynomial Value::get_denominator() const {
  return node_ ? std::get<Node::Ratio>(node_->form).denominator : get_unit_polynomial();
}
const Polynomial& Value::get_test() const { return std::get<Node::Branch>(node_->form).test; }
const Value& Value::get_negative_branch() const { return std::get<Node::Branch>(node_->form).negative_branch; }
const Value& Value::get_non_negative_branch() const { return std::get<Node::Branch>(node_->form).non_negative_branch; }

bool Value::has_matching_leaf(const std::function<bool(const Value&)>& predicate) const {
  return is_branch() ? get_negative_branch().has_matching_leaf(predicate) ||
                           get_non_negative_branch().has_matching_leaf(predicate)
                     : predicate(*this);
}

std::vector<std::size_t> Value::get_variables() const {
  std::set<std::size_t> variables;
  collect_variables(*this, variables);
  return {variables.begin(), variables.end()};
}

Value Value::map_leaves(const std::function<Value(const Value&)>& transform_leaf) const {
  return is_branch() ? make_branch(get_test(), get_negative_branch().map_leaves(transform_leaf),
                                   get_non_negative_branch().map_leaves(transform_leaf))
                     : transform_leaf(*this);
}

Value Value::resolve_branches(const std::function<int(const Polynomial&)>& get_test_sign) const {
  std::map<Polynomial, int> cached_signs;
  const std::function<Value(const Value&)> resolve_subtree = [&](const Value& subtree) {
    if (!subtree.is_branch()) {
      return subtree;
    }
    const auto [entry, is_new] = cached_signs.try_emplace(subtree.get_test());
    const int sign = is_new ? entry->second = get_test_sign(subtree.get_test()) : entry->second;
    return sign == 0 ? make_branch(subtree.get_test(), resolve_subtree(subtree.get_negative_branch()),
                                   resolve_subtree(subtree.get_non_negative_branch()))
                     : resolve_subtree(sign < 0 ? subtree.get_negative_branch() : subtree.get_non_negative_branch());
  };
  return is_branch() ? resolve_subtree(*this) : *this;
}

Value Value::resolve_branches_at(std::span<const Rational> point) const {
  return resolve_branches([&](const Polynomial& test) { return test(point).get_sign(); });
}

Value Value::operator()(std::span<const Rational> point) const {
  if (is_constant() || is_undefined()) {
    return *this;
  }
  if (is_branch()) {
    return get_test()(point).get_sign() < 0 ? get_negative_branch()(point) : get_non_negative_branch()(point);
  }
  return Value{get_numerator()(point)} / Value{get_denominator()(point)};
}

Value Value::substitute_variables(const Polynomial::Substitution& substitution) const {
  if (is_constant() || is_undefined()) {
    return *this;
  }
  if (is_branch()) {
    return select_if_negative(Value{get_test().substitute_variables(substitution)},
                              get_negative_branch().substitute_variables(substitution),
                              get_non_negative_branch().substitute_variables(substitution));
  }
  return {get_numerator().substitute_variables(substitution), get_denominator().substitute_variables(substitution)};
}

Value Value::rename_variables(const Renaming& renaming) const {
  return is_constant() ? *this : substitute_variables([&](std::size_t variable) {
    return Polynomial::make_variable(renaming(variable));
  });
}

Value Value::compute_symbolic_sum(const Value& a, const Value& b) {
  return combine_leaves(a, b, [](const Value& p, const Value& q) -> Value {
    if (p.is_zero() || q.is_zero()) {
      return p.is_zero() ? q : p;
    }
    if (p.get_denominator() == q.get_denominator()) {
      return {p.get_numerator() + q.get_numerator(), p.get_denominator()};
    }
    return {p.get_numerator() * q.get_denominator() + q.get_numerator() * p.get_denominator(),
            p.get_denominator() * q.get_denominator()};
  });
}

Value Value::compute_symbolic_product(const Value& a, const Value& b) {
  return combine_leaves(a, b, [](const Value& p, const Value& q) -> Value {
    if (p.is_constant() || q.is_constant()) {
      const Rational& scale = p.is_constant() ? p.constant_ : q.constant_;
      const Value& other_operand = p.is_constant() ? q : p;
      return scale == 1 ? other_operand
                        : from_coprime(scale * other_operand.get_numerator(), other_operand.get_denominator());
    }
    return {p.get_numerator() * q.get_numerator(), p.get_denominator() * q.get_denominator()};
  });
}

Value Value::compute_symbolic_quotient(const Value& a, const Value& b) {
  return a * b.map_leaves([](const Value& leaf) {
    return leaf.is_zero() || leaf.is_undefined() ? make_undefined()
                                                 : from_coprime(leaf.get_denominator(), leaf.get_numerator());
  });
}

bool Value::has_same_form(const Value& a, const Value& b) {
  if (a.node_ == b.node_) {
    return true;
  }
  if (!a.node_ || !b.node_ || a.node_->form.index() != b.node_->form.index()) {
    return false;
  }
  return a.is_branch() ? a.get_test() == b.get_test() && a.get_negative_branch() == b.get_negative_branch() &&
                             a.get_non_negative_branch() == b.get_non_negative_branch()
                       : a.get_numerator() == b.get_numerator() && a.get_denominator() == b.get_denominator();
}

Value select_if_negative(const Value& condition, const Value& then, const Value& otherwise) {
  if (condition.is_constant()) {
    return condition.get_constant().get_sign() < 0 ? then : otherwise;
  }
  return condition.map_leaves([&](const Value& leaf) {
    if (leaf.is_undefined()) {
      return leaf;
    }
    // The sign is the product of the signs of the factors of odd multiplicity.
    Value even_parity_value = otherwise;
    Value odd_parity_value = then;
    for (const Polynomial& polynomial : {leaf.get_numerator(), leaf.get_denominator()}) {
      for (const auto& [factor, multiplicity] : polynomial.compute_factorization().factors) {
        if (multiplicity % 2 == 1 && !is_trivially_non_negative(factor)) {
          const Value previous_even_value = even_parity_value;
          even_parity_value = Value::make_branch(factor, odd_parity_value, previous_even_value);
          odd_parity_value = Value::make_branch(factor, previous_even_value, odd_parity_value);
        }
      }
    }
    return leaf.get_numerator().get_leading_coefficient().get_sign() < 0 ? odd_parity_value : even_parity_value;
  });
}

Value select_if_zero(const Value& condition, const Value& then, const Value& otherwise) {
  if (condition.is_constant()) {
    return condition.is_zero() ? then : otherwise;
  }
  return condition.map_leaves([&](const Value& leaf) {
    return leaf.is_undefined() ? leaf : leaf.is_zero() ? then : otherwise;
  });
}

Value min(const Value& a, const Value& b) {
  if (a.is_constant() && b.is_constant()) {
    return std::min(a.get_constant(), b.get_constant());
  }
  return combine_leaves(a, b, [](const Value& p, const Value& q) { return select_if_negative(p - q, p, q); });
}

Value max(const Value& a, const Value& b) { return -min(-a, -b); }
Value abs(const Value& value) { return max(value, -value); }

Value pow(const Value& base, std::int64_t exponent) {
  return base.map_leaves([&](const Value& leaf) -> Value {
    if (leaf.is_undefined() || (leaf.is_zero() && exponent < 0)) {
      return Value::make_undefined();
    }
    if (leaf.is_constant()) {
      return pow(leaf.get_constant(), exponent);
    }
    const auto abs_exponent = static_cast<std::size_t>(std::abs(exponent));
    const Value power{pow(leaf.get_numerator(), abs_exponent), pow(leaf.get_denominator(), abs_exponent)};
    return exponent < 0 ? 1 / power : power;
  });
}

}  // namespace hastings
