#include "move_builder.hpp"

#include <algorithm>

#include "draw.hpp"
#include "exact/work_budget.hpp"
#include "expression/incremental_evaluator.hpp"
#include "fold.hpp"
#include "geometry/lattice.hpp"
#include "geometry/notation.hpp"
#include "grid_rows.hpp"
#include "measure/evaluator.hpp"

namespace hastings {
namespace {

/// The work for one start or one draw: to compute it as an atom, to translate that, and to build it as a cell.
constexpr double work_per_computed_atom = 250;
constexpr double work_per_translated_atom = 40;
constexpr double work_per_move_cell = 3e4;

double estimate_draw_count(const Lattice& starts, const std::vector<Lattice>& draws) {
  double draw_count = starts.estimate_point_count();
  for (const Lattice& lattice : draws) {
    draw_count += lattice.estimate_point_count();
  }
  return draw_count;
}

/// The handling of a draw outside a declared range.
enum class OutOfRangePolicy : bool { drop, keep };

/// Builds one move by iterating over the assignments of the current state's finite coordinates.
class MoveBuilder {
 public:
  MoveBuilder(const Space& state_space, const MoveDescription& description, const std::optional<Box>& start_bounds,
              OutOfRangePolicy out_of_range_policy)
      : state_space_{state_space},
        pair_space_{state_space.pairs()},
        description_{description},
        weight_{description.weight.value_or(1)},
        probability_evaluator_{description.probability},
        weight_evaluator_{weight_},
        out_of_range_policy_{out_of_range_policy},
        grid_{state_space.is_finite() ? PointGrid::from_box(get_declared_ranges(state_space)) : std::nullopt},
        ranges_{out_of_range_policy == OutOfRangePolicy::keep ? Box(pair_space_.size())
                                                              : get_declared_ranges(pair_space_)},
        densities_{pair_space_} {
    if (description.probability.get_variable_bound() > state_space.size()) {
      throw InputError{description.origin.get_key_location("probability"),
                       "probability: must not depend on the proposed value; use \"weight\" instead"};
    }
    if (description.fold) {
      run_with_key_location(get_fold_key(), [&] { fold_map_.emplace(pair_space_, *description.fold); });
    }
    const Set from = run_with_key_location("from", [&] { return Set{state_space, description.from}; });
    const Set to = run_with_key_location("to", [&] { return Set{pair_space_, build_draw_conditions()}; });
    for (const Region& region : from.get_regions()) {
      if (const std::optional<Region> start = region.intersect_with(get_declared_ranges(state_space))) {
        add_start_region(*start, build_draw_lattices(*start, to, start_bounds));
      }
    }
  }

  Pieces build_densities() && { return std::move(densities_).build_pieces(); }

  Move build_move() && {
    Move move = Move::from_pieces(pair_space_, std::move(densities_).build_pieces());
    move.name = description_.name;
    move.location = description_.origin.location;
    move.probability = description_.probability;
    move.factor = description_.factor;
    move.factor_location = description_.origin.get_key_location("factor");
    return move;
  }

 private:
  template <class Callback>
  std::invoke_result_t<Callback> run_with_key_location(const std::string& key, Callback&& callback) const {
    try {
      return run_with_location(description_.origin.get_key_location(key), key, std::forward<Callback>(callback));
    } catch (const InputError& error) {
      if (key == "probability" || key == "weight") {
        throw MoveFormulaError{error.get_location(), error.get_cause()};
      }
      throw;
    }
  }

  [[nodiscard]] std::string get_fold_key() const {
    return description_.fold.value().kind == Fold::Kind::wrap ? "wrap" : "reflect";
  }

  [[nodiscard]] Conditions build_draw_conditions() const {
    Conditions conditions = description_.to;
    for (std::size_t i = 0; i < state_space_.size(); ++i) {
      const std::size_t primed_index = state_space_.size() + i;
      if (std::ranges::none_of(description_.to, [&](const Condition& condition) {
            return condition.difference.has_variable(primed_index);
          })) {
        conditions.push_back(Expression::make_variable(primed_index) == Expression::make_variable(i));
      }
    }
    return conditions;
  }

