#include <fmt/format.h>

#include <algorithm>
#include <hastings/detail/io/formatters.hpp>
#include <ostream>
#include <sstream>

#include "expression_text.hpp"
#include "listing.hpp"
#include "model/draw_laws.hpp"
#include "model/step_model.hpp"
#include "verdict_text.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_streamed_item_count = 50;
constexpr const char* truncation_marker = "... and more";

using TextLines = std::vector<std::string>;

Lister make_stream_lister() { return {max_streamed_item_count, RegionSyntax::general}; }

std::string join_lines(const TextLines& lines) { return fmt::to_string(fmt::join(lines, "\n")); }

/// Joins `format_item(index)` for the indices below `item_count`, up to `max_streamed_item_count` of them.
std::string join_items(std::size_t item_count, std::string_view separator,
                       const std::function<std::string(std::size_t)>& format_item) {
  TextLines items;
  for (std::size_t index = 0; index < std::min(item_count, max_streamed_item_count); ++index) {
    items.push_back(format_item(index));
  }
  if (item_count > items.size()) {
    items.push_back(fmt::format("... and {} more", item_count - items.size()));
  }
  return fmt::to_string(fmt::join(items, separator));
}

/// "`name`: `value`", with a value of several lines indented below `name`.
template <class T>
std::string format_field(std::string_view name, const T& value) {
  const std::string text = fmt::format("{}", value);
  std::string result = fmt::format("{}:{}", name, text.find('\n') == std::string::npos ? " " : "\n  ");
  for (const char character : text) {
    result.append(1, character).append(character == '\n' ? 2 : 0, ' ');
  }
  return result;
}

/// One line "`quantity` VALUE on REGION" for each entry. Entries of dimension 0 use `atom_quantity` instead.
TextLines format_entries(const Listing& listing, std::string_view quantity, std::string_view atom_quantity) {
  TextLines lines;
  for (const Listing::Entry& entry : listing.entries) {
    lines.push_back(fmt::format("{}{}{} {}", entry.dimension == 0 ? atom_quantity : quantity,
                                entry.is_approximate ? "about " : "", entry.value,
                                entry.region_text.empty() ? "everywhere" : "on " + entry.region_text));
  }
  if (listing.is_truncated) {
    lines.emplace_back(truncation_marker);
  }
  return lines;
}

std::string format_measure(const ScaledMeasure& measure, Primes primes) {
  const TextLines lines = format_entries(make_stream_lister()(measure, primes), "density ", "mass ");
  return lines.empty() ? "the zero measure" : join_lines(lines);
}

std::string format_function(const Listing& listing) {
  TextLines lines = format_entries(listing, "", "");
  if (!listing.is_truncated && listing.has_omitted_zeros) {
    lines.emplace_back(lines.empty() ? "0 everywhere" : "0 elsewhere");
  }
  return join_lines(lines);
}

/// The pointwise sum of the densities of the transitions of `kernel` with the given `dimension`, if there are any.
std::optional<Function> make_transition_density(const Kernel& kernel, std::size_t dimension) {
  std::vector<Function> summands;
  for (const Move& move : kernel.get_moves()) {
    for (const Transitions& part : move.parts) {
      if (part.dimension == dimension) {
        const Function density{kernel.get_pair_space(), part.table};
        summands.push_back(part.weight ? density * *part.weight : density);
      }
    }
  }
  if (summands.empty()) {
    return std::nullopt;
  }
  return Function{std::move(summands), [](std::span<const RankedValue> values) {
                    RankedValue sum;
                    for (const RankedValue& summand : values) {
                      sum.accumulate_piece(summand.value, 0);
                    }
                    return sum;
                  }};
}

Listing list_transitions(const Kernel& kernel, std::size_t dimension) {
  if (dimension == 0 && is_finite(kernel)) {
    return make_stream_lister()(kernel.get_pair_space(), Pieces{compute_atoms(kernel), {}});
  }
  const std::optional<Function> density = make_transition_density(kernel, dimension);
  return density ? make_stream_lister()(*density, {kernel.get_state_space().size(), dimension}) : Listing{};
}

