#include "expanded_value.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace hastings::numeric {
namespace {

/// The costs of other operations, in multiplications of doubles.
constexpr double arb_operation_cost = 50;
constexpr double model_operation_cost = 100;

void add_elementwise(AxisValues& sums, const AxisValues& terms) {
  std::ranges::transform(sums, terms, sums.begin(), std::plus{});
}

}  // namespace

ExpandedValue::ExpandedValue(const FactoredValue& value, std::span<const std::size_t> variables, bool is_non_negative)
    : dimension_{variables.size()} {
  for (const Polynomial& factor : value.get_factors()) {
    factors_.push_back({{factor, variables}, is_non_negative && factor.get_common_sign() > 0});
  }
  const auto make_term = [&](const Product& product) {
    return Term{TaylorModel::make_constant(product.constant, dimension_),
                {product.exponents.begin(), product.exponents.end()}};
  };
  for (const FactoredValue::Node& source : value.get_nodes()) {
    Node& node = nodes_.emplace_back(Node{{}, {}, source.negative_child, source.non_negative_child});
    if (source.product) {
      node.term = make_term(*source.product);
    }
    if (source.difference) {
      node.difference = {make_term(source.difference->first), make_term(source.difference->second)};
    }
  }
}

const ExpandedValue::Factor& ExpandedValue::expand_factor(std::size_t index) {
  Factor& factor = factors_[index];
  if (!factor.expansion) {
    const std::shared_ptr<const Expansion> previous_anchor = anchors_[index];
    factor.expansion = factor.expander.expand_on_box(box_, anchors_[index]);
    factor.model = factor.expander.make_model(*factor.expansion);
    if (factor.is_non_negative) {
      factor.model.lower = std::max(factor.model.lower, 0.0);
    }
    const auto operation_count =
        static_cast<double>(factor.expander.get_shift_cost() + 4 * factor.expander.get_term_count());
    cost_ += 4 * model_operation_cost + operation_count * (anchors_[index] == previous_anchor ? 2 : arb_operation_cost);
  }
  return factor;
}

TaylorModel ExpandedValue::make_model(const Term& term) {
  TaylorModel model = term.constant;
  for (const auto& [index, exponent] : term.powers) {
    model = model * pow(expand_factor(index).model, exponent);
    cost_ += model_operation_cost * std::bit_width(static_cast<unsigned>(std::abs(exponent)));
  }
  return model;
}

void ExpandedValue::collect_leaves(std::size_t node_index, double fraction, std::vector<Leaf>& leaves) {
  Node& node = nodes_[node_index];
  if (node.negative_child == 0) {
    leaves.push_back(node.term ? Leaf{&*node.term, make_model(*node.term), fraction}
                               : Leaf{nullptr, TaylorModel::make_unbounded(dimension_), fraction});
    return;
  }
  // The test is a product. Its sign differs from `sign` only where some factor's sign differs from its sign at the
  // center.
  const Term& test = node.term.value();
  int sign = test.constant.get_sign();
  double opposite_fraction = 0;
  const auto multiply_sign = [&](const TaylorModel& model) {
    const int known_sign = model.get_sign();
    sign *= known_sign != 0 ? known_sign : model.constant < 0 ? -1 : 1;
    opposite_fraction += known_sign != 0 ? 0 : model.bound_opposite_sign_fraction();
    return known_sign != 0;
  };
  for (const auto& [index, exponent] : test.powers) {
    if (exponent % 2 != 0 && !factors_[index].is_non_negative && !multiply_sign(expand_factor(index).model)) {
      add_elementwise(test_variation_, measure_variation({{}, {{index, 1}}}));
    }
  }
  if (node.difference) {
    const TaylorModel difference = make_model(node.difference->first) - make_model(node.difference->second);
    node.difference_exponent = difference.exponent;
    if (!multiply_sign(difference)) {
      add_elementwise(test_variation_, measure_variation(node.difference->first));
      add_elementwise(test_variation_, measure_variation(node.difference->second));
    }
  }
  node.sign = opposite_fraction == 0 ? sign : 0;
  collect_leaves(sign < 0 ? node.negative_child : node.non_negative_child, fraction, leaves);
  if (node.sign == 0) {
    collect_leaves(sign < 0 ? node.non_negative_child : node.negative_child, std::min(fraction, opposite_fraction),
                   leaves);
  }
}

