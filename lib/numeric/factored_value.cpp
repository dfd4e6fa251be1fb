#include "factored_value.hpp"

#include <algorithm>
#include <hastings/exact/error.hpp>

#include "exact/substitution.hpp"

namespace hastings::numeric {
namespace {

constexpr std::size_t max_compared_leaves = 4;
constexpr std::size_t max_substituted_terms = 30'000;

/// Whether an expansion of `polynomial` has many terms, at least after a change of variables that couples them.
bool is_expensive_to_expand(const Polynomial& polynomial) {
  constexpr std::size_t max_cheap_degree = 12;
  constexpr std::size_t max_cheap_term_count = 100;
  return polynomial.get_variables().size() > 1 &&
         (polynomial.get_degree() > max_cheap_degree || polynomial.get_term_count() > max_cheap_term_count);
}

void collect_leaves(const Value& value, std::vector<Value>& leaves) {
  if (value.is_branch()) {
    collect_leaves(value.get_negative_branch(), leaves);
    collect_leaves(value.get_non_negative_branch(), leaves);
  } else if (!value.is_undefined() && leaves.size() < max_compared_leaves) {
    leaves.push_back(value);
  }
}

/// The exponents of the greatest monomial that divides each term.
std::vector<Polynomial::Power> find_common_powers(const std::vector<Polynomial::Term>& terms) {
  std::vector<Polynomial::Power> common_powers = terms.back().powers;
  for (const Polynomial::Term& term : terms) {
    for (Polynomial::Power& power : common_powers) {
      const auto match = std::ranges::find(term.powers, power.variable, &Polynomial::Power::variable);
      power.exponent = match == term.powers.end() ? 0 : std::min(power.exponent, match->exponent);
    }
  }
  std::erase_if(common_powers, [](const Polynomial::Power& power) { return power.exponent == 0; });
  return common_powers;
}

}  // namespace

void Product::multiply_by_power(const Product& other, int exponent) {
  constant *= pow(other.constant, exponent);
  for (const auto& [index, other_exponent] : other.exponents) {
    auto& total_exponent = exponents[index];
    total_exponent += exponent * other_exponent;
    if (total_exponent == 0) {
      exponents.erase(index);
    }
  }
}

Product FactoredValue::add_polynomial(const Polynomial& polynomial) {
  Product product{polynomial.get_leading_coefficient()};
  const auto add_factor = [&](const Polynomial& factor, std::size_t exponent) {
    const auto index = static_cast<std::size_t>(std::ranges::find(factors_, factor) - factors_.begin());
    if (index == factors_.size()) {
      factors_.push_back(factor);
    }
    product.exponents[index] = static_cast<int>(exponent);
  };
  if (polynomial.is_constant()) {
    return product;
  }
  if (polynomial.get_term_count() > max_substituted_terms) {
    throw Undecidable{
        "a polynomial has too many terms for numerical integration: " + std::to_string(polynomial.get_term_count()) +
        ", maximum " + std::to_string(max_substituted_terms)};
  }
  const std::vector<Polynomial::Power> powers = find_common_powers(polynomial.get_terms());
  for (const auto& [variable, exponent] : powers) {
    add_factor(Polynomial::make_variable(variable), exponent);
  }
  const Polynomial monic =
      compute_exact_quotient(polynomial, Polynomial{std::vector{Polynomial::Term{product.constant, powers}}});
  if (!monic.is_constant()) {
    add_factor(monic, 1);
  }
  return product;
}

Product FactoredValue::add_factorized_polynomial(const Polynomial& polynomial) {
  const Factorisation factorization = polynomial.compute_factorization();
  Product product{factorization.constant};
  for (const auto& [factor, multiplicity] : factorization.factors) {
    product.multiply_by_power(add_polynomial(factor), static_cast<int>(multiplicity));
  }
  return product;
}

Product FactoredValue::add_ratio(const Value& ratio) {
  Product product = add_factorized_polynomial(ratio.get_numerator());
  product.multiply_by_power(add_factorized_polynomial(ratio.get_denominator()), -1);
  return product;
}

/// The test of min(f(x), f(x')) is (f(x) - f(x'))/(x - x'), which is dense although the two leaves are short products.
bool FactoredValue::add_test_as_difference(const Value& branch, Node& node) {
  std::vector<Value> minuends;
  std::vector<Value> subtrahends;
  collect_leaves(branch.get_non_negative_branch(), minuends);
  collect_leaves(branch.get_negative_branch(), subtrahends);
  for (const Value& minuend : minuends) {
    for (const Value& subtrahend : subtrahends) {
      const Value difference = minuend - subtrahend;
      const Polynomial numerator = difference.get_numerator();
      if (numerator.is_zero() || compute_gcd(numerator, branch.get_test()) != branch.get_test()) {
        continue;
      }
      const Polynomial cofactor = compute_exact_quotient(numerator, branch.get_test());
      if (!is_expensive_to_expand(cofactor)) {
        node.difference = {add_ratio(minuend), add_ratio(subtrahend)};
        node.product = add_factorized_polynomial(cofactor);
        node.product->multiply_by_power(add_factorized_polynomial(difference.get_denominator()));
        return true;
      }
    }
  }
  return false;
}

std::size_t FactoredValue::add_node(const Value& value) {
  const std::size_t index = nodes_.size();
  nodes_.emplace_back();
  Node node;
  if (value.is_branch()) {
    if (!is_expensive_to_expand(value.get_test()) || !add_test_as_difference(value, node)) {
      node.product = add_polynomial(value.get_test());
    }
    node.negative_child = add_node(value.get_negative_branch());
    node.non_negative_child = add_node(value.get_non_negative_branch());
  } else if (!value.is_undefined()) {
    node.product = add_ratio(value);
  }
  nodes_[index] = std::move(node);
  return index;
}

bool FactoredValue::is_denominator(std::size_t factor_index) const {
  return std::ranges::any_of(nodes_, [&](const Node& node) {
    return node.is_leaf() && node.product && node.product->exponents.contains(factor_index) &&
           node.product->exponents.at(factor_index) < 0;
  });
}

bool FactoredValue::is_test(std::size_t factor_index) const {
  return std::ranges::any_of(nodes_, [&](const Node& node) {
    return !node.is_leaf() && node.product.value().exponents.contains(factor_index);
  });
}

void FactoredValue::copy_nodes(const FactoredValue& source, std::span<const Product> images, const Product& jacobian) {
  const auto substitute_factors = [&](Product& product) {
    for (const auto& [index, exponent] : std::exchange(product.exponents, {})) {
      product.multiply_by_power(images[index], exponent);
    }
  };
  nodes_ = source.nodes_;
  for (Node& node : nodes_) {
    if (node.product && !node.product->constant.is_zero()) {
      substitute_factors(*node.product);
      node.product->multiply_by_power(node.is_leaf() ? jacobian : Product{});
    }
    if (node.difference) {
      substitute_factors(node.difference->first);
      substitute_factors(node.difference->second);
    }
  }
}

FactoredValue FactoredValue::substitute_linear(std::size_t variable, const Polynomial& offset, const Polynomial& scale,
                                               int scale_sign) const {
  const Polynomial image = offset + scale * Polynomial::make_variable(variable);
  FactoredValue result;
  std::vector<Product> images;
  images.reserve(factors_.size());
  for (const Polynomial& factor : factors_) {
    images.push_back(result.add_polynomial(substitute_variable(factor, variable, image)));
  }
  result.copy_nodes(*this, images, result.add_polynomial(Rational{scale_sign} * scale));
  return result;
}

FactoredValue FactoredValue::substitute_reciprocal(std::size_t variable) const {
  FactoredValue result;
  const Product coordinate = result.add_polynomial(Polynomial::make_variable(variable));
  std::vector<Product> images;
  for (const Polynomial& factor : factors_) {
    const std::size_t degree = factor.get_degree_in(variable);
    std::vector<Polynomial::Term> reversed_terms = factor.get_terms();
    for (Polynomial::Term& term : reversed_terms) {
      auto power = std::ranges::find(term.powers, variable, &Polynomial::Power::variable);
      if (power == term.powers.end()) {
        term.powers.push_back({variable, degree});
      } else {
        power->exponent = degree - power->exponent;
      }
    }
    images.push_back(result.add_polynomial(Polynomial{reversed_terms}));
    images.back().multiply_by_power(coordinate, -static_cast<int>(degree));
  }
  Product jacobian;
  jacobian.multiply_by_power(coordinate, -2);
  result.copy_nodes(*this, images, jacobian);
  return result;
}

}  // namespace hastings::numeric
