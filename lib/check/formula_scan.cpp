#include "formula_scan.hpp"

#include <numeric>

namespace hastings {
namespace {

using detail::Operation;

struct RangeArithmetic {
  static constexpr ValueRange real_line{-HUGE_VAL, HUGE_VAL};

  static ValueRange convert_constant(const Rational& constant) { return {constant.to_double(), constant.to_double()}; }

  static void apply_unary(Operation operation, ValueRange& operand) {
    constexpr double lgamma_minimizer = 1.4616321449683623;
    const auto apply = [&](double value) {
      detail::NativeArithmetic<double>::apply_unary(operation, value);
      return value;
    };
    if (operation == Operation::log || operation == Operation::sqrt) {
      operand = {std::max(operand.lower, 0.0), std::max(operand.upper, 0.0)};
    }
    if (operation == Operation::lgamma && operand.lower < 0) {
      operand = real_line;
      return;
    }
    // Each function is monotone on both sides of this point.
    const double minimizer =
        std::clamp(operation == Operation::lgamma ? lgamma_minimizer : 0.0, operand.lower, operand.upper);
    operand = compute_hull({apply(operand.lower), apply(minimizer), apply(operand.upper)});
  }

  static void apply_binary(Operation operation, ValueRange& left, const ValueRange& right) {
    const auto apply = [&](double a, double b) {
      if (operation == Operation::multiply && (a == 0 || b == 0)) {
        return 0.0;
      }
      detail::NativeArithmetic<double>::apply_binary(operation, a, b);
      return a;
    };
    const auto contains_zero = [](const ValueRange& range) { return range.lower <= 0 && range.upper >= 0; };
    if (operation == Operation::power && (right.lower != right.upper || right.lower != std::round(right.lower))) {
      left = {std::max(left.lower, 0.0), std::max(left.upper, 0.0)};
    }
    if ((operation == Operation::divide && contains_zero(right)) ||
        (operation == Operation::power && right.lower < 0 && left.lower < 0 && contains_zero(left))) {
      left = real_line;
    } else if (operation == Operation::add) {
      left = compute_hull({left.lower + right.lower, left.upper + right.upper});
    } else if (operation == Operation::subtract) {
      left = compute_hull({left.lower - right.upper, left.upper - right.lower});
    } else {
      left =
          compute_hull({apply(left.lower, right.lower), apply(left.lower, right.upper), apply(left.upper, right.lower),
                        apply(left.upper, right.upper), apply(std::clamp(0.0, left.lower, left.upper), right.lower)});
    }
  }

  static ValueRange compute_hull(std::initializer_list<double> values) {
    return std::ranges::any_of(values, [](double value) { return std::isnan(value); })
               ? real_line
               : ValueRange{std::min(values), std::max(values)};
  }
};

/// Rebuilds an expression, and records its tests.
struct CaseTestCollector {
  static Expression convert_constant(const Rational& constant) { return constant; }
  void apply_unary(Operation operation, Expression& operand) const {
    if (operation == Operation::abs) {
      tests->push_back(operand);
    }
    operand = Expression::make_unary(operation, operand);
  }
  void apply_binary(Operation operation, Expression& left, const Expression& right) const {
    if (operation == Operation::min || operation == Operation::max) {
      tests->push_back(left - right);
    }
    left = Expression::make_binary(operation, left, right);
  }

  std::vector<Expression>* tests;
};

}  // namespace

ValueRange bound_expression(const Expression& expression, const std::vector<double>& variables, std::size_t index,
                            ValueRange range) {
  return expression.evaluate(
      [&](std::size_t i) {
        return i == index ? range : ValueRange{variables[i], variables[i]};
      },
      RangeArithmetic{});
}

std::vector<double> find_sign_changes(const Expression& expression, const std::vector<double>& variables,
                                      std::size_t index, double radius) {
  constexpr std::size_t max_range_count = 20'000;
  const auto get_sign = [&](double x) {
    const double value = expression.evaluate([&](std::size_t i) { return i == index ? x : variables[i]; });
    return value > 0 ? 1 : value < 0 ? -1 : 0;
  };
  std::vector<double> roots;
  // The search is breadth first, so that a range on which the bounds stay wide does not exhaust the budget first.
  std::vector<ValueRange> ranges{{-radius, -1 / radius}, {1 / radius, radius}};
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const auto [lower, upper] = ranges[i];
    const bool has_sign_change = get_sign(lower) != get_sign(upper);
    const ValueRange bounds = bound_expression(expression, variables, index, ranges[i]);
    if (!has_sign_change && (i > max_range_count || !(bounds.lower < 0 && bounds.upper > 0))) {
      continue;
    }
    const double middle = std::max(upper / lower, lower / upper) > 4 ? std::copysign(std::sqrt(lower * upper), lower)
                                                                     : std::midpoint(lower, upper);
    if (lower < middle && middle < upper) {
      ranges.insert(ranges.end(), {{lower, middle}, {middle, upper}});
    } else if (has_sign_change) {
      roots.push_back(get_sign(lower) == 0 ? lower : upper);
    }
  }
  return roots;
}

std::vector<Expression> list_case_tests(const Expression& expression) {
  std::vector<Expression> tests;
  std::ignore = expression.evaluate(Expression::make_variable, CaseTestCollector{&tests});
  return tests;
}

}  // namespace hastings
