#include "evaluator.hpp"

#include <algorithm>
#include <hastings/exact/error.hpp>
#include <tuple>

#include "exact/work_budget.hpp"
#include "expression/incremental_evaluator.hpp"
#include "geometry/notation.hpp"
#include "geometry/projection.hpp"

namespace hastings {
namespace {

/// The coordinates of `point` that `table` reads with the given `shift`.
Point select_table_coordinates(const PieceTable& table, std::size_t shift, std::span<const Rational> point) {
  Point result;
  for (std::size_t i = 0; i < table.size(); ++i) {
    result.push_back(point[(i + shift) % point.size()]);
  }
  return result;
}

/// Inserts the linear factors of the numerator, or else of the denominator, of each defined leaf of `value`.
void collect_linear_factors(const Value& value, bool use_numerator, std::set<Affine>& factors) {
  if (value.is_branch()) {
    collect_linear_factors(value.get_negative_branch(), use_numerator, factors);
    collect_linear_factors(value.get_non_negative_branch(), use_numerator, factors);
  } else if (!value.is_constant() && !value.is_undefined()) {
    const Polynomial polynomial = use_numerator ? value.get_numerator() : value.get_denominator();
    for (const Factorisation::Factor& entry : polynomial.compute_factorization().factors) {
      if (entry.factor.get_degree() == 1) {
        factors.insert(entry.factor.to_affine());
      }
    }
  }
}

/// Records the linear factors of each divisor, and of each base with a negative exponent.
struct DivisorRecordingArithmetic : detail::ScalarArithmetic<Value> {
  void apply_binary(detail::Operation operation, Value& left, const Value& right) const {
    if (operation == detail::Operation::divide) {
      collect_linear_factors(right, true, *factors);
    } else if (operation == detail::Operation::power && right.is_constant() && right.get_constant() < 0) {
      collect_linear_factors(left, true, *factors);
    }
    ScalarArithmetic::apply_binary(operation, left, right);
  }

  std::set<Affine>* factors;
};

/// Appends the restrictions of `cell` to `form` < 0 and to `form` > 0.
void append_open_sides(const Cell& cell, const Affine& form, std::vector<Cell>& cells) {
  for (const Affine& side : {-form, form}) {
    if (std::optional<Region> region = cell.region.intersect_with(Constraint::make_inequality(side, true))) {
      cells.push_back(restrict_cell(cell, std::move(*region)));
    }
  }
}

}  // namespace

Evaluator::Evaluator(Function function) : function_{std::move(function)}, size_{function_.space().size()} {
  intern_slot(function_, 0);
  values_.resize(slots_.size());
}

std::size_t Evaluator::intern_slot(const Function& function, std::size_t shift) {
  Slot slot{function.source_, (shift + function.shift_) % size_, {}};
  const auto existing_slot =
      std::ranges::find_if(slots_, [&](const Slot& s) { return s.source == slot.source && s.shift == slot.shift; });
  if (existing_slot != slots_.end()) {
    return static_cast<std::size_t>(existing_slot - slots_.begin());
  }
  if (const auto* combination = std::get_if<std::shared_ptr<const Function::Combination>>(&slot.source)) {
    for (const Function& argument : (*combination)->arguments) {
      slot.arguments.push_back(intern_slot(argument, slot.shift));
    }
  }
  slots_.push_back(std::move(slot));
  return slots_.size() - 1;
}

const PieceTable* Evaluator::get_table(std::size_t slot_index) const {
  const auto* table_pointer = std::get_if<std::shared_ptr<const PieceTable>>(&slots_[slot_index].source);
  return table_pointer == nullptr ? nullptr : table_pointer->get();
}

template <class EvaluateExpression>
const RankedValue& Evaluator::evaluate_slots(const EvaluateExpression& evaluate_expression) {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    if (const auto* combination = std::get_if<std::shared_ptr<const Function::Combination>>(&slot.source)) {
      arguments_.resize(std::max(arguments_.size(), slot.arguments.size()));
      std::ranges::transform(slot.arguments, arguments_.begin(),
                             [&](std::size_t k) -> const RankedValue& { return values_[k]; });
      values_[i] = (*combination)->formula(std::span{arguments_}.first(slot.arguments.size()));
    } else if (const auto* expression = std::get_if<std::shared_ptr<const Expression>>(&slot.source)) {
      values_[i] = {evaluate_expression(i, **expression), 0};
    }
  }
  return values_.back();
}

