#include <algorithm>
#include <hastings/io/readers.hpp>
#include <hastings/measure/builders.hpp>

#include "geometry/projection.hpp"

namespace hastings {

Point parse_state(const Space& space, std::string_view text, const Parameters& parameters) {
  const Set set{space, parse_conditions(text, space.make_symbol_table(parameters))};
  if (set.get_regions().empty()) {
    throw InputError{"no state satisfies " + quote_text(text)};
  }
  const Region& region = set.get_regions().front();
  if (set.get_regions().size() > 1 || region.get_dimension() > 0) {
    const std::string unassigned_coordinate = region.get_dimension() > 0
                                                  ? space.get_names()[region.get_flat().get_free_coordinates().front()]
                                                  : "each coordinate";
    throw InputError{quote_text(text) + " is not a single state; give " + unassigned_coordinate + " one value"};
  }
  Point state = find_simple_point(region);
  validate_state(space, state);
  return state;
}

Function parse_function(const Space& space, std::string_view text, const Parameters& parameters) {
  const SymbolTable symbol_table = space.make_symbol_table(parameters);
  return has_comparison(text) ? make_indicator(Set{space, parse_conditions(text, symbol_table)})
                              : Function{space, parse_expression(text, symbol_table)};
}

void set_analysis_function(AnalysisOptions& options, const Model& model, std::string_view text) {
  if (!model.step_model) {
    options.function = parse_function(model.space, text, model.parameters);
    return;
  }
  const SymbolTable symbol_table = model.space.make_symbol_table(model.parameters);
  options.formula = has_comparison(text) ? StateFormula{1, parse_conditions(text, symbol_table)}
                                         : StateFormula{parse_expression(text, symbol_table), {}};
}

Set parse_destinations(const Space& space, std::string_view text, const Point& from, const Parameters& parameters) {
  const Conditions conditions = parse_conditions(text, space.pairs().make_symbol_table(parameters));
  if (std::ranges::all_of(conditions,
                          [&](const Condition& c) { return c.difference.get_variable_bound() <= space.size(); })) {
    return Set{space, conditions};
  }
  const Set pairs{space.pairs(), conditions};
  std::vector<Region> destinations;
  for (const Region& region : pairs.get_regions()) {
    if (const std::optional<Region> section = region.intersect_with(Region::from_point(from))) {
      destinations.push_back(section->embed_in_space(region.size(), space.size()).truncate_coordinates(space.size()));
    }
  }
  return Set::from_regions(space, std::move(destinations));
}

}  // namespace hastings
