#include "move_compiler.hpp"

#include <fmt/format.h>

#include "draw_laws.hpp"
#include "expression/transforms.hpp"
#include "target_builder.hpp"

namespace hastings {
namespace {

void tighten_bound(std::optional<Expression>& end, const VariableBound& bound) {
  end = !end ? bound.value : bound.direction > 0 ? max(*end, bound.value) : min(*end, bound.value);
}

/// Solves the conditions of `to` for the primed coordinates, one at a time. An equation becomes an assignment, and the
/// bounds of a real coordinate become a uniform draw.
class DestinationSolver {
 public:
  DestinationSolver(const StepModel& model, const Conditions& conditions, StepMove& move)
      : model_{model}, size_{model.space.size()}, move_{move} {
    for (const Condition& condition : conditions) {
      std::vector<std::size_t> variables;
      for (std::size_t variable = size_; variable < 2 * size_; ++variable) {
        if (condition.difference.has_variable(variable)) {
          variables.push_back(variable);
        }
      }
      if (variables.empty()) {
        move_.non_empty_conditions.emplace_back(condition);
      } else {
        pending_.push_back({condition, std::move(variables)});
      }
    }
  }

  /// Returns whether all conditions are solved.
  bool solve_conditions(bool allows_bounds) {
    while (solve_equation(allows_bounds) || (allows_bounds && solve_bounds())) {
    }
    return pending_.empty();
  }

 private:
  struct PendingCondition {
    Condition condition;
    /// Its primed variables that have no value yet.
    std::vector<std::size_t> variables;
  };

  void assign_variable(std::size_t variable, const Expression& value) {
    move_.assignments.push_back({variable, CompiledExpression{value}});
    for (PendingCondition& pending : pending_) {
      std::erase(pending.variables, variable);
    }
  }

  /// A set has the Lebesgue measure of its earliest free coordinates. So if `is_set`, only an affine equation may give
  /// a coordinate in terms of a later one.
  bool solve_equation(bool is_set) {
    for (auto pending = pending_.begin(); pending != pending_.end(); ++pending) {
      if (pending->condition.kind != Condition::Kind::zero || pending->variables.size() != 1) {
        continue;
      }
      const std::size_t variable = pending->variables[0];
      if (const auto bounds = isolate_variable(pending->condition, variable);
          bounds && (!is_set || move_.draws.empty() || !is_primed(bounds->front().value, variable) ||
                     bounds->front().value.to_affine())) {
        pending_.erase(pending);
        assign_variable(variable, bounds->front().value);
        return true;
      }
    }
    return false;
  }

  bool solve_bounds() {
    for (std::size_t variable = size_; variable < 2 * size_; ++variable) {
      if (!model_.space.get_coordinate(variable).is_finite() && try_uniform_draw(variable)) {
        return true;
      }
    }
    return false;
  }

  /// The bounds must depend on x alone, so that the set is a product.
  bool try_uniform_draw(std::size_t variable) {
    const auto is_bound = [&](const PendingCondition& pending) {
      return pending.condition.kind != Condition::Kind::zero && std::ranges::count(pending.variables, variable) > 0;
    };
    std::optional<Expression> lower;
    std::optional<Expression> upper;
    // The tightest bound, indexed by side and by whether it is strict.
    std::array<std::array<std::optional<Expression>, 2>, 2> sides;
    for (const PendingCondition& pending : pending_) {
      if (!is_bound(pending)) {
        continue;
      }
      const auto bounds = isolate_variable(pending.condition, variable);
      if (!bounds ||
          std::ranges::any_of(*bounds, [&](const VariableBound& bound) { return is_primed(bound.value, size_); })) {
        return false;
      }
      const std::size_t strictness = pending.condition.kind == Condition::Kind::positive ? 1 : 0;
      for (const VariableBound& bound : *bounds) {
        tighten_bound(bound.direction > 0 ? lower : upper, bound);
        tighten_bound(sides[bound.direction > 0 ? 0 : 1][strictness], bound);
      }
    }
    if (!lower || !upper) {
      return false;
    }
    std::erase_if(pending_, is_bound);
    add_non_empty_conditions(sides[0], sides[1]);
    assign_variable(variable, Expression::make_variable(model_.get_draw_offset() + move_.draws.size()));
    move_.draws.push_back({"",
                           Distribution::uniform,
                           {CompiledExpression{*lower}, CompiledExpression{*upper}},
                           "",
                           move_.origin.get_key_location("to")});
    return true;
  }

