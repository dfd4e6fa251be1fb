#include "factor_formulas.hpp"

#include <fmt/format.h>

#include "exact/formula_format.hpp"
#include "geometry/notation.hpp"
#include "prover/formula_text.hpp"
#include "prover/local_flow.hpp"

namespace hastings {
namespace {

constexpr std::size_t max_factor_formula_count = 20'000;
/// About as many as the text output shows.
constexpr std::size_t max_simplified_formula_count = 12;
constexpr std::size_t factor_formula_work = 2'000'000;

/// Appends the values of the finite coordinates and the equations of the flat. `offset` is 0 for x, and else for x'.
void append_stratum_conditions(const StepModel& model, const prover::Stratum& stratum, std::size_t offset,
                               std::vector<std::string>& conditions) {
  const std::vector<std::string>& names = model.space.get_names();
  for (std::size_t i = 0; i < model.finite_coordinates.size(); ++i) {
    const std::size_t index = model.finite_coordinates[i];
    conditions.push_back(names[offset + index] + " = " +
                         format_coordinate_value(model.space.get_coordinate(index), stratum.integers[i + 1]));
  }
  const std::size_t shift = model.space.size() - offset;
  for (const auto& [variable, value] : model.flats[stratum.component].dependent_coordinates) {
    const Affine formula =
        value.get_expression().to_affine().value().rename_variables([&](std::size_t index) { return index - shift; });
    conditions.push_back(names[variable - shift] + " = " + format_formula(Value{formula}, names));
  }
}

void append_class_formulas(const StepModel& model, const prover::TransposedClass& flow_class, bool is_truncated,
                           std::vector<FactorFormula>& formulas) {
  const prover::FlowTerm& term = *flow_class.terms[0];
  const auto list_names = [&](const prover::Stratum& stratum, std::size_t offset) {
    std::vector<std::string> names;
    for (const std::size_t index : model.flats[stratum.component].free_coordinates) {
      names.push_back(model.space.get_names()[offset + index]);
    }
    return names;
  };
  const prover::CoordinateNames names{list_names(term.from, 0), list_names(term.to, model.space.size()),
                                      model.is_pi_shadowed};
  for_each_factor_cell(flow_class, [&](const prover::GuardedRegion& cell,
                                       const std::optional<prover::Form>& log_factor) {
    if (formulas.size() == max_factor_formula_count) {
      throw prover::Unsupported{"the factor has too many pieces"};
    }
    // The reverse move may be in the tail, unless it would have another dimension.
    if (!log_factor && is_truncated && term.from_count + term.free_outputs.size() >= term.to_count) {
      return;
    }
    std::vector<std::string> conditions;
    append_stratum_conditions(model, term.from, 0, conditions);
    append_stratum_conditions(model, term.to, model.space.size(), conditions);
    std::ranges::move(format_guards(cell, names, formulas.size() < max_simplified_formula_count),
                      std::back_inserter(conditions));
    for (std::size_t i = 0; i < term.to_count; ++i) {
      if (!std::ranges::binary_search(term.free_outputs, i)) {
        conditions.push_back(names.next[i] + " = " + format_form(simplify_form(term.get_output(i), cell), names, cell));
      }
    }
    formulas.push_back({"", fmt::to_string(fmt::join(conditions, ", ")), term.from_count + term.free_outputs.size(),
                        log_factor ? format_exponential(*log_factor, names, cell) : "0",
                        log_factor ? format_form(*log_factor, names, cell) : ""});
  });
}

/// A class with latent variables has its own factor, and may share its pairs with another class.
bool has_overlapping_classes(const std::vector<prover::TransposedClass>& classes) {
  return std::ranges::any_of(classes, [&](const prover::TransposedClass& flow_class) {
    const prover::FlowTerm& term = *flow_class.terms[0];
    return !term.latent_centers.empty() &&
           std::ranges::count_if(classes, [&](const prover::TransposedClass& other_class) {
             const prover::FlowTerm& other = *other_class.terms[0];
             return other.from == term.from && other.to == term.to && other.free_outputs == term.free_outputs &&
                    have_same_changes(term, other);
           }) > 1;
  });
}

}  // namespace

std::vector<FactorFormula> list_factor_formulas(const StepModel& model,
                                                const std::vector<prover::TransposedClass>& classes,
                                                bool is_truncated) {
  std::vector<FactorFormula> formulas;
  if (has_overlapping_classes(classes)) {
    return formulas;
  }
  prover::Workspace::get_current().set_work_budget(factor_formula_work);
  try {
    for (const prover::TransposedClass& flow_class : classes) {
      append_class_formulas(model, flow_class, is_truncated, formulas);
    }
  } catch (const prover::Unsupported&) {
    formulas.clear();
  }
  return formulas;
}

}  // namespace hastings