const RankedValue& Evaluator::evaluate_formulas(const std::function<Value(std::size_t)>& get_coordinate) {
  return evaluate_slots([&](std::size_t slot_index, const Expression& expression) {
    return expression.evaluate([&](std::size_t k) { return get_coordinate((k + slots_[slot_index].shift) % size_); });
  });
}

const RankedValue& Evaluator::evaluate_at(std::span<const Rational> point) {
  charge_work(slots_.size(), 150);
  for (std::size_t slot_index = 0; slot_index < slots_.size(); ++slot_index) {
    if (const PieceTable* source = get_table(slot_index)) {
      const Point table_point = select_table_coordinates(*source, slots_[slot_index].shift, point);
      const Rational* atom = source->get_pieces().atoms.find_value(table_point);
      values_[slot_index] = atom != nullptr ? RankedValue{*atom, 0} : source->evaluate_cells_at(table_point);
    }
  }
  return evaluate_formulas([&](std::size_t i) { return Value{point[i]}; });
}

void Evaluator::for_each_atom(const AtomTable& atoms,
                              const std::function<void(const Atom&, const RankedValue&)>& visit) {
  if (atoms.empty()) {
    return;
  }
  struct Lookup {
    std::size_t slot_index;
    const PieceTable* source;
    std::vector<PointId> ids;
  };
  charge_work(atoms.get_atoms().size() * slots_.size(), 40);
  const PointTable& points = *atoms.get_points();
  std::vector<Lookup> lookups;
  for (std::size_t slot_index = 0; slot_index < slots_.size(); ++slot_index) {
    if (const PieceTable* source = get_table(slot_index)) {
      lookups.push_back({slot_index, source, source->get_pieces().atoms.get_points()->find_points(points)});
    }
  }
  const Atom* current_atom = nullptr;
  std::vector<std::optional<IncrementalEvaluator>> evaluators(slots_.size());
  const auto evaluate_expression = [&](std::size_t slot_index, const Expression& expression) {
    const auto get_variable = [&, shift = slots_[slot_index].shift](std::size_t k) {
      const std::size_t i = shift == 0 ? k : (k + shift) % size_;
      return i < points.get_state_size() ? points.get_coordinate(current_atom->from, i)
                                         : points.get_coordinate(current_atom->to, i - points.get_state_size());
    };
    std::optional<IncrementalEvaluator>& evaluator = evaluators[slot_index];
    const Rational* value = (evaluator ? *evaluator : evaluator.emplace(expression)).try_evaluate(get_variable);
    return value != nullptr ? Value{*value}
                            : expression.evaluate([&](std::size_t k) { return Value{get_variable(k)}; });
  };
  for (const Atom& atom : atoms.get_atoms()) {
    current_atom = &atom;
    for (const auto& [slot_index, source, ids] : lookups) {
      const std::size_t shift = slots_[slot_index].shift;
      const auto [first, second] = shift == 0 ? std::pair{atom.from, atom.to} : std::pair{atom.to, atom.from};
      const AtomTable& source_atoms = source->get_pieces().atoms;
      if (const Rational* atom_value =
              source_atoms.find_value(ids[first], source_atoms.is_on_pairs() ? ids[second] : 0)) {
        values_[slot_index] = {*atom_value, 0};
      } else {
        values_[slot_index] =
            source->get_pieces().cells.empty()
                ? RankedValue{}
                : source->evaluate_cells_at(select_table_coordinates(*source, shift, atoms.get_point(atom)));
      }
    }
    visit(atom, evaluate_slots(evaluate_expression));
  }
}