  /// Each array has the closed bound and then the strict one. Only two closed bounds may meet.
  void add_non_empty_conditions(const std::array<std::optional<Expression>, 2>& lower,
                                const std::array<std::optional<Expression>, 2>& upper) {
    for (std::size_t i = 0; i < 2; ++i) {
      for (std::size_t j = 0; j < 2; ++j) {
        if (lower[i] && upper[j]) {
          move_.non_empty_conditions.emplace_back(i + j == 0 ? *lower[i] <= *upper[j] : *lower[i] < *upper[j]);
        }
      }
    }
  }

  /// Whether `expression` has a primed variable from `first_variable` on.
  [[nodiscard]] bool is_primed(const Expression& expression, std::size_t first_variable) const {
    for (std::size_t variable = first_variable; variable < 2 * size_; ++variable) {
      if (expression.has_variable(variable)) {
        return true;
      }
    }
    return false;
  }

  const StepModel& model_;
  std::size_t size_;
  StepMove& move_;
  std::vector<PendingCondition> pending_;
};

/// The name of a real coordinate, a symbol or a continuous draw on which `expression` depends; empty if there is none.
std::string find_continuous_variable(const StepModel& model, const StepMove& move, const Expression& expression) {
  for (std::size_t variable = 0; variable < expression.get_variable_bound(); ++variable) {
    if (!expression.has_variable(variable)) {
      continue;
    }
    if (variable >= model.get_draw_offset()) {
      if (const MoveDraw& draw = move.draws[variable - model.get_draw_offset()];
          !get_model_draw_law(draw.distribution).is_discrete()) {
        return draw.name;
      }
    } else if (variable >= model.get_symbol_offset()) {
      return model.symbols[variable - model.get_symbol_offset()].name;
    } else if (!model.space.get_coordinate(variable).is_finite()) {
      return model.space.get_names()[variable];
    }
  }
  return "";
}

void validate_integer_formulas(const StepModel& model, const StepMove& move) {
  for (const auto& [variable, value] : move.assignments) {
    if (variable < model.get_symbol_offset() && model.space.get_coordinate(variable).is_finite()) {
      if (const std::string name = find_continuous_variable(model, move, value.get_expression()); !name.empty()) {
        throw InputError{move.origin.get_key_location("to"),
                         fmt::format("to: {} is not a real coordinate, so it cannot depend on the real number {}",
                                     model.space.get_names()[variable], name)};
      }
    }
  }
  for (const MoveDraw& draw : move.draws) {
    for (std::size_t i = 0; draw.distribution == Distribution::integer && i < draw.parameters.size(); ++i) {
      if (const std::string name = find_continuous_variable(model, move, draw.parameters[i].get_expression());
          !name.empty()) {
        throw InputError{draw.location, fmt::format("draw: in {} = {}, the bounds cannot depend on the real number {}",
                                                    draw.name, draw.text, name)};
      }
    }
  }
}

void compile_draw_move(const StepModel& model, const MoveDescription& description, StepMove& move) {
  const Location location = move.origin.get_key_location("to");
  if (std::ranges::any_of(description.to,
                          [](const Condition& condition) { return condition.kind != Condition::Kind::zero; })) {
    throw InputError{location,
                     R"(to: with "draw" it has only equations, as in "x' = x + z"; a proposal outside the target is )"
                     "rejected"};
  }
  if (!DestinationSolver{model, description.to, move}.solve_conditions(false) || !move.non_empty_conditions.empty()) {
    throw InputError{location,
                     R"(to: with "draw" it needs exactly one equation for each changed coordinate, with that primed )"
                     R"(coordinate alone on one side, as in "x' = x + z")"};
  }
}

/// Returns false, and leaves `move` unchanged, unless the set of `description` is a product of intervals and equations.
bool try_compile_product_move(const StepModel& model, const MoveDescription& description, StepMove& move) {
  StepMove candidate = move;
  if (description.weight || description.fold ||
      !DestinationSolver{model, description.to, candidate}.solve_conditions(true)) {
    return false;
  }
  move = std::move(candidate);
  return true;
}

void compile_move_without_draws(const StepModel& model, MoveDescription description, StepMove& move,
                                const std::function<Kernel(const MoveDescription&)>& build_kernel) {
  const auto is_rational = [&](const Condition& condition) {
    return may_be_rational(condition.difference, model.space, model.get_symbol_offset());
  };
  // A closed interval may be one point, which is then an atom.
  const bool has_closed_bound =
      std::ranges::count(description.to, Condition::Kind::non_negative, &Condition::kind) > 0 &&
      std::ranges::all_of(description.to, [&](const Condition& condition) {
        return is_rational(condition) && !condition.difference.to_value().has_matching_leaf([](const Value& leaf) {
          return !leaf.is_polynomial() || leaf.get_numerator().get_degree() > 1;
        });
      });
  if (!has_closed_bound && try_compile_product_move(model, description, move)) {
    return;
  }
  const auto require_rational = [&](const std::string& key, const Conditions& conditions) {
    if (!std::ranges::all_of(conditions, is_rational)) {
      throw InputError{move.origin.get_key_location(key),
                       key + R"(: a symbol or an irrational number can only bound one real coordinate, in a move )"
                             R"(without a weight or a fold; use "draw", or give the symbol a value with --set)"};
    }
  };
  require_rational("to", description.to);
  require_rational("weight", {description.weight.value_or(1) > 0});
  if (description.fold) {
    require_rational(description.fold->kind == Fold::Kind::wrap ? "wrap" : "reflect", description.fold->box);
  }
  std::erase_if(description.from, std::not_fn(is_rational));
  description.probability = 1;
  description.factor.reset();
  move.set_move = compile_set_move(build_kernel(description));
}

/// Appends one cell for each leaf of `density`.
void append_move_cells(const Value& density, Conditions conditions, MoveCell cell, std::vector<MoveCell>& cells) {
  if (density.is_branch()) {
    const Expression test = convert_to_expression(density.get_test());
    conditions.push_back(test < 0);
    append_move_cells(density.get_negative_branch(), conditions, cell, cells);
    conditions.back() = test >= 0;
    append_move_cells(density.get_non_negative_branch(), conditions, cell, cells);
  } else if (!density.is_zero() && !density.is_undefined()) {
    cell.conditions = compile_conditions(conditions);
    cell.log_density = CompiledExpression{log(convert_to_expression(density))};
    cells.push_back(std::move(cell));
  }
}

void add_move_cells(const Space& space, const Cell& cell, SetMove& move) {
  const Flat& flat = cell.region.get_flat();
  std::vector<std::int64_t> integers;
  MoveCell result;
  Conditions conditions;
  for (std::size_t i = 0; i < flat.size(); ++i) {
    const Expression value = convert_to_expression(flat.get_coordinate(i));
    if (i >= space.size() && flat.is_free(i)) {
      result.free_variables.push_back(i);
    } else if (i >= space.size()) {
      result.assignments.push_back({i, CompiledExpression{value}});
    } else if (space.get_coordinate(i).is_finite()) {
      integers.push_back(flat.get_coordinate(i).get_constant().to_integer().value());
    } else if (!flat.is_free(i)) {
      conditions.push_back(Expression::make_variable(i) == value);
    }
  }
  std::ranges::transform(cell.region.get_inequalities(), std::back_inserter(conditions), convert_to_condition);
  append_move_cells(cell.value, std::move(conditions), std::move(result), move.cells[integers]);
}

}  // namespace

SetMove compile_set_move(Kernel kernel) {
  SetMove move{std::move(kernel), {}};
  const Space space = move.kernel.get_state_space();
  for (const Transitions& part : move.kernel.get_moves().front().parts) {
    for_each_piece(part.table->get_pieces(), [&](const Cell& cell) {
      add_move_cells(space, cell, move);
      return true;
    });
  }
  return move;
}

StepMove compile_move(const StepModel& model, const StepMoveDescription& description,
                      const std::function<Kernel(const MoveDescription&)>& build_kernel) {
  const auto& [parts, draws, log_factor] = description;
  StepMove move{.name = parts.name,
                .origin = parts.origin,
                .from = compile_conditions(parts.from),
                .probability = CompiledExpression{parts.probability},
                .draws = draws.value_or(std::vector<MoveDraw>{}),
                .factor_key = log_factor ? "log_factor" : "factor"};
  if (log_factor || parts.factor) {
    move.log_factor.emplace(log_factor ? *log_factor : take_logarithm(*parts.factor));
  }
  if (draws) {
    compile_draw_move(model, parts, move);
  } else {
    compile_move_without_draws(model, parts, move, build_kernel);
  }
  validate_integer_formulas(model, move);
  return move;
}

}  // namespace hastings
