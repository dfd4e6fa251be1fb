#include <fmt/format.h>

#include <hastings/measure/builders.hpp>

#include "expression/transforms.hpp"
#include "model/validation.hpp"
#include "model_sections.hpp"

namespace hastings {
namespace {

class FormClassifier {
 public:
  explicit FormClassifier(const Space& space) : space_{space} {}

  /// The exact builders evaluate the formula, unless `is_deferred`: then only the checks do.
  void add_formula(const Expression& expression, bool is_deferred = false) {
    const Rationality rationality =
        classify_rationality(expression, [&](std::size_t index) { return space_.get_coordinate(index).is_finite(); });
    if (rationality != Rationality::rational) {
      raise_form(rationality >= (is_deferred ? Rationality::real_exponent : Rationality::irrational)
                     ? ModelFormulas::Form::step
                     : ModelFormulas::Form::uncertain);
    }
  }
  void add_conditions(const Conditions& conditions) {
    for (const Condition& condition : conditions) {
      add_formula(condition.difference);
    }
  }
  void add_move(const MoveDescription& move) {
    add_conditions(move.from);
    add_conditions(move.to);
    add_conditions(move.fold ? move.fold->box : Conditions{});
    add_formula(move.probability);
    add_formula(move.factor.value_or(1), true);
    if (std::ranges::all_of(move.to,
                            [](const Condition& condition) { return condition.kind == Condition::Kind::zero; }) &&
        std::ranges::any_of(move.to, [&](const Condition& condition) {
          return !condition.difference.to_affine() && has_real_variable(condition.difference) &&
                 !is_piecewise_linear(condition, space_.pairs());
        })) {
      raise_form(ModelFormulas::Form::uncertain);
    }
  }
  void raise_form(ModelFormulas::Form form) { form_ = std::max(form_, form); }
  [[nodiscard]] ModelFormulas::Form get_form() const { return form_; }

 private:
  [[nodiscard]] bool has_real_variable(const Expression& expression) const {
    for (std::size_t index = 0; index < expression.get_variable_bound(); ++index) {
      if (expression.has_variable(index) && !space_.get_coordinate(index).is_finite()) {
        return true;
      }
    }
    return false;
  }