void Evaluator::collect_pieces(std::size_t slot_index, const Region& domain, Resolution resolution,
                               std::vector<LayerPiece>& pieces) const {
  const PieceTable& source = *get_table(slot_index);
  const std::size_t shift = slots_[slot_index].shift;
  const bool are_boundaries_significant =
      resolution.fixed_count > 0 || resolution.min_fibre_dimension < domain.get_dimension();
  std::size_t covering_rank = RankedValue::absent_rank;
  source.for_each_candidate(domain, shift, resolution, [&](const Cell& piece, const Flat& containing_flat) {
    const std::size_t rank = source.get_rank(containing_flat);
    if (rank > covering_rank) {
      return false;
    }
    std::optional<Region> part = domain.intersect_with(piece.region, shift, resolution);
    if (!part) {
      return true;
    }
    covering_rank = *part == domain ? rank : covering_rank;
    Cell cell{std::move(*part), {}};
    cell.value = restrict_to_region(cell.region, piece.value, shift);
    if (are_boundaries_significant && !cell.value.is_constant() && !cell.value.is_branch() &&
        !cell.value.is_undefined()) {
      // A formula may treat 0 as a special case, so each hyperplane on which a value vanishes becomes a separate cell.
      for (Cell& signed_part : split_at_linear_factors(cell, cell.value.get_numerator(), resolution)) {
        pieces.push_back({std::move(signed_part), slot_index + 1, rank});
      }
    } else {
      pieces.push_back({std::move(cell), slot_index + 1, rank});
    }
    return true;
  });
}

bool Evaluator::overlay_tables(const Region& domain, std::vector<LayerPiece> pieces, OverlayOptions options,
                               const Visitor& visit) {
  // Layer 0 is the carrier, and layer i + 1 is slot i.
  options.layer_count = slots_.size() + 1;
  for (std::size_t slot_index = 0; slot_index < slots_.size(); ++slot_index) {
    if (get_table(slot_index) != nullptr) {
      collect_pieces(slot_index, domain, options.resolution, pieces);
    }
  }
  return compute_overlay(
      domain, std::move(pieces), options, [&](const Region& region, std::span<const RankedValue> layers) {
        std::ranges::copy(layers.subspan(1), values_.begin());
        return visit(region,
                     evaluate_formulas([&](std::size_t i) { return Value{region.get_flat().get_coordinate(i)}; }));
      });
}

bool Evaluator::for_each_part(const Region& domain, Resolution resolution, const Visitor& visit) {
  return overlay_tables(domain, {}, {0, resolution, OverlayOptions::VisitMode::whole_region}, visit);
}

bool Evaluator::for_each_part(std::span<const Cell> carrier, const Visitor& visit) {
  std::vector<LayerPiece> pieces;
  for (const Cell& cell : carrier) {
    pieces.push_back({{cell.region, 1}});
  }
  return carrier.empty() || overlay_tables(Region::make_whole_space(size_), std::move(pieces), {}, visit);
}

std::set<Affine> Evaluator::find_singular_hyperplanes(const Region& region) const {
  // A product with an undefined factor is defined where the other factor vanishes.
  const bool has_undefined_value = std::ranges::any_of(
      values_, [](const RankedValue& entry) { return entry.value.has_matching_leaf(&Value::is_undefined); });
  std::set<Affine> hyperplanes;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Value& value = values_[i].value;
    collect_linear_factors(value, false, hyperplanes);
    if (has_undefined_value) {
      collect_linear_factors(value, true, hyperplanes);
    }
    const auto* expression = std::get_if<std::shared_ptr<const Expression>>(&slots_[i].source);
    if (expression != nullptr && !value.is_undefined()) {
      const auto get_coordinate = [&](std::size_t k) {
        return Value{region.get_flat().get_coordinate((k + slots_[i].shift) % size_)};
      };
      std::ignore = (*expression)->evaluate(get_coordinate, DivisorRecordingArithmetic{{}, &hyperplanes});
    }
  }
  return hyperplanes;
}