std::string format_compiled_conditions(std::initializer_list<CompiledConditions> lists, const TextLines& names) {
  Conditions conditions;
  for (const CompiledConditions& list : lists) {
    std::ranges::transform(list, std::back_inserter(conditions), &CompiledCondition::get_condition);
  }
  return format_with_names(conditions, names);
}

/// `names` has the variables that precede the draws.
std::string format_step_move(const StepMove& move, TextLines names) {
  const auto format_formula = [&](const CompiledExpression& formula) {
    return format_with_names(formula.get_expression(), names);
  };
  TextLines lines{format_field("from", format_compiled_conditions({move.from, move.non_empty_conditions}, names)),
                  format_field("probability", format_formula(move.probability))};
  for (std::size_t i = 0; i < move.draws.size(); ++i) {
    const MoveDraw& draw = move.draws[i];
    TextLines parameters;
    std::ranges::transform(draw.parameters, std::back_inserter(parameters), format_formula);
    names.push_back(draw.name.empty() ? fmt::format("draw[{}]", i) : draw.name);
    lines.push_back(fmt::format("draw: {} = {}({})", names.back(), get_model_draw_law(draw.distribution).name,
                                fmt::join(parameters, ", ")));
  }
  TextLines assignments;
  for (const auto& [variable, value] : move.assignments) {
    assignments.push_back(names[variable] + " = " + format_formula(value));
  }
  lines.push_back(move.set_move         ? format_field("to", move.set_move->kernel)
                  : assignments.empty() ? "to: the current state"
                                        : fmt::format("to: {}", fmt::join(assignments, ", ")));
  if (move.log_factor) {
    lines.push_back(format_field("log_factor", format_formula(*move.log_factor)));
  }
  return format_field(move.name.empty() ? "move" : "move " + quote_text(move.name), join_lines(lines));
}

TextLines format_step_model(const StepModel& model) {
  const std::size_t size = model.space.size();
  TextLines names{model.space.get_names().begin(), model.space.get_names().end()};
  TextLines lines;
  for (const auto& [name, range] : model.symbols) {
    names.push_back(name);
    lines.push_back(fmt::format("symbol: {} in {}", name, range));
  }
  if (!model.symbol_conditions.empty()) {
    lines.push_back(format_field("symbol conditions", format_compiled_conditions({model.symbol_conditions}, names)));
  }
  // The target's formulas are in x', but are shown in x.
  TextLines target_names = names;
  std::copy_n(names.begin(), size, target_names.begin() + static_cast<std::ptrdiff_t>(size));
  std::vector<std::pair<const TargetFlat*, const TargetPiece*>> pieces;
  for (const TargetFlat& flat : model.flats) {
    std::ranges::for_each(flat.pieces, [&](const TargetPiece& piece) { pieces.emplace_back(&flat, &piece); });
  }
  const auto format_piece = [&](std::size_t index) {
    const auto [flat, piece] = pieces[index];
    return fmt::format("log {} {} {}{}", flat->free_coordinates.empty() ? "mass" : "density",
                       format_with_names(piece->log_density.get_expression(), target_names),
                       flat->equations.empty() && piece->conditions.empty() ? "" : "on ",
                       format_compiled_conditions({flat->equations, piece->conditions}, target_names));
  };
  if (model.has_target) {
    lines.push_back(format_field("target", join_items(pieces.size(), "\n", format_piece)));
  }
  lines.push_back(
      join_items(model.moves.size(), "\n", [&](std::size_t i) { return format_step_move(model.moves[i], names); }));
  if (model.is_sweep) {
    lines.push_back(format_field(
        "sweep", join_items(model.steps.size(), ", ", [&](std::size_t i) { return quote_text(model.steps[i].name); })));
  }
  TextLines parameters;
  for (const Expression& parameter : model.rule.parameters) {
    parameters.push_back(format_with_names(parameter, names));
  }
  lines.push_back("rule: " + model.rule.name() +
                  (parameters.empty() ? "" : fmt::format("({})", fmt::join(parameters, ", "))));
  return lines;
}

