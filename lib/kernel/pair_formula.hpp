// Evaluates an expression in x and x' at the atoms of a table: in batches on machine words, or singly and exactly.
#pragma once

#include <hastings/expression/expression.hpp>
#include <vector>

#include "exact/fraction.hpp"
#include "expression/incremental_evaluator.hpp"
#include "measure/table_passes.hpp"

namespace hastings {

/// The value of `expression` at the points `from` and `to`: a constant, or undefined. Throws as Expression::evaluate
/// does.
Value evaluate_at_pair(const Expression& expression, const PointTable& points, PointId from, PointId to);

/// Not thread-safe, because it holds scratch space.
class PairFormula {
 public:
  enum class Order : bool { direct, swapped };

  /// With `Order::swapped`, it is evaluated at (x', x). `points` must outlive it.
  PairFormula(Expression expression, const PointTable& points, Order order = Order::direct);

  /// A value is marked as overflowed unless it is that of `evaluate_exactly`. The next call overwrites the result.
  std::span<const Fraction> evaluate_batch(std::span<const Atom> batch);
  /// See `evaluate_at_pair`.
  [[nodiscard]] Value evaluate_exactly(const Atom& atom);

 private:
  const Rational* try_evaluate(const Atom& atom);

  Expression expression_;
  IncrementalEvaluator evaluator_;
  const PointTable* points_;
  Order order_;
  std::vector<Fraction> values_;
};

}  // namespace hastings
