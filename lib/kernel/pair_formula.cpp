#include "pair_formula.hpp"

namespace hastings {
namespace {

auto make_coordinate_getter(const PointTable& points, PointId from, PointId to) {
  return [&points, from, to](std::size_t index) {
    const std::size_t state_size = points.get_state_size();
    return index < state_size ? points.get_coordinate(from, index) : points.get_coordinate(to, index - state_size);
  };
}

}  // namespace

Value evaluate_at_pair(const Expression& expression, const PointTable& points, PointId from, PointId to) {
  return expression.evaluate([&](std::size_t index) { return Value{make_coordinate_getter(points, from, to)(index)}; });
}

PairFormula::PairFormula(Expression expression, const PointTable& points, Order order)
    : expression_{std::move(expression)}, evaluator_{expression_}, points_{&points}, order_{order} {}

const Rational* PairFormula::try_evaluate(const Atom& atom) {
  return evaluator_.try_evaluate(order_ == Order::direct ? make_coordinate_getter(*points_, atom.from, atom.to)
                                                         : make_coordinate_getter(*points_, atom.to, atom.from));
}

std::span<const Fraction> PairFormula::evaluate_batch(std::span<const Atom> batch) {
  values_.resize(batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Rational* value = try_evaluate(batch[i]);
    values_[i] = value == nullptr ? Fraction::make_overflowed() : Fraction{*value};
  }
  return values_;
}

Value PairFormula::evaluate_exactly(const Atom& atom) {
  if (const Rational* value = try_evaluate(atom)) {
    return *value;
  }
  return order_ == Order::direct ? evaluate_at_pair(expression_, *points_, atom.from, atom.to)
                                 : evaluate_at_pair(expression_, *points_, atom.to, atom.from);
}

}  // namespace hastings