bool Evaluator::for_each_pointwise_cell(const Region& domain, Resolution resolution, const CellVisitor& visit) {
  return for_each_part(domain, {}, [&](const Region& region, const RankedValue& value) {
    // The recursion overwrites `value`, so it is copied first.
    std::vector<Cell> regular_cells{{region, value.value}};
    for (const Affine& form : find_singular_hyperplanes(region)) {
      for (Cell& cell : std::exchange(regular_cells, {})) {
        std::vector<Cell> section_cells;
        if (const std::optional<Region> section = cell.region.intersect_with(Constraint::make_equality(form));
            section && section->get_dimension() < region.get_dimension() &&
            resolution.is_significant(section->get_flat())) {
          for_each_pointwise_cell(*section, resolution, [&](const Cell& part) {
            section_cells.push_back(part);
            return true;
          });
        }
        if (std::ranges::all_of(section_cells, [&](const Cell& part) {
              return part.value == part.region.get_flat().restrict_value(cell.value);
            })) {
          regular_cells.push_back(std::move(cell));
        } else if (std::ranges::all_of(section_cells, visit)) {
          append_open_sides(cell, form, regular_cells);
        } else {
          return false;
        }
      }
    }
    return std::ranges::all_of(regular_cells, visit);
  });
}

Value multiply_values(const RankedValue& piece, const RankedValue& weight) {
  if (piece.value.is_constant() && weight.value.is_constant()) {
    return piece.value * weight.value;
  }
  return select_if_zero(piece.value, 0, select_if_zero(weight.value, 0, piece.value * weight.value));
}

Pieces reweight_pieces(const Pieces& pieces, const Function& function, const Weighting& weighting) {
  Evaluator evaluator{function};
  PiecesBuilder result{function.space()};
  std::vector<Atom> atoms;
  atoms.reserve(pieces.atoms.get_atoms().size());
  evaluator.for_each_atom(pieces.atoms, [&](const Atom& atom, const RankedValue& function_value) {
    if (const Value value = weighting({atom.value, 0}, function_value); value.is_undefined()) {
      result.add_cell(Cell{Region::from_point(pieces.atoms.get_point(atom)), value});
    } else if (!value.is_zero()) {
      atoms.push_back({atom.from, atom.to, value.get_constant()});
    }
  });
  result.add_atoms(pieces.atoms.with_atoms(std::move(atoms)));
  for (const Cell& cell : pieces.cells) {
    const Resolution resolution = Resolution::make_almost_everywhere(cell.region.get_flat());
    evaluator.for_each_part(cell.region, resolution, [&](const Region& region, const RankedValue& function_value) {
      if (Value value = weighting({cell.value, region.get_dimension()}, function_value); !value.is_zero()) {
        for (Cell& part : split_into_non_zero_cells({region, std::move(value)}, resolution)) {
          result.add_cell(std::move(part));
        }
      }
      return true;
    });
  }
  return std::move(result).build_pieces();
}

bool for_each_value(const Function& function, const Pieces& carrier, const CellVisitor& visit) {
  Evaluator evaluator{function};
  const auto visit_non_zero_cells = [&](const Region& region, const RankedValue& function_value) {
    return std::ranges::all_of(split_into_non_zero_cells({region, function_value.value}, {}),
                               [&](const Cell& part) { return part.value.is_undefined() || visit(part); });
  };
  for (const Atom& atom : carrier.atoms.get_atoms()) {
    if (const Point point = carrier.atoms.get_point(atom);
        !visit_non_zero_cells(Region::from_point(point), evaluator.evaluate_at(point))) {
      return false;
    }
  }
  // An atom of `carrier` is an atom of one of the function's tables, so the overlay gives it a separate cell.
  return evaluator.for_each_part(carrier.cells, [&](const Region& region, const RankedValue& function_value) {
    return (region.get_dimension() == 0 && carrier.atoms.find_value(find_simple_point(region)) != nullptr) ||
           visit_non_zero_cells(region, function_value);
  });
}

}  // namespace hastings
