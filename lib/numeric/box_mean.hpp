// An enclosure of the mean of a piecewise rational function over one box.
//
// The leaf at the center is averaged by a Gauss rule with a proved error bound, or else by its Taylor model. Each other
// leaf adds its difference from the central leaf, times the fraction of the box on which it may apply.
#pragma once

#include <boost/random/sobol.hpp>

#include "expanded_value.hpp"

namespace hastings::numeric {

/// All values are scaled by 2^`exponent`. The bounds are infinite if the function may be unbounded.
struct BoxMean {
  double lower = -infinity;
  double estimate = 0;
  double upper = infinity;
  std::int64_t exponent = 0;
  /// The axis whose bisection reduces the error most; nullopt if rounding already dominates the error.
  std::optional<std::size_t> split_axis{};
};

class BoxMeanEvaluator {
 public:
  /// `max_node_count` limits the Gauss rule on one box.
  BoxMeanEvaluator(ExpandedValue value, double max_node_count);

  /// `depth` is the number of bisections that produced `box`. Updates `anchors` for its sub-boxes.
  BoxMean enclose_mean(std::shared_ptr<const RationalBox> box, std::int64_t depth, Anchors& anchors);
  double take_cost() { return value_.take_cost(); }

 private:
  struct GaussPlan;
  using Orders = PerAxis<std::size_t>;

  [[nodiscard]] GaussPlan plan_gauss_rule(const ExpandedValue::Leaf& leaf, double tolerance) const;
  template <class Visitor>
  void for_each_node(const Orders& orders, const Visitor& visit);
  double estimate_mean(std::int64_t exponent);
  BoxMean enclose_bounded_mean(std::span<const ExpandedValue::Leaf> leaves);

  ExpandedValue value_;
  std::size_t max_order_;
  std::optional<boost::random::sobol> sobol_;
};

}  // namespace hastings::numeric