  /// Returns the pairs that the move can draw from the convex set of states `start`.
  [[nodiscard]] std::vector<Lattice> build_draw_lattices(const Region& start, const Set& to,
                                                         const std::optional<Box>& start_bounds) const {
    std::vector<Lattice> result;
    for (const Region& region : to.get_regions()) {
      std::optional<Region> draws = region.intersect_with(start);
      draws = draws ? run_with_key_location("to", [&] { return bound_draw_region(pair_space_, *draws); }) : draws;
      if (draws && fold_map_ && !fold_map_->is_finite_on(*draws)) {
        draws = draws->intersect_with(fold_map_->compute_start_box(start_bounds));
        if (draws && !fold_map_->is_finite_on(*draws)) {
          throw InputError{
              description_.origin.get_key_location(get_fold_key()),
              get_fold_key() + ": the draw would be folded infinitely often; bound the starting states with \"from\""};
        }
      }
      if (draws) {
        const Lattice& lattice = result.emplace_back(*draws, pair_space_.get_finite_coordinates());
        run_with_key_location("to", [&] {
          if (!state_space_.is_finite()) {
            lattice.validate_point_count(limits::cells);
          } else if (bound_draw_count(*draws) > limits::atoms.max_count) {
            lattice.validate_point_count(limits::atoms);
          }
        });
      }
    }
    return result;
  }

  void add_start_region(const Region& start, const std::vector<Lattice>& draws) {
    const Lattice start_lattice{start, state_space_.get_finite_coordinates()};
    run_with_key_location("from", [&] { start_lattice.validate_point_count(limits::states); });
    run_with_key_location("to", [&] {
      Point pair(pair_space_.size());
      if (grid_) {
        add_grid_rows(*grid_, start_lattice, pair, draws);
      } else if (state_space_.is_finite()) {
        charge_work(2 * work_per_computed_atom * estimate_draw_count(start_lattice, draws));
        std::vector<RowEntry> empty_row;
        start_lattice.for_each_point(pair, [&] { add_row(pair, draws, empty_row); });
      } else {
        charge_work(work_per_move_cell * estimate_draw_count(start_lattice, draws));
        start_lattice.for_each_point(pair, [&] { add_cells(start_lattice.get_section(pair), pair, draws); });
      }
    });
  }

  void add_grid_rows(const PointGrid& grid, const Lattice& starts, Point& pair, const std::vector<Lattice>& draws) {
    std::vector<Region> draw_regions;
    std::ranges::transform(draws, std::back_inserter(draw_regions), &Lattice::get_region);
    CoordinateSet formula_coordinates;
    for (std::size_t i = 0; i < pair_space_.size(); ++i) {
      if (description_.probability.has_variable(i) || weight_.has_variable(i)) {
        formula_coordinates.set(i % state_space_.size());
      }
    }
    const RowClasses classes{grid, starts.get_region(), draw_regions,
                             fold_map_ ? fold_map_->get_box() : Box(pair_space_.size()), formula_coordinates};
    const double computed_fraction =
        std::min(static_cast<double>(classes.get_class_count()) / starts.estimate_point_count(), 1.0);
    charge_work((work_per_translated_atom + computed_fraction * work_per_computed_atom) *
                estimate_draw_count(starts, draws));
    densities_.add_atoms(build_grid_rows(grid, starts, classes, pair,
                                         [&](std::vector<RowEntry>& row) { return add_row(pair, draws, row); }));
  }

  template <class Callback>
  static void for_each_draw(Point& pair, const std::vector<Lattice>& draws, const Callback& visit) {
    for (const Lattice& lattice : draws) {
      lattice.for_each_point(
          pair, [&] { visit(lattice); }, lattice.size() / 2);
    }
  }

  /// Evaluates `expression`, for which `evaluator` was made, at a point of a finite space. Throws InputError if the
  /// value is negative or undefined.
  [[nodiscard]] Rational evaluate_non_negative(const char* key, const Expression& expression,
                                               IncrementalEvaluator& evaluator, const Space& space,
                                               const Point& pair) const {
    if (const Rational* value = evaluator.try_evaluate_at(pair); value != nullptr && value->get_sign() >= 0) {
      return *value;
    }
    return run_with_key_location(key, [&] {
      const Value value = expression(pair);
      validate_non_negative(space, {Region::from_point(std::span{pair}.first(space.size())), value});
      return value.get_constant();
    });
  }

