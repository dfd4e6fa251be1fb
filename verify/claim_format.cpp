#include "claim_format.hpp"

#include <fmt/format.h>

#include <hastings/hastings.hpp>

#include "expression/transforms.hpp"
#include "geometry/notation.hpp"
#include "io/listing.hpp"
#include "model/draw_laws.hpp"
#include "model/step_model.hpp"

namespace hastings::program {
namespace {

/// Far more than any instance has.
constexpr std::size_t max_piece_count = 1000;

std::string format_piece(std::string_view value_kind, const Listing::Entry& entry) {
  return fmt::format("{} {} {} {}", value_kind, entry.value, entry.dimension == 0 ? "at" : "on",
                     entry.region_text.empty() ? "all x" : entry.region_text);
}

/// Joins the vectors that `format_row` returns for the states of `space`, as in "(0, 1; 0, 1)".
std::string format_state_matrix(const Space& space, const std::function<std::string(const Point&)>& format_row) {
  std::vector<std::string> rows;
  for (const Point& state : list_finite_states(space)) {
    const std::string vector_text = format_row(state);
    rows.push_back(vector_text.substr(1, vector_text.size() - 2));
  }
  return fmt::format("({})", fmt::join(rows, "; "));
}

/// Formats `function`, which is defined on the pairs of a finite space, as a matrix.
std::string format_pair_matrix(const Function& function) {
  const Space space = function.space().get_state_space();
  return format_state_matrix(space, [&](const Point& x) {
    return format_by_state(space, [&](const Point& y) { return function(x[0], y[0]); });
  });
}

std::string format_proposal_line(const Kernel& proposal) {
  if (proposal.get_state_space().is_finite()) {
    return "probabilities " + format_kernel_matrix(proposal);
  }
  std::vector<std::string> pieces;
  for (const std::size_t dimension : {0U, 1U}) {
    const Listing listing = Lister{max_piece_count, RegionSyntax::convex}(proposal.get_pair_space(),
                                                                          compute_densities(proposal, dimension));
    for (const Listing::Entry& entry : listing.entries) {
      pieces.push_back(format_piece(dimension == 0 ? "probability" : "density", entry));
    }
  }
  return fmt::to_string(fmt::join(pieces, "; "));
}

/// Formats the formulas of a StepModel, in the names of its coordinates, its symbols and the draws of one move.
class StepFormulaFormatter {
 public:
  StepFormulaFormatter(const StepModel& model, const std::vector<MoveDraw>& draws) : size_{model.space.size()} {
    std::vector<Coordinate> coordinates;
    const auto add_name = [&](const std::string& name) {
      coordinates.push_back(Coordinate::parse(name.empty() ? fmt::format("_{}", coordinates.size()) : name));
    };
    std::ranges::for_each(std::span{model.space.get_names()}.first(size_), add_name);
    std::ranges::for_each(model.symbols, add_name, &Symbol::name);
    std::ranges::for_each(draws, add_name, &MoveDraw::name);
    pairs_ = Space{coordinates}.pairs();
  }

  /// For the target, whose formulas are in x'.
  void omit_primes() { has_primes_ = false; }

  [[nodiscard]] std::string format_variable(std::size_t index) const {
    return format_in_space(pairs_, map_variables(Expression::make_variable(index)));
  }
  [[nodiscard]] std::string format_formula(const CompiledExpression& formula) const {
    return format_in_space(pairs_, map_variables(formula.get_expression()));
  }
  [[nodiscard]] std::string format_conditions(const CompiledConditions& compiled_conditions) const {
    Conditions conditions;
    for (const CompiledCondition& compiled_condition : compiled_conditions) {
      const auto [difference, kind] = compiled_condition.get_condition();
      conditions.push_back({map_variables(difference), kind});
    }
    return format_in_space(pairs_, conditions);
  }

 private:
  [[nodiscard]] Expression map_variables(const Expression& expression) const {
    return substitute_variables(expression, [&](std::size_t index) {
      const std::size_t offset = has_primes_ && index < 2 * size_ ? pairs_.get_state_size() : 0;
      return Expression::make_variable(index < size_ ? index : index - size_ + offset);
    });
  }