  const Space& space_;
  ModelFormulas::Form form_ = ModelFormulas::Form::exact;
};

void validate_step_keys(const TomlSource& source, const Model& model) {
  for (const std::string_view key : {"reference", "joint", "kernel"}) {
    if (const toml::node* node = source.get_root().get(key)) {
      throw InputError{source.get_location(*node),
                       fmt::format("{}: it needs a model with rational formulas, and no draws, symbols, log_density or "
                                   "log_factor",
                                   key)};
    }
  }
  if (!model.proposal && !source.get_root().contains("move")) {
    throw InputError{{source.get_file_name(), 1}, "the model has no proposal; give [[move]] or proposal"};
  }
}

/// A step holds the integers in doubles.
void validate_integer_ranges(const TomlSource& source, const Space& space) {
  constexpr std::int64_t max_magnitude = std::int64_t{1} << 52;
  for (const std::size_t index : space.get_finite_coordinates()) {
    if (const Coordinate& coordinate = space.get_coordinate(index);
        coordinate.first < -max_magnitude || coordinate.last > max_magnitude) {
      throw InputError{source.get_location(source.get_root(), "coordinates"),
                       fmt::format("coordinates: in a model with draws or real functions, {} must be between -2^52 and "
                                   "2^52; shift its range",
                                   coordinate.name)};
    }
  }
}

void validate_step_factors(const StepModel& model) {
  const auto has_factor = [](const StepMove& move) { return move.log_factor.has_value(); };
  const auto uncoded = std::ranges::find_if_not(model.moves, has_factor);
  if (uncoded != model.moves.end() && std::ranges::any_of(model.moves, has_factor)) {
    throw InputError{
        uncoded->origin.location,
        "factor: this move has none, but another has one; give every move a factor or a log_factor, or none"};
  }
  if (uncoded == model.moves.end() && model.rule.needs_densities()) {
    throw InputError{model.rule.location,
                     "rule: " + model.rule.name() + " uses the proposal's density, so the moves take no factor"};
  }
}

void add_step_target(const TomlSource& source, const ModelFormulas& formulas, Model& model, StepModel& step_model,
                     ProposalBuilder& proposals) {
  const toml::node* node = source.get_root().get("target");
  const Location location = node != nullptr ? source.get_location(*node) : Location{source.get_file_name(), 1};
  Conditions symbol_conditions;
  std::ranges::transform(step_model.symbol_conditions, std::back_inserter(symbol_conditions),
                         &CompiledCondition::get_condition);
  TargetBuilder builder{model.space, step_model.symbols, std::move(symbol_conditions)};
  step_model.has_target = model.target || node != nullptr;
  if (formulas.target.empty() && model.target) {
    builder.add_measure(*model.target, location);
  } else if (!step_model.has_target) {
    builder.add_piece({{}, "density", 1});
  }
  for (const PieceDescription& piece : formulas.target) {
    if (!builder.add_piece(piece)) {
      model.warnings.push_back(format_empty_piece_warning(piece));
    }
  }
  for (std::size_t i = 0; step_model.has_target && i < builder.get_regions().size(); ++i) {
    proposals.add_support(builder.get_regions()[i]);
  }
  step_model.flats = std::move(builder).build_flats();
  step_model.target_location = location;
}

/// Whether the density of `piece` is provably finite and positive on all of `set`.
bool has_positive_density(const PieceDescription& piece, const Set& set, const std::vector<Symbol>& symbols) {
  const auto is_positive_range = [](const Interval& range) {
    return range.lower.is_bounded() && range.lower.value.get_sign() >= 0 && !range.contains(0);
  };
  const Space& space = set.space();
  const auto is_positive = [&](std::size_t variable) {
    if (variable >= space.size()) {
      return variable >= 2 * space.size() && is_positive_range(symbols.at(variable - 2 * space.size()).range);
    }
    return space.get_coordinate(variable).first > 0 ||
           std::ranges::all_of(set.get_regions(), [&](const Region& region) {
             return is_positive_range(region.compute_enclosure(variable));
           });
  };
  return classify_value_range(piece.value, is_positive) >=
         (piece.key == "log_density" ? ProvedRange::finite : ProvedRange::positive);
}

std::size_t get_variable_bound(const MoveDescription& move) {
  std::size_t bound = std::max({move.probability.get_variable_bound(), move.weight.value_or(1).get_variable_bound(),
                                move.factor.value_or(1).get_variable_bound()});
  for (const Conditions& conditions : {move.from, move.to, move.fold ? move.fold->box : Conditions{}}) {
    for (const Condition& condition : conditions) {
      bound = std::max(bound, condition.difference.get_variable_bound());
    }
  }
  return bound;
}

/// Returns null unless only the target's density keeps the model from having an exact kernel.
std::shared_ptr<const Model> try_build_support_model(const TomlSource& source, const ModelFormulas& formulas,
                                                     const Space& space) {
  const ModelFormulas moves{.moves = formulas.moves};
  const auto has_symbol = [&](const StepMoveDescription& move) {
    return get_variable_bound(move.move) > 2 * space.size();
  };
  Model model{.space = space};
  if (formulas.target.empty() || formulas.moves.empty() || std::ranges::any_of(formulas.moves, has_symbol) ||
      moves.classify_form(model) != ModelFormulas::Form::exact) {
    return nullptr;
  }
  try {
    MeasureBuilder support{space};
    for (const PieceDescription& piece : formulas.target) {
      const Set set{space, piece.on};
      if (!has_positive_density(piece, set, formulas.names.symbols)) {
        return nullptr;
      }
      support.add_density(set, 1);
    }
    model.target = std::move(support).build();
    build_exact_moves(source, formulas.moves, "", model);
    model.validate_fields();
  } catch (const std::runtime_error&) {
    return nullptr;
  }
  return std::make_shared<const Model>(std::move(model));
}

}  // namespace

ModelFormulas::Form ModelFormulas::classify_form(const Model& model) const {
  if (!names.symbols.empty() || std::ranges::count(target, "log_density", &PieceDescription::key) > 0 ||
      std::ranges::any_of(moves, [](const StepMoveDescription& move) { return move.draws || move.log_factor; })) {
    return Form::step;
  }
  FormClassifier classifier{model.space};
  for (const PieceDescription& piece : target) {
    classifier.add_conditions(piece.on);
    classifier.add_formula(piece.value);
  }
  for (const StepMoveDescription& description : moves) {
    classifier.add_move(description.move);
  }
  for (const Expression& parameter : model.rule.parameters) {
    classifier.add_formula(parameter, true);
  }
  return classifier.get_form();
}

void build_step_model(const TomlSource& source, const ModelFormulas& formulas, const std::string& state, Model& model) {
  validate_step_keys(source, model);
  validate_integer_ranges(source, model.space);
  const auto step_model = std::make_shared<StepModel>();
  const std::size_t size = model.space.size();
  step_model->space = model.space;
  step_model->finite_coordinates = model.space.get_finite_coordinates();
  step_model->symbols = formulas.names.symbols;
  step_model->is_pi_shadowed = formulas.names.parameters.contains("pi") || formulas.names.definitions.contains("pi") ||
                               std::ranges::count(model.space.get_names(), "pi") > 0;
  for (const auto& [difference, kind] : formulas.names.symbol_conditions) {
    step_model->symbol_conditions.emplace_back(
        Condition{shift_variables(difference, step_model->symbols.size(), 2 * size), kind});
  }
  ProposalBuilder proposals{model, state};
  add_step_target(source, formulas, model, *step_model, proposals);
  for (const StepMoveDescription& description : formulas.moves) {
    step_model->moves.push_back(compile_move(
        *step_model, description, [&](const MoveDescription& move) { return proposals.build_proposal({move}); }));
  }
  step_model->steps = read_steps(source, formulas.moves, model);
  step_model->is_sweep = source.get_root().contains("sweep");
  if (formulas.moves.empty()) {
    if (!model.proposal) {
      throw InputError{source.get_location(source.get_root(), "move"), "move: expected at least one table"};
    }
    step_model->moves.push_back({.probability = CompiledExpression{1}, .set_move = compile_set_move(*model.proposal)});
    step_model->steps.front().move_indices = {0};
  }
  step_model->set_rule(model.rule);
  validate_step_factors(*step_model);
  validate_formulas(*step_model);
  if (!step_model->facts.is_valid) {
    step_model->support_model = try_build_support_model(source, formulas, model.space);
  }
  model.target.reset();
  model.proposal.reset();
  model.step_model = step_model;
}

}  // namespace hastings
