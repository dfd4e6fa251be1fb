#include <fmt/format.h>

#include <hastings/exact/error.hpp>
#include <hastings/measure/function.hpp>

#include "evaluator.hpp"
#include "geometry/notation.hpp"

namespace hastings {
namespace {

template <class Operation>
Function combine_pointwise(const Function& a, const Function& b, Operation operation) {
  return {{a, b}, [operation](std::span<const RankedValue> operands) {
            return RankedValue{operation(operands[0].value, operands[1].value), 0};
          }};
}

/// `product`, with 0 on each branch where `factor` is 0.
Value propagate_zero_factor(const Value& factor, const Value& product) {
  return factor.map_leaves([&](const Value& leaf) { return leaf.is_zero() ? leaf : product; });
}

Value multiply_absorbing_zero(const Value& a, const Value& b) {
  Value product = a * b;
  if (product.is_constant() || !product.has_matching_leaf(&Value::is_undefined)) {
    return product;
  }
  return propagate_zero_factor(a, propagate_zero_factor(b, product));
}

}  // namespace

Function::Function(Space space, std::shared_ptr<const PieceTable> table)
    : space_{std::move(space)}, source_{std::move(table)} {}

Function::Function(Space space, Expression expression) : space_{std::move(space)} {
  if (expression.get_variable_bound() > space_.size()) {
    throw InputError{
        fmt::format("Function: expression uses coordinate index {}, but space has {} coordinates; "
                    "a function of the state cannot depend on a proposed value",
                    expression.get_variable_bound() - 1, space_.size())};
  }
  source_ = std::make_shared<const Expression>(std::move(expression));
}

Function::Function(std::vector<Function> arguments, Formula formula) : space_{arguments.at(0).space_} {
  for (const Function& argument : arguments) {
    space_ = get_common_space(space_, argument.space_);
  }
  source_ = std::make_shared<const Combination>(Combination{std::move(arguments), std::move(formula)});
}

Function Function::shift_coordinates(Space space, std::size_t shift) const {
  Function result = *this;
  result.space_ = std::move(space);
  result.shift_ = (shift_ + shift) % result.space_.size();
  return result;
}

Rational Function::operator()(const Point& point) const {
  if (point.size() != space_.size()) {
    throw InputError{fmt::format("Function: point must have {} coordinates, got {}", space_.size(), point.size())};
  }
  const Value value = Evaluator{*this}.evaluate_at(point).value;
  if (value.is_undefined()) {
    throw InputError{"the function is undefined (division by zero) at " + format_point(space_, point)};
  }
  return value.get_constant();
}

Function operator*(const Function& a, const Function& b) {
  return {{a, b}, [](std::span<const RankedValue> factors) -> RankedValue {
            if (!factors[0].is_present() || !factors[1].is_present()) {
              return {};
            }
            return {multiply_absorbing_zero(factors[0].value, factors[1].value), factors[0].rank + factors[1].rank};
          }};
}

Function operator+(const Function& a, const Function& b) { return combine_pointwise(a, b, std::plus{}); }
Function operator-(const Function& a, const Function& b) { return combine_pointwise(a, b, std::minus{}); }
Function operator-(const Function& function) { return 0 - function; }

Function operator/(const Function& a, const Function& b) {
  // The reciprocal is a separate argument, so that the Evaluator finds its poles even if they cancel in the quotient.
  const Function reciprocal{{b}, [](std::span<const RankedValue> divisor) {
                              return RankedValue{1 / divisor[0].value, 0};
                            }};
  return combine_pointwise(a, reciprocal, std::multiplies{});
}

Function operator/(const Function& a, const Expression& b) {
  if (b.is_constant() && b.to_value().is_zero()) {
    throw InputError{"operator/: the divisor of a function must be non-zero, got 0"};
  }
  return a / Function{a.space(), b};
}

Function min(const Function& a, const Function& b) {
  return combine_pointwise(a, b, [](const Value& p, const Value& q) { return min(p, q); });
}
Function max(const Function& a, const Function& b) {
  return combine_pointwise(a, b, [](const Value& p, const Value& q) { return max(p, q); });
}
Function abs(const Function& function) { return max(function, -function); }

Function make_indicator(const Set& set) {
  Pieces pieces{set.space()};
  for (const Region& region : set.get_regions()) {
    pieces.cells.push_back({region, 1});
  }
  return {set.space(), std::make_shared<const PieceTable>(std::move(pieces))};
}

}  // namespace hastings