  /// Appends to `row` the transitions from the state in `pair` to points of the grid, and adds the others to
  /// `densities_`. Returns whether there are no others.
  bool add_row(Point& pair, const std::vector<Lattice>& draws, std::vector<RowEntry>& row) {
    const std::size_t state_size = state_space_.size();
    const Rational selection_probability =
        evaluate_non_negative("probability", description_.probability, probability_evaluator_, state_space_, pair);
    const PointId dropped_index =
        grid_ && out_of_range_policy_ == OutOfRangePolicy::drop ? grid_->find_index(pair) : no_point;
    const std::size_t first_entry = row.size();
    std::vector<std::pair<Point, Rational>> off_grid_draws;
    Rational total_weight;
    for_each_draw(pair, draws, [&](const Lattice& /*unused*/) {
      Rational weight = evaluate_non_negative("weight", weight_, weight_evaluator_, pair_space_, pair);
      if (weight.is_zero()) {
        return;
      }
      total_weight += weight;
      if (fold_map_) {
        folded_pair_ = pair;
        fold_map_->fold_point(folded_pair_);
      }
      const Point& draw = fold_map_ ? folded_pair_ : pair;
      const PointId to = grid_ ? grid_->find_index(std::span{draw}.last(state_size)) : no_point;
      if (to == no_point && std::ranges::equal(ranges_, draw, &Interval::contains)) {
        off_grid_draws.emplace_back(draw, std::move(weight));
      } else if (to != no_point && to != dropped_index) {
        row.push_back({to, std::move(weight)});
      }
    });
    const Rational scale = total_weight.is_zero() ? 0 : selection_probability / total_weight;
    for (RowEntry& entry : std::span{row}.subspan(first_entry)) {
      entry.probability = entry.probability == 1 ? scale : scale * entry.probability;
    }
    for (const auto& [draw, weight] : off_grid_draws) {
      densities_.add_atom(draw, scale * weight);
    }
    return off_grid_draws.empty();
  }

  void add_cells(const Region& start, Point& pair, const std::vector<Lattice>& draws) {
    const Value selection_probability = run_with_key_location("probability", [&] {
      Cell cell{start, restrict_to_region(start, description_.probability)};
      validate_non_negative(state_space_, cell, domain_error_hint);
      return cell.value;
    });
    std::vector<Region> sections;
    for_each_draw(pair, draws, [&](const Lattice& lattice) {
      limits::cells.validate_count(sections.size());
      sections.push_back(lattice.get_section(pair));
    });
    for (Cell& cell : run_with_key_location(description_.weight ? "weight" : "to",
                                            [&] { return compute_draw_density(pair_space_, sections, weight_); })) {
      cell.value = cell.value * cell.region.get_flat().restrict_value(selection_probability);
      for (const Cell& part : split_at_branches(cell, Resolution::make_per_state(cell.region.get_flat()))) {
        for (Cell& folded_cell : fold_map_ ? run_with_key_location(get_fold_key(), [&] { return (*fold_map_)(part); })
                                           : std::vector{part}) {
          if (folded_cell.region.intersect_with(ranges_)) {
            densities_.add_cell(std::move(folded_cell));
          }
        }
      }
    }
  }

  Space state_space_;
  Space pair_space_;
  const MoveDescription& description_;
  Expression weight_;
  IncrementalEvaluator probability_evaluator_;
  IncrementalEvaluator weight_evaluator_;
  OutOfRangePolicy out_of_range_policy_;
  /// The states of a finite space, unless they are too many to index.
  std::optional<PointGrid> grid_;
  Box ranges_;
  std::optional<FoldMap> fold_map_;
  Point folded_pair_;
  PiecesBuilder densities_;
};

}  // namespace

Move build_move(const Space& state_space, const MoveDescription& description, const std::optional<Box>& start_bounds) {
  Move move = MoveBuilder{state_space, description, start_bounds, OutOfRangePolicy::drop}.build_move();
  move.build_unrestricted_densities = [=] {
    return MoveBuilder{state_space, description, start_bounds, OutOfRangePolicy::keep}.build_densities();
  };
  return move;
}

}  // namespace hastings