std::vector<ExpandedValue::Leaf> ExpandedValue::select_box(std::shared_ptr<const RationalBox> box, Anchors anchors) {
  box_ = std::move(box);
  anchors_ = std::move(anchors);
  anchors_.resize(factors_.size());
  test_variation_.assign(dimension_, 0);
  for (Factor& factor : factors_) {
    factor.expansion.reset();
  }
  std::vector<Leaf> leaves;
  collect_leaves(0, 1, leaves);
  return leaves;
}

std::int64_t ExpandedValue::get_exponent(const Term& term) const {
  std::int64_t exponent = term.constant.exponent;
  for (const auto& [index, power] : term.powers) {
    exponent += power * factors_[index].model.exponent;
  }
  return exponent;
}

AxisValues ExpandedValue::measure_variation(const Term& term) const {
  AxisValues variation(dimension_);
  for (const auto& [index, exponent] : term.powers) {
    const Factor& factor = factors_[index];
    // A denominator's variation is relative to its minimum magnitude, so a denominator that may vanish dominates.
    const double magnitude = exponent > 0 ? 1 : std::max(factor.model.get_min_magnitude(), 1e-6);
    for (std::size_t axis = 0; axis < dimension_; ++axis) {
      const std::vector<double> sums = factor.expander.sum_by_degree(factor.expansion.value(), axis);
      variation[axis] += std::abs(exponent) * std::reduce(sums.begin() + 1, sums.end()) / magnitude;
    }
  }
  return variation;
}

void ExpandedValue::select_point(std::span<const double> z) {
  point_ = z;
  factor_values_.assign(factors_.size(), std::numeric_limits<double>::quiet_NaN());
  cost_ += 20;
}

double ExpandedValue::evaluate_factor(std::size_t index) {
  if (std::isnan(factor_values_[index])) {
    const Factor& factor = expand_factor(index);
    factor_values_[index] = factor.expander.evaluate_expansion(factor.expansion.value(), point_, monomials_);
    cost_ += 8 + 2 * static_cast<double>(factor.expander.get_term_count());
  }
  return factor_values_[index];
}

double ExpandedValue::evaluate_term(const Term& term, std::int64_t exponent) {
  double product = term.constant.constant;
  for (const auto& [index, power] : term.powers) {
    product *= raise_to_power(evaluate_factor(index), power);
  }
  const std::int64_t shift = get_exponent(term) - exponent;
  return shift == 0 ? product : scale_by_power_of_two(product, shift);
}

double ExpandedValue::evaluate_value(std::int64_t exponent) {
  const Node* node = nodes_.data();
  while (node->negative_child != 0) {
    bool is_negative = node->sign < 0;
    if (node->sign == 0) {
      is_negative = node->term.value().constant.get_sign() < 0;
      for (const auto& [index, power] : node->term.value().powers) {
        is_negative = is_negative != (power % 2 != 0 && !factors_[index].is_non_negative && evaluate_factor(index) < 0);
      }
      if (node->difference) {
        is_negative = is_negative != (evaluate_term(node->difference->first, node->difference_exponent) <
                                      evaluate_term(node->difference->second, node->difference_exponent));
      }
    }
    node = &nodes_[is_negative ? node->negative_child : node->non_negative_child];
  }
  return node->term ? evaluate_term(*node->term, exponent) : std::numeric_limits<double>::quiet_NaN();
}

}  // namespace hastings::numeric
