// The image of a measure under an affine map T.
//
// Each piece is lifted to the graph {(y, x) : y = T(x)}. The free coordinates of that flat are those of the image's
// flat, followed by coordinates of the fibre, so the image is the marginal in y, whatever the rank of T.
#include <fmt/format.h>

#include <hastings/exact/error.hpp>
#include <hastings/measure/builders.hpp>

#include "exact/formula_format.hpp"
#include "geometry/notation.hpp"

namespace hastings {
namespace {

void validate_map_size(const Space& space, const Space& image_space, const std::vector<Expression>& map) {
  if (map.size() != image_space.size()) {
    throw InputError{fmt::format("map must have {} formulas, one for each coordinate of the image space, got {}",
                                 image_space.size(), map.size())};
  }
  if (constexpr std::size_t max_size = CoordinateSet{}.size(); space.size() + image_space.size() > max_size) {
    throw InputError{fmt::format("measure and image_space must have at most {} coordinates in total, got {}", max_size,
                                 space.size() + image_space.size())};
  }
  for (std::size_t i = 0; i < map.size(); ++i) {
    if (map[i].get_variable_bound() > space.size()) {
      throw InputError{fmt::format("map[{}] uses coordinate index {}, but the space of measure has {} coordinates", i,
                                   map[i].get_variable_bound() - 1, space.size())};
    }
  }
}

/// The components of `map` in the free coordinates of `region`.
std::vector<Affine> restrict_map(const Space& space, const std::vector<Expression>& map, const Region& region) {
  std::vector<Affine> forms;
  for (const Expression& component : map) {
    const Value value = prune_dead_branches({region, restrict_to_region(region, component)});
    if (!value.is_polynomial() || value.get_numerator().get_degree() > 1) {
      throw InputError{fmt::format("map[{}] must be affine, got {} on {}", forms.size(),
                                   format_formula(value, space.get_names()), describe_region(space, region))};
    }
    forms.push_back(value.get_numerator().to_affine());
  }
  return forms;
}

/// Throws InputError unless each integer or label coordinate of the image is a constant in its declared range.
void validate_finite_components(const Space& space, const Space& image_space, const std::vector<Affine>& forms) {
  Point constants;
  for (std::size_t i = 0; i < forms.size(); ++i) {
    if (image_space.get_coordinate(i).is_finite() && !forms[i].is_constant()) {
      throw InputError{fmt::format("map[{}] must take only integer values, for the coordinate {}, got {}", i,
                                   image_space.get_names()[i], format_formula(Value{forms[i]}, space.get_names()))};
    }
    constants.push_back(forms[i].get_constant());
  }
  validate_state(image_space, constants);
}

/// The image of the density `cell` under x -> (`forms`(x), x).
Cell lift_to_graph(const Cell& cell, const std::vector<Affine>& forms) {
  const std::size_t shift = forms.size();
  std::vector<Constraint> equations;
  equations.reserve(forms.size());
  for (std::size_t i = 0; i < forms.size(); ++i) {
    equations.push_back(Constraint::make_equality(
        Affine::make_variable(i) - forms[i].rename_variables([&](std::size_t variable) { return variable + shift; })));
  }
  Region graph = cell.region.embed_in_space(shift + cell.region.size(), shift).intersect_with(equations).value();
  std::vector<Affine> original_coordinates;
  for (const std::size_t i : cell.region.get_flat().get_free_coordinates()) {
    original_coordinates.push_back(graph.get_flat().get_coordinate(i + shift));
  }
  Value density =
      compute_abs_determinant(std::move(original_coordinates)) * restrict_to_region(graph, cell.value, shift);
  return {std::move(graph), std::move(density)};
}

Pieces push_forward_pieces(const Measure& measure, const Space& image_space, const std::vector<Expression>& map) {
  validate_map_size(measure.space(), image_space, map);
  PiecesBuilder result{image_space};
  const AtomTable& atoms = measure.get_pieces().atoms;
  for (const Atom& atom : atoms.get_atoms()) {
    if (atom.value.is_zero()) {
      continue;
    }
    const Point point = atoms.get_point(atom);
    Point image;
    for (const Expression& component : map) {
      const Value value = component(point);
      if (value.is_undefined()) {
        throw InputError{fmt::format("map[{}] is undefined (division by zero) at {}", image.size(),
                                     format_point(measure.space(), point))};
      }
      image.push_back(value.get_constant());
    }
    validate_state(image_space, image);
    result.add_atom(image, atom.value);
  }
  PartialIntegral integral;
  for (const Cell& cell : measure.get_pieces().cells) {
    if (!cell.value.is_zero()) {
      const std::vector<Affine> forms = restrict_map(measure.space(), map, cell.region);
      validate_finite_components(measure.space(), image_space, forms);
      integrate_out(lift_to_graph(cell, forms), image_space.size(), integral);
    }
  }
  if (!integral.divergent_regions.empty()) {
    throw InputError{"the image is not sigma-finite: its density is infinite on " +
                     describe_region(image_space, integral.divergent_regions[0])};
  }
  if (!integral.non_rational_summands.empty()) {
    throw Undecidable{"the density of the image could not be expressed as a rational function"};
  }
  result.add_pieces({AtomTable{image_space}, std::move(integral.exact_summands)});
  return std::move(result).build_pieces();
}

}  // namespace

Measure compute_pushforward(const Measure& measure, const Space& image_space, const std::vector<Expression>& map) {
  return run_with_location({}, "compute_pushforward", [&] {
    return Measure{image_space, push_forward_pieces(measure, image_space, map)}.with_relative_error(
        measure.get_relative_error());
  });
}

}  // namespace hastings