template <class Report>
std::ostream& write_report(std::ostream& out, const Report& report) {
  std::ostringstream stream;
  write_text(stream, report);
  const std::string text = stream.str();
  return out << text.substr(0, text.find_last_not_of('\n') + 1);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, LogNumber number) {
  const bool is_representable = std::isnormal(number.to_double()) || !std::isfinite(number.log());
  return out << (is_representable ? fmt::format("{:g}", number.to_double()) : fmt::format("exp({})", number.log()));
}

std::ostream& operator<<(std::ostream& out, const Matrix& matrix) {
  std::map<std::pair<std::size_t, std::size_t>, Rational> visible_entries;
  for (const Atom& entry : matrix.entries) {
    if (std::max(entry.from, entry.to) < max_streamed_item_count) {
      visible_entries[{entry.from, entry.to}] += entry.value;
    }
  }
  const auto format_row = [&](std::size_t row_index) {
    return fmt::format("[{}]", join_items(matrix.column_count, ", ", [&](std::size_t column_index) {
                         return visible_entries[{row_index, column_index}].to_string();
                       }));
  };
  return out << fmt::format("[{}]", join_items(matrix.row_count, ",\n ", format_row));
}

std::string format_in_space(const Space& space, const Point& point) {
  if (point.size() != space.size()) {
    throw InputError{
        fmt::format("format_in_space: point has {} coordinates, but space has {}", point.size(), space.size())};
  }
  return format_point(space, point);
}

std::ostream& operator<<(std::ostream& out, const Point& point) {
  return out << fmt::format("({})", fmt::join(point, ", "));
}

std::ostream& operator<<(std::ostream& out, const Interval& interval) {
  const auto& [lower, upper] = interval;
  return out << fmt::format("{}{}, {}{}", lower.kind == End::Kind::closed ? '[' : '(',
                            lower.is_bounded() ? lower.value.to_string() : "-inf",
                            upper.is_bounded() ? upper.value.to_string() : "inf",
                            upper.kind == End::Kind::closed ? ']' : ')');
}

std::ostream& operator<<(std::ostream& out, const Box& box) { return out << fmt::format("{}", fmt::join(box, " x ")); }

std::ostream& operator<<(std::ostream& out, const Coordinate& coordinate) {
  if (coordinate.kind == Coordinate::Kind::label) {
    const auto format_label = [&](std::size_t index) { return format_label_token(coordinate.labels[index]); };
    return out << fmt::format("{} in {{{}}}", coordinate.name,
                              join_items(coordinate.labels.size(), ", ", format_label));
  }
  return out << (coordinate.is_finite()
                     ? fmt::format("{} in {}..{}", coordinate.name, coordinate.first, coordinate.last)
                     : coordinate.name);
}

std::ostream& operator<<(std::ostream& out, const Space& space) {
  std::vector<Coordinate> coordinates;
  for (std::size_t i = 0; i < space.size(); ++i) {
    coordinates.emplace_back(space.get_coordinate(i)).name = space.get_names()[i];
  }
  return out << fmt::format("({})", fmt::join(coordinates, ", "));
}

std::ostream& operator<<(std::ostream& out, const Set& set) {
  const Listing listing = make_stream_lister()(make_indicator(set));
  TextLines lines;
  for (const Listing::Entry& entry : listing.entries) {
    lines.push_back((lines.empty() ? "" : "or ") + (entry.region_text.empty() ? "the whole space" : entry.region_text));
  }
  if (listing.is_truncated) {
    lines.emplace_back(truncation_marker);
  }
  return out << (lines.empty() ? "the empty set" : join_lines(lines));
}

std::ostream& operator<<(std::ostream& out, const Function& function) {
  return out << format_function(make_stream_lister()(function));
}

std::ostream& operator<<(std::ostream& out, const Derivative& derivative) {
  Listing listing = make_stream_lister()(derivative);
  listing.has_omitted_zeros = true;
  return out << format_function(listing);
}

std::ostream& operator<<(std::ostream& out, const Measure& measure) { return out << ScaledMeasure{measure}; }

std::ostream& operator<<(std::ostream& out, const ScaledMeasure& measure) {
  return out << format_measure(measure, Primes::as_declared);
}

