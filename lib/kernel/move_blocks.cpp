#include "move_blocks.hpp"

#include "expression/transforms.hpp"

namespace hastings {
namespace {

const Conditions& get_fold_conditions(const MoveDescription& move) {
  static const Conditions no_conditions;
  return move.fold ? move.fold->box : no_conditions;
}

CoordinateSet collect_condition_coordinates(const Space& space, const Conditions& conditions) {
  CoordinateSet coordinates;
  for (const Condition& condition : conditions) {
    coordinates |= collect_coordinates(space, condition.difference);
  }
  return coordinates;
}

/// The coordinates of each condition, and of each factor of a formula.
std::vector<CoordinateSet> list_coupled_coordinates(const Space& space, const MoveDescription& move) {
  std::vector<CoordinateSet> sets{collect_coordinates(space, move.probability)};
  for (const Conditions* conditions : {&move.from, &move.to, &get_fold_conditions(move)}) {
    for (const Condition& condition : *conditions) {
      sets.push_back(collect_coordinates(space, condition.difference));
    }
  }
  for (const std::optional<Expression>& formula : {move.weight, move.factor}) {
    for (const Expression& term : split_product(formula.value_or(1))) {
      sets.push_back(collect_coordinates(space, term));
    }
  }
  return sets;
}

/// The part of `move` on `coordinates`, which are not coupled to the others.
MoveDescription select_block(const Space& space, MoveDescription move, const CoordinateSet& coordinates,
                             bool takes_constants) {
  const auto is_selected = [&](const Expression& expression) {
    const CoordinateSet used = collect_coordinates(space, expression);
    return used.any() ? (used & coordinates).any() : takes_constants;
  };
  const auto is_unselected = [&](const Condition& condition) { return !is_selected(condition.difference); };
  std::erase_if(move.from, is_unselected);
  std::erase_if(move.to, is_unselected);
  if (move.fold) {
    std::erase_if(move.fold->box, is_unselected);
  }
  move.probability = is_selected(move.probability) ? move.probability : 1;
  for (std::optional<Expression>* formula : {&move.weight, &move.factor}) {
    if (formula->has_value()) {
      Expression product = 1;
      for (const Expression& term : split_product(**formula)) {
        product = is_selected(term) ? product * term : product;
      }
      *formula = product;
    }
  }
  return move;
}

}  // namespace

CoordinateSet collect_written_coordinates(const Space& space, const MoveDescription& move) {
  CoordinateSet variables;
  for (const Conditions* conditions : {&move.to, &get_fold_conditions(move)}) {
    for (const Condition& condition : *conditions) {
      variables |= collect_variables(condition.difference);
    }
  }
  return variables >> space.size();
}

CoordinateSet collect_used_coordinates(const Space& space, const MoveDescription& move) {
  CoordinateSet coordinates;
  for (const CoordinateSet& set : list_coupled_coordinates(space, move)) {
    coordinates |= set;
  }
  return coordinates;
}

MoveBlock::MoveBlock(Subspace coordinates, MoveDescription outer_move, const std::optional<Box>& outer_start_bounds)
    : subspace{std::move(coordinates)}, move{std::move(outer_move)} {
  for (Conditions* conditions : {&move.from, &move.to, move.fold ? &move.fold->box : nullptr}) {
    if (conditions != nullptr) {
      *conditions = subspace.restrict_conditions(*conditions);
    }
  }
  move.probability = subspace.restrict_expression(move.probability);
  for (std::optional<Expression>* formula : {&move.weight, &move.factor}) {
    if (formula->has_value()) {
      *formula = subspace.restrict_expression(**formula);
    }
  }
  if (outer_start_bounds) {
    start_bounds = subspace.select_entries(*outer_start_bounds);
  }
}

std::vector<MoveBlock> split_into_blocks(const Space& space, const MoveDescription& move,
                                         const std::optional<Box>& start_bounds) {
  std::vector<CoordinateSet> sets = list_coupled_coordinates(space, move);
  if (!start_bounds) {
    // One unbounded draw then confines every folded coordinate to the fold's box.
    sets.push_back(collect_condition_coordinates(space, get_fold_conditions(move)));
  }
  std::vector<CoordinateSet> components = merge_overlapping_sets(sets);
  if (components.empty()) {
    components.emplace_back().set(0);
  }
  std::vector<MoveBlock> blocks;
  blocks.reserve(components.size());
  for (const CoordinateSet& component : components) {
    blocks.emplace_back(Subspace{space, component},
                        components.size() == 1 ? move : select_block(space, move, component, blocks.empty()),
                        start_bounds);
  }
  return blocks;
}

}  // namespace hastings
