// A Value whose ratios are products of powers of shared factors. A product avoids the cancellation in its expanded
// form.
#pragma once

#include <cstddef>
#include <hastings/exact/value.hpp>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace hastings::numeric {

struct Product {
  /// Multiplies by other^exponent.
  void multiply_by_power(const Product& other, int exponent = 1);

  Rational constant = 1;
  /// Keyed by factor index. No exponent is 0.
  std::map<std::size_t, int> exponents{};
};

class FactoredValue {
 public:
  struct Node {
    [[nodiscard]] bool is_leaf() const { return negative_child == 0; }

    /// For a leaf, its value, or nullopt if it is undefined. For a branch, the test is `product`, times `difference` if
    /// present.
    std::optional<Product> product{};
    std::optional<std::pair<Product, Product>> difference{};
    /// The indices of the nodes that apply where the test is negative, and elsewhere.
    std::size_t negative_child = 0;
    std::size_t non_negative_child = 0;
  };

  explicit FactoredValue(const Value& value) { add_node(value); }

  [[nodiscard]] const std::vector<Polynomial>& get_factors() const { return factors_; }
  /// The root comes first.
  [[nodiscard]] const std::vector<Node>& get_nodes() const { return nodes_; }
  /// Whether the factor has a negative exponent in some leaf.
  [[nodiscard]] bool is_denominator(std::size_t factor_index) const;
  /// Whether some branch depends on the factor's sign.
  [[nodiscard]] bool is_test(std::size_t factor_index) const;

  // Changes of variables. Each multiplies the leaves by the Jacobian, and so preserves the integral.

  /// Replaces `variable` by offset + scale * variable. `scale` must have the sign `scale_sign` on the domain.
  [[nodiscard]] FactoredValue substitute_linear(std::size_t variable, const Polynomial& offset, const Polynomial& scale,
                                                int scale_sign = 1) const;
  /// Replaces `variable` by its reciprocal.
  [[nodiscard]] FactoredValue substitute_reciprocal(std::size_t variable) const;

 private:
  FactoredValue() = default;

  /// Factors out the constant and the powers of single variables, which can cancel against a Jacobian.
  Product add_polynomial(const Polynomial& polynomial);
  Product add_factorized_polynomial(const Polynomial& polynomial);
  Product add_ratio(const Value& ratio);
  std::size_t add_node(const Value& value);
  bool add_test_as_difference(const Value& branch, Node& node);
  void copy_nodes(const FactoredValue& source, std::span<const Product> images, const Product& jacobian);

  std::vector<Polynomial> factors_;
  std::vector<Node> nodes_;
};

}  // namespace hastings::numeric
