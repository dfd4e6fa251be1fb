// A factored value on one box at a time: which branches can occur there, their Taylor models, and point values.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "expansion.hpp"
#include "factored_value.hpp"

namespace hastings::numeric {

/// For each factor, the expansion from which the expansion on the next box is computed by a Taylor shift.
using Anchors = std::vector<std::shared_ptr<const Expansion>>;

class ExpandedValue {
 public:
  struct Factor {
    PolynomialExpander expander;
    /// Valid for all boxes; derived from the signs of the exact coefficients.
    bool is_non_negative = false;
    /// On the current box; computed on first use.
    std::optional<Expansion> expansion{};
    TaylorModel model{};
  };
  /// constant * product of factor^exponent
  struct Term {
    TaylorModel constant;
    std::vector<std::pair<std::size_t, int>> powers;
  };
  struct Leaf {
    /// Null if the value is undefined.
    const Term* term = nullptr;
    TaylorModel model;
    /// An upper bound on the fraction of the box on which it applies.
    double fraction = 1;
  };

  /// Axis i is `variables[i]`. If `is_non_negative`, no box has a negative coordinate.
  ExpandedValue(const FactoredValue& value, std::span<const std::size_t> variables, bool is_non_negative);

  /// Makes `box` current, and returns the leaves that may apply in it. The first applies near the center.
  std::vector<Leaf> select_box(std::shared_ptr<const RationalBox> box, Anchors anchors);
  [[nodiscard]] const Anchors& get_anchors() const { return anchors_; }

  /// The factor must occur in a leaf of the current box.
  [[nodiscard]] const Factor& get_factor(std::size_t index) const { return factors_[index]; }
  [[nodiscard]] std::size_t get_dimension() const { return dimension_; }
  [[nodiscard]] bool has_branches() const { return nodes_.size() > 1; }

  /// The power of two in which the term's factors are expanded on the current box.
  [[nodiscard]] std::int64_t get_exponent(const Term& term) const;
  /// For each axis, the variation along it of the logarithms of the factors of `term`.
  [[nodiscard]] AxisValues measure_variation(const Term& term) const;
  /// The sum of `measure_variation` over the tests whose signs are undecided on the current box.
  [[nodiscard]] const AxisValues& get_test_variation() const { return test_variation_; }

  /// Sets the point of the cube at which `evaluate_term` and `evaluate_value` are computed.
  void select_point(std::span<const double> z);
  /// Both return the value divided by 2^`exponent`.
  [[nodiscard]] double evaluate_term(const Term& term, std::int64_t exponent);
  [[nodiscard]] double evaluate_value(std::int64_t exponent);

  /// The approximate number of multiplications since the last call.
  double take_cost() { return std::exchange(cost_, 0); }

 private:
  struct Node {
    std::optional<Term> term;
    std::optional<std::pair<Term, Term>> difference;
    std::size_t negative_child = 0;
    std::size_t non_negative_child = 0;
    /// The test's sign on the current box, or 0.
    int sign = 0;
    std::int64_t difference_exponent = 0;
  };

  const Factor& expand_factor(std::size_t index);
  TaylorModel make_model(const Term& term);
  void collect_leaves(std::size_t node_index, double fraction, std::vector<Leaf>& leaves);
  double evaluate_factor(std::size_t index);

  std::size_t dimension_;
  std::vector<Factor> factors_;
  std::vector<Node> nodes_;

  std::shared_ptr<const RationalBox> box_;
  Anchors anchors_;
  AxisValues test_variation_;

  std::span<const double> point_;
  /// NaN until evaluated at `point_`.
  std::vector<double> factor_values_;
  std::vector<double> monomials_;
  double cost_ = 0;
};

/// base^exponent, with at most one rounding for each unit of |exponent| + 1.
inline double raise_to_power(double base, int exponent) {
  double result = 1;
  for (auto bits = static_cast<unsigned>(std::abs(exponent)); bits > 0; bits >>= 1U) {
    result *= (bits & 1U) != 0 ? base : 1;
    base *= bits > 1 ? base : 1;
  }
  return exponent < 0 ? 1 / result : result;
}

}  // namespace hastings::numeric