  std::size_t size_;
  Space pairs_;
  bool has_primes_ = true;
};

std::string format_step_target(const StepModel& model) {
  StepFormulaFormatter formatter{model, {}};
  formatter.omit_primes();
  std::vector<std::string> pieces;
  for (const TargetFlat& flat : model.flats) {
    for (const TargetPiece& piece : flat.pieces) {
      CompiledConditions conditions = flat.equations;
      conditions.insert(conditions.end(), piece.conditions.begin(), piece.conditions.end());
      pieces.push_back(fmt::format("log {} {} {}{}", flat.free_coordinates.empty() ? "mass" : "density",
                                   formatter.format_formula(piece.log_density), conditions.empty() ? "" : "on ",
                                   formatter.format_conditions(conditions)));
    }
  }
  return fmt::to_string(fmt::join(pieces, "; "));
}

std::string format_step_move(const StepModel& model, const StepMove& move) {
  const StepFormulaFormatter formatter{model, move.draws};
  std::vector<std::string> parts;
  if (!move.from.empty()) {
    parts.push_back("from " + formatter.format_conditions(move.from));
  }
  if (const std::string probability = formatter.format_formula(move.probability); probability != "1") {
    parts.push_back("probability " + probability);
  }
  for (std::size_t i = 0; i < move.draws.size(); ++i) {
    std::vector<std::string> parameters;
    std::ranges::transform(move.draws[i].parameters, std::back_inserter(parameters),
                           [&](const CompiledExpression& parameter) { return formatter.format_formula(parameter); });
    parts.push_back(fmt::format("{} ~ {}({})", formatter.format_variable(model.get_draw_offset() + i),
                                get_model_draw_law(move.draws[i].distribution).name, fmt::join(parameters, ", ")));
  }
  for (const auto& [variable, value] : move.assignments) {
    parts.push_back(formatter.format_variable(variable) + " = " + formatter.format_formula(value));
  }
  if (move.set_move) {
    parts.push_back(format_proposal_line(move.set_move->kernel));
  }
  if (move.log_factor) {
    parts.push_back("coded log factor " + formatter.format_formula(*move.log_factor));
  }
  return (move.name.empty() ? "" : quote_text(move.name) + ": ") + fmt::to_string(fmt::join(parts, "; "));
}

void append_step_model_fields(const StepModel& model, std::vector<InstanceField>& fields) {
  for (const auto& [name, range] : model.symbols) {
    fields.push_back({"symbol", describe_region(Space{{Coordinate::parse(name)}},
                                                Region::make_whole_space(1).intersect_with(Box{range}).value())});
  }
  if (!model.symbol_conditions.empty()) {
    fields.push_back({"symbol", StepFormulaFormatter{model, {}}.format_conditions(model.symbol_conditions)});
  }
  if (model.has_target) {
    fields.push_back({"target", format_step_target(model)});
  }
  for (const StepMove& move : model.moves) {
    fields.push_back({"proposal", format_step_move(model, move)});
  }
}

}  // namespace

std::vector<InstanceField> describe_model(const Model& model) {
  std::vector<InstanceField> fields;
  for (const auto& [name, value] : model.parameters) {
    fields.push_back({"parameter", fmt::format("{} = {}", name, value.to_string())});
  }
  if (model.step_model) {
    append_step_model_fields(*model.step_model, fields);
  }
  if (model.target) {
    fields.push_back({"target", format_measure_line(*model.target)});
  }
  if (model.joint) {
    fields.push_back({"joint", format_measure_line(*model.joint)});
  }
  if (model.proposal) {
    fields.push_back({"proposal", format_proposal_line(*model.proposal)});
  }
  if (model.sweep) {
    for (const Sweep::Step& sweep_step : model.sweep->steps) {
      fields.push_back(
          {"proposal", fmt::format("{}: {}", quote_text(sweep_step.name), format_proposal_line(sweep_step.kernel))});
    }
  }
  for (const Reference& reference : model.references) {
    fields.push_back(
        {"reference", fmt::format("{}: {}", quote_text(reference.name), format_measure_line(reference.measure))});
  }
  return fields;
}

std::string format_rule(const Rule& rule, const Space& space) {
  std::vector<std::string> parameters;
  parameters.reserve(rule.parameters.size());
  for (const Expression& parameter : rule.parameters) {
    parameters.push_back(format_in_space(space.pairs(), parameter));
  }
  return parameters.empty() ? rule.name()
                            : fmt::format("{} ({} = {})", rule.name(), Rule::get_parameter_key(rule.kind),
                                          fmt::join(parameters, ", "));
}

std::string format_yes_no(const Verdict& verdict) {
  return verdict.is_undecided() ? "undecided" : format_yes_no(verdict.holds());
}
std::string format_yes_no(bool is_true) { return is_true ? "yes" : "no"; }

std::vector<Point> list_finite_states(const Space& space) {
  std::vector<Point> states;
  for (std::int64_t value = space.get_coordinate(0).first; value <= space.get_coordinate(0).last; ++value) {
    states.push_back({value});
  }
  return states;
}

std::string format_by_state(const Space& space, const std::function<Amount(const Point&)>& get_value) {
  std::vector<std::string> values;
  for (const Point& state : list_finite_states(space)) {
    values.push_back(get_value(state).to_string());
  }
  return fmt::format("({})", fmt::join(values, ", "));
}

std::string format_kernel_matrix(const Kernel& kernel) {
  const Space space = kernel.get_state_space();
  return format_state_matrix(space, [&](const Point& from_state) {
    const Row probabilities = row(kernel, from_state);
    return format_by_state(
        space, [&](const Point& to_state) { return probabilities.compute_probability(Interval::point(to_state[0])); });
  });
}

std::string format_measure_line(const Measure& measure) {
  if (measure.space().is_finite()) {
    const Function mass = measure.get_density();
    return "masses " +
           (measure.space().is_pair_space() ? format_pair_matrix(mass) : format_by_state(measure.space(), mass));
  }
  const Listing listing = Lister{max_piece_count, RegionSyntax::convex}(ScaledMeasure{measure});
  std::vector<std::string> pieces;
  for (const Listing::Entry& entry : listing.entries) {
    const std::string_view density_kind = entry.dimension < measure.space().size() ? "line density" : "density";
    pieces.push_back(format_piece(entry.dimension == 0 ? "mass" : density_kind, entry));
  }
  return pieces.empty() ? "the zero measure" : fmt::to_string(fmt::join(pieces, "; "));
}

}  // namespace hastings::program
