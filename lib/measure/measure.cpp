#include <hastings/exact/error.hpp>
#include <hastings/measure/measure.hpp>
#include <mutex>

#include "evaluator.hpp"
#include "exact/work_budget.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"

namespace hastings {
namespace {

Pieces multiply_pieces(const Space& pairs, const Pieces& first, const Pieces& second) {
  limits::atoms.validate_count(first.atoms.get_atoms().size() * second.atoms.get_atoms().size());
  charge_work(first.atoms.get_atoms().size() * second.atoms.get_atoms().size(), 30);
  const std::shared_ptr<const PointTable> points = merge_tables(first.atoms.get_points(), second.atoms.get_points());
  const AtomTable rows = first.atoms.reindex_points(points);
  const AtomTable columns = second.atoms.reindex_points(points);
  std::vector<Atom> atoms;
  for (const Atom& row : rows.get_atoms()) {
    for (const Atom& column : columns.get_atoms()) {
      atoms.push_back({row.from, column.from, row.value * column.value});
    }
  }
  PiecesBuilder result{pairs};
  result.add_atoms(AtomTable{points, true, std::move(atoms)});
  const auto add_product = [&](const Cell& a, const Cell& b) {
    Region region = make_pair_region(a.region, b.region);
    Value value = a.value * restrict_to_region(region, b.value, pairs.get_state_size());
    result.add_cell(Cell{std::move(region), std::move(value)});
    return true;
  };
  for (const Cell& a : first.cells) {
    for_each_piece(second, [&](const Cell& b) { return add_product(a, b); });
  }
  for (const Cell& b : second.cells) {
    for_each_atom(first.atoms, [&](const Cell& a) { return add_product(a, b); });
  }
  return std::move(result).build_pieces();
}

}  // namespace

struct Measure::State {
  /// The two factors of a product measure; otherwise empty.
  std::vector<Measure> factors;
  std::once_flag table_once_flag;
  std::shared_ptr<const PieceTable> table;
  std::once_flag support_once_flag;
  std::shared_ptr<const PieceTable> support;
};

Measure::Measure(Space space, Pieces pieces) : space_{std::move(space)}, state_{std::make_shared<State>()} {
  state_->table = std::make_shared<const PieceTable>(std::move(pieces));
}

Measure::Measure(const Measure& first, const Measure& second)
    : space_{get_common_space(first.space_, second.space_).pairs()}, state_{std::make_shared<State>()} {
  state_->factors = {first, second};
}

const std::shared_ptr<const PieceTable>& Measure::get_table() const {
  if (const auto& factors = state_->factors; !factors.empty()) {
    std::call_once(state_->table_once_flag, [&] {
      state_->table =
          std::make_shared<const PieceTable>(multiply_pieces(space_, factors[0].get_pieces(), factors[1].get_pieces()));
    });
  }
  return state_->table;
}

Amount Measure::total_mass() const { return compute_total_mass(get_pieces()); }
Amount Measure::mass(const Set& set) const { return restrict(*this, set).total_mass(); }

Function Measure::get_density() const {
  const auto& factors = state_->factors;
  return factors.empty() ? Function{space_, get_table()}
                         : factors[0].get_density().apply_to_current() * factors[1].get_density().apply_to_proposed();
}

Function Measure::get_support() const {
  if (const auto& factors = state_->factors; !factors.empty()) {
    return factors[0].get_support().apply_to_current() * factors[1].get_support().apply_to_proposed();
  }
  return {space_, get_support_table()};
}

const std::shared_ptr<const PieceTable>& Measure::get_support_table() const {
  std::call_once(state_->support_once_flag, [&] { state_->support = make_indicator_table(get_pieces()); });
  return state_->support;
}

Measure Measure::with_space(const Space& space) const {
  Measure result = *this;
  result.space_ = get_common_space(space, space_);
  return result;
}

Measure make_lebesgue_on_support(const Measure& measure) {
  const PieceTable& support = *measure.get_support_table();
  Pieces pieces{support.get_pieces().atoms, {}};
  for (std::size_t i = 0; i < support.get_pieces().cells.size(); ++i) {
    if (const Cell& cell = support.get_pieces().cells[i];
        cell.region.get_dimension() == support.get_containing_flat(i).get_dimension()) {
      pieces.cells.push_back(cell);
    }
  }
  return {measure.space(), std::move(pieces)};
}

Measure operator+(const Measure& a, const Measure& b) {
  const Space space = get_common_space(a.space(), b.space());
  return Measure{space, add_scaled_pieces(a.get_pieces(), 1, b.get_pieces())}.with_relative_error(
      std::max(a.get_relative_error(), b.get_relative_error()));
}

Measure operator*(const Rational& scale, const Measure& measure) {
  if (scale.get_sign() < 0) {
    throw InputError{"operator*: the scale of a measure must be non-negative, got " + scale.to_string()};
  }
  return scale == 1 ? measure
                    : Measure{measure.space(), add_scaled_pieces(Pieces{measure.space()}, scale, measure.get_pieces())}
                          .with_relative_error(measure.get_relative_error());
}

Measure operator/(const Measure& measure, const Rational& divisor) {
  if (divisor.get_sign() <= 0) {
    throw InputError{"operator/: the divisor of a measure must be positive, got " + divisor.to_string()};
  }
  return (1 / divisor) * measure;
}

Measure normalised(const Measure& measure) {
  const Amount mass = measure.total_mass();
  if (mass == 0 || mass.is_infinite()) {
    throw InputError{"normalised: the total mass of measure must be positive and finite, got " + mass.to_string()};
  }
  return (1 / mass.exact()) * measure;
}

Measure restrict(const Measure& measure, const Set& set) {
  const Space space = get_common_space(measure.space(), set.space());
  return Measure{space, reweight_pieces(measure.get_pieces(), make_indicator(set))}.with_relative_error(
      measure.get_relative_error());
}

Measure with_density(const Measure& base, const Function& density) {
  const Space space = get_common_space(base.space(), density.space());
  Pieces pieces = reweight_pieces(base.get_pieces(), density);
  run_with_location({}, "with_density: density", [&] {
    for_each_piece(pieces, [&](const Cell& cell) {
      validate_non_negative(space, cell);
      return true;
    });
  });
  return {space, std::move(pieces)};
}

Verdict are_equal(const Measure& a, const Measure& b) {
  SignSearch search{get_common_space(a.space(), b.space()), Sign::non_zero};
  Pieces difference = add_scaled_pieces(a.get_pieces(), -1, b.get_pieces());
  std::vector<Cell> cells = std::exchange(difference.cells, {});
  if (search.search_pieces(difference)) {
    for_each_summed_cell(std::move(cells), [&](const Cell& cell) { return search.search_cell(cell); });
  }
  return search.make_verdict("the measures differ");
}

bool operator==(const Measure& a, const Measure& b) {
  const Verdict verdict = are_equal(a, b);
  if (verdict.is_undecided()) {
    throw Undecidable{verdict.get_reason()};
  }
  return verdict.holds();
}

Amount total_variation(const Measure& a, const Measure& b) {
  get_common_space(a.space(), b.space());
  return compute_total_mass(map_values(sum_pieces(add_scaled_pieces(a.get_pieces(), -1, b.get_pieces())),
                                       [](const Value& value) { return abs(value); })) /
         2;
}

Amount compute_normalizer(const Amount& mass) { return mass.is_finite() ? 1 / mass : 1; }

}  // namespace hastings
