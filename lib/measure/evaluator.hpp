// Evaluates a Function on atoms and on regions. Each of its tables and formulas is evaluated once for each point or
// cell.
#pragma once

#include <cstddef>
#include <functional>
#include <hastings/measure/function.hpp>
#include <set>
#include <span>
#include <vector>

namespace hastings {

/// Not thread-safe, because it holds scratch space.
class Evaluator {
 public:
  explicit Evaluator(Function function);

  [[nodiscard]] const RankedValue& evaluate_at(std::span<const Rational> point);
  void for_each_atom(const AtomTable& atoms, const std::function<void(const Atom&, const RankedValue&)>& visit);

  /// Receives a region and the function's value on it. Returns whether to continue.
  using Visitor = std::function<bool(const Region&, const RankedValue&)>;
  /// Visits disjoint regions that partition `domain`, up to negligible sets. Returns false if `visit` stopped the
  /// traversal.
  bool for_each_part(const Region& domain, Resolution resolution, const Visitor& visit);
  /// Visits an exact partition of the union of the regions of `carrier`.
  bool for_each_part(std::span<const Cell> carrier, const Visitor& visit);
  /// Visits a partition of `domain` in which a hyperplane where a divisor vanishes is separate, if the simplified
  /// formula has the wrong value there: x / x is 1 except at 0. Hyperplanes that are negligible at `resolution` are
  /// not.
  bool for_each_pointwise_cell(const Region& domain, Resolution resolution, const CellVisitor& visit);

 private:
  struct Slot {
    Function::Source source;
    std::size_t shift;
    std::vector<std::size_t> arguments;
  };
  std::size_t intern_slot(const Function& function, std::size_t shift);
  [[nodiscard]] const PieceTable* get_table(std::size_t slot_index) const;
  void collect_pieces(std::size_t slot_index, const Region& domain, Resolution resolution,
                      std::vector<LayerPiece>& pieces) const;
  bool overlay_tables(const Region& domain, std::vector<LayerPiece> pieces, OverlayOptions options,
                      const Visitor& visit);
  /// Computes the slots that are not tables. `evaluate_expression` receives a slot's index and its expression.
  template <class EvaluateExpression>
  const RankedValue& evaluate_slots(const EvaluateExpression& evaluate_expression);
  const RankedValue& evaluate_formulas(const std::function<Value(std::size_t)>& get_coordinate);
  /// The hyperplanes on which simplification may have changed the last value computed, which must be that on `region`.
  [[nodiscard]] std::set<Affine> find_singular_hyperplanes(const Region& region) const;

  Function function_;
  std::size_t size_;
  /// In topological order: arguments precede the formulas that use them.
  std::vector<Slot> slots_;
  std::vector<RankedValue> values_;
  std::vector<RankedValue> arguments_;
};

/// Maps the value and dimension of a `piece`, and a function's value `weight` on it, to the piece's new value.
using Weighting = std::function<Value(const RankedValue& piece, const RankedValue& weight)>;
/// `piece` * `weight`
Value multiply_values(const RankedValue& piece, const RankedValue& weight);

/// Replaces each value of `pieces` by the result of `weighting`, almost everywhere. Removes zeros, and splits at linear
/// branch tests.
Pieces reweight_pieces(const Pieces& pieces, const Function& function, const Weighting& weighting = multiply_values);

/// Visits the non-zero values of `function` on `carrier`, as disjoint pieces that include their boundaries. Returns
/// false if `visit` stopped the traversal.
bool for_each_value(const Function& function, const Pieces& carrier, const CellVisitor& visit);

}  // namespace hastings
