// Groups the pieces of a StepModel's target by their flats.
#pragma once

#include "step_model.hpp"

namespace hastings {

/// One table of a measure in a model file.
struct PieceDescription {
  Conditions on;
  /// "mass", "density" or "log_density".
  std::string key;
  Expression value;
  SourceOrigin origin{};
};

class TargetBuilder {
 public:
  TargetBuilder(Space space, std::vector<Symbol> symbols, Conditions symbol_conditions)
      : space_{std::move(space)}, symbols_{std::move(symbols)}, symbol_conditions_{std::move(symbol_conditions)} {}

  /// Returns false if the piece's set is empty.
  bool add_piece(const PieceDescription& piece);
  void add_measure(const Measure& measure, const Location& location);
  /// Their union contains the support.
  [[nodiscard]] const std::vector<Region>& get_regions() const { return regions_; }
  [[nodiscard]] std::vector<TargetFlat> build_flats() &&;

 private:
  /// The real coordinates of `region` must be independent of the finite ones. `piece` is in x, without the conditions
  /// of `region`.
  void add_region(const Region& region, const PieceDescription& piece, const Expression& log_density);
  [[nodiscard]] std::vector<Region> split_into_products(const Set& set) const;

  Space space_;
  std::vector<Symbol> symbols_;
  Conditions symbol_conditions_;
  std::vector<Region> regions_;
  /// Keyed by the real coordinates, each in terms of the free ones.
  std::map<std::vector<Affine>, TargetFlat> flats_;
};

/// Whether `expression` is a function of the first `variable_count` variables of `space` that may have a rational form.
bool may_be_rational(const Expression& expression, const Space& space, std::size_t variable_count);
/// Whether a Set on `space` can represent `condition`.
bool is_piecewise_linear(const Condition& condition, const Space& space);
Condition convert_to_condition(const Constraint& constraint);

}  // namespace hastings