std::ostream& operator<<(std::ostream& out, const LebesgueDecomposition& decomposition) {
  return out << join_lines({format_field("density", decomposition.density),
                            format_field("continuous", decomposition.continuous),
                            format_field("singular", decomposition.singular)});
}

std::ostream& operator<<(std::ostream& out, const DiagonalSplit& split) {
  return out << join_lines(
             {format_field("diagonal", split.diagonal), format_field("off_diagonal", split.off_diagonal)});
}

std::ostream& operator<<(std::ostream& out, const CandidateParts& parts) {
  return out << join_lines({format_field("marginal", parts.marginal),
                            format_field("staying_probability", parts.staying_probability),
                            format_field("proposal_density", parts.proposal_density)});
}

std::ostream& operator<<(std::ostream& out, const Kernel& kernel) {
  const std::size_t state_size = kernel.get_state_space().size();
  TextLines lines;
  for (std::size_t dimension = 0; dimension <= state_size; ++dimension) {
    const std::string quantity = dimension == 0    ? "probability "
                                 : state_size == 1 ? "density "
                                                   : fmt::format("{}-dimensional density ", dimension);
    std::ranges::move(format_entries(list_transitions(kernel, dimension), quantity, quantity),
                      std::back_inserter(lines));
  }
  lines.emplace_back(lines.empty() ? "stays with probability 1" : "stays with the remaining probability");
  return out << join_lines(lines);
}

std::ostream& operator<<(std::ostream& out, const Sweep& sweep) {
  const auto format_step = [&](std::size_t index) {
    const auto& [name, kernel] = sweep.steps[index];
    return format_field(fmt::format("step {}{}", index + 1, name.empty() ? "" : " \"" + name + '"'), kernel);
  };
  return out << (sweep.steps.empty() ? "the empty sweep" : join_items(sweep.steps.size(), "\n", format_step));
}

std::ostream& operator<<(std::ostream& out, const Row& row) {
  TextLines lines{format_field("from", format_point(row.moves.space(), row.from)), format_field("stay", row.stay),
                  format_field("moves", format_measure({row.moves}, Primes::all))};
  return out << join_lines(lines);
}

std::ostream& operator<<(std::ostream& out, const HastingsFactor& factor) {
  std::vector<Function> densities;
  for (std::size_t dimension = 0; dimension <= factor.get_forward_density(0).space().get_state_size(); ++dimension) {
    densities.push_back(factor.get_forward_density(dimension));
    densities.push_back(factor.get_backward_density(dimension));
  }
  const auto select_min_rank_factor = [](std::span<const RankedValue> values) {
    RankedValue result;
    for (std::size_t i = 0; i < values.size(); i += 2) {
      if (values[i].rank < result.rank) {
        result = {divide_densities(values[i + 1], values[i]), values[i].rank};
      }
    }
    return result;
  };
  const Listing listing = make_stream_lister()(Function{std::move(densities), select_min_rank_factor});
  TextLines lines = format_entries(listing, "", "");
  if (!listing.is_truncated) {
    lines.emplace_back("0 for any other proposed pair");
  }
  return out << join_lines(lines);
}

std::ostream& operator<<(std::ostream& out, const Reference& reference) {
  return out << format_field(fmt::format("reference \"{}\"", reference.name), reference.measure);
}

std::ostream& operator<<(std::ostream& out, const Model& model) {
  TextLines lines{format_field("space", model.space)};
  if (model.step_model) {
    return out << lines.front() + '\n' + join_lines(format_step_model(*model.step_model));
  }
  const auto append_optional_field = [&](std::string_view name, const auto& value) {
    if (value) {
      lines.push_back(format_field(name, *value));
    }
  };
  append_optional_field("target", model.target);
  append_optional_field("joint", model.joint);
  append_optional_field("proposal", model.proposal);
  append_optional_field("sweep", model.sweep);
  append_optional_field("kernel", model.kernel);
  for (const Reference& reference : model.references) {
    lines.push_back(fmt::format("{}", reference));
  }
  if (!model.kernel) {
    lines.push_back(format_field("rule", format_in_space(model.space, model.rule)));
  }
  return out << join_lines(lines);
}

std::ostream& operator<<(std::ostream& out, const FiniteChain& chain) {
  const std::span<const Atom> transitions = chain.get_transitions().get_atoms();
  const auto format_transition = [&](std::size_t index) {
    const auto& [from, to, probability] = transitions[index];
    return fmt::format("probability {} on {} -> {}", probability, from, to);
  };
  return out << fmt::format("a chain on {} state(s){}{}", chain.size(), transitions.empty() ? "" : "\n",
                            join_items(transitions.size(), "\n", format_transition));
}

std::ostream& operator<<(std::ostream& out, const StationaryLaw& law) {
  return out << join_items(law.weights.size(), "\n", [&](std::size_t state) {
           return fmt::format("mass {} on state {}", law.get_scale() * Amount{law.weights[state]}, state);
         });
}

std::ostream& operator<<(std::ostream& out, Verdict::Outcome outcome) { return out << format_outcome(outcome); }
std::ostream& operator<<(std::ostream& out, Evidence evidence) { return out << format_evidence(evidence); }

std::ostream& operator<<(std::ostream& out, const Witness& witness) {
  if (witness.point.empty() && !witness.replay) {
    return out << "a witness without coordinates";
  }
  const bool has_region = witness.region && witness.region->get_dimension() > 0;
  return out << format_witness_point(witness) +
                    (has_region ? ", in the set " + describe_region(witness.space, *witness.region) : "");
}

std::ostream& operator<<(std::ostream& out, const Check& check) {
  return out << fmt::format("{}: {}", check.name, check.verdict);
}

std::ostream& operator<<(std::ostream& out, const MixingResult& result) {
  return out << fmt::format("irreducible: {}\naperiodic: {}", result.irreducible, result.aperiodic);
}

std::ostream& operator<<(std::ostream& out, const Moments& moments) {
  return out << fmt::format("mean {}, variance {}, asymptotic_variance {}, efficiency {}", moments.mean,
                            moments.variance, moments.asymptotic_variance, moments.efficiency);
}

std::ostream& operator<<(std::ostream& out, const Summary& summary) {
  return out << fmt::format("mean {:g}, sd {:g}, mcse {}{:g}, ess_bulk {}{:g}, ess_tail {}{:g}, rhat {:g}",
                            summary.mean, summary.sd, summary.is_mcse_capped ? "<= " : "", summary.mcse,
                            summary.is_ess_bulk_capped ? ">= " : "", summary.ess_bulk,
                            summary.is_ess_tail_capped ? ">= " : "", summary.ess_tail, summary.rhat);
}

std::ostream& operator<<(std::ostream& out, const RunSummary& summary) {
  return out << join_items(summary.values.size(), "\n", [&](std::size_t index) {
           return fmt::format("values[{}]: {}", index, summary.values[index]);
         });
}

std::ostream& operator<<(std::ostream& out, const Tally& tally) {
  return out << fmt::format("proposed {}, accepted {}, not_a_number {}", tally.proposed, tally.accepted,
                            tally.not_a_number);
}

std::ostream& operator<<(std::ostream& out, const ModelState& state) {
  return out << fmt::format("({})", fmt::join(state.values, ", "));
}

std::ostream& operator<<(std::ostream& out, const EstimatedValue& value) {
  return out << fmt::format("estimate {:g}, exact {}", value.estimate, value.exact);
}

std::ostream& operator<<(std::ostream& out, const CheckReport& report) { return write_report(out, report); }
std::ostream& operator<<(std::ostream& out, const KernelReport& report) { return write_report(out, report); }
std::ostream& operator<<(std::ostream& out, const RowReport& report) { return write_report(out, report); }
std::ostream& operator<<(std::ostream& out, const Analysis& analysis) { return write_report(out, analysis); }
std::ostream& operator<<(std::ostream& out, const Comparison& comparison) { return write_report(out, comparison); }
std::ostream& operator<<(std::ostream& out, const SampleReport& report) { return write_report(out, report); }
std::ostream& operator<<(std::ostream& out, const AuditReport& report) { return write_report(out, report); }

}  // namespace hastings
